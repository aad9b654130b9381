import type { Detector } from "./detector.js";
import { ATOMIC_READ, ATOMIC_WRITE, type Kind, READ, type Region, type SharedArray, WRITE } from "./shadow.js";

type AnyFunction = (...args: never[]) => unknown;

/** A watched array, or a part of one. */
interface View {
  readonly region: Region;
  readonly array: SharedArray;
}

const views = new WeakMap<object, View>();
const REARRANGES = new Set<PropertyKey>(["sort", "reverse", "copyWithin"]);

/** The function and line that called `callee`, perhaps through a built-in function, which has no line. */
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

function indexOf(key: string | symbol, { length }: SharedArray): number | null {
  const index = typeof key === "string" && key !== "" ? Number(key) : Number.NaN;
  return Number.isInteger(index) && index >= 0 && index < length ? index : null;
}

/** The part of an array that one of its methods touches, and how. */
function reachOf(array: SharedArray, method: PropertyKey, [first, second, third]: unknown[]): [SharedArray, Kind] {
  const part = (from: unknown, to: unknown): SharedArray => array.subarray(from as number, to as number);
  if (method === "fill") return [part(second, third), WRITE];
  if (method === "set") return [part(second, Number(second ?? 0) + (first as ArrayLike<unknown>).length), WRITE];
  if (method === "slice") return [part(first, second), READ];
  if (method === "at")
    return [Number(first) < -array.length ? part(0, 0) : part(first, Number(first) + 1 || undefined), READ];
  return [array, REARRANGES.has(method) ? WRITE : READ];
}

/** A stand-in for a typed array that reports each read and write, so that the code under test needs no change. */
export function watchArray(detector: Detector, region: Region, array: SharedArray): SharedArray {
  const view = { region, array };
  const offset = firstCell(view);

  const methodOf = (key: PropertyKey, member: AnyFunction): AnyFunction => {
    const method = (...args: unknown[]): unknown => {
      if (key === "subarray") return watchArray(detector, region, Reflect.apply(member, array, args));
      const [part, kind] = reachOf(array, key, args);
      detector.access(region, firstCell({ region, array: part }), part.length, kind, () => callerOf(method));
      const result = Reflect.apply(member, array, args);
      return result === array ? proxy : result;
    };
    return method;
  };
  const get = (_: SharedArray, key: string | symbol): unknown => {
    const index = indexOf(key, array);
    if (index !== null) detector.access(region, offset + index, 1, READ, () => callerOf(get));
    const member: unknown = Reflect.get(array, key);
    return typeof member === "function" && key !== "constructor" ? methodOf(key, member as AnyFunction) : member;
  };
  const set = (_: SharedArray, key: string | symbol, value: unknown): boolean => {
    const index = indexOf(key, array);
    if (index !== null) detector.access(region, offset + index, 1, WRITE, () => callerOf(set));
    return Reflect.set(array, key, value);
  };
  const proxy = new Proxy(array, { get, set });
  views.set(proxy, view);
  return proxy;
}

const UPDATES = ["add", "sub", "and", "or", "xor", "exchange", "compareExchange"];

/**
 * Replaces this thread's `Atomics` functions with ones that take watched arrays. On those, a write releases and a read
 * acquires, so a lock that is built on them is understood as it is.
 */
export function watchAtomics(detector: Detector): void {
  for (const name of ["load", "store", ...UPDATES, "wait", "waitAsync", "notify"]) {
    const original: AnyFunction = Reflect.get(Atomics, name);
    const replacement = (target: object, index: number, ...rest: unknown[]): unknown => {
      const view = views.get(target);
      const call = (): unknown => Reflect.apply(original, Atomics, [view?.array ?? target, index, ...rest]);
      if (view === undefined || name === "notify" || name === "waitAsync") return call();

      const { region } = view;
      const cell = firstCell(view) + index;
      // A wait may block, so it cannot hold the guard.
      const waited = name === "wait" ? call() : undefined;
      return detector.guarded(() => {
        const result = waited ?? call();
        const expected = (): unknown => Reflect.construct(view.array.constructor, [[rest[0]]])[0];
        const writes = name === "compareExchange" ? result === expected() : name === "store" || UPDATES.includes(name);
        if (name !== "store") detector.acquire(region.released, cell);
        detector.access(region, cell, 1, writes ? ATOMIC_WRITE : ATOMIC_READ, () => callerOf(replacement));
        if (writes) detector.release(region.released, cell);
        return result;
      });
    };
    Reflect.set(Atomics, name, replacement);
  }
}
