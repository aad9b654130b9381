import type { HotKey } from "../report/report.js";
import type { History } from "../table/by-key.js";
import { NONE, type Table } from "../table/table.js";
import { compareText } from "../time.js";

const MAX_HOT_KEYS = 10;

/** The keys that were most often written under a running op. It counts the whole trace, whatever findings are listed. */
export function findHotKeys(table: Table, history: History): HotKey[] {
  const { start } = history.writers;
  const contended = countContended(table, history);
  const hottest: HotKey[] = [];
  for (let key = 0; key < contended.length; key++) {
    if (contended[key]! < (hottest[MAX_HOT_KEYS - 1]?.contended_ops ?? 1)) continue;
    const hot = { key: table.keys[key]!, contended_ops: contended[key]!, writes: start[key + 1]! - start[key]! };
    const place = hottest.findLastIndex((other) => compareHeat(other, hot) < 0) + 1;
    hottest.splice(place, 0, hot);
    hottest.length = Math.min(hottest.length, MAX_HOT_KEYS);
  }
  return hottest;
}

function compareHeat(a: HotKey, b: HotKey): number {
  return b.contended_ops - a.contended_ops || b.writes - a.writes || compareText(a.key, b.key);
}

function countContended(
  { size, keys, reads, writes, readAt, commitAt }: Table,
  { writers, nextWrite }: History,
): Int32Array {
  const contended = new Int32Array(keys.length);
  for (let key = 0; key < keys.length; key++) {
    const [first, end] = [writers.start[key]!, writers.start[key + 1]!];
    for (let position = first; position < end; position++) {
      const followsWithin = position > first && writers.time[position - 1]! >= readAt[writers.op[position]!]!;
      if (followsWithin || (position + 1 < end && writers.time[position + 1] === writers.time[position]))
        contended[key]!++;
    }
  }

  const writtenBy = new Int32Array(keys.length).fill(NONE);
  for (let op = 0; op < size; op++) {
    for (let slot = writes.start[op]!; slot < writes.start[op + 1]!; slot++) writtenBy[writes.items[slot]!] = op;
    for (let slot = reads.start[op]!; slot < reads.start[op + 1]!; slot++) {
      const key = reads.items[slot]!;
      const next = nextWrite[slot]!;
      if (writtenBy[key] !== op && next < writers.start[key + 1]! && writers.time[next]! < commitAt[op]!)
        contended[key]!++;
    }
  }
  return contended;
}
