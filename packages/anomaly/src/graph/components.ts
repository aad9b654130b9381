import type { Lists } from "../table/lists.js";
import { NONE } from "../table/table.js";

/** The strongly connected components of a graph, numbered so that no edge leads to a higher one. */
export interface Components {
  readonly count: number;
  readonly componentOf: Int32Array;
  /** Every node, by ascending component. */
  readonly order: Int32Array;
}

/** Tarjan's algorithm, with its own stack, since a path can be millions of nodes long. */
export function findComponents({ start, items }: Lists): Components {
  const size = start.length - 1;
  const componentOf = new Int32Array(size).fill(NONE);
  const order = new Int32Array(size);
  const visit = new Int32Array(size);
  const low = new Int32Array(size);
  const nextEdge = start.slice();
  const path = new Int32Array(size);
  const open = new Int32Array(size);
  let visits = 0;
  let openCount = 0;
  let placed = 0;
  let count = 0;

  for (let root = 0; root < size; root++) {
    if (visit[root] !== 0) continue;
    let depth = 0;
    path[0] = root;
    while (depth >= 0) {
      const node = path[depth]!;
      if (visit[node] === 0) {
        visit[node] = low[node] = ++visits;
        open[openCount++] = node;
      }
      if (nextEdge[node]! < start[node + 1]!) {
        const target = items[nextEdge[node]!++]!;
        if (visit[target] === 0) path[++depth] = target;
        else if (componentOf[target] === NONE) low[node] = Math.min(low[node]!, visit[target]!);
        continue;
      }
      if (low[node] === visit[node]) {
        while (componentOf[node] === NONE) {
          const member = open[--openCount]!;
          componentOf[member] = count;
          order[placed++] = member;
        }
        count++;
      }
      if (--depth >= 0) low[path[depth]!] = Math.min(low[path[depth]!]!, low[node]!);
    }
  }
  return { count, componentOf, order };
}
