import { Ancestry } from "../graph/ancestry.js";
import { Chains } from "../graph/chains.js";
import type { Effect, PaperDetail } from "../op.js";
import { groupByKey, type WriteHistory } from "../table/by-key.js";
import type { Table } from "../table/table.js";
import type { Emit } from "./rule.js";

/** `schedule`: the windows of two writers of a key overlap or touch, and neither op depends on the other. */
export function findUnorderedWriters(table: Table, { writers: byCommit }: WriteHistory, emit: Emit): void {
  const byRead = groupByKey(table.writes, table.keys.size, table.byRead, table.readAt);
  let running: Chains | undefined;

  // A sweep through each key's writers, in which `running` holds those whose windows are open.
  for (let key = 0; key < table.keys.size; key++) {
    const end = byRead.start[key + 1]!;
    const emitPair = (a: number, b: number): boolean => emit(table.keys.textOf(key), Math.min(a, b), Math.max(a, b));
    let finished = byCommit.start[key]!;
    for (let position = finished; position < end; position++) {
      const op = byRead.op[position]!;
      while (byCommit.time[finished]! < byRead.time[position]!) {
        running?.remove(byCommit.op[finished]!);
        finished++;
      }
      const overlapsEarlier = finished < position;
      const overlapsLater = position + 1 < end && byRead.time[position + 1]! <= table.commitAt[op]!;
      if (!overlapsEarlier && !overlapsLater) continue;
      running ??= new Chains(new Ancestry(table.causes));
      if (!running.add(op, emitPair)) return;
    }
    for (; finished < end; finished++) running?.remove(byCommit.op[finished]!);
  }
}

/**
 * `paper`: the first cell out of place, if an op committed exactly the effects that it issued, but in another order.
 */
export function findReorderedCell({ issued, committed }: PaperDetail): string | null {
  if (issued.length !== committed.length) return null;
  const moved = issued.find(([cell, value], index) => cell !== committed[index]![0] || value !== committed[index]![1]);
  if (moved === undefined) return null;
  const sortedIssued = toSortedTexts(issued);
  const sortedCommitted = toSortedTexts(committed);
  return sortedIssued.every((effect, index) => effect === sortedCommitted[index]) ? moved[0] : null;
}

function toSortedTexts(effects: readonly Effect[]): string[] {
  return effects.map((effect) => JSON.stringify(effect)).sort();
}
