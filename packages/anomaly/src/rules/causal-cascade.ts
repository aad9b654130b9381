import type { WriteHistory } from "../table/by-key.js";
import { NONE, type Table } from "../table/table.js";
import type { Emit } from "./rule.js";

/** Emits each direct dependency for which `isViolation` holds. Returns whether more findings are wanted. */
function emitDependencies(table: Table, emit: Emit, isViolation: (op: number, cause: number) => boolean): boolean {
  const { causes, byCommit } = table;
  for (let index = 0; index < byCommit.length; index++) {
    const op = byCommit[index]!;
    for (let slot = causes.start[op]!; slot < causes.start[op + 1]!; slot++) {
      const cause = causes.items[slot]!;
      if (isViolation(op, cause) && !emit(table.timedOp(cause).id, op, cause)) return false;
    }
  }
  return true;
}

/** `schedule`: an op commits strictly before an op that it depends on. */
export function findLateCauses(table: Table, _history: WriteHistory, emit: Emit): void {
  emitDependencies(table, emit, (op, cause) => table.commitAt[cause]! > table.commitAt[op]!);
}

/** Whether some write has to explain a value that was read. The paper's traces have "NULL" for a cell never written. */
export function needsWrite(value: string | undefined): boolean {
  return value !== undefined && value !== "NULL";
}

/** `paper`: an op outlives an aborted predecessor, or reads a value that no other op had written by then. */
export function findAbortedOrMissingCauses(table: Table, _history: WriteHistory, emit: Emit): void {
  const { aborted } = table.paper!;
  const wantsMore = emitDependencies(table, emit, (op, cause) => aborted[cause] === 1 && aborted[op] === 0);
  if (wantsMore) findUnexplainedReads(table, emit);
}

function findUnexplainedReads(table: Table, emit: Emit): void {
  const { reads, writes, readAt, commitAt, byCommit } = table;
  const paper = table.paper!;
  // An op's own write explains nothing, so each value's second writer is kept too.
  const firstWriter = new Int32Array(paper.valueCount).fill(NONE);
  const secondWriter = firstWriter.slice();
  for (const op of byCommit) {
    for (let slot = writes.start[op]!; slot < writes.start[op + 1]!; slot++) {
      const value = paper.writeValues[slot]!;
      if (firstWriter[value] === NONE) firstWriter[value] = op;
      else if (secondWriter[value] === NONE) secondWriter[value] = op;
    }
  }

  for (const op of byCommit) {
    for (let slot = reads.start[op]!; slot < reads.start[op + 1]!; slot++) {
      const value = paper.readValues[slot]!;
      if (paper.needsWrite[slot] === 0) continue;
      const writer = firstWriter[value] === op ? secondWriter[value]! : firstWriter[value]!;
      const isExplained = writer !== NONE && commitAt[writer]! <= readAt[op]!;
      if (!isExplained && !emit(table.keys.textOf(reads.items[slot]!), op, NONE)) return;
    }
  }
}
