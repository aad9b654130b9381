// Checks of what callers pass.
import { inspect, types } from "node:util";
import { type ErrorCode, NoclobberError } from "./errors.js";

export function mustBe(code: ErrorCode, name: string, expected: string, value: unknown): NoclobberError {
  const shown = inspect(value, { depth: 0, maxArrayLength: 3, maxStringLength: 40, breakLength: Infinity });
  return new NoclobberError(code, `${name} must be ${expected}, but it is ${shown}.`);
}

export function wholeNumber(name: string, value: number, least: number, most = Number.MAX_SAFE_INTEGER): number {
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  const range = most === Number.MAX_SAFE_INTEGER ? `of ${least} or more` : `from ${least} to ${most}`;
  throw mustBe("invalid_option", name, `a whole number ${range}`, value);
}

/** Refuses an unknown option: a misspelled `filter` or `metric` would give wrong answers in silence. */
export function checkOptions(owner: string, options: object, names: readonly string[]): void {
  if (typeof options !== "object" || options === null) {
    throw mustBe("invalid_option", `The options of ${owner}`, "an object", options);
  }
  for (const name in options) {
    if (!names.includes(name))
      throw mustBe("invalid_option", `An option of ${owner}`, `one of ${names.join(", ")}`, name);
  }
}

export function checkFunction(name: string, value: unknown): void {
  if (typeof value !== "function") throw mustBe("invalid_option", name, "a function", value);
}

export function checkedId(id: number, name = "An id"): number {
  // Adding zero turns -0 into 0.
  if (Number.isSafeInteger(id) && id >= 0) return id + 0;
  throw mustBe("invalid_id", name, "a non-negative safe integer", id);
}

/** Whether a value is an array or a typed array, from any realm. */
export function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || types.isTypedArray(value);
}

/** Returns what a callback returned, unless that is a promise, whose work would go on after the lock is let go. */
export function synchronous<T>(name: string, value: T): T {
  if (typeof (value as PromiseLike<unknown> | null)?.then !== "function") return value;
  // It is bound to reject when it uses what it was given, and this error is the one to act on.
  if (types.isPromise(value)) value.catch(() => {});
  throw new NoclobberError("async_callback", `${name} returned a promise. Await what you need before the call.`);
}
