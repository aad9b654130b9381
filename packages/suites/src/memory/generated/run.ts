// The generated test: fast-check makes a program for each agent, the scheduler interleaves their database
// transactions, and a serial replay on a plain model judges every answer.
import { explore, formatResult, type Result, type Trial, type World } from "@noclobber/stress";
import fc from "fast-check";
import { passedResult, requireCoverage } from "../../results.js";
import type { Flaw } from "../flaws.js";
import { type Program, THEMES, type Theme } from "./commands.js";
import { programsWithThemes } from "./programs.js";
import { countRareEvents } from "./rare-events.js";
import { runProgram } from "./run-program.js";

const DEFAULT_PROGRAMS = 100;
/** A mutant stops at its first failure, so it may take this many programs to get there. */
const PROGRAMS_FOR_A_MUTANT = 5000;
/** After a failure, fast-check may try this many smaller programs. */
const MAX_SHRINKS = 300;
/** No task here waits for another outside a point, so a step that is slow is only waiting for its database. */
const SCHEDULER_LIMITS = { patience: 30_000, timeout: 60_000 };

/** A mutant gets the programs of the theme that it breaks. */
const THEME_OF_FLAW: Partial<Record<Flaw, Theme>> = {
  "caught-restart-commits": "upkeep",
  "dependent-batch": "batches",
  "no-expiry-validation": "expiry",
  "shared-scope": "scopes",
  "session-blind-write": "sessions",
  "session-no-search-check": "sessions",
};

/**
 * Runs a scenario under two schedules: one that switches tasks at every point, and one from the seed. It throws the
 * scenario's error. The scheduler is not shown that error, since it would shrink the schedule of every program that
 * fast-check tries while it shrinks the program.
 */
async function runUnderSchedules(
  scenario: (world: World) => Promise<void>,
  seed: number,
  { signal }: Trial,
): Promise<void> {
  const errors: unknown[] = [];
  const catching = (world: World): Promise<unknown> => scenario(world).catch((error) => errors.push(error));
  const result = await explore(catching, { strategy: "pct", seed, maxRuns: 2, signal, ...SCHEDULER_LIMITS });
  if (result.verdict !== "passed" && result.reason !== "no_overlap") throw new Error(formatResult(result));
  if (errors.length > 0) throw errors[0];
}

function failedResult(error: Error, program: Program, seed: number, runs: number): Result {
  const again = `noclobber stress memory generated --seed ${seed} --seeds ${runs}`;
  return {
    verdict: "failed",
    reason: error.name === "AssertionError" ? "assertion" : "threw",
    explanation: `Program ${runs} failed. To see it again: ${again}`,
    runs,
    failure: {
      error: `${error.message}\nThe program: ${JSON.stringify(program)}`,
      stack: error.stack ?? null,
      steps: [],
      replay: null,
    },
  };
}

/** `newLocation` names an empty store for each run. */
export async function runGenerated(flaw: Flaw, trial: Trial, newLocation = (): string => ":memory:"): Promise<Result> {
  const isMutant = flaw !== "none";
  const { seed = 1, seeds: total = isMutant ? PROGRAMS_FOR_A_MUTANT : DEFAULT_PROGRAMS } = trial;
  const counts = new Map<string, number>();
  let runs = 0;
  let shrinks: number | null = null;

  const programs = programsWithThemes(isMutant ? [THEME_OF_FLAW[flaw] ?? "transactions"] : THEMES);
  const property = fc.asyncProperty(programs, fc.noShrink(fc.nat()), async (program, schedule) => {
    const scenario = async (world: World): Promise<void> => {
      for (const [name, count] of countRareEvents(await runProgram(world, program, flaw, newLocation())))
        counts.set(name, (counts.get(name) ?? 0) + count);
    };
    if (shrinks !== null) {
      shrinks++;
      if (shrinks > MAX_SHRINKS) return;
    }
    await runUnderSchedules(scenario, schedule, trial).catch((error) => {
      shrinks ??= 0;
      throw error;
    });
    runs++;
    // Runs that shrink a failure count too, so the count can pass the total.
    trial.onProgress?.({ runs: Math.min(runs, total), total });
  });
  const details = await fc.check(property, { seed, numRuns: total, unbiased: true, endOnFailure: isMutant });
  trial.signal?.throwIfAborted();
  if (details.counterexample !== null) {
    return failedResult(details.errorInstance as Error, details.counterexample[0], seed, details.numRuns);
  }

  const measured = [...counts].map(([name, count]) => `${count} ${name}`).join(", ");
  const hasMetAll = [...counts.values()].every((count) => count > 0);
  return requireCoverage(passedResult(total, `${total} programs passed.`), hasMetAll, `They had ${measured}.`);
}
