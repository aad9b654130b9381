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
