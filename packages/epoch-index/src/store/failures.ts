import { NoclobberError } from "../errors.js";

/** Words an error of SQLite or of the file system for the user. Any other is returned as it is. */
export function explained(error: unknown, place: string): unknown {
  const { code = "", message, syscall } = (error ?? {}) as NodeJS.ErrnoException;
  const options = { cause: error };
  if (/^SQLITE_(BUSY|LOCKED|PROTOCOL)/.test(code)) {
    return new NoclobberError(
      "index_locked",
      `Another connection has locked ${place}. Try again when it is done.`,
      options,
    );
  }
  if (/^SQLITE_(CORRUPT|NOTADB|ERROR)/.test(code)) {
    return new NoclobberError(
      "index_corrupt",
      `The index in ${place} is damaged: ${message}. Build it again.`,
      options,
    );
  }
  if (/^(SQLITE_FULL|ENOSPC|EDQUOT)/.test(code)) {
    return new NoclobberError("disk_full", `There is no room to write ${place}. Free some, and try again.`, options);
  }
  if (/^SQLITE_(CANTOPEN|READONLY|PERM|IOERR)/.test(code) || syscall !== undefined) {
    return new NoclobberError(
      "cannot_access",
      `Cannot use ${place}: ${message}. Check the path and its permissions.`,
      options,
    );
  }
  return error;
}
