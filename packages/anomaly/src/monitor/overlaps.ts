import { createViolation, type Violation } from "../report/violation.js";
import { type DependencyGraph, reachableFrom } from "./dependency-graph.js";
import { type Entry, isRetained } from "./entry.js";

/** The deferred pairs can be quadratic in the horizon, so any beyond this number are reported at once. */
const MAX_DEFERRED_PAIRS = 100_000;

/** Two writers of a key whose windows overlap, in the order that they arrived. */
export interface Overlap {
  readonly key: string;
  readonly first: Entry;
  readonly second: Entry;
}

function toViolation({ key, first, second }: Overlap): Violation {
  return createViolation("tool_effect_reorder", key, first.op, second.op);
}

/**
 * Decides which overlapping writers no dependency orders. A pair is deferred while an op that has not arrived could
 * still order it.
 */
export class OverlapTracker {
  readonly #dependencies: DependencyGraph;
  #deferred: Overlap[] = [];

  constructor(dependencies: DependencyGraph) {
    this.#dependencies = dependencies;
  }

  /** The violations of the deferred pairs. They stand unless an awaited op arrives. */
  get provisional(): Violation[] {
    return this.#deferred.map(toViolation);
  }

  /** Takes the overlaps of an op that has just arrived, and returns the violations that are now certain. */
  settle(arrived: Entry, overlaps: readonly Overlap[]): Violation[] {
    const wasAwaited = arrived.dependents.length > 0;
    const pairs = wasAwaited ? [...this.#deferred.splice(0), ...overlaps] : overlaps;
    // Any path that is new runs through the op that arrived, which counts as its own ancestor and descendant.
    const isAncestor = reachableFrom([arrived], "causes");
    const isDescendant = reachableFrom([arrived], "dependents");
    const mayGainAncestors = this.#dependencies.createMayGainAncestorsTest();
    const certain: Violation[] = [];
    for (const pair of pairs) {
      const { first, second } = pair;
      if ((isDescendant(second) && isAncestor(first)) || (isDescendant(first) && isAncestor(second))) continue;
      if (mayGainAncestors(first) || mayGainAncestors(second)) {
        if (this.#deferred.length < MAX_DEFERRED_PAIRS) {
          this.#deferred.push(pair);
          continue;
        }
        second.isPastHorizon = true;
      }
      certain.push(toViolation(pair));
    }
    return certain;
  }

  /** Stops waiting for the pairs that have an evicted op, and returns them as violations. */
  dropEvicted(): Violation[] {
    const released = this.#deferred.filter(({ first }) => first.isEvicted);
    this.#deferred = this.#deferred.filter(({ first }) => isRetained(first));
    return released.map(toViolation);
  }
}
