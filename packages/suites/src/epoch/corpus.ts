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
import { type Flaw, seamsOf } from "./flaws.js";

/** Every document of every edition has this word. */
export const TERM = "lighthouse";
export const DOCUMENTS = 60;

/** Where a scenario's files are, and what is broken in it. */
export interface Site {
  readonly folder: string;
  readonly flaw: Flaw;
}

export function fileOf({ folder }: Pick<Site, "folder">): string {
  return join(folder, ".noclobber", "index.db");
}

export function open(site: Site, options: IndexOptions = {}, more: Parameters<typeof seamsOf>[1] = {}): EpochIndex {
  return openWithSeams(fileOf(site), { source: folderSource(site.folder), ...options }, seamsOf(site.flaw, more));
}

export function pathOf(document: number): string {
  const name = `note-${String(document).padStart(2, "0")}`;
  return [`src/${name}.ts`, `docs/${name}.md`, `test/${name}.py`][document % 3] as string;
}

/** Replaces a file in one step, so that no reader of the folder sees it half written. */
export function save(folder: string, path: string, text: string): void {
  const draft = join(folder, ".noclobber", "draft");
  for (const parent of [dirname(draft), dirname(join(folder, path))]) mkdirSync(parent, { recursive: true });
  writeFileSync(draft, text);
  renameSync(draft, join(folder, path));
}

/** Writes every document anew. Each is long enough that a build takes several transactions. */
export function writeEdition(folder: string, edition: number): void {
  for (let document = 0; document < DOCUMENTS; document++) {
    save(
      folder,
      pathOf(document),
      `${TERM} edition ${edition}\n${"the tide came in over the stones\n".repeat(300 + 10 * document)}`,
    );
  }
}

export function editionsIn(hits: readonly Hit[]): number[] {
  return [...new Set(hits.map(({ snippet }) => Number(snippet.split(" ").at(-1))))];
}

export function everything(index: EpochIndex, options: SearchOptions = {}): Promise<Page> {
  return index.search(TERM, { limit: 2 * DOCUMENTS, ...options });
}
