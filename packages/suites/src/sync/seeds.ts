import { setImmediate } from "node:timers/promises";
import type { Result, Step, Trial } from "@noclobber/stress";
import { passed } from "../results.js";

const DEFAULT_SEEDS = 50;

/** One seed's run. It adds what happened to `steps`, and counts the rare things that it met in `met`. */
export type Play = (seed: number, steps: Step[], met: Record<string, number>) => Promise<void>;

function seedsOf({ seed = 1, seeds = DEFAULT_SEEDS, replay }: Partial<Trial>): number[] {
  if (replay === undefined) return Array.from({ length: seeds }, (_, index) => (1000 * seed + index) % 2 ** 32);
  if (/^y1\.\d{1,10}$/.test(replay)) return [Number(replay.slice(3))];
  throw Object.assign(new Error("That is not a token of the sync suite."), {
    name: "NoclobberError",
    code: "invalid_replay",
  });
}

/** Fails at the first seed that does. It is inconclusive if something in `needs` was never met. */
export async function overSeeds(trial: Partial<Trial>, needs: readonly string[], play: Play): Promise<Result> {
  const seeds = seedsOf(trial);
  const met = Object.fromEntries(needs.map((need) => [need, 0]));
  for (const [index, seed] of seeds.entries()) {
    const steps: Step[] = [];
    try {
      await play(seed, steps, met);
    } catch (thrown) {
      const { name, message, stack = null } = thrown as Error;
      return {
        verdict: "failed",
        reason: name === "AssertionError" ? "assertion" : "threw",
        explanation: `An invariant broke in run ${index + 1}.`,
        runs: index + 1,
        failure: { error: `${name}: ${message}`, stack, steps, replay: `y1.${seed}` },
      };
    }
    trial.onProgress?.({ runs: index + 1, total: seeds.length });
    await setImmediate(null, { signal: trial.signal });
  }
  const counts = Object.entries(met).map(([need, count]) => `${count} ${need}`);
  const result = passed(seeds.length, `The invariants held on ${seeds.length} seeds, with ${counts.join(", ")}.`);
  return Object.values(met).includes(0) ? { ...result, verdict: "inconclusive", reason: "not_exercised" } : result;
}

export function tally(met: Record<string, number>, what: string, count = 1): void {
  met[what] = (met[what] ?? 0) + count;
}
