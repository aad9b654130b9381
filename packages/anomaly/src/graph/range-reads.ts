// Expands range reads into reads of single keys, so that the conflict graph shows phantoms.
//
// An op that lists a range has read every key in it, including keys that do not exist yet. Expanded in full, that could
// be every key for every op. But a cycle stays within an interval of time that stale reads span, so only the ops and
// keys of such intervals are expanded. In a run with no stale read, nothing is.
import { MAX_RANGE_READS } from "../limits.js";
import { firstAfter, NEVER, type WriteHistory } from "../table/by-key.js";
import { listAt, PackedListsBuilder } from "../table/lists.js";
import type { Table } from "../table/table.js";
import type { KeyRange } from "../trace.js";

/** The keys of a range, as positions in the sorted keys, from `from` up to `to`. */
interface KeyInterval {
  readonly from: number;
  readonly to: number;
}

/** Recodes a text so that `<` compares it by code point. Plain `<` would put U+10000 and above before U+E000. */
function toCodePointOrder(text: string): string {
  return text.replace(/[\ud800-\uffff]/g, (unit) => {
    const code = unit.charCodeAt(0);
    return String.fromCharCode(code >= 0xe000 ? code - 0x800 : code + 0x2000);
  });
}

/** The keys that the trace writes, sorted by code point. */
class SortedKeys {
  /** The key at each position, and the position of each key. */
  readonly keys: Int32Array;
  readonly positions: Int32Array;
  readonly #texts: string[];

  constructor({ keys }: Table, { writers }: WriteHistory) {
    const written: { key: number; text: string }[] = [];
    for (let key = 0; key < keys.size; key++)
      if (writers.start[key]! < writers.start[key + 1]!)
        written.push({ key, text: toCodePointOrder(keys.textOf(key)) });
    written.sort((a, b) => (a.text < b.text ? -1 : 1));
    this.keys = Int32Array.from(written, ({ key }) => key);
    this.positions = new Int32Array(keys.size);
    for (const [position, key] of this.keys.entries()) this.positions[key] = position;
    this.#texts = written.map(({ text }) => text);
  }

  intervalOf(range: KeyRange): KeyInterval {
    const prefix = toCodePointOrder(range.prefix);
    const after = range.after === undefined ? null : toCodePointOrder(range.after);
    const through = range.through === undefined ? null : toCodePointOrder(range.through);
    return {
      from: this.#findFirst((text) => text >= prefix && (after === null || text > after)),
      to: this.#findFirst(
        (text) => (text > prefix && !text.startsWith(prefix)) || (through !== null && text > through),
      ),
    };
  }

  /** Binary search for the first position whose key passes the test. */
  #findFirst(isReached: (text: string) => boolean): number {
    let low = 0;
    let high = this.#texts.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (isReached(this.#texts[middle]!)) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}

/** A segment tree that gives the earliest time recorded in any interval of positions. */
class EarliestTimes {
  readonly #size: number;
  readonly #nodes: Int32Array;

  constructor(size: number) {
    this.#size = size;
    this.#nodes = new Int32Array(2 * size).fill(NEVER);
  }

  /** Times must be recorded in descending order, so each one is the new minimum. */
  record(position: number, time: number): void {
    for (let node = position + this.#size; node > 0; node >>= 1) this.#nodes[node] = time;
  }

  earliestIn({ from, to }: KeyInterval): number {
    let earliest = NEVER;
    for (let low = from + this.#size, high = to + this.#size; low < high; low >>= 1, high >>= 1) {
      if (low & 1) earliest = Math.min(earliest, this.#nodes[low++]!);
      if (high & 1) earliest = Math.min(earliest, this.#nodes[--high]!);
    }
    return earliest;
  }
}

type IntervalsByOp = ReadonlyMap<number, readonly KeyInterval[]>;

/** For each op, the time of the first write to a key that it read or listed, from its read on. NEVER if none. */
function findFirstChanges(
  table: Table,
  history: WriteHistory,
  sorted: SortedKeys,
  intervals: IntervalsByOp,
): Int32Array {
  const { reads, writes, readAt, commitAt, byRead, byCommit } = table;
  const changes = new Int32Array(table.size).fill(NEVER);
  const laterWrites = new EarliestTimes(sorted.keys.length);
  let next = table.size - 1;
  for (let index = table.size - 1; index >= 0; index--) {
    const op = byRead[index]!;
    for (; next >= 0 && commitAt[byCommit[next]!]! >= readAt[op]!; next--) {
      const writer = byCommit[next]!;
      for (const key of listAt(writes, writer)) laterWrites.record(sorted.positions[key]!, commitAt[writer]!);
    }
    for (const interval of intervals.get(op) ?? [])
      changes[op] = Math.min(changes[op]!, laterWrites.earliestIn(interval));
    for (let slot = reads.start[op]!; slot < reads.start[op + 1]!; slot++)
      changes[op] = Math.min(changes[op]!, history.nextCommit[slot]!);
  }
  return changes;
}

/**
 * Splits the ops, in commit order, into groups that no cycle can leave: those that stale reads and equal times connect.
 * Only groups of two or more are yielded.
 */
function* candidateGroups({ byCommit, commitAt }: Table, changes: Int32Array): Generator<Int32Array> {
  let end = byCommit.length;
  let earliestReached = NEVER;
  for (let index = end - 1; index >= 0; index--) {
    const op = byCommit[index]!;
    earliestReached = Math.min(earliestReached, changes[op]!, commitAt[op]!);
    if (index > 0 && commitAt[byCommit[index - 1]!]! >= earliestReached) continue;
    if (end - index > 1) yield byCommit.subarray(index, end);
    end = index;
  }
}

/**
 * Returns a table whose reads include the listed keys that a cycle could run through. `isComplete` is false if there
 * were more than `MAX_RANGE_READS` of them.
 */
export function expandRangeReads(table: Table, history: WriteHistory): { table: Table; isComplete: boolean } {
  if (table.ranges.size === 0) return { table, isComplete: true };
  const sorted = new SortedKeys(table, history);
  const intervals = new Map(
    Array.from(table.ranges, ([op, ranges]) => [op, ranges.map((range) => sorted.intervalOf(range))]),
  );
  const listed = new Map<number, Int32Array[]>();
  let total = 0;
  for (const ops of candidateGroups(table, findFirstChanges(table, history, sorted, intervals))) {
    const keys = new Set<number>();
    for (const op of ops) for (const key of listAt(table.writes, op)) keys.add(key);
    const written = Int32Array.from(keys, (key) => sorted.positions[key]!).sort();
    const indexOf = (position: number): number => firstAfter(written, 0, written.length, position - 1);
    for (const op of ops) {
      const parts = intervals.get(op)?.map(({ from, to }) => written.subarray(indexOf(from), indexOf(to)));
      for (const { length } of parts ?? []) total += length;
      if (parts !== undefined && total <= MAX_RANGE_READS) listed.set(op, parts);
    }
  }
  const isComplete = total <= MAX_RANGE_READS;
  if (listed.size === 0) return { table, isComplete };

  const reads = new PackedListsBuilder();
  for (let op = 0; op < table.size; op++) {
    const keys = new Set(listAt(table.reads, op));
    for (const part of listed.get(op) ?? []) for (const position of part) keys.add(sorted.keys[position]!);
    for (const key of keys) reads.push(key);
    reads.endList();
  }
  return { table: { ...table, reads: reads.build() }, isComplete };
}
