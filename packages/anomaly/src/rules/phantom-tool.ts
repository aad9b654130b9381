import type { PaperDetail } from "../op.js";
import { buildToolHistory, type WriteHistory } from "../table/by-key.js";
import type { Table } from "../table/table.js";
import type { Emit } from "./rule.js";

/** `schedule`: an op consults a tool, and another op changes it strictly inside the op's window. */
export function findChangedTools(table: Table, _history: WriteHistory, emit: Emit): void {
  const { toolsRead, toolsWritten, tools, commitAt, byCommit } = table;
  if (toolsWritten.items.length === 0) return;
  const { writers, nextWrite } = buildToolHistory(table);
  for (let index = 0; index < byCommit.length; index++) {
    const op = byCommit[index]!;
    for (let slot = toolsRead.start[op]!; slot < toolsRead.start[op + 1]!; slot++) {
      const tool = toolsRead.items[slot]!;
      const end = writers.start[tool + 1]!;
      for (let position = nextWrite[slot]!; position < end && writers.time[position]! < commitAt[op]!; position++) {
        if (!emit(tools.textOf(tool), op, writers.op[position]!)) return;
      }
    }
  }
}

/** `paper`: the tool that an op saw and planned to use, if it did not use it. */
export function findUnusedPlannedTool({ plannedTool, toolsVisible, toolsUsed }: PaperDetail): string | null {
  if (plannedTool === null) return null;
  return toolsVisible.includes(plannedTool) && !toolsUsed.includes(plannedTool) ? plannedTool : null;
}
