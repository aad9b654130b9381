import { compareCodeUnits } from "../order.js";
import type { HotKey } from "../report/report.js";
import { createWritesKeyTest, type WriteHistory } from "../table/by-key.js";
import type { Table } from "../table/table.js";

const MAX_HOT_KEYS = 10;

/**
 * Finds the keys that were most often written while another op was using them. It counts the whole trace, however few
 * findings are listed.
 */
export function findHotKeys(table: Table, history: WriteHistory): HotKey[] {
  const { start } = history.writers;
  const contended = countContended(table, history);
  const hottest: HotKey[] = [];
  for (let key = 0; key < contended.length; key++) {
    if (contended[key]! < (hottest[MAX_HOT_KEYS - 1]?.contended_ops ?? 1)) continue;
    const hot = { key: table.keys.textOf(key), contended_ops: contended[key]!, writes: start[key + 1]! - start[key]! };
    const rank = hottest.findLastIndex((other) => compareContention(other, hot) < 0) + 1;
    hottest.splice(rank, 0, hot);
    hottest.length = Math.min(hottest.length, MAX_HOT_KEYS);
  }
  return hottest;
}

function compareContention(a: HotKey, b: HotKey): number {
  return b.contended_ops - a.contended_ops || b.writes - a.writes || compareCodeUnits(a.key, b.key);
}

function countContended(table: Table, { writers, nextCommit }: WriteHistory): Int32Array {
  const { size, keys, reads, readAt, commitAt } = table;
  const { start, time } = writers;
  const contended = new Int32Array(keys.size);
  for (let key = 0; key < keys.size; key++) {
    for (let position = start[key]!; position < start[key + 1]!; position++) {
      const hasWriteInWindow = position > start[key]! && time[position - 1]! >= readAt[writers.op[position]!]!;
      if (hasWriteInWindow || (position + 1 < start[key + 1]! && time[position + 1] === time[position]))
        contended[key]!++;
    }
  }

  const writes = createWritesKeyTest(table);
  for (let op = 0; op < size; op++) {
    for (let slot = reads.start[op]!; slot < reads.start[op + 1]!; slot++) {
      if (nextCommit[slot]! < commitAt[op]! && !writes(op, reads.items[slot]!)) contended[reads.items[slot]!]!++;
    }
  }
  return contended;
}
