import type { PackedLists } from "../table/lists.js";
import { NONE } from "../table/table.js";

/** The strongly connected components of a graph, numbered so that no edge leads to a higher one. */
export interface Components {
  readonly count: number;
  readonly componentOf: Int32Array;
  /** Every node, by ascending component. */
  readonly order: Int32Array;
}

/** Tarjan's algorithm. It keeps its own stack, since a path can be millions of nodes long. */
export function findComponents({ start, items }: PackedLists): Components {
  const size = start.length - 1;
  const componentOf = new Int32Array(size).fill(NONE);
  const order = new Int32Array(size);
  const visitNumber = new Int32Array(size);
  const lowLink = new Int32Array(size);
  const nextEdge = start.slice();
  const path = new Int32Array(size);
  const unassigned = new Int32Array(size);
  let visits = 0;
  let unassignedCount = 0;
  let assignedCount = 0;
  let count = 0;

  for (let root = 0; root < size; root++) {
    if (visitNumber[root] !== 0) continue;
    let depth = 0;
    path[0] = root;
    while (depth >= 0) {
      const node = path[depth]!;
      if (visitNumber[node] === 0) {
        visitNumber[node] = lowLink[node] = ++visits;
        unassigned[unassignedCount++] = node;
      }
      if (nextEdge[node]! < start[node + 1]!) {
        const target = items[nextEdge[node]!++]!;
        if (visitNumber[target] === 0) path[++depth] = target;
        else if (componentOf[target] === NONE) lowLink[node] = Math.min(lowLink[node]!, visitNumber[target]!);
        continue;
      }
      if (lowLink[node] === visitNumber[node]) {
        while (componentOf[node] === NONE) {
          const member = unassigned[--unassignedCount]!;
          componentOf[member] = count;
          order[assignedCount++] = member;
        }
        count++;
      }
      if (--depth >= 0) lowLink[path[depth]!] = Math.min(lowLink[path[depth]!]!, lowLink[node]!);
    }
  }
  return { count, componentOf, order };
}
