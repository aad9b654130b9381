import { quote } from "@noclobber/text";

/**
 * An expected error, with a stable `code` and a message that names the cause. Each package has its own copy of this
 * class, so tell errors apart by `code` and not by `instanceof`.
 */
export class NoclobberError<Code extends string = string> extends Error {
  override readonly name = "NoclobberError";
  readonly code: Code;

  constructor(code: Code, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** Whether an error is an expected one, from any of our packages. */
export function isNoclobberError(error: unknown): error is NoclobberError {
  return error instanceof Error && error.name === "NoclobberError";
}

/** Whether an error is one of ours, with one of these codes. */
export function hasCode<Code extends string>(error: unknown, ...codes: Code[]): error is NoclobberError<Code> {
  return isNoclobberError(error) && codes.some((code) => code === error.code);
}

/** Any value, as an error message shows it. */
export function describeValue(value: unknown): string {
  if (typeof value === "string") return quote(value);
  if (typeof value === "bigint") return `${value}n`;
  if (Array.isArray(value)) return "a list";
  if (typeof value === "function") return "a function";
  // A forgotten `await` is the usual cause, and "an object" would hide it.
  if (value instanceof Promise) return "a Promise";
  return typeof value === "object" && value !== null ? "an object" : String(value);
}

/** The error for a value that is not what it must be: "limit must be a whole number, but it is 1.5." */
export function invalidValue<Code extends string>(
  code: Code,
  name: string,
  expected: string,
  value: unknown,
): NoclobberError<Code> {
  return new NoclobberError(code, `${name} must be ${expected}, but it is ${describeValue(value)}.`);
}
