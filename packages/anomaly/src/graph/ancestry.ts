import { type PackedLists, PackedListsBuilder } from "../table/lists.js";
import { NONE } from "../table/table.js";
import { type Components, findComponents } from "./components.js";

/** Builds the condensation of a graph: one node for each strongly connected component, and the edges between them. */
function condense({ start, items }: PackedLists, { componentOf, order }: Components): PackedLists {
  const edges = new PackedListsBuilder();
  for (let index = 0; index < order.length; index++) {
    const op = order[index]!;
    for (let slot = start[op]!; slot < start[op + 1]!; slot++) {
      const cause = componentOf[items[slot]!]!;
      if (cause !== componentOf[op]) edges.push(cause);
    }
    if (index + 1 === order.length || componentOf[order[index + 1]!] !== componentOf[op]) edges.endList();
  }
  return edges.build();
}

/**
 * Answers whether one op depends on another, directly or transitively, in linear memory.
 *
 * Each dependency cycle is merged into a single node. Each node then takes its deepest cause as its parent, which gives
 * a spanning forest. Within the forest, ancestry is a comparison of preorder intervals. A graph search is needed only
 * at a merge: a node with a cause that is not its ancestor in the forest.
 */
export class Ancestry {
  /** Every op in topological order, ancestors first. */
  readonly order: Int32Array;
  readonly #nodeOf: Int32Array;
  readonly #causes: PackedLists;
  readonly #depth: Int32Array;
  /** Each node's preorder number. Its subtree consists of the `#subtreeSize` nodes that are numbered from there. */
  readonly #preorder: Int32Array;
  readonly #subtreeSize: Int32Array;
  /** For each node, the nearest merge on its way up the forest, or NONE. That may be the node itself. */
  readonly #nearestMerge: Int32Array;
  /**
   * For each node, whichever of it and its descendants has the largest subtree. A node on a side branch reaches most of
   * its descendants through that one, so testing that subtree first avoids most searches.
   */
  readonly #largestDescendant: Int32Array;
  /** For each node, the number of the last search that visited it. */
  readonly #lastVisitedBy: Int32Array;
  #searchCount = 0;

  constructor(causes: PackedLists) {
    const components = findComponents(causes);
    this.order = components.order;
    this.#nodeOf = components.componentOf;
    this.#causes = condense(causes, components);
    this.#depth = new Int32Array(components.count);
    this.#preorder = new Int32Array(components.count);
    this.#subtreeSize = new Int32Array(components.count).fill(1);
    this.#nearestMerge = new Int32Array(components.count);
    this.#lastVisitedBy = new Int32Array(components.count);
    const parent = this.#chooseParents();
    this.#numberSubtrees(parent);
    this.#findMerges(parent);
    this.#largestDescendant = this.#findLargestDescendants();
  }

  /** Ops in one dependency cycle are all ancestors of each other. */
  isAncestor(earlier: number, later: number): boolean {
    const target = this.#nodeOf[earlier]!;
    const from = this.#nodeOf[later]!;
    const largest = this.#largestDescendant[target]!;
    if (this.#subtreeContains(target, from) || this.#subtreeContains(largest, from)) return true;

    const { start, items } = this.#causes;
    const search = ++this.#searchCount;
    const stack = [from];
    for (let node = stack.pop(); node !== undefined; node = stack.pop()) {
      const merge = this.#nearestMerge[node]!;
      // An ancestor has a lower number and a smaller depth than its descendants.
      if (merge <= target || this.#depth[merge]! <= this.#depth[target]! || this.#lastVisitedBy[merge] === search)
        continue;
      this.#lastVisitedBy[merge] = search;
      for (let slot = start[merge]!; slot < start[merge + 1]!; slot++) {
        if (this.#subtreeContains(target, items[slot]!) || this.#subtreeContains(largest, items[slot]!)) return true;
        stack.push(items[slot]!);
      }
    }
    return false;
  }

  /** Whether `node` is in the subtree of `root`. */
  #subtreeContains(root: number, node: number): boolean {
    const offset = this.#preorder[node]! - this.#preorder[root]!;
    return offset >= 0 && offset < this.#subtreeSize[root]!;
  }

  #chooseParents(): Int32Array {
    const { start, items } = this.#causes;
    const parent = new Int32Array(this.#depth.length).fill(NONE);
    for (let node = 0; node < parent.length; node++) {
      for (let slot = start[node]!; slot < start[node + 1]!; slot++) {
        const cause = items[slot]!;
        if (this.#depth[cause]! < this.#depth[node]!) continue;
        this.#depth[node] = this.#depth[cause]! + 1;
        parent[node] = cause;
      }
    }
    return parent;
  }

  #numberSubtrees(parent: Int32Array): void {
    for (let node = parent.length - 1; node >= 0; node--) {
      if (parent[node] !== NONE) this.#subtreeSize[parent[node]!]! += this.#subtreeSize[node]!;
    }
    const nextChild = new Int32Array(parent.length);
    let nextRoot = 0;
    for (let node = 0; node < parent.length; node++) {
      const parentNode = parent[node]!;
      this.#preorder[node] = parentNode === NONE ? nextRoot : nextChild[parentNode]!;
      if (parentNode === NONE) nextRoot += this.#subtreeSize[node]!;
      else nextChild[parentNode]! += this.#subtreeSize[node]!;
      nextChild[node] = this.#preorder[node]! + 1;
    }
  }

  #findLargestDescendants(): Int32Array {
    const { start, items } = this.#causes;
    const largest = new Int32Array(this.#subtreeSize.length).fill(NONE);
    for (let node = largest.length - 1; node >= 0; node--) {
      if (largest[node] === NONE || this.#subtreeSize[largest[node]!]! < this.#subtreeSize[node]!) largest[node] = node;
      for (let slot = start[node]!; slot < start[node + 1]!; slot++) {
        const largestSoFar = largest[items[slot]!]!;
        if (largestSoFar === NONE || this.#subtreeSize[largestSoFar]! < this.#subtreeSize[largest[node]!]!)
          largest[items[slot]!] = largest[node]!;
      }
    }
    return largest;
  }

  #findMerges(parent: Int32Array): void {
    const { start, items } = this.#causes;
    for (let node = 0; node < parent.length; node++) {
      this.#nearestMerge[node] = parent[node] === NONE ? NONE : this.#nearestMerge[parent[node]!]!;
      for (let slot = start[node]!; slot < start[node + 1]!; slot++) {
        if (!this.#subtreeContains(items[slot]!, node)) this.#nearestMerge[node] = node;
      }
    }
  }
}
