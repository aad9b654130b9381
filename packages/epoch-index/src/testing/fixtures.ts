import { join } from "node:path";
import { scratchFolder, write } from "@noclobber-tooling/testing";
import { onTestFinished } from "vitest";
import { folderSource, openIndex } from "../index.js";

export function openForTest(place, options) {
  const index = openIndex(place, options);
  onTestFinished(() => index.close());
  return index;
}

/** A source over a Map of texts. */
export function mapSource(texts) {
  return {
    list: () =>
      Array.from(texts, ([key, text]) => ({ key, version: `${text.length}:${text.slice(0, 1000).toWellFormed()}` })),
    read: (key) => (texts.has(key) ? { text: texts.get(key) } : undefined),
  };
}

export { write };

/** A folder of files, its built index, and one that is never built and so always scans. */
export async function indexedFolder(files, folderOptions) {
  const folder = write(scratchFolder(), files);
  const file = join(folder, ".noclobber", "index.db");
  const source = folderSource(folder, folderOptions);
  const index = openForTest(file, { source });
  const report = await index.build();
  return { folder, file, source, index, report, scanner: openForTest(join(scratchFolder(), "none.db"), { source }) };
}

export async function searchPaths(index, query, options) {
  return (await index.search(query, { limit: 100_000, ...options })).hits.map(({ path }) => path);
}

export async function allPages(search, cursor = null) {
  const pages = [await search(cursor)];
  while (pages.at(-1).next_cursor !== null) pages.push(await search(pages.at(-1).next_cursor));
  return pages;
}

export const numbered = (count, text = () => "needle") =>
  Object.fromEntries(
    Array.from({ length: count }, (_, number) => [`f${String(number).padStart(3, "0")}.txt`, text(number)]),
  );

export const MODES = [{}, { wholeWord: true }, { ranked: true }];
