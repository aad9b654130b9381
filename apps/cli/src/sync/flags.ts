// The parsed flags of `noclobber sync`, `resolve` and `versions`.

export interface SyncFlags {
  dryRun?: boolean;
  watch?: boolean;
  /** In milliseconds. */
  interval?: number;
  merge?: boolean;
  exclude?: string[];
  gitignore?: boolean;
  sshCommand?: string;
  remoteCommand?: string;
  allowMassDelete?: boolean;
  allowUnsafe?: boolean;
  reset?: boolean;
  keepDays?: number;
  json?: boolean;
}

export interface VersionsFlags {
  restore?: string;
  show?: string;
  diff?: string;
  json?: boolean;
}

export interface ResolveFlags {
  merge?: boolean;
  mine?: boolean;
  theirs?: boolean;
  json?: boolean;
}
