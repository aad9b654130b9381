import { accumulate, type Lists } from "./lists.js";
import type { Table } from "./table.js";

/** For each key, the ops that list it, in time order. An index into the last three arrays is a position. */
export interface ByKey {
  readonly start: Int32Array;
  readonly op: Int32Array;
  readonly time: Int32Array;
  /** Where the op lists the key. */
  readonly slot: Int32Array;
}

/** Groups the ops of `order`, which is sorted by `timeOf`, under each key in their `lists`. */
export function groupByKey(lists: Lists, keyCount: number, order: Int32Array, timeOf: Int32Array): ByKey {
  const start = new Int32Array(keyCount + 1);
  const { start: firstSlot, items } = lists;
  for (let index = 0; index < order.length; index++) {
    const op = order[index]!;
    for (let slot = firstSlot[op]!; slot < firstSlot[op + 1]!; slot++) start[items[slot]! + 1]!++;
  }
  accumulate(start);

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

/** The first position from `from` up to `to` whose time is after `moment`, or `to`. */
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

/** Each key's writes in commit order, and where each read falls among them. */
export interface History {
  readonly writers: ByKey;
  /** For each slot of the reads, the position of that key's first write to commit strictly after the read. */
  readonly nextWrite: Int32Array;
}

/** The history of `keyCount` keys, or tools, from the writes of the ops in `byCommit`. */
export function historyOf(table: Table, reads: Lists, writes: Lists, keyCount: number, byCommit: Int32Array): History {
  const writers = groupByKey(writes, keyCount, byCommit, table.commitAt);
  const nextWrite = new Int32Array(reads.items.length);
  const next = writers.start.slice();
  const { byRead, readAt } = table;
  for (let index = 0; index < byRead.length; index++) {
    const op = byRead[index]!;
    for (let slot = reads.start[op]!; slot < reads.start[op + 1]!; slot++) {
      const key = reads.items[slot]!;
      const end = writers.start[key + 1]!;
      let position = next[key]!;
      while (position < end && writers.time[position]! <= readAt[op]!) position++;
      next[key] = position;
      nextWrite[slot] = position;
    }
  }
  return { writers, nextWrite };
}

/** The history of the data keys, from the writes of all ops or of only those in `byCommit`. */
export function keyHistory(table: Table, byCommit: Int32Array = table.byCommit): History {
  return historyOf(table, table.reads, table.writes, table.keys.length, byCommit);
}
