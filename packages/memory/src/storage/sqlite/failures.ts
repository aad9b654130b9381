// Turns SQLite's errors into the memory's own.

import { errorCode, errorMessage } from "@noclobber/errors";
import { diskFull, fileError, NoclobberError } from "../../errors.js";

export function isBusy(error: unknown): boolean {
  return /^SQLITE_(BUSY|LOCKED|PROTOCOL)/.test(errorCode(error));
}

export function notAStore(location: string): NoclobberError {
  return new NoclobberError(
    "not_a_store",
    `${location} is not a noclobber store, and was left as it is. Choose another file.`,
  );
}

export function lostLocks(location: string, mayHaveCommitted: boolean): NoclobberError {
  const cause = `This process lost its locks on ${location} during the call, as it does when it reads or copies the store's files.`;
  return mayHaveCommitted
    ? new NoclobberError("commit_unknown", `${cause} The write may or may not have been made. Look before you retry.`)
    : new NoclobberError(
        "store_locked",
        `${cause} Nothing was written. Keep file tools out of its folder, and try again.`,
      );
}

/** Turns an error of SQLite or of the file system into one for the user. Any other is returned as it is. */
export function translateError(error: unknown, location: string): unknown {
  const code = errorCode(error);
  const options = { cause: error };
  if (code === "SQLITE_NOTADB") return notAStore(location);
  // A limit on a file's size, or a quota, shows as a failed write.
  if (/^SQLITE_(FULL|IOERR_(WRITE|SHMSIZE|TRUNCATE))/.test(code)) return diskFull(location, error);
  if (code === "SQLITE_IOERR_FSYNC")
    return new NoclobberError(
      "commit_unknown",
      `The disk under ${location} failed, so the write may or may not last. Check the disk, then the key.`,
      options,
    );
  if (/^(SQLITE_(CORRUPT|ERROR|CONSTRAINT)|index_corrupt)/.test(code))
    return new NoclobberError(
      "store_corrupt",
      `${location} is damaged (${errorMessage(error)}). Restore it from a backup.`,
      options,
    );
  if (/^SQLITE_(CANTOPEN|READONLY|PERM|IOERR)/.test(code))
    return new NoclobberError(
      "cannot_access",
      `Cannot use ${location}: ${errorMessage(error)}. Check the path and its permissions.`,
      options,
    );
  return fileError(error, location);
}
