import type { Random } from "../random.js";
import { type Choice, type Chooser, type Moment, rotate } from "../scheduler/choice.js";
import type { Outcome } from "../scheduler/run.js";
import type { Strategy } from "./strategy.js";

/** Picks the task of each step of one run. `length` is how many steps a run takes. */
export type Policy = (length: number) => (options: readonly Choice[], moment: Moment) => number;

/** The start of each schedule that has been run, to notice a scenario that answers the same choices differently. */
interface Prefix {
  signature?: number;
  readonly next: Prefix[];
}

const MAX_PREFIXES = 20_000;

/** Runs schedules drawn at random. */
export class Sampling implements Strategy {
  readonly shortfall = null;
  readonly #policy: Policy;
  readonly #random: Random;
  readonly #maxFaults: number;
  readonly #root: Prefix = { next: [] };
  #prefixes = 0;
  #at: Prefix | undefined;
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
    this.#at = this.#root;
    return (options, moment) => {
      const option = choose(options, moment);
      return option !== null && this.#follow(moment.signature, options.indexOf(option)) ? option : null;
    };
  }

  learn({ choices, wasForced }: Outcome): boolean {
    if (!wasForced || this.#length === undefined) this.#length = Math.max(this.#length ?? 1, choices.length);
    return wasForced || this.#follow(0, 0);
  }

  #draw(length: number): Chooser {
    const pickTask = this.#policy(length);
    return (options, moment) => {
      const task = pickTask(options, moment);
      const fails = this.#maxFaults > 0 && this.#random.below(length) < Math.min(this.#maxFaults, length / 2);
      const own = options.filter((option) => option.task === task);
      const faults = fails ? own.filter(({ fault }) => fault !== null) : [];
      return this.#random.pick(faults.length > 0 ? faults : own.filter(({ fault }) => fault === null));
    };
  }

  #follow(signature: number, option: number): boolean {
    const prefix = this.#at;
    if (prefix === undefined) return true;
    prefix.signature ??= signature;
    if (prefix.next[option] === undefined && this.#prefixes++ < MAX_PREFIXES) prefix.next[option] = { next: [] };
    this.#at = prefix.next[option];
    return prefix.signature === signature;
  }
}
