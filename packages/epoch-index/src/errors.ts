import { inspect } from "node:util";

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

/** An expected error. Tell errors apart by `code`, since `instanceof` fails across bundles. */
export class NoclobberError extends Error {
  override readonly name = "NoclobberError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is NoclobberError {
  return error instanceof NoclobberError && codes.includes(error.code);
}

export function refusal(code: ErrorCode, name: string, expected: string, value: unknown): NoclobberError {
  return new NoclobberError(
    code,
    `${name} must be ${expected}, but it is ${inspect(value, { depth: 0, maxStringLength: 60 })}.`,
  );
}
