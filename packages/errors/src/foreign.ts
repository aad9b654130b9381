// Reads what other code throws: the operating system, a database driver, a user's callback. That can be any value.

/** The error of a failed system call, as Node throws it. */
export interface SystemError extends Error {
  readonly code: string;
  readonly syscall: string;
  readonly errno?: number;
}

/** Whether a value is an object with named fields, and so neither `null` nor an array. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** An error's code, such as "ENOENT" or "SQLITE_BUSY", or "" if it has none. */
export function errorCode(error: unknown): string {
  return isRecord(error) && typeof error.code === "string" ? error.code : "";
}

/** An error's message. A thrown value that has none is shown as text. */
export function errorMessage(error: unknown): string {
  return isRecord(error) && typeof error.message === "string" ? error.message : String(error);
}

/** Whether an error has one of these codes. */
export function failedWith(error: unknown, ...codes: string[]): boolean {
  return codes.includes(errorCode(error));
}

export function isSystemError(error: unknown): error is SystemError {
  return isRecord(error) && typeof error.syscall === "string" && typeof error.code === "string";
}
