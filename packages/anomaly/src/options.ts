import { NoclobberError } from "./errors.js";
import { DEFAULT_MAX_FINDINGS } from "./limits.js";
import { MODELS, type Model } from "./trace.js";
import { describeValue } from "./words.js";

/** Options of `analyze`. */
export interface AnalyzeOptions {
  /** The trace's model. By default its field names decide. */
  model?: Model | undefined;
  /** The most findings to list, though one of each kind found is always kept. Default 1,000; `Infinity` lists all. */
  maxFindings?: number | undefined;
}

export function invalidOption(name: string, expected: string, value: unknown): NoclobberError {
  return new NoclobberError("invalid_option", `${name} must be ${expected}, but it is ${describeValue(value)}.`);
}

export function wholeNumber(name: string, value: number, least: number): number {
  if (value >= least && (Number.isInteger(value) || value === Number.POSITIVE_INFINITY)) return value;
  throw invalidOption(name, `a whole number of ${least} or more`, value);
}

export function oneOf<T>(name: string, value: T, choices: readonly T[]): T {
  if (choices.includes(value)) return value;
  throw invalidOption(name, `one of ${choices.join(", ")}`, value);
}

export function modelOf({ model }: AnalyzeOptions): Model | undefined {
  return model === undefined ? undefined : oneOf("model", model, MODELS);
}

export function maxFindingsOf({ maxFindings = DEFAULT_MAX_FINDINGS }: AnalyzeOptions): number {
  return wholeNumber("maxFindings", maxFindings, 0);
}
