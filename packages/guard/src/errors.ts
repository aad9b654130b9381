import * as shared from "@noclobber/errors";

/** The stable codes of this package's errors. */
export type ErrorCode =
  | "cannot_read"
  | "cannot_write"
  | "closed"
  | "conflict"
  | "guard_store_damaged"
  | "invalid_option"
  | "invalid_payload"
  | "invalid_settings"
  | "no_clients"
  | "no_transcripts"
  | "unknown_copy"
  | "unsupported_version";

/** The shared error class, limited to this package's codes. */
export const NoclobberError = shared.NoclobberError<ErrorCode>;
export type NoclobberError = shared.NoclobberError<ErrorCode>;

/** Runs a file operation, and turns a failed system call into an error that tells the user what to check. */
export function withFileError<T>(verb: "read" | "write", path: string, operation: () => T): T {
  try {
    return operation();
  } catch (error) {
    if (!shared.isSystemError(error)) throw error;
    const advice = "Check the path, its permissions and the free space.";
    throw new NoclobberError(`cannot_${verb}`, `Cannot ${verb} ${path} (${error.message}). ${advice}`, {
      cause: error,
    });
  }
}
