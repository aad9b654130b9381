import type { Ties } from "../report/violation.js";
import type { WriteHistory } from "../table/by-key.js";
import type { Table } from "../table/table.js";

/** Finds conflicting accesses that have the same time. Their order is unknown, so the conflict graph has no edge. */
export function findTies(table: Table, { writers, nextWrite, isTied }: WriteHistory): Ties | null {
  const { start, time, op: writerAt } = writers;
  const { reads } = table;
  let ties: Ties | null = null;
  const countTie = (key: number, a: number, b: number): void => {
    ties ??= { count: 0, key: table.keys.textOf(key), ops: [table.timedOp(a), table.timedOp(b)] };
    ties.count++;
  };

  for (let key = 0; key < table.keys.size; key++) {
    for (let position = start[key]! + 1; position < start[key + 1]!; position++) {
      if (time[position] === time[position - 1]) countTie(key, writerAt[position - 1]!, writerAt[position]!);
    }
  }
  // In the `paper` model, a read sees a write that has the same time, so that is no tie.
  if (table.paper !== null) return ties;
  for (let op = 0; op < table.size; op++) {
    for (let slot = reads.start[op]!; slot < reads.start[op + 1]!; slot++) {
      if (isTied[slot] === 0) continue;
      // If the tied write is the op's own, any other write at that time was counted above, as a tie between writes.
      const writer = writerAt[nextWrite[slot]! - 1]!;
      if (writer !== op) countTie(reads.items[slot]!, writer, op);
    }
  }
  return ties;
}
