// Runs a mode once for each of many seeds, and checks that its rare events happened.
import { setImmediate } from "node:timers/promises";
import type { Result, Step, Trial } from "@noclobber/stress";
import { passedResult } from "../results.js";
import { deriveSeed, parseSeedToken } from "../seeds.js";

const DEFAULT_SEEDS = 50;

const TOKEN_PREFIX = "y1.";

/** How often each rare event happened, by its name. */
export type Coverage = Record<string, number>;

/** One seed's run. It adds what happened to `steps`, and counts the rare events in `coverage`. */
type RunSeed = (seed: number, steps: Step[], coverage: Coverage) => Promise<void>;

function listSeeds({ seed = 1, seeds = DEFAULT_SEEDS, replay }: Partial<Trial>): number[] {
  if (replay !== undefined) return [parseSeedToken("sync", TOKEN_PREFIX, replay)];
  return Array.from({ length: seeds }, (_, index) => deriveSeed(seed, index));
}

/** Fails at the first seed that does. The result is inconclusive if one of `requiredEvents` never happened. */
export async function runSeeds(
  trial: Partial<Trial>,
  requiredEvents: readonly string[],
  runSeed: RunSeed,
): Promise<Result> {
  const seeds = listSeeds(trial);
  const coverage = Object.fromEntries(requiredEvents.map((event) => [event, 0]));
  for (const [index, seed] of seeds.entries()) {
    const steps: Step[] = [];
    try {
      await runSeed(seed, steps, coverage);
    } catch (thrown) {
      const { name, message, stack = null } = thrown as Error;
      return {
        verdict: "failed",
        reason: name === "AssertionError" ? "assertion" : "threw",
        explanation: `An invariant broke in run ${index + 1}.`,
        runs: index + 1,
        failure: { error: `${name}: ${message}`, stack, steps, replay: TOKEN_PREFIX + seed },
      };
    }
    trial.onProgress?.({ runs: index + 1, total: seeds.length });
    await setImmediate(null, { signal: trial.signal });
  }
  const counts = Object.entries(coverage).map(([event, count]) => `${count} ${event}`);
  const result = passedResult(seeds.length, `The invariants held on ${seeds.length} seeds, with ${counts.join(", ")}.`);
  return Object.values(coverage).includes(0) ? { ...result, verdict: "inconclusive", reason: "not_exercised" } : result;
}

export function countEvent(coverage: Coverage, event: string, count = 1): void {
  coverage[event] = (coverage[event] ?? 0) + count;
}
