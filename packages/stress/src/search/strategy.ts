import type { Chooser } from "../scheduler/choice.js";
import type { Outcome } from "../scheduler/run.js";

/** Why a search that is meant to cover every schedule did not, as the end of a sentence. Null if it did. */
export function explainShortfall(search: { hasPollingTask: boolean; hasSchedulesLeft: boolean }): string | null {
  if (search.hasPollingTask)
    return "some ran past half of maxSteps. If a task polls in a loop, use task.until(); if not, raise maxSteps";
  if (search.hasSchedulesLeft)
    return "there are more. Raise maxRuns, make the scenario smaller, or use the pct strategy";
  return null;
}

/** Decides which schedules a search runs. */
export interface Strategy {
  /** The chooser for the next run, or null if there is none left. */
  next(): Chooser | null;
  /** Takes a run's outcome. Returns false if it ended sooner than an earlier run with the same choices. */
  recordOutcome(outcome: Outcome): boolean;
  /** Why the search is inconclusive even if no run failed, or null. */
  readonly shortfall: string | null;
}
