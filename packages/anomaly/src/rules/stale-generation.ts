import { createWritesKeyTest, type WriteHistory } from "../table/by-key.js";
import type { Table } from "../table/table.js";
import type { Emit } from "./rule.js";

/** A lost update, the `schedule` rule: an op reads and writes a key, and another write commits strictly in between. */
export function findLostUpdates(table: Table, { ops, writers, nextWrite, nextCommit }: WriteHistory, emit: Emit): void {
  const { reads, commitAt } = table;
  const writes = createWritesKeyTest(table);
  for (let index = 0; index < ops.length; index++) {
    const op = ops[index]!;
    for (let slot = reads.start[op]!; slot < reads.start[op + 1]!; slot++) {
      const key = reads.items[slot]!;
      if (nextCommit[slot]! >= commitAt[op]! || !writes(op, key)) continue;
      // The op's own write ends the loop.
      for (let position = nextWrite[slot]!; writers.time[position]! < commitAt[op]!; position++) {
        if (!emit(table.keys.textOf(key), op, writers.op[position]!, true)) return;
      }
    }
  }
}

/** `paper`: an op reads a cell, and a different value is written to it strictly inside the op's window. */
export function findStaleValues(table: Table, { writers, nextWrite }: WriteHistory, emit: Emit): void {
  const { reads, commitAt, byCommit } = table;
  const { readValues, writeValues } = table.paper!;
  const writes = createWritesKeyTest(table);
  const valueAt = writers.slot.map((slot) => writeValues[slot]!);
  // A write of the value that was read is no violation, so a run of such writes is skipped in one step.
  const runEnd = new Int32Array(valueAt.length);
  for (let position = valueAt.length - 1; position >= 0; position--) {
    runEnd[position] = valueAt[position] === valueAt[position + 1] ? runEnd[position + 1]! : position + 1;
  }

  for (const op of byCommit) {
    for (let slot = reads.start[op]!; slot < reads.start[op + 1]!; slot++) {
      const key = reads.items[slot]!;
      let position = nextWrite[slot]!;
      while (position < writers.start[key + 1]! && writers.time[position]! < commitAt[op]!) {
        if (valueAt[position] === readValues[slot]) {
          position = runEnd[position]!;
          continue;
        }
        if (!emit(table.keys.textOf(key), op, writers.op[position]!, writes(op, key))) return;
        position++;
      }
    }
  }
}
