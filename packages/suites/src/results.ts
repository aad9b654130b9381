import type { Result } from "@noclobber/stress";

export function passed(runs: number, explanation: string): Result {
  return { verdict: "passed", reason: null, explanation, runs };
}

/** The first result that is no pass, or else all of them as one. */
export async function inSequence<Item>(items: readonly Item[], run: (item: Item) => Promise<Result>): Promise<Result> {
  const explanations: string[] = [];
  for (const item of items) {
    const result = await run(item);
    if (result.verdict !== "passed") return result;
    explanations.push(result.explanation);
  }
  return passed(items.length, explanations.join(" "));
}

/** Adds what was measured to a pass. A pass in which the rare thing never happened has shown nothing. */
export function exercised(result: Result, hasHappened: boolean, measured: string): Result {
  if (result.verdict !== "passed") return result;
  const explanation = `${result.explanation} ${measured}`.trim();
  return hasHappened
    ? { ...result, explanation }
    : { ...result, verdict: "inconclusive", reason: "not_exercised", explanation };
}
