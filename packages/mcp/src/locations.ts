// Where the user's file and the store are, and what is set up there before the store is opened.
import { existsSync, mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { failedWith } from "@noclobber/errors";
import { fileError } from "@noclobber/memory/internal";
import { type Access, fileModeFor, folderModeFor, restrictAccess } from "./privacy.js";

export interface Locations {
  /** The file that `MEMORY_FILE_PATH` names. It need not exist. */
  readonly file: string | undefined;
  /** A file's path, a PostgreSQL URL, or `:memory:`. */
  readonly store: string;
  /** Whether the store is in a `.noclobber` folder of our choosing. */
  readonly isOwnFolder: boolean;
  /** What the user should hear about these paths. */
  readonly warnings: string[];
}

/** A store's log, shared memory and saved vector index are files beside it, with these suffixes. */
const COMPANION_SUFFIXES = ["-wal", "-shm", "-vectors"];
/** The mode that SQLite itself gives a new database. */
const SQLITE_MODE = 0o644;

/** Expands a leading `~`. No shell reads a client's config, so the `~` arrives as it was typed. */
export function expandHome(path: string): string {
  return /^~($|[/\\])/.test(path) ? join(homedir(), path.slice(1)) : path;
}

/** Whether a store's name is a file's path, and not a URL or `:memory:`. */
export function isFileStore(store: string): boolean {
  return store !== ":memory:" && !/^\s*[a-z][a-z\d+.-]+:\/\//i.test(store);
}

function storeBeside(file: string): string {
  return join(dirname(file), ".noclobber", `${basename(file)}.db`);
}

/** Works out the paths from `MEMORY_FILE_PATH` and `--store`, either of which may be missing. */
export function resolveLocations(givenFile: string | undefined, givenStore: string | undefined): Locations {
  const file = givenFile ? resolve(expandHome(givenFile)) : undefined;
  const warnings: string[] = [];
  if (file !== undefined && !existsSync(dirname(file)))
    warnings.push(
      `MEMORY_FILE_PATH is ${file}, but there was no such folder, so no earlier memory was imported. Check the path for a typing mistake.`,
    );
  const typedPath = givenStore || (givenFile ? storeBeside(givenFile) : join("~", ".noclobber", "memory.db"));
  const expandedPath = expandHome(typedPath);
  // Release 0.1.0 took `~` for the name of a folder. What was stored there stays in use until the user moves it.
  const isInTildeFolder = expandedPath !== typedPath && existsSync(typedPath) && resolve(typedPath) !== expandedPath;
  if (isInTildeFolder)
    warnings.push(
      `The store is ${resolve(typedPath)}, in a folder that is really named "~". To share it, stop all clients and move it to ${expandedPath}.`,
    );
  return { file, store: isInTildeFolder ? typedPath : expandedPath, isOwnFolder: !givenStore, warnings };
}

function createIfAbsent(path: string, text: string, mode: number): void {
  try {
    writeFileSync(path, text, { flag: "wx", mode });
  } catch (error) {
    if (!failedWith(error, "EEXIST")) throw error;
  }
}

/** Creates the store's file empty, so that it is private from its first byte. SQLite gives its log the same mode. */
export function prepareStore({ store, isOwnFolder }: Locations, originals: readonly Access[]): void {
  const folder = dirname(store);
  try {
    mkdirSync(folder, { recursive: true, mode: folderModeFor(originals) });
    createIfAbsent(store, "", fileModeFor(originals) & SQLITE_MODE);
    // A database that is committed or checked out while it is open gets damaged.
    if (isOwnFolder) createIfAbsent(join(folder, ".gitignore"), "*\n", 0o666);
  } catch (error) {
    throw fileError(error, store);
  }
}

/**
 * Makes the store's files as private as the originals. Call this only once the store has opened: until then, the path
 * may be a mistake, and name some other file or folder.
 */
export function restrictStore({ store, isOwnFolder }: Locations, originals: readonly Access[]): void {
  if (isOwnFolder) restrictAccess(dirname(store), originals);
  const realPath = realpathSync(store);
  for (const suffix of ["", ...COMPANION_SUFFIXES]) restrictAccess(realPath + suffix, originals);
}
