import type { Random } from "../random.js";
import { type Choice, type Chooser, type Moment, rotate } from "../scheduler/choice.js";
import type { Outcome } from "../scheduler/outcome.js";
import type { Strategy } from "./strategy.js";
import { Visited } from "./visited.js";

/** Picks the task of each step of one run. `length` is how many steps a run takes. */
export type Policy = (length: number) => (options: readonly Choice[], moment: Moment) => number;

/** Runs schedules drawn at random. */
export class Sampling implements Strategy {
  readonly shortfall = null;
  readonly #policy: Policy;
  readonly #random: Random;
  readonly #maxFaults: number;
  readonly #visited = new Visited();
  #runsLeft: number;
  #length: number | undefined;

  constructor(policy: Policy, random: Random, maxRuns: number, maxFaults: number) {
    this.#policy = policy;
    this.#random = random;
    this.#runsLeft = maxRuns;
    this.#maxFaults = maxFaults;
  }

  next(): Chooser | null {
    if (this.#runsLeft-- === 0) return null;
    // The first run, which measures the length, switches at every step. That alone finds the commonest bugs.
    const choose = this.#length === undefined ? rotate : this.#draw(this.#length);
    this.#visited.restart();
    return (options, moment) => {
      const fresh = this.#visited.fresh(options, moment);
      const option = fresh && choose(fresh, moment);
      if (option !== null) this.#visited.take(options.indexOf(option));
      return option;
    };
  }

  learn({ choices, wasForced }: Outcome): boolean {
    if (!wasForced || this.#length === undefined) this.#length = Math.max(this.#length ?? 1, choices.length);
    return wasForced || this.#visited.finish();
  }

  #draw(length: number): Chooser {
    const pickTask = this.#policy(length);
    return (options, moment) => {
      const task = pickTask(options, moment);
      const fails = this.#maxFaults > 0 && this.#random.below(length) < Math.min(this.#maxFaults, length / 2);
      const own = options.filter((option) => option.task === task);
      const wanted = own.filter(({ fault }) => (fault !== null) === fails);
      return this.#random.pick(wanted.length > 0 ? wanted : own);
    };
  }
}
