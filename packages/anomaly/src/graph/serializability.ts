import type { ConflictEdge, Ties } from "../report/violation.js";
import { findLostUpdates } from "../rules/stale-generation.js";
import { buildKeyHistory, NEVER, type WriteHistory } from "../table/by-key.js";
import type { PackedLists } from "../table/lists.js";
import type { Table } from "../table/table.js";
import { type Components, findComponents } from "./components.js";
import { buildConflictGraph } from "./conflict-graph.js";
import { expandRangeReads } from "./range-reads.js";
import { findShortCycle } from "./short-cycle.js";
import { findTies } from "./ties.js";

/** What the conflict graph of a table shows. */
export interface Serializability {
  readonly cycle: ConflictEdge[] | null;
  readonly ties: Ties | null;
  /** True if the range reads held too many keys to expand, so that a cycle may have been missed. */
  readonly skippedRanges?: boolean;
  /** Returns a test of whether an op is one of the `targets`, or has a path to one in the conflict graph. */
  createPathTest(targets: readonly number[]): (op: number) => boolean;
}

/** Looks for a cycle in the conflict graph of the ops that were not aborted. */
export function checkSerializability(inputTable: Table, inputHistory: WriteHistory): Serializability {
  const { table, isComplete } = expandRangeReads(inputTable, inputHistory);
  const wholeHistory = table === inputTable ? inputHistory : buildKeyHistory(table);
  const aborted = table.paper?.aborted;
  const history = aborted?.includes(1) ? buildKeyHistory(table, (op) => aborted[op] === 0) : wholeHistory;
  let edges: PackedLists | undefined;
  let components: Components | undefined;
  return {
    cycle: findLostUpdateCycle(table, history) ?? searchForCycle(table, history),
    ties: findTies(table, history),
    skippedRanges: !isComplete,
    createPathTest: (targets) => {
      if (targets.length === 0) return () => false;
      edges ??= buildConflictGraph(table, history);
      components ??= findComponents(edges);
      return createReachabilityTest(edges, components, targets);
    },
  };
}

/**
 * Marks the ops that could be on a cycle. An edge leads to a later commit, unless it starts at a stale read or joins
 * two ops that commit at the same time. So a cycle stays within the intervals of time that those edges span.
 */
function markCycleCandidates({ size, reads, commitAt }: Table, { ops, nextCommit }: WriteHistory): Uint8Array {
  const candidates = new Uint8Array(size);
  let earliestReached = NEVER;
  for (let index = ops.length - 1; index >= 0; index--) {
    const op = ops[index]!;
    const time = commitAt[op]!;
    for (let slot = reads.start[op]!; slot < reads.start[op + 1]!; slot++) {
      if (nextCommit[slot]! < time) earliestReached = Math.min(earliestReached, nextCommit[slot]!);
    }
    if (index > 0 && commitAt[ops[index - 1]!] === time) earliestReached = Math.min(earliestReached, time);
    if (time >= earliestReached) candidates[op] = 1;
  }
  return candidates;
}

function searchForCycle(table: Table, history: WriteHistory): ConflictEdge[] | null {
  const candidates = markCycleCandidates(table, history);
  if (!candidates.includes(1)) return null;
  const candidateHistory = buildKeyHistory(table, (op) => candidates[op] === 1);
  const graph = buildConflictGraph(table, candidateHistory);
  return findShortCycle(table, findComponents(graph));
}

/** A lost update is a cycle of two ops. No cycle is shorter, so a trace that has one needs no graph. */
function findLostUpdateCycle(table: Table, history: WriteHistory): ConflictEdge[] | null {
  let cycle: ConflictEdge[] | null = null;
  findLostUpdates(table, history, (key, op, other) => {
    const stale = table.timedOp(op);
    const lost = table.timedOp(other);
    cycle = [
      { from: lost, to: stale, kind: "ww", key },
      { from: stale, to: lost, kind: "rw", key },
    ];
    return false;
  });
  return cycle;
}

function createReachabilityTest(
  { start, items }: PackedLists,
  { count, componentOf, order }: Components,
  targets: readonly number[],
): (op: number) => boolean {
  const reaches = new Uint8Array(count);
  for (const target of targets) reaches[componentOf[target]!] = 1;
  for (const node of order) {
    for (let edge = start[node]!; edge < start[node + 1]!; edge++)
      reaches[componentOf[node]!]! |= reaches[componentOf[items[edge]!]!]!;
  }
  return (op) => reaches[componentOf[op]!] === 1;
}
