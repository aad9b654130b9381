import { accumulate, type Lists } from "./lists.js";
import { NONE, type Table } from "./table.js";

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
  const hasEveryOp = order.length === firstSlot.length - 1;
  for (let index = 0; index < order.length; index++) {
    // Counting needs no order, and the input's is kinder to the cache.
    const op = hasEveryOp ? index : order[index]!;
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

/** Later than every rank. */
export const NEVER = 2 ** 31 - 1;

/** Each key's writes in commit order, and where each read falls among them. */
export interface History {
  /** The ops that it covers, in commit order. The slots of any other op hold nothing of use. */
  readonly ops: Int32Array;
  readonly writers: ByKey;
  /** For each slot of the reads, the position of that key's first write to commit strictly after the read. */
  readonly nextWrite: Int32Array;
  /** The time of that write, or NEVER. Most reads need no more than this, which spares a look among the writers. */
  readonly nextCommit: Int32Array;
  /** For each slot of the reads, 1 if a write of the key commits at the very time of the read. */
  readonly isTied: Uint8Array;
}

function historyOf(
  table: Table,
  reads: Lists,
  writes: Lists,
  keyCount: number,
  covers?: (op: number) => boolean,
): History {
  const [ops, byRead] = covers
    ? [table.byCommit.filter(covers), table.byRead.filter(covers)]
    : [table.byCommit, table.byRead];
  const writers = groupByKey(writes, keyCount, ops, table.commitAt);
  const { start, time } = writers;
  const slots = reads.items.length;
  const [nextWrite, nextCommit, isTied] = [new Int32Array(slots), new Int32Array(slots), new Uint8Array(slots)];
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
export function keyHistory(table: Table, covers?: (op: number) => boolean): History {
  return historyOf(table, table.reads, table.writes, table.keys.size, covers);
}

export function toolHistory(table: Table): History {
  return historyOf(table, table.toolsRead, table.toolsWritten, table.tools.size);
}

/** Returns a test of whether an op writes a key. It takes constant time while the op stays the same. */
export function writeTest({ keys, writes }: Table): (op: number, key: number) => boolean {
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
