import { explore } from "@noclobber/stress";
import type { RunTasks } from "@noclobber-tooling/testing/bugs";
import fc from "fast-check";

/** A scenario, which starts its tasks with `run` and throws if it shows the bug. */
export type Play = (run: RunTasks) => Promise<void>;

/** Searches until a run fails, or `maxRuns` have passed. Neither the runs nor the time include shrinking. */
export type Searcher = (
  play: Play,
  seed: number,
  maxRuns: number,
) => Promise<{ hasFailed: boolean; runs: number; milliseconds: number }>;

function ourSearcher(strategy: "exhaustive" | "pct" | "random"): Searcher {
  return async (play, seed, maxRuns) => {
    const start = performance.now();
    let end = start;
    const onProgress = (): void => {
      end = performance.now();
    };
    const { verdict, runs } = await explore((world) => play(world.run), { strategy, seed, maxRuns, onProgress });
    return { hasFailed: verdict === "failed", runs, milliseconds: end - start };
  };
}

/** Drives fast-check's scheduler as its users do: the tasks start at once, and each point is a scheduled promise. */
function runUnder(scheduler: fc.Scheduler): RunTasks {
  const point = (): Promise<void> => scheduler.schedule(Promise.resolve());
  return async (tasks) => {
    let hasEnded = false;
    const all = Promise.all(Object.entries(tasks).map(([name, body]) => body({ name, point }))).finally(() => {
      hasEnded = true;
    });
    await scheduler.waitIdle();
    // fast-check has no notion of a deadlock, so this is the quickest way to tell one.
    if (!hasEnded) throw new Error("Deadlock");
    await all;
  };
}

const fastCheck: Searcher = async (play, seed, numRuns) => {
  const start = performance.now();
  const property = fc.asyncProperty(fc.scheduler(), (scheduler) => play(runUnder(scheduler)));
  const details = await fc.check(property, { seed, numRuns, endOnFailure: true });
  return { hasFailed: details.failed, runs: details.numRuns, milliseconds: performance.now() - start };
};

export const SEARCHERS = {
  "fast-check": fastCheck,
  pct: ourSearcher("pct"),
  exhaustive: ourSearcher("exhaustive"),
  random: ourSearcher("random"),
};
