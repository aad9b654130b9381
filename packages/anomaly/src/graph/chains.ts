import { NONE } from "../table/table.js";
import type { Ancestry } from "./ancestry.js";
import { IntegerSet } from "./integer-set.js";

/** Takes two ops that dependencies leave unordered. Returns false when it wants no more. */
type OnUnordered = (a: number, b: number) => boolean;

/**
 * A set of ops, split into chains in which each op is an ancestor of the next.
 *
 * An op that is ordered with its two neighbours in a chain is ordered with all of it, so a million ordered ops need no
 * check of their pairs. An op starts a new chain only after a finding in every other, so chains stay few.
 */
export class Chains {
  readonly #ancestry: Ancestry;
  readonly #positionOf: Int32Array;
  readonly #chainOf: Int32Array;
  readonly #chains: IntegerSet[] = [];
  /** The chains from here on are empty. */
  #used = 0;

  constructor(ancestry: Ancestry) {
    const { order } = ancestry;
    this.#ancestry = ancestry;
    this.#chainOf = new Int32Array(order.length).fill(NONE);
    this.#positionOf = new Int32Array(order.length);
    for (let position = 0; position < order.length; position++) this.#positionOf[order[position]!] = position;
  }

  /** Adds an op, and reports each member that is unordered with it. Returns false if told to stop. */
  add(op: number, onUnordered: OnUnordered): boolean {
    let home = this.#used;
    for (let index = this.#used - 1; index >= 0; index--) {
      const before = this.#walk(this.#chains[index]!, op, false, onUnordered);
      const after = before === NONE ? NONE : this.#walk(this.#chains[index]!, op, true, onUnordered);
      if (after === NONE) return false;
      if (before + after === 0) home = index;
    }
    if (home === this.#used) this.#used++;
    this.#chains[home] ??= new IntegerSet(this.#positionOf.length);
    this.#chains[home]!.add(this.#positionOf[op]!);
    this.#chainOf[op] = home;
    return true;
  }

  remove(op: number): void {
    if (this.#chainOf[op] === NONE) return;
    this.#chains[this.#chainOf[op]!]!.delete(this.#positionOf[op]!);
    this.#chainOf[op] = NONE;
    while (this.#used > 0 && this.#chains[this.#used - 1]!.isEmpty) this.#used--;
  }

  /** Walks away from `op` to the first member that is ordered with it. Returns how many were not, or NONE if stopped. */
  #walk(chain: IntegerSet, op: number, upward: boolean, onUnordered: OnUnordered): number {
    let unordered = 0;
    for (let at = chain.neighbour(this.#positionOf[op]!, upward); at !== NONE; at = chain.neighbour(at, upward)) {
      const member = this.#ancestry.order[at]!;
      if (upward ? this.#ancestry.isAncestor(op, member) : this.#ancestry.isAncestor(member, op)) break;
      if (!onUnordered(op, member)) return NONE;
      unordered++;
    }
    return unordered;
  }
}
