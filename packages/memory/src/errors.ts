import * as shared from "@noclobber/errors";

/** The stable codes of this package's errors. */
export type ErrorCode =
  | "aborted"
  | "approval_required"
  | "cannot_access"
  | "cannot_retract"
  | "claim_lost"
  | "closed"
  | "commit_unknown"
  | "conflict"
  | "disk_full"
  | "effects_undelivered"
  | "embedding_failed"
  | "embedding_mismatch"
  | "embedding_required"
  | "file_exists"
  | "idempotency_mismatch"
  | "invalid_cursor"
  | "invalid_import"
  | "invalid_key"
  | "invalid_option"
  | "invalid_query"
  | "invalid_session"
  | "invalid_value"
  | "nested_transaction"
  | "not_a_store"
  | "not_found"
  | "past_retention"
  | "reembed_interrupted"
  | "store_corrupt"
  | "store_locked"
  | "store_missing"
  | "store_not_empty"
  | "store_unreachable"
  | "too_large"
  | "transaction_ended"
  | "unsupported_version"
  | "wrong_type";

/** The shared error class, limited to this package's codes. */
export const NoclobberError = shared.NoclobberError<ErrorCode>;
export type NoclobberError = shared.NoclobberError<ErrorCode>;

export const hasCode = shared.hasCode<ErrorCode>;
export const invalidValue = shared.invalidValue<ErrorCode>;

/** Turns the error of a failed system call into one for the user. Any other error is returned as it is. */
export function fileError(error: unknown, location: string): unknown {
  if (/^(ENOSPC|EDQUOT|EFBIG)/.test(shared.errorCode(error))) return diskFull(location, error);
  if (!shared.isSystemError(error)) return error;
  const { message } = error;
  return new NoclobberError(
    "cannot_access",
    `Cannot use ${location}: ${message}. Check the path and its permissions.`,
    {
      cause: error,
    },
  );
}

export function diskFull(location: string, cause: unknown): NoclobberError {
  return new NoclobberError("disk_full", `There is no room to write ${location}. Free some, and try again.`, { cause });
}

export function storeLocked(location: string, timeoutMs: number): NoclobberError {
  return new NoclobberError(
    "store_locked",
    `Another connection kept ${location} locked for over ${timeoutMs} ms. Nothing was written; try again, or raise lockTimeout.`,
  );
}

export function storeMissing(location: string): NoclobberError {
  return new NoclobberError("store_missing", `There is no store at ${location}. Check the name, or write to it first.`);
}

export function storeClosed(): NoclobberError {
  return new NoclobberError("closed", "The memory has been closed. Open it again.");
}

/** Whether the store was locked or could not be reached, so that a later try may succeed. */
export function isUnavailable(error: unknown): boolean {
  return hasCode(error, "store_locked", "store_unreachable");
}
