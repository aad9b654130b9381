// The folder of documents that the suite indexes, and the index of it. An edition is one version of all the documents.
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import {
  type EpochIndex,
  folderSource,
  type Hit,
  type IndexOptions,
  type Page,
  type SearchOptions,
} from "@noclobber/epoch-index";
import { openWithSeams } from "@noclobber/epoch-index/internal";
import { withTempFolder } from "@noclobber/stress/internal";
import { type Flaw, seamsFor } from "./flaws.js";

/** Every document of every edition has this word. */
export const TERM = "lighthouse";
export const DOCUMENTS = 60;

/** Where a scenario's files are, and what is broken in it. */
export interface Fixture {
  readonly folder: string;
  readonly flaw: Flaw;
}

export function indexFile({ folder }: Pick<Fixture, "folder">): string {
  return join(folder, ".noclobber", "index.db");
}

export function openIndex(
  fixture: Fixture,
  options: IndexOptions = {},
  extraSeams: Parameters<typeof seamsFor>[1] = {},
): EpochIndex {
  return openWithSeams(
    indexFile(fixture),
    { source: folderSource(fixture.folder), ...options },
    seamsFor(fixture.flaw, extraSeams),
  );
}

export function documentPath(document: number): string {
  const name = `note-${String(document).padStart(2, "0")}`;
  return [`src/${name}.ts`, `docs/${name}.md`, `test/${name}.py`][document % 3] as string;
}

/** Replaces a file in one step, so that no reader of the folder sees it half written. */
export function saveAtomically(folder: string, path: string, text: string): void {
  const temporary = join(folder, ".noclobber", "draft");
  for (const parent of [dirname(temporary), dirname(join(folder, path))]) mkdirSync(parent, { recursive: true });
  writeFileSync(temporary, text);
  renameSync(temporary, join(folder, path));
}

/** Writes every document anew. Each is long enough that a build takes several transactions. */
export function writeEdition(folder: string, edition: number): void {
  for (let document = 0; document < DOCUMENTS; document++) {
    saveAtomically(
      folder,
      documentPath(document),
      `${TERM} edition ${edition}\n${"the tide came in over the stones\n".repeat(300 + 10 * document)}`,
    );
  }
}

export function editionsIn(hits: readonly Hit[]): number[] {
  return [...new Set(hits.map(({ snippet }) => Number(snippet.split(" ").at(-1))))];
}

export function searchAll(index: EpochIndex, options: SearchOptions = {}): Promise<Page> {
  return index.search(TERM, { limit: 2 * DOCUMENTS, ...options });
}

/** Gives a folder edition 0, and a sound index of it. */
export async function prepareFolder(folder: string): Promise<void> {
  writeEdition(folder, 0);
  const index = openIndex({ folder, flaw: "none" });
  await index.build().finally(() => index.close());
}

export function withFixture<T>(flaw: Flaw, use: (fixture: Fixture) => Promise<T>): Promise<T> {
  return withTempFolder(async (folder) => {
    await prepareFolder(folder);
    return use({ folder, flaw });
  });
}
