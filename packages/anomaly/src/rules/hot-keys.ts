import type { HotKey } from "../report/report.js";
import { type History, writeTest } from "../table/by-key.js";
import type { Table } from "../table/table.js";
import { compareText } from "../time.js";

const MAX_HOT_KEYS = 10;

/** The keys that were most often written under a running op. It counts the whole trace, whatever findings are listed. */
export function findHotKeys(table: Table, history: History): HotKey[] {
  const { start } = history.writers;
  const contended = countContended(table, history);
  const hottest: HotKey[] = [];
  for (let key = 0; key < contended.length; key++) {
    if (contended[key]! < (hottest[MAX_HOT_KEYS - 1]?.contended_ops ?? 1)) continue;
    const hot = { key: table.keys.textOf(key), contended_ops: contended[key]!, writes: start[key + 1]! - start[key]! };
    const place = hottest.findLastIndex((other) => compareHeat(other, hot) < 0) + 1;
    hottest.splice(place, 0, hot);
    hottest.length = Math.min(hottest.length, MAX_HOT_KEYS);
  }
  return hottest;
}

function compareHeat(a: HotKey, b: HotKey): number {
  return b.contended_ops - a.contended_ops || b.writes - a.writes || compareText(a.key, b.key);
}

function countContended(table: Table, { writers, nextCommit }: History): Int32Array {
  const { size, keys, reads, readAt, commitAt } = table;
  const { start, time } = writers;
  const contended = new Int32Array(keys.size);
  for (let key = 0; key < keys.size; key++) {
    for (let position = start[key]!; position < start[key + 1]!; position++) {
      const followsWithin = position > start[key]! && time[position - 1]! >= readAt[writers.op[position]!]!;
      if (followsWithin || (position + 1 < start[key + 1]! && time[position + 1] === time[position])) contended[key]!++;
    }
  }

  const writes = writeTest(table);
  for (let op = 0; op < size; op++) {
    for (let slot = reads.start[op]!; slot < reads.start[op + 1]!; slot++) {
      if (nextCommit[slot]! < commitAt[op]! && !writes(op, reads.items[slot]!)) contended[reads.items[slot]!]!++;
    }
  }
  return contended;
}
