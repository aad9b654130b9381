import type { Ties } from "../report/clash.js";
import type { History } from "../table/by-key.js";
import type { Table } from "../table/table.js";

/** Finds the clashes whose order equal times hide, and which so have no edge in the conflict graph. */
export function findTies(table: Table, { writers, nextWrite, isTied }: History): Ties | null {
  const { start, time, op: writerAt } = writers;
  const { reads } = table;
  let ties: Ties | null = null;
  const note = (key: number, a: number, b: number): void => {
    ties ??= { count: 0, key: table.keys.textOf(key), ops: [table.span(a), table.span(b)] };
    ties.count++;
  };

  for (let key = 0; key < table.keys.size; key++) {
    for (let position = start[key]! + 1; position < start[key + 1]!; position++) {
      if (time[position] === time[position - 1]) note(key, writerAt[position - 1]!, writerAt[position]!);
    }
  }
  // In the paper's model, a write at the very time of a read comes before it.
  if (table.paper !== null) return ties;
  for (let op = 0; op < table.size; op++) {
    for (let slot = reads.start[op]!; slot < reads.start[op + 1]!; slot++) {
      if (isTied[slot] === 0) continue;
      // If the write before the read is the op's own, any other at that time is a tie between writes.
      const writer = writerAt[nextWrite[slot]! - 1]!;
      if (writer !== op) note(reads.items[slot]!, writer, op);
    }
  }
  return ties;
}
