import * as shared from "@noclobber/errors";
import type { ErrorCode } from "./errors.js";
import type { Conflict } from "./model/conflict.js";

/** The errors of these codes say what changed. */
type ConflictCode = "conflict" | "aborted" | "approval_required";

/** An error of the memory. Testing its `code` narrows it. */
type CodedError<Code extends ErrorCode> = Code extends ConflictCode
  ? Error & { readonly code: Code; readonly conflict: Conflict }
  : Error & { readonly code: Code };

/** Whether an error is noclobber's, and has one of `codes` if any are given. Unlike `instanceof`, it works across bundles. */
export function isNoclobberError<Code extends ErrorCode = ErrorCode>(
  error: unknown,
  ...codes: Code[]
): error is CodedError<Code> {
  return codes.length === 0 ? shared.isNoclobberError(error) : shared.hasCode(error, ...codes);
}
