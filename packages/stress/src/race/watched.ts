// Instruments typed arrays and `Atomics`, so that their accesses reach the race detector.
import type { RaceDetector } from "./detector.js";
import { ATOMIC_READ, ATOMIC_WRITE, READ, type Region, type SharedArray, WRITE } from "./shadow.js";

type AnyFunction = (...args: never[]) => unknown;

/** A watched array, or a part of one. */
interface View {
  readonly region: Region;
  readonly array: SharedArray;
}

const views = new WeakMap<object, View>();
const WRITING_METHODS = new Set<PropertyKey>(["fill", "set", "sort", "reverse", "copyWithin"]);

/** The function and line that called `callee`. A built-in function in between has no line, and is skipped. */
function callerOf(callee: AnyFunction): string {
  const limit = Error.stackTraceLimit;
  const holder: { stack?: string } = {};
  Error.stackTraceLimit = 2;
  Error.captureStackTrace(holder, callee);
  Error.stackTraceLimit = limit;
  return holder.stack?.match(/^\s+at (.*:\d+.*)/m)?.[1] ?? "an unknown place";
}

function firstCell({ region, array }: View): number {
  return (array.byteOffset - region.array!.byteOffset) / array.BYTES_PER_ELEMENT;
}

function toElementIndex(key: string | symbol, { length }: SharedArray): number | null {
  const index = typeof key === "string" && key !== "" ? Number(key) : Number.NaN;
  return Number.isInteger(index) && index >= 0 && index < length ? index : null;
}

/** The part of an array that a call of one of its methods touches. */
function touchedPart(array: SharedArray, method: PropertyKey, [first, second, third]: unknown[]): SharedArray {
  // `subarray` converts its arguments to indices just as the other methods do.
  const part = (from: unknown, to: unknown): SharedArray => Reflect.apply(array.subarray, array, [from, to]);
  if (method === "fill") return part(second, third);
  if (method === "set") return part(second, Number(second ?? 0) + (first as ArrayLike<unknown>).length);
  if (method === "slice") return part(first, second);
  if (method !== "at") return array;
  const index = Number(first);
  if (index < -array.length) return part(0, 0);
  // For index -1, an end of 0 would give an empty part.
  return part(first, index + 1 || undefined);
}

/** Returns a proxy of a typed array that reports each read and write, so that the code under test needs no change. */
export function watchArray(detector: RaceDetector, region: Region, array: SharedArray): SharedArray {
  const view = { region, array };
  const offset = firstCell(view);

  const watchMethod = (key: PropertyKey, member: AnyFunction): AnyFunction => {
    const method = (...args: unknown[]): unknown => {
      if (key === "subarray") return watchArray(detector, region, Reflect.apply(member, array, args));
      const part = touchedPart(array, key, args);
      const kind = WRITING_METHODS.has(key) ? WRITE : READ;
      detector.access(region, firstCell({ region, array: part }), part.length, kind, () => callerOf(method));
      const result = Reflect.apply(member, array, args);
      return result === array ? proxy : result;
    };
    return method;
  };
  const get = (_: SharedArray, key: string | symbol): unknown => {
    const index = toElementIndex(key, array);
    if (index !== null) detector.access(region, offset + index, 1, READ, () => callerOf(get));
    const member: unknown = Reflect.get(array, key);
    return typeof member === "function" && key !== "constructor" ? watchMethod(key, member as AnyFunction) : member;
  };
  const set = (_: SharedArray, key: string | symbol, value: unknown): boolean => {
    const index = toElementIndex(key, array);
    if (index !== null) detector.access(region, offset + index, 1, WRITE, () => callerOf(set));
    return Reflect.set(array, key, value);
  };
  const proxy = new Proxy(array, { get, set });
  views.set(proxy, view);
  return proxy;
}

const READ_MODIFY_WRITES = ["add", "sub", "and", "or", "xor", "exchange", "compareExchange"];

/**
 * Replaces this thread's `Atomics` functions with ones that take watched arrays. On those, a write releases and a read
 * acquires, so a lock that is built on them is understood as it is.
 */
export function watchAtomics(detector: RaceDetector): void {
  for (const name of ["load", "store", ...READ_MODIFY_WRITES, "wait", "waitAsync", "notify"]) {
    const original: AnyFunction = Reflect.get(Atomics, name);
    const replacement = (target: object, index: number, ...rest: unknown[]): unknown => {
      const view = views.get(target);
      const call = (): unknown => Reflect.apply(original, Atomics, [view?.array ?? target, index, ...rest]);
      if (view === undefined || name === "notify" || name === "waitAsync") return call();

      const { region } = view;
      const cell = firstCell(view) + index;
      // A wait may block, so it cannot hold the clocks' mutex.
      const waitResult = name === "wait" ? call() : undefined;
      return detector.withClocksLocked(() => {
        const result = waitResult ?? call();
        // The value that compareExchange expects, converted to the array's element type.
        const expected = (): unknown => Reflect.construct(view.array.constructor, [[rest[0]]])[0];
        const hasWritten =
          name === "compareExchange" ? result === expected() : name === "store" || READ_MODIFY_WRITES.includes(name);
        if (name !== "store") detector.acquire(region.released, cell);
        detector.access(region, cell, 1, hasWritten ? ATOMIC_WRITE : ATOMIC_READ, () => callerOf(replacement));
        if (hasWritten) detector.release(region.released, cell);
        return result;
      });
    };
    Reflect.set(Atomics, name, replacement);
  }
}
