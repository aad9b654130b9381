import type { History } from "../table/by-key.js";
import { NONE, type Table } from "../table/table.js";
import type { Emit } from "./rule.js";

/** `schedule`: an op reads and writes a key, and another write of it commits strictly in between. */
export function findOverwrites(table: Table, { writers, nextWrite }: History, emit: Emit): void {
  const { reads, writes, commitAt, byCommit } = table;
  const writtenBy = new Int32Array(table.keys.length).fill(NONE);
  for (let index = 0; index < byCommit.length; index++) {
    const op = byCommit[index]!;
    for (let slot = writes.start[op]!; slot < writes.start[op + 1]!; slot++) writtenBy[writes.items[slot]!] = op;
    for (let slot = reads.start[op]!; slot < reads.start[op + 1]!; slot++) {
      const key = reads.items[slot]!;
      if (writtenBy[key] !== op) continue;
      const end = writers.start[key + 1]!;
      for (let position = nextWrite[slot]!; position < end && writers.time[position]! < commitAt[op]!; position++) {
        if (!emit(table.keys[key]!, op, writers.op[position]!)) return;
      }
    }
  }
}

/** `paper`: an op reads a cell, and a different value is written to it strictly inside the op's window. */
export function findStaleValues(table: Table, { writers, nextWrite }: History, emit: Emit): void {
  const { reads, commitAt, byCommit } = table;
  const { readValues, writeValues } = table.paper!;
  const valueAt = writers.slot.map((slot) => writeValues[slot]!);
  // Writes of the value that was read are no findings, so a run of them is passed in one step.
  const runEnd = new Int32Array(valueAt.length);
  for (let position = valueAt.length - 1; position >= 0; position--) {
    runEnd[position] = valueAt[position] === valueAt[position + 1] ? runEnd[position + 1]! : position + 1;
  }

  for (const op of byCommit) {
    for (let slot = reads.start[op]!; slot < reads.start[op + 1]!; slot++) {
      const key = reads.items[slot]!;
      let position = nextWrite[slot]!;
      while (position < writers.start[key + 1]! && writers.time[position]! < commitAt[op]!) {
        if (valueAt[position] === readValues[slot]) position = runEnd[position]!;
        else if (!emit(table.keys[key]!, op, writers.op[position++]!)) return;
      }
    }
  }
}
