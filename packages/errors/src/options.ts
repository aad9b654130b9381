import { invalidValue, NoclobberError } from "./error.js";

/** The values that an option accepts. */
export interface OptionRule {
  /** Completes the sentence "The option must be …". */
  readonly expected: string;
  readonly accepts: (value: unknown) => boolean;
  /** A secret's value is never shown in an error. */
  readonly isSecret?: boolean;
}

export const STRING: OptionRule = { expected: "text", accepts: (value) => typeof value === "string" };
export const NON_EMPTY_STRING: OptionRule = {
  expected: "some text",
  accepts: (value) => typeof value === "string" && value !== "",
};
export const SECRET: OptionRule = { ...STRING, isSecret: true };
export const BOOLEAN: OptionRule = { expected: "true or false", accepts: (value) => typeof value === "boolean" };
export const CALLBACK: OptionRule = { expected: "a function", accepts: (value) => typeof value === "function" };
export const OBJECT: OptionRule = {
  expected: "an object",
  accepts: (value) => typeof value === "object" && value !== null,
};
export const SIGNAL: OptionRule = { expected: "an AbortSignal", accepts: (value) => value instanceof AbortSignal };
/** For an option whose value is checked elsewhere. */
export const ANYTHING: OptionRule = { expected: "anything", accepts: () => true };
/** A fraction and `Infinity` pass too. */
export const NOT_NEGATIVE: OptionRule = {
  expected: "a number of 0 or more",
  accepts: (value) => typeof value === "number" && value >= 0,
};

function describeRange(min: number, max: number): string {
  if (max >= Number.MAX_SAFE_INTEGER) return `a whole number of ${min} or more`;
  return `a whole number from ${min} to ${max}`;
}

function isInRange(value: unknown, min: number, max: number): boolean {
  if (typeof value !== "number") return false;
  return (Number.isInteger(value) || value === Number.POSITIVE_INFINITY) && value >= min && value <= max;
}

/** The rule for a whole number. `Infinity` passes only where `max` is `Infinity`. */
export function wholeNumberBetween(min: number, max: number): OptionRule {
  return { expected: describeRange(min, max), accepts: (value) => isInRange(value, min, max) };
}

/** The rule for an option that has a fixed set of values. */
export function oneOfStrings(...choices: string[]): OptionRule {
  return { expected: `one of ${choices.join(", ")}`, accepts: (value) => choices.some((choice) => choice === value) };
}

export function invalidOption(name: string, expected: string, value: unknown): NoclobberError<"invalid_option"> {
  return invalidValue("invalid_option", name, expected, value);
}

/** Returns a whole number in the range, or throws. `Infinity` passes only where `max` is `Infinity`. */
export function checkWholeNumber(
  name: string,
  value: number,
  min: number,
  max: number = Number.MAX_SAFE_INTEGER,
): number {
  if (isInRange(value, min, max)) return value;
  throw invalidOption(name, describeRange(min, max), value);
}

/** Returns a value that is one of the choices, or throws. */
export function checkOneOf<T>(name: string, value: T, choices: readonly T[]): T {
  if (choices.includes(value)) return value;
  throw invalidOption(name, `one of ${choices.join(", ")}`, value);
}

/** Refuses an unknown option, since a misspelled filter or `dryRun` would otherwise be ignored in silence. */
export function checkOptionNames(owner: string, options: object, names: readonly string[]): void {
  if (typeof options !== "object" || options === null) {
    // The value is not shown: it may be a password that was passed in place of `{ password }`.
    throw new NoclobberError("invalid_option", `The options of ${owner} must be an object.`);
  }
  for (const name of Object.keys(options)) {
    if (!names.includes(name)) throw invalidOption(`An option of ${owner}`, `one of ${names.join(", ")}`, name);
  }
}

/** Refuses an unknown option, and one that breaks its rule. An option that is `undefined` counts as absent. */
export function checkOptions(owner: string, options: object, rules: Readonly<Record<string, OptionRule>>): void {
  checkOptionNames(owner, options, Object.keys(rules));
  for (const [name, value] of Object.entries(options)) {
    const rule = rules[name];
    if (rule === undefined || value === undefined || rule.accepts(value)) continue;
    if (rule.isSecret) throw new NoclobberError("invalid_option", `${name} must be ${rule.expected}.`);
    throw invalidOption(name, rule.expected, value);
  }
}
