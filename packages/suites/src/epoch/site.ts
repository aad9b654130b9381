import type { Result } from "@noclobber/stress";
import { withScratch } from "@noclobber/stress/internal";
import { open, type Site, writeEdition } from "./corpus.js";
import type { Flaw } from "./flaws.js";

/** Gives a folder edition 0, and a sound index of it. */
export async function prepare(folder: string): Promise<void> {
  writeEdition(folder, 0);
  const index = open({ folder, flaw: "none" });
  await index.build().finally(() => index.close());
}

export function withSite<T>(flaw: Flaw, use: (site: Site) => Promise<T>): Promise<T> {
  return withScratch(async (folder) => {
    await prepare(folder);
    return use({ folder, flaw });
  });
}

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
