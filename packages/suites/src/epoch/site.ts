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
