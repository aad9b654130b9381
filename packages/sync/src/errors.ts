import * as shared from "@noclobber/errors";

/** The stable codes of this package's errors. */
export type ErrorCode =
  | "changed"
  | "closed"
  | "disk_full"
  | "invalid_option"
  | "io_error"
  | "marker_missing"
  | "mass_delete"
  | "permission_denied"
  | "remote_busy"
  | "remote_error"
  | "remote_program_missing"
  | "remote_unreachable"
  | "root_missing"
  | "state_corrupt"
  | "sync_locked"
  | "unknown_conflict"
  | "unknown_version"
  | "unsafe_side"
  | "unsupported_version";

/** The shared error class, limited to this package's codes. */
export const NoclobberError = shared.NoclobberError<ErrorCode>;
export type NoclobberError = shared.NoclobberError<ErrorCode>;

/** The error of a conditional read or write whose file is not as it was listed. Nothing was done. */
export function changedError(name: string): NoclobberError {
  return new NoclobberError("changed", `${name} changed while it was being synced. Sync again once it is still.`);
}

/** The error for an address or a setting that cannot be used. */
export function invalidSettingError(problem: string): NoclobberError {
  return new NoclobberError("invalid_option", problem);
}

/** Whether an error is about the whole remote, and not about the one path that was asked for. */
export function isRemoteDown(error: unknown): boolean {
  return shared.failedWith(error, "remote_unreachable", "remote_busy");
}

/** Turns an error of the system or of SQLite into one for the user. Any other error is a bug, and is thrown. */
export function toUserError(error: unknown): NoclobberError {
  if (shared.isNoclobberError(error)) return error as NoclobberError;
  const code = shared.errorCode(error);
  const withAdvice = (userCode: ErrorCode, advice: string): NoclobberError =>
    new NoclobberError(userCode, `${shared.errorMessage(error)}. ${advice}`, { cause: error });
  if (/^(ENOSPC|EDQUOT|EFBIG|SQLITE_FULL)/.test(code))
    return withAdvice("disk_full", "There is no space left. Free some, and sync again.");
  if (/^(EACCES|EPERM|EROFS|SQLITE_(READONLY|CANTOPEN))/.test(code))
    return withAdvice("permission_denied", "Check the permissions, and sync again.");
  if (/^SQLITE_(CORRUPT|NOTADB|ERROR)/.test(code))
    return withAdvice("state_corrupt", "The sync state is damaged. Start afresh with --reset, which deletes nothing.");
  const isFromSystemCall = shared.isRecord(error) && error.syscall !== undefined;
  if (isFromSystemCall || code.startsWith("SQLITE_")) return withAdvice("io_error", "Check the disk, and sync again.");
  throw error;
}
