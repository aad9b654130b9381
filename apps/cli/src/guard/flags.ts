// The parsed flags of `noclobber guard`.

/** The guard has the same list. Importing it from there would load the guard for every command. */
export const CLIENTS = ["claude", "codex", "gemini", "opencode"] as const;
export type Client = (typeof CLIENTS)[number];

export interface InstallFlags {
  agent?: Client[];
  global?: boolean;
  merge?: boolean;
  json?: boolean;
}

export interface LogFlags {
  since?: number;
  limit: number;
  json?: boolean;
}
