import type { Conflict, Ties } from "../report/clash.js";
import type { History } from "../table/by-key.js";
import type { Lists } from "../table/lists.js";
import type { Table } from "../table/table.js";
import { type Components, findComponents } from "./components.js";
import { buildConflictGraph } from "./conflict-graph.js";
import { findShortCycle } from "./short-cycle.js";

/** What the conflict graph of a table shows. */
export interface Serializability {
  readonly cycle: Conflict[] | null;
  readonly ties: Ties | null;
  /** Returns a test of whether an op is, or must come before, one of the `targets`. */
  leadingTo(targets: readonly number[]): (op: number) => boolean;
}

export function checkSerializability(table: Table, history: History): Serializability {
  const { edges, ties } = buildConflictGraph(table, history);
  const components = findComponents(edges);
  return {
    cycle: findShortCycle(table, components),
    ties,
    leadingTo: (targets) => leadingTo(edges, components, targets),
  };
}

function leadingTo(
  { start, items }: Lists,
  components: Components,
  targets: readonly number[],
): (op: number) => boolean {
  const { count, componentOf, order } = components;
  const leads = new Uint8Array(count);
  for (const target of targets) leads[componentOf[target]!] = 1;
  for (const node of order) {
    for (let edge = start[node]!; edge < start[node + 1]!; edge++)
      leads[componentOf[node]!]! |= leads[componentOf[items[edge]!]!]!;
  }
  return (op) => leads[componentOf[op]!] === 1;
}
