import type { Random } from "../random.js";
import { type Choice, type Chooser, type DecisionState, roundRobin } from "../scheduler/choice.js";
import type { Outcome } from "../scheduler/run.js";
import type { Strategy } from "./strategy.js";
import { VisitedSchedules } from "./visited.js";

/**
 * Called once for each run, with the expected number of steps. Returns the function that picks the task of each step.
 */
export type SchedulingPolicy = (length: number) => (options: readonly Choice[], state: DecisionState) => number;

/** Runs schedules drawn at random. */
export class SamplingSearch implements Strategy {
  readonly shortfall = null;
  readonly #policy: SchedulingPolicy;
  readonly #random: Random;
  readonly #maxFaults: number;
  readonly #visited = new VisitedSchedules();
  #runsLeft: number;
  /** The most steps that a run has taken, or undefined before the first run. */
  #runLength: number | undefined;

  constructor(policy: SchedulingPolicy, random: Random, maxRuns: number, maxFaults: number) {
    this.#policy = policy;
    this.#random = random;
    this.#runsLeft = maxRuns;
    this.#maxFaults = maxFaults;
  }

  next(): Chooser | null {
    if (this.#runsLeft === 0) return null;
    this.#runsLeft--;
    // The first run, which measures the length, switches at every step. That alone finds the commonest bugs.
    const choose = this.#runLength === undefined ? roundRobin : this.#createChooser(this.#runLength);
    this.#visited.restart();
    return (options, state) => {
      const unexplored = this.#visited.unexploredOptions(options, state);
      const option = unexplored && choose(unexplored, state);
      if (option !== null) this.#visited.take(options.indexOf(option));
      return option;
    };
  }

  recordOutcome({ choices, usedRoundRobin }: Outcome): boolean {
    if (!usedRoundRobin || this.#runLength === undefined)
      this.#runLength = Math.max(this.#runLength ?? 1, choices.length);
    return usedRoundRobin || this.#visited.finish();
  }

  #createChooser(length: number): Chooser {
    const pickTask = this.#policy(length);
    return (options, state) => {
      const task = pickTask(options, state);
      const injectsFault = this.#maxFaults > 0 && this.#random.below(length) < Math.min(this.#maxFaults, length / 2);
      const taskOptions = options.filter((option) => option.task === task);
      const wanted = taskOptions.filter(({ fault }) => (fault !== null) === injectsFault);
      return this.#random.pick(wanted.length > 0 ? wanted : taskOptions);
    };
  }
}
