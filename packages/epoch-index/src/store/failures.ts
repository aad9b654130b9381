import { errorCode, errorMessage, isSystemError } from "@noclobber/errors";
import { NoclobberError } from "../errors.js";

/** Turns an error of SQLite or of the file system into one for the user. Any other error is returned as it is. */
export function toUserError(error: unknown, databaseName: string): unknown {
  const code = errorCode(error);
  const message = errorMessage(error);
  const options = { cause: error };
  if (/^SQLITE_(BUSY|LOCKED|PROTOCOL)/.test(code)) {
    return new NoclobberError(
      "index_locked",
      `Another connection has locked ${databaseName}. Try again when it is done.`,
      options,
    );
  }
  if (/^SQLITE_(CORRUPT|NOTADB|ERROR)/.test(code)) {
    return new NoclobberError(
      "index_corrupt",
      `The index in ${databaseName} is damaged: ${message}. Build it again.`,
      options,
    );
  }
  if (/^(SQLITE_FULL|ENOSPC|EDQUOT)/.test(code)) {
    return new NoclobberError(
      "disk_full",
      `There is no room to write ${databaseName}. Free some, and try again.`,
      options,
    );
  }
  if (/^SQLITE_(CANTOPEN|READONLY|PERM|IOERR)/.test(code) || isSystemError(error)) {
    return new NoclobberError(
      "cannot_access",
      `Cannot use ${databaseName}: ${message}. Check the path and its permissions.`,
      options,
    );
  }
  return error;
}
