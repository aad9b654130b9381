import { checkWholeNumber, invalidOption } from "@noclobber/errors";
import { NoclobberError } from "../errors.js";

/** A typed array on a SharedArrayBuffer. */
export type SharedArray =
  | Int8Array
  | Uint8Array
  | Int16Array
  | Uint16Array
  | Int32Array
  | Uint32Array
  | Float32Array
  | Float64Array
  | BigInt64Array
  | BigUint64Array;

export const KINDS = ["read", "write", "atomic read", "atomic write"] as const;
export type Kind = 0 | 1 | 2 | 3;
export const [READ, WRITE, ATOMIC_READ, ATOMIC_WRITE] = [0, 1, 2, 3] as const;

/** Every access checks a slot of every other thread. */
const MAX_THREADS = 32;
/** It keeps a region's vector clocks within one array. */
const MAX_CELLS = 2 ** 26;

/** What is known of one watched array. Pages that are never written take no memory. */
export interface Region {
  readonly name: string;
  readonly cells: number;
  /** Null where an instrumented build reports the accesses. */
  readonly array: SharedArray | null;
  /** At `kind * threads + thread`: for each cell, the thread's clock at its last such access, and that access's site. */
  readonly lastAt: readonly Uint32Array[];
  readonly lastSite: readonly Uint16Array[];
  /** For each cell, the vector clock that atomic writes to it have released. */
  readonly released: Uint32Array;
}

/** The race detector's memory, which all threads share. */
export interface Shadow {
  readonly threads: number;
  readonly regions: readonly Region[];
  readonly locks: readonly string[];
  /** Two vector clocks for each lock, of its exclusive and its shared releases; then two that barriers take in turn. */
  readonly lockClocks: Uint32Array;
  /** Guards the released clocks. It orders nothing for the code under test. */
  readonly guard: Int32Array;
}

function clocks(length: number): Uint32Array {
  return new Uint32Array(new SharedArrayBuffer(4 * length));
}

function overlaps(a: SharedArray, b: SharedArray): boolean {
  return (
    a.buffer === b.buffer && a.byteOffset < b.byteOffset + b.byteLength && b.byteOffset < a.byteOffset + a.byteLength
  );
}

function createRegion(name: string, watched: SharedArray | number, threads: number): Region {
  const array = typeof watched === "number" ? null : watched;
  if (array !== null && !(array?.buffer instanceof SharedArrayBuffer)) {
    throw invalidOption(`watch.${name}`, "a typed array on a SharedArrayBuffer, or a number of cells", watched);
  }
  const cells = checkWholeNumber(`The length of watch.${name}`, array?.length ?? (watched as number), 1, MAX_CELLS);
  const planes = { length: KINDS.length * threads };
  return {
    name,
    cells,
    array,
    lastAt: Array.from(planes, () => clocks(cells)),
    lastSite: Array.from(planes, () => new Uint16Array(new SharedArrayBuffer(2 * cells))),
    released: clocks(array === null ? 0 : cells * threads),
  };
}

export function createShadow(
  watch: Readonly<Record<string, SharedArray | number>>,
  locks: readonly string[],
  threads: number,
): Shadow {
  checkWholeNumber("With watch or locks, the number of threads", threads, 1, MAX_THREADS);
  const regions = Object.entries(watch).map(([name, watched]) => createRegion(name, watched, threads));
  for (const { name, array } of regions) {
    // A race between two names for the same bytes would go unseen.
    const twin = regions.find((other) => other.name !== name && array && other.array && overlaps(array, other.array));
    if (twin)
      throw new NoclobberError(
        "invalid_option",
        `watch.${name} and watch.${twin.name} share bytes. Watch each byte once.`,
      );
  }
  return {
    threads,
    regions,
    locks,
    lockClocks: clocks(2 * (locks.length + 1) * threads),
    guard: new Int32Array(new SharedArrayBuffer(4)),
  };
}
