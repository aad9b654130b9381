import { type Choice, type Chooser, isSameChoice, stayOnTask } from "../scheduler/choice.js";
import type { Outcome } from "../scheduler/run.js";
import { explainShortfall, type Strategy } from "./strategy.js";

/**
 * A choice that differs from the default, `stayOnTask`. With the earlier deviations that `parent` leads to, it defines
 * a schedule. The schedule with no deviation is null.
 */
interface Deviation extends Choice {
  readonly parent: Deviation | null;
  readonly step: number;
  readonly signature: number;
}

/** Once a task polls, the search cannot be complete and each run may be long. So it makes only this many more runs. */
const RUNS_AFTER_POLLING = 1000;

/**
 * Runs every schedule once, breadth first: those with the fewest deviations come first. Most bugs need only a few task
 * switches, so they are found early, even where the whole search would never end.
 */
export class ExhaustiveSearch implements Strategy {
  readonly #queue: (Deviation | null)[] = [null];
  #runCount = 0;
  #budget: number;
  #hasDroppedSchedules = false;
  #hasPollingTask = false;

  constructor(maxRuns: number) {
    this.#budget = maxRuns;
  }

  get shortfall(): string | null {
    return explainShortfall({ hasPollingTask: this.#hasPollingTask, hasSchedulesLeft: this.#hasDroppedSchedules });
  }

  next(): Chooser | null {
    if (this.#runCount >= Math.min(this.#queue.length, this.#budget)) return null;
    const parent = this.#queue[this.#runCount++] ?? null;
    const remaining: Deviation[] = [];
    for (let deviation = parent; deviation !== null; deviation = deviation.parent) remaining.push(deviation);

    return (options, state) => {
      const planned = remaining.at(-1);
      if (planned?.step === state.step) {
        remaining.pop();
        if (planned.signature !== state.signature) return null;
        return options.find((option) => isSameChoice(option, planned)) ?? null;
      }
      const defaultOption = stayOnTask(options, state);
      if (planned !== undefined) return defaultOption;
      for (const option of options) {
        if (option === defaultOption) continue;
        const { task, branch, fault } = option;
        // A schedule beyond the budget would never be run. Dropping it keeps the queue bounded.
        if (this.#queue.length >= this.#budget) this.#hasDroppedSchedules = true;
        else this.#queue.push({ task, branch, fault, parent, step: state.step, signature: state.signature });
      }
      return defaultOption;
    };
  }

  recordOutcome({ usedRoundRobin, choices }: Outcome): boolean {
    if (usedRoundRobin) {
      this.#hasPollingTask = true;
      this.#budget = Math.min(this.#budget, this.#runCount + RUNS_AFTER_POLLING);
    }
    return choices.length > (this.#queue[this.#runCount - 1]?.step ?? -1);
  }
}
