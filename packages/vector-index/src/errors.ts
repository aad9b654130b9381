import * as shared from "@noclobber/errors";

/** The stable codes of this package's errors. */
export type ErrorCode =
  | "async_callback"
  | "cannot_access"
  | "index_corrupt"
  | "index_full"
  | "invalid_handle"
  | "invalid_id"
  | "invalid_option"
  | "invalid_vector"
  | "lock_timeout"
  | "nested_write"
  | "out_of_memory"
  | "planner_failed"
  | "too_many_threads"
  | "unsupported_version"
  | "view_ended"
  | "write_in_view";

/** The shared error class, limited to this package's codes. */
export const NoclobberError = shared.NoclobberError<ErrorCode>;
export type NoclobberError = shared.NoclobberError<ErrorCode>;

export const invalidValue = shared.invalidValue<ErrorCode>;
