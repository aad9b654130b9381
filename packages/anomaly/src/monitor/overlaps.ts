import { type Clash, clashOf } from "../report/clash.js";
import { type Entry, isHeld } from "./entry.js";
import { type Lineage, reachableFrom } from "./lineage.js";

/** Held pairs can be quadratic in the horizon, so past this many they are reported at once. */
const MAX_HELD_PAIRS = 100_000;

/** Two writers of a key whose windows overlap, in the order that they arrived. */
export interface Overlap {
  readonly key: string;
  readonly first: Entry;
  readonly second: Entry;
}

function toClash({ key, first, second }: Overlap): Clash {
  return clashOf("tool_effect_reorder", key, first.op, second.op);
}

/** Decides which overlapping writers are unordered. A pair is held back while an op to come could still order it. */
export class Overlaps {
  readonly #lineage: Lineage;
  #held: Overlap[] = [];

  constructor(lineage: Lineage) {
    this.#lineage = lineage;
  }

  /** The findings that stand unless an awaited op arrives. */
  get provisional(): Clash[] {
    return this.#held.map(toClash);
  }

  /** Takes the overlaps of an op that has just arrived, and returns the findings that are now certain. */
  settle(arrived: Entry, overlaps: readonly Overlap[]): Clash[] {
    const wasAwaited = arrived.dependents.length > 0;
    const pairs = wasAwaited ? [...this.#held.splice(0), ...overlaps] : overlaps;
    // Any path that is new runs through the op that arrived, which counts as its own ancestor and descendant.
    const isBefore = reachableFrom([arrived], "causes");
    const isAfter = reachableFrom([arrived], "dependents");
    const isUnsettled = this.#lineage.unsettled();
    const certain: Clash[] = [];
    for (const pair of pairs) {
      const { first, second } = pair;
      if ((isAfter(second) && isBefore(first)) || (isAfter(first) && isBefore(second))) continue;
      if (isUnsettled(first) || isUnsettled(second)) {
        if (this.#held.length < MAX_HELD_PAIRS) {
          this.#held.push(pair);
          continue;
        }
        second.reachedPast = true;
      }
      certain.push(toClash(pair));
    }
    return certain;
  }

  /** Gives up waiting on the pairs of forgotten ops, and returns them as findings. */
  dropForgotten(): Clash[] {
    const released = this.#held.filter(({ first }) => first.isForgotten);
    this.#held = this.#held.filter(({ first }) => isHeld(first));
    return released.map(toClash);
  }
}
