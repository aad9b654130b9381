import { type Lists, ListsBuilder } from "../table/lists.js";
import { NONE } from "../table/table.js";
import { type Components, findComponents } from "./components.js";

/** The edges between components. */
function condense({ start, items }: Lists, { componentOf, order }: Components): Lists {
  const edges = new ListsBuilder();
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
 * Answers whether one op is a transitive ancestor of another, in linear memory.
 *
 * Dependency cycles are merged into single nodes. Each node hangs from its deepest cause, which makes a forest in which
 * ancestry is a test of two intervals. Only a fork, a node with a cause that the forest does not cover, needs a search.
 */
export class Ancestry {
  /** Every op, ancestors first. */
  readonly order: Int32Array;
  readonly #nodeOf: Int32Array;
  readonly #causes: Lists;
  readonly #depth: Int32Array;
  /** A node's subtree holds the `#size` nodes numbered from its `#enter`. */
  readonly #enter: Int32Array;
  readonly #size: Int32Array;
  /** The nearest fork on the way up the forest, which may be the node itself. */
  readonly #fork: Int32Array;
  /** Of a node and its descendants, the one with the largest subtree. A side branch reaches most of them through it. */
  readonly #gateway: Int32Array;
  readonly #searchedIn: Int32Array;
  #searches = 0;

  constructor(causes: Lists) {
    const components = findComponents(causes);
    this.order = components.order;
    this.#nodeOf = components.componentOf;
    this.#causes = condense(causes, components);
    this.#depth = new Int32Array(components.count);
    this.#enter = new Int32Array(components.count);
    this.#size = new Int32Array(components.count).fill(1);
    this.#fork = new Int32Array(components.count);
    this.#searchedIn = new Int32Array(components.count);
    const parent = this.#chooseParents();
    this.#numberSubtrees(parent);
    this.#findForks(parent);
    this.#gateway = this.#findGateways();
  }

  /** Ops in one dependency cycle are all ancestors of each other. */
  isAncestor(earlier: number, later: number): boolean {
    const target = this.#nodeOf[earlier]!;
    const from = this.#nodeOf[later]!;
    const gateway = this.#gateway[target]!;
    if (this.#covers(target, from) || this.#covers(gateway, from)) return true;

    const { start, items } = this.#causes;
    const search = ++this.#searches;
    const stack = [from];
    for (let node = stack.pop(); node !== undefined; node = stack.pop()) {
      const fork = this.#fork[node]!;
      // An ancestor has a lower number and a smaller depth than its descendants.
      if (fork <= target || this.#depth[fork]! <= this.#depth[target]! || this.#searchedIn[fork] === search) continue;
      this.#searchedIn[fork] = search;
      for (let slot = start[fork]!; slot < start[fork + 1]!; slot++) {
        if (this.#covers(target, items[slot]!) || this.#covers(gateway, items[slot]!)) return true;
        stack.push(items[slot]!);
      }
    }
    return false;
  }

  #covers(upper: number, lower: number): boolean {
    const offset = this.#enter[lower]! - this.#enter[upper]!;
    return offset >= 0 && offset < this.#size[upper]!;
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
      if (parent[node] !== NONE) this.#size[parent[node]!]! += this.#size[node]!;
    }
    const nextChild = new Int32Array(parent.length);
    let nextRoot = 0;
    for (let node = 0; node < parent.length; node++) {
      const above = parent[node]!;
      this.#enter[node] = above === NONE ? nextRoot : nextChild[above]!;
      if (above === NONE) nextRoot += this.#size[node]!;
      else nextChild[above]! += this.#size[node]!;
      nextChild[node] = this.#enter[node]! + 1;
    }
  }

  #findGateways(): Int32Array {
    const { start, items } = this.#causes;
    const gateway = new Int32Array(this.#size.length).fill(NONE);
    for (let node = gateway.length - 1; node >= 0; node--) {
      if (gateway[node] === NONE || this.#size[gateway[node]!]! < this.#size[node]!) gateway[node] = node;
      for (let slot = start[node]!; slot < start[node + 1]!; slot++) {
        const known = gateway[items[slot]!]!;
        if (known === NONE || this.#size[known]! < this.#size[gateway[node]!]!) gateway[items[slot]!] = gateway[node]!;
      }
    }
    return gateway;
  }

  #findForks(parent: Int32Array): void {
    const { start, items } = this.#causes;
    for (let node = 0; node < parent.length; node++) {
      this.#fork[node] = parent[node] === NONE ? NONE : this.#fork[parent[node]!]!;
      for (let slot = start[node]!; slot < start[node + 1]!; slot++) {
        if (!this.#covers(items[slot]!, node)) this.#fork[node] = node;
      }
    }
  }
}
