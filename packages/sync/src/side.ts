// The interface of a side: the local folder, or a remote of any kind. A name is a path from the side's root, with
// slashes, spelled as that side spells it.
import type { FileMetadata, Manifest } from "./manifest.js";

/** The folder under each root in which sync keeps its state, markers, kept versions and temporary files. */
export const METADATA_FOLDER = ".noclobber";

export type Bytes = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

export interface FileEntry {
  readonly kind: "file";
  readonly name: string;
  readonly size: number;
  /**
   * A cheap stand-in for the file's version, such as an ETag, or its size, times and inode. It changes when the file
   * does. It is never compared with a hash, or with a token of the other side.
   */
  readonly token: string;
  /** False if the file is so new that it could change again and keep its token. */
  readonly isSettled: boolean;
  readonly mtimeMs?: number | undefined;
  /** Its permission bits. */
  readonly mode?: number | undefined;
}

/** A file's token, or null if the file is too new for its token to prove later that it has not changed. */
export function trustedToken({ token, isSettled }: FileEntry): string | null {
  return isSettled ? token : null;
}

/** A listed file with the hash of its bytes. A write or a delete goes ahead only if the file is still this version. */
export interface HashedFile extends FileEntry {
  readonly hash: string;
}

export interface FolderEntry {
  readonly kind: "folder";
  readonly name: string;
  /** True on an object store, for a folder that exists only as a prefix of its files' names. */
  readonly implied?: boolean;
  /** Its permission bits. */
  readonly mode?: number | undefined;
}

export type Entry =
  | FileEntry
  | FolderEntry
  /** Something that is not synced, such as a link. With `error`, something that could not be read. */
  | { readonly kind: "other"; readonly name: string; readonly reason: string; readonly error?: unknown };

/** What a side can do. The first pass probes for this, and the state stores it as JSON. */
export interface Capabilities {
  /** Why the side cannot make its writes conditional, as the end of a sentence about it. Null if it can. */
  readonly hazard: string | null;
  readonly canMove: boolean;
  readonly hasFolders: boolean;
  readonly hasModes: boolean;
  readonly ignoresCase: boolean;
}

/** A listing whose files are in a manifest. */
export interface Scan {
  readonly manifest: Manifest;
  /** The entry for one of the manifest's records. */
  fileAt(name: string, metadata: FileMetadata): FileEntry;
  /** The rest of the listing. It may hold files too. */
  readonly others: readonly Entry[];
}

export interface BeginOptions {
  readonly lockTimeoutMs: number;
  readonly keepDays: number;
  /** Whether the user has accepted writes that are not conditional. */
  readonly allowUnsafe?: boolean | undefined;
  readonly signal: AbortSignal | undefined;
}

/** Is called with a name at which something may have changed. The empty name stands for anywhere. */
export type ChangeListener = (name: string) => void;

export interface Side {
  /** The side's path or URL, with no credentials. The state's file is named after the remote's. */
  readonly location: string;
  /** How many small files to work on at once. */
  readonly concurrency: number;
  /** How often watch mode runs a pass when no change has been reported. */
  readonly pollIntervalMs: number;
  /** Whether its last listing left out names with a leading dot. */
  readonly hidesDotNames?: boolean;
  /** Why the side cannot hold a name, or null if it can. */
  refuses(name: string): string | null;

  /** Lists the markers, one for each local folder that is paired with this side. It creates nothing. */
  markers(): Promise<string[]>;
  addMarker(marker: string): Promise<void>;
  probe(): Promise<Capabilities>;
  /** Starts a pass that may write, and takes the side's lock if it has one. Returns the function that ends the pass. */
  begin(options: BeginOptions): Promise<() => unknown>;
  /** Reports changes in the folders that listings enter from now on. Returns the function that stops it. */
  watch?(listener: ChangeListener): () => void;
  /** The `Engine.folderId` that this side's root has when a sync on its own machine uses it as the local folder. */
  place?(): Promise<string>;
  /** Its root's path, if it turns out to be a folder of this machine. */
  pathOnThisMachine?(): Promise<string | null>;
  /** Ends a connection. The next call makes another. */
  disconnect?(): Promise<void>;

  /**
   * Lists everything or throws, and never gives a part. It need not look inside a folder for which `enters` is false.
   */
  list(enters: (name: string) => boolean): Promise<Entry[]>;
  /**
   * A quicker form of `list`. It returns null if the root does not exist yet. Given `knownFolders`, the folders that
   * the side is expected to have, it works on another thread.
   */
  scan?(enters: (name: string) => boolean, knownFolders?: readonly string[]): Promise<Scan | null>;
  /** Asks for one name that a listing lacked. Gives what is there, with a folder's contents, or an empty list. */
  lookUp?(name: string, enters: (name: string) => boolean): Promise<Entry[]>;
  /** The permission bits at a name now. The empty name is the root. */
  modeOf?(name: string): number | undefined | Promise<number | undefined>;
  /** Reads a file. If the bytes are not all of the listed version, it throws `changed` before the last of them. */
  read(file: FileEntry): Bytes;

  // The changes below are conditional: each throws `changed`, and does nothing, unless the side is as the caller
  // expects. Those that write a file return its new token, or null if that cannot be trusted yet.
  /**
   * Writes a file and makes its parents. `template` gives the size, mode and modification time. `old` is the version
   * that must be there, or null if the name must be free. If `bytes` throws, nothing is written.
   */
  write(name: string, bytes: Bytes, template: FileEntry, old: HashedFile | null): Promise<string | null>;
  /** Deletes a file. It succeeds if the file is gone already. */
  remove(file: HashedFile): Promise<void>;
  /** Renames a file. The name `to` must be free. */
  move(file: FileEntry, to: string): Promise<string | null>;
  /** Makes a folder that gives the group and others no permission which `mode` lacks. */
  makeFolder(name: string, mode?: number): Promise<void>;
  /** Removes a folder, which must be empty or gone. */
  removeFolder(name: string): Promise<void>;
  /** Returns the entry as it is afterwards. */
  setMode?(entry: FileEntry | FolderEntry, mode: number): Promise<FileEntry | FolderEntry>;
  /** Makes all the changes so far durable. */
  flush?(): Promise<void>;
  /** Stores, as a kept version, bytes that the other side is about to lose. */
  keepVersion?(name: string, bytes: Bytes, template: FileEntry): Promise<void>;
  /** The id of the version of a name that this pass kept last. */
  keptVersionId?(name: string): string | undefined;
}
