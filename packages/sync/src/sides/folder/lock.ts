import { lstatSync, truncateSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { errorCode } from "@noclobber/errors";
import { openDatabase } from "@noclobber/sqlite";
import { NoclobberError } from "../../errors.js";

const RETRY_MS = 20;

/**
 * SQLite could never lock a file that holds junk. The file is emptied and not replaced, so that a lock on it still
 * counts.
 */
function emptyLockFile(file: string): void {
  const stats = lstatSync(file, { throwIfNoEntry: false });
  if (stats === undefined) return;
  if (!stats.isFile()) throw new NoclobberError("io_error", `${file} must be a plain file. Remove it, and sync again.`);
  if (stats.size > 0) truncateSync(file);
}

/**
 * Locks a folder, and returns the function that unlocks it. An empty SQLite database serves as the lock, since the
 * system releases that when its holder dies.
 */
export async function takeLock(
  file: string,
  root: string,
  timeoutMs: number,
  signal: AbortSignal | undefined,
): Promise<() => void> {
  emptyLockFile(file);
  const database = openDatabase(file, { timeout: 0 });
  try {
    for (const deadline = performance.now() + timeoutMs; ; await setTimeout(RETRY_MS, null, { signal })) {
      try {
        database.exec("PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE");
        return () => database.close();
      } catch (error) {
        if (!errorCode(error).startsWith("SQLITE_BUSY")) throw error;
        if (performance.now() > deadline)
          throw new NoclobberError("sync_locked", `Another sync is at work in ${root}. Try again when it is done.`);
      }
    }
  } catch (error) {
    database.close();
    throw error;
  }
}
