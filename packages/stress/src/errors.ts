/** The stable codes of this package's errors. */
export type ErrorCode =
  | "check_failed"
  | "injected_fault"
  | "invalid_option"
  | "invalid_replay"
  | "invalid_scenario"
  | "run_ended"
  | "unknown_mode"
  | "unsupported_version";

/** An expected error. Tell errors apart by `code`, since `instanceof` fails across bundles. */
export class NoclobberError extends Error {
  override readonly name = "NoclobberError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

export function invalidOption(name: string, expected: string, value: unknown): NoclobberError {
  const shown =
    typeof value === "object" && value !== null
      ? "an object"
      : typeof value === "string"
        ? JSON.stringify(value)
        : String(value);
  return new NoclobberError("invalid_option", `${name} must be ${expected}, but it is ${shown}.`);
}

/** The upper bound is that of a timer's delay, and is ample for every count too. */
export function wholeNumber(name: string, value: number, least: number, most: number = 2 ** 31 - 1): number {
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  throw invalidOption(name, `a whole number from ${least} to ${most}`, value);
}

export function oneOf<T>(name: string, value: T, choices: readonly T[]): T {
  if (choices.includes(value)) return value;
  throw invalidOption(name, `one of ${choices.join(", ")}`, value);
}

/** Refuses an unknown option, since a misspelled oracle or fault would leave a test green that checks nothing. */
export function checkNames(owner: string, options: object, names: readonly string[]): void {
  if (typeof options !== "object" || options === null)
    throw invalidOption(`The options of ${owner}`, "an object", options);
  for (const name of Object.keys(options)) oneOf(`An option of ${owner}`, name, names);
}
