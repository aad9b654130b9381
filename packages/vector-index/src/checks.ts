// Checks of what callers pass.
import { types } from "node:util";
import { invalidValue, NoclobberError } from "./errors.js";

export function checkFunction(name: string, value: unknown): void {
  if (typeof value !== "function") throw invalidValue("invalid_option", name, "a function", value);
}

export function checkedId(id: number, name = "An id"): number {
  // Adding zero turns -0 into 0.
  if (Number.isSafeInteger(id) && id >= 0) return id + 0;
  throw invalidValue("invalid_id", name, "a non-negative safe integer", id);
}

/** Whether a value is an array or a typed array, from any realm. */
export function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || types.isTypedArray(value);
}

/** Returns a callback's result, or throws if that is a promise, whose work would go on after the lock is released. */
export function requireSynchronous<T>(name: string, value: T): T {
  if (typeof (value as PromiseLike<unknown> | null)?.then !== "function") return value;
  // The promise will reject once it uses its ended view. That rejection is silenced, since the error below is the one
  // to act on.
  if (types.isPromise(value)) value.catch(() => {});
  throw new NoclobberError("async_callback", `${name} returned a promise. Await what you need before the call.`);
}
