// Builds and combines the results that modes return.
import type { Result } from "@noclobber/stress";

export function passedResult(runs: number, explanation: string): Result {
  return { verdict: "passed", reason: null, explanation, runs };
}

/** Runs the items one after another. Returns the first result that is not a pass, or else one pass for them all. */
export async function runInSequence<Item>(
  items: readonly Item[],
  run: (item: Item) => Promise<Result>,
): Promise<Result> {
  const explanations: string[] = [];
  for (const item of items) {
    const result = await run(item);
    if (result.verdict !== "passed") return result;
    explanations.push(result.explanation);
  }
  return passedResult(items.length, explanations.join(" "));
}

/** Adds what was measured to a pass. A pass in which the rare event under test never happened is inconclusive. */
export function requireCoverage(result: Result, hasHappened: boolean, measured: string): Result {
  if (result.verdict !== "passed") return result;
  const explanation = `${result.explanation} ${measured}`.trim();
  return hasHappened
    ? { ...result, explanation }
    : { ...result, verdict: "inconclusive", reason: "not_exercised", explanation };
}
