// Finds the store that a command means. Users of the MCP server know their memory by the JSON Lines file of the
// reference memory server (MEMORY_FILE_PATH), and not by the store that noclobber keeps beside that file.
import { closeSync, existsSync, openSync, readSync, statSync } from "node:fs";
import { NoclobberError } from "@noclobber/errors";
import { expandHome, isFileStore, resolveLocations } from "@noclobber/mcp/internal/store";

export interface FoundStore {
  /** A file's path or a PostgreSQL URL, to open as `--store`. It need not exist. */
  readonly store: string;
  /** The reference server's file that the store belongs to. */
  readonly serverFile?: string;
  /** True if nothing named it, so it is where the MCP server keeps its memory by default. */
  readonly isDefault: boolean;
}

const SQLITE_HEADER = "SQLite format 3\0";

export function isSqliteFile(path: string): boolean {
  // A pipe can be read only once, so it is not probed.
  if (!existsSync(path) || !statSync(path).isFile()) return false;
  const header = Buffer.alloc(SQLITE_HEADER.length);
  try {
    const descriptor = openSync(path, "r");
    readSync(descriptor, header);
    closeSync(descriptor);
  } catch {
    // Whoever opens it next says why it cannot be read.
  }
  return header.toString("latin1") === SQLITE_HEADER;
}

function storeBeside(file: string): FoundStore {
  return { store: resolveLocations(file, undefined).store, serverFile: expandHome(file), isDefault: false };
}

/** Whether the path names a file of the reference server. A store of our own may have any name. */
function isServerFile(path: string): boolean {
  if (!isFileStore(path) || isSqliteFile(expandHome(path))) return false;
  const size = statSync(expandHome(path), { throwIfNoEntry: false })?.size ?? 0;
  return existsSync(storeBeside(path).store) || (/\.jsonl?$/i.test(path) && size > 0);
}

/** `store` is `--store` or `NOCLOBBER_STORE`. Without either, it looks where `noclobber mcp` would. */
export function findStore({ store }: { store?: string | undefined }): FoundStore {
  if (store) return isServerFile(store) ? storeBeside(store) : { store, isDefault: false };
  // A script's `--store "$STORE"` is empty if the variable is not set, and must not reach some other store.
  if (store === "") throw new NoclobberError("invalid_option", "Name a store with --store, or in NOCLOBBER_STORE.");
  const file = process.env.MEMORY_FILE_PATH;
  return file ? storeBeside(file) : { store: resolveLocations(undefined, undefined).store, isDefault: true };
}
