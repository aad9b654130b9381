/** The stable codes of this package's errors. */
export type ErrorCode =
  | "async_callback"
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

/** An expected error. Tell errors apart by `code`, since `instanceof` fails across bundles. */
export class NoclobberError extends Error {
  override readonly name = "NoclobberError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}
