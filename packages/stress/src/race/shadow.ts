// The shadow memory of the race detector: what it knows about every watched cell and lock.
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
/** A kind of access, as its index in `KINDS`. */
export type Kind = 0 | 1 | 2 | 3;
export const READ = 0;
export const WRITE = 1;
export const ATOMIC_READ = 2;
export const ATOMIC_WRITE = 3;

/** The number of threads is bounded, because every access checks a shadow cell of every other thread. */
const MAX_THREADS = 32;
/** With this many cells, a region's vector clocks still fit in one array. */
const MAX_CELLS = 2 ** 26;

/** The shadow memory of one watched array. Pages that are never written take no memory. */
export interface Region {
  readonly name: string;
  readonly cells: number;
  /** Null where an instrumented build reports the accesses. */
  readonly array: SharedArray | null;
  /**
   * One array for each kind of access and each thread, at `kind * threads + thread`. For each cell, `lastClock` has the
   * thread's clock at its last such access, and `lastSite` the site of that access.
   */
  readonly lastClock: readonly Uint32Array[];
  readonly lastSite: readonly Uint16Array[];
  /** For each cell, the vector clock that atomic writes to it have released. */
  readonly released: Uint32Array;
}

/** The race detector's memory, which all threads share. */
export interface Shadow {
  readonly threads: number;
  readonly regions: readonly Region[];
  readonly locks: readonly string[];
  /** The vector clocks that locks and barriers have released. `lockSlot` and `barrierSlot` say which is where. */
  readonly lockClocks: Uint32Array;
  /** The mutex for the released clocks. It does not count as synchronisation of the code under test. */
  readonly clockMutex: Int32Array;
}

/** Each lock has two vector clocks: one for its exclusive releases, and one for its shared releases. */
export function lockSlot(lockIndex: number, mode: "exclusive" | "shared"): number {
  return 2 * lockIndex + (mode === "shared" ? 1 : 0);
}

/**
 * Barriers alternate between two vector clocks, which follow those of the locks. With only one, a slow thread that
 * leaves a barrier would be ordered after a quick thread that has entered the next.
 */
export function barrierSlot({ locks }: Shadow, barrierNumber: number): number {
  return 2 * locks.length + (barrierNumber % 2);
}

function allocateClocks(length: number): Uint32Array {
  return new Uint32Array(new SharedArrayBuffer(Uint32Array.BYTES_PER_ELEMENT * length));
}

function shareBytes(a: SharedArray, b: SharedArray): boolean {
  return (
    a.buffer === b.buffer && a.byteOffset < b.byteOffset + b.byteLength && b.byteOffset < a.byteOffset + a.byteLength
  );
}

function createRegion(name: string, watched: SharedArray | number, threads: number): Region {
  const array = typeof watched === "number" ? null : watched;
  if (array !== null && !(array?.buffer instanceof SharedArrayBuffer)) {
    throw invalidOption(`watch.${name}`, "a typed array on a SharedArrayBuffer, or a number of cells", watched);
  }
  const length = typeof watched === "number" ? watched : watched.length;
  const cells = checkWholeNumber(`The length of watch.${name}`, length, 1, MAX_CELLS);
  const rows = { length: KINDS.length * threads };
  return {
    name,
    cells,
    array,
    lastClock: Array.from(rows, () => allocateClocks(cells)),
    lastSite: Array.from(rows, () => new Uint16Array(new SharedArrayBuffer(Uint16Array.BYTES_PER_ELEMENT * cells))),
    released: allocateClocks(array === null ? 0 : cells * threads),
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
    const alias = regions.find(
      (other) => other.name !== name && array && other.array && shareBytes(array, other.array),
    );
    if (alias)
      throw new NoclobberError(
        "invalid_option",
        `watch.${name} and watch.${alias.name} share bytes. Watch each byte once.`,
      );
  }
  return {
    threads,
    regions,
    locks,
    lockClocks: allocateClocks(2 * (locks.length + 1) * threads),
    clockMutex: new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT)),
  };
}
