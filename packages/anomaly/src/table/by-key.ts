// Indexes a table by key: the ops that write each key, in time order, and where each read falls among those writes.
import { type PackedLists, prefixSum } from "./lists.js";
import { NONE, type Table } from "./table.js";

/**
 * For each key, the ops that list it, in time order. A key's entries are at the positions from `start[key]` up to
 * `start[key + 1]` in the other three arrays.
 */
export interface OpsByKey {
  readonly start: Int32Array;
  readonly op: Int32Array;
  readonly time: Int32Array;
  /** The slot of the op's list that holds the key. */
  readonly slot: Int32Array;
}

/** Groups the ops of `order`, which is sorted by `timeOf`, under each key in their `lists`. */
export function groupByKey(lists: PackedLists, keyCount: number, order: Int32Array, timeOf: Int32Array): OpsByKey {
  const start = new Int32Array(keyCount + 1);
  const { start: firstSlot, items } = lists;
  const hasEveryOp = order.length === firstSlot.length - 1;
  for (let index = 0; index < order.length; index++) {
    // Counting works in any order, and input order has the best cache locality.
    const op = hasEveryOp ? index : order[index]!;
    for (let slot = firstSlot[op]!; slot < firstSlot[op + 1]!; slot++) start[items[slot]! + 1]!++;
  }
  prefixSum(start);

  const size = start[keyCount]!;
  const grouped = { start, op: new Int32Array(size), time: new Int32Array(size), slot: new Int32Array(size) };
  const next = start.slice();
  for (let index = 0; index < order.length; index++) {
    const op = order[index]!;
    for (let slot = firstSlot[op]!; slot < firstSlot[op + 1]!; slot++) {
      const position = next[items[slot]!]!++;
      grouped.op[position] = op;
      grouped.time[position] = timeOf[op]!;
      grouped.slot[position] = slot;
    }
  }
  return grouped;
}

/** Binary search for the first position in [from, to) whose time is after `moment`. Returns `to` if there is none. */
export function firstAfter(time: Int32Array, from: number, to: number, moment: number): number {
  let low = from;
  let high = to;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (time[middle]! > moment) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** A time that is later than every time in a table. */
export const NEVER = 2 ** 31 - 1;

/** Each key's writes in commit order, and where each read falls among them. */
export interface WriteHistory {
  /** The ops that the history covers, in commit order. The other ops' slots below are not filled in. */
  readonly ops: Int32Array;
  readonly writers: OpsByKey;
  /** For each slot of the reads, the position of that key's first write to commit strictly after the read. */
  readonly nextWrite: Int32Array;
  /** For each slot of the reads, the time of that write, or NEVER. Most checks need only this, and not `writers`. */
  readonly nextCommit: Int32Array;
  /** For each slot of the reads, 1 if a write of the key commits at the very time of the read. */
  readonly isTied: Uint8Array;
}

function buildHistory(
  table: Table,
  reads: PackedLists,
  writes: PackedLists,
  keyCount: number,
  covers?: (op: number) => boolean,
): WriteHistory {
  const ops = covers ? table.byCommit.filter(covers) : table.byCommit;
  const byRead = covers ? table.byRead.filter(covers) : table.byRead;
  const writers = groupByKey(writes, keyCount, ops, table.commitAt);
  const { start, time } = writers;
  const slots = reads.items.length;
  const nextWrite = new Int32Array(slots);
  const nextCommit = new Int32Array(slots);
  const isTied = new Uint8Array(slots);
  const next = start.slice();
  for (let index = 0; index < byRead.length; index++) {
    const op = byRead[index]!;
    const readAt = table.readAt[op]!;
    for (let slot = reads.start[op]!; slot < reads.start[op + 1]!; slot++) {
      const key = reads.items[slot]!;
      const end = start[key + 1]!;
      let position = next[key]!;
      while (position < end && time[position]! <= readAt) position++;
      next[key] = position;
      nextWrite[slot] = position;
      nextCommit[slot] = position < end ? time[position]! : NEVER;
      if (position > start[key]! && time[position - 1] === readAt) isTied[slot] = 1;
    }
  }
  return { ops, writers, nextWrite, nextCommit, isTied };
}

/** The history of the data keys, among all ops or only those that it `covers`. */
export function buildKeyHistory(table: Table, covers?: (op: number) => boolean): WriteHistory {
  return buildHistory(table, table.reads, table.writes, table.keys.size, covers);
}

export function buildToolHistory(table: Table): WriteHistory {
  return buildHistory(table, table.toolsRead, table.toolsWritten, table.tools.size);
}

/** Returns a test of whether an op writes a key. It takes constant time while the op stays the same. */
export function createWritesKeyTest({ keys, writes }: Table): (op: number, key: number) => boolean {
  const writtenBy = new Int32Array(keys.size).fill(NONE);
  let marked = NONE;
  return (op, key) => {
    if (op !== marked) {
      for (let slot = writes.start[op]!; slot < writes.start[op + 1]!; slot++) writtenBy[writes.items[slot]!] = op;
      marked = op;
    }
    return writtenBy[key] === op;
  };
}
