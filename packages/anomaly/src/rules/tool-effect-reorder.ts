import { Ancestry } from "../graph/ancestry.js";
import { Chains } from "../graph/chains.js";
import type { PaperDetail } from "../op.js";
import { groupByKey, type History } from "../table/by-key.js";
import type { Table } from "../table/table.js";
import type { Emit } from "./rule.js";

/** `schedule`: two writers of a key overlap, ends included, and neither is an ancestor of the other. */
export function findUnorderedWriters(table: Table, { writers: byCommit }: History, emit: Emit): void {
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

/** `paper`: the first cell out of place, if an op committed exactly the effects that it issued, but in another order. */
export function reorderedCell({ issued, committed }: PaperDetail): string | null {
  if (issued.length !== committed.length) return null;
  const moved = issued.find(([cell, value], index) => cell !== committed[index]![0] || value !== committed[index]![1]);
  if (moved === undefined) return null;
  const [before, after] = [issued, committed].map((effects) => effects.map((effect) => JSON.stringify(effect)).sort());
  return before!.every((effect, index) => effect === after![index]) ? moved[0] : null;
}
