import { NONE } from "../table/table.js";
import type { Ancestry } from "./ancestry.js";
import { IntegerSet } from "./integer-set.js";

/** Receives two ops of which neither depends on the other. Returns false to stop the search. */
type OnUnordered = (a: number, b: number) => boolean;

/**
 * A set of ops, decomposed into chains in which each op is an ancestor of the next.
 *
 * An op that is ordered with its two neighbours in a chain is ordered with the whole chain, so a million ordered ops
 * need no pairwise check. An op starts a new chain only after it has caused a finding in every other, so chains stay
 * few.
 */
export class Chains {
  readonly #ancestry: Ancestry;
  /** Each op's position in topological order. A chain is a set of such positions. */
  readonly #positionOf: Int32Array;
  readonly #chainOf: Int32Array;
  readonly #chains: IntegerSet[] = [];
  /** The chains at this index and above are empty. */
  #chainsInUse = 0;

  constructor(ancestry: Ancestry) {
    const { order } = ancestry;
    this.#ancestry = ancestry;
    this.#chainOf = new Int32Array(order.length).fill(NONE);
    this.#positionOf = new Int32Array(order.length);
    for (let position = 0; position < order.length; position++) this.#positionOf[order[position]!] = position;
  }

  /** Adds an op, and reports each member that is unordered with it. Returns false if `onUnordered` stopped it. */
  add(op: number, onUnordered: OnUnordered): boolean {
    let targetChain = this.#chainsInUse;
    for (let index = this.#chainsInUse - 1; index >= 0; index--) {
      const before = this.#reportUnordered(this.#chains[index]!, op, false, onUnordered);
      const after = before === NONE ? NONE : this.#reportUnordered(this.#chains[index]!, op, true, onUnordered);
      if (after === NONE) return false;
      if (before + after === 0) targetChain = index;
    }
    if (targetChain === this.#chainsInUse) this.#chainsInUse++;
    this.#chains[targetChain] ??= new IntegerSet(this.#positionOf.length);
    this.#chains[targetChain]!.add(this.#positionOf[op]!);
    this.#chainOf[op] = targetChain;
    return true;
  }

  remove(op: number): void {
    if (this.#chainOf[op] === NONE) return;
    this.#chains[this.#chainOf[op]!]!.delete(this.#positionOf[op]!);
    this.#chainOf[op] = NONE;
    while (this.#chainsInUse > 0 && this.#chains[this.#chainsInUse - 1]!.isEmpty) this.#chainsInUse--;
  }

  /**
   * Reports the members of a chain that are unordered with `op`, walking up or down from its position to the first
   * ordered one. Returns how many there were, or NONE if `onUnordered` stopped it.
   */
  #reportUnordered(chain: IntegerSet, op: number, upward: boolean, onUnordered: OnUnordered): number {
    let unordered = 0;
    for (
      let position = chain.neighbour(this.#positionOf[op]!, upward);
      position !== NONE;
      position = chain.neighbour(position, upward)
    ) {
      const member = this.#ancestry.order[position]!;
      if (upward ? this.#ancestry.isAncestor(op, member) : this.#ancestry.isAncestor(member, op)) break;
      if (!onUnordered(op, member)) return NONE;
      unordered++;
    }
    return unordered;
  }
}
