import * as shared from "@noclobber/errors";

/** The stable codes of this package's errors. */
export type ErrorCode =
  | "cannot_access"
  | "closed"
  | "disk_full"
  | "index_corrupt"
  | "index_locked"
  | "index_missing"
  | "invalid_cursor"
  | "invalid_document"
  | "invalid_option"
  | "invalid_query"
  | "lock_order"
  | "no_source"
  | "not_an_index"
  | "nothing_to_roll_back"
  | "source_failed"
  | "unsupported_version";

/** The shared error class, limited to this package's codes. */
export const NoclobberError = shared.NoclobberError<ErrorCode>;
export type NoclobberError = shared.NoclobberError<ErrorCode>;

export const hasCode = shared.hasCode<ErrorCode>;
export const invalidValue = shared.invalidValue<ErrorCode>;
