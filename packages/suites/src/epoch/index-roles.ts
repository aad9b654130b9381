// What the threads and processes of the suite do.
import assert from "node:assert/strict";
import type { EpochIndex, Page, SearchOptions } from "@noclobber/epoch-index";
import type { Locks } from "@noclobber/epoch-index/internal";
import { failedWith } from "@noclobber/errors";
import { openDatabase } from "@noclobber/sqlite";
import type { Role, Victim } from "@noclobber/stress";
import { DOCUMENTS, editionsIn, type Fixture, indexFile, openIndex, searchAll, TERM, writeEdition } from "./corpus.js";
import type { Flaw } from "./flaws.js";

const LAST_EDITION = 12;
const SEARCH_MODES: SearchOptions[] = [{}, { wholeWord: true }, { ranked: true }];

/** How many swaps a reader met: between a query's snapshot and its end, and between two of its pages. */
export interface SwapCounts {
  duringQuery: number;
  betweenPages: number;
}

/** The files change only between builds, so each generation holds exactly one edition. */
export async function rebuilder({ data, work, barrier }: Role<Fixture>): Promise<void> {
  const index = openIndex(data);
  await barrier();
  for (let edition = 1; edition <= LAST_EDITION; edition++) {
    writeEdition(data.folder, edition);
    await work(() => index.build({ promote: edition % 2 === 0 }));
    work(() => index.promote());
  }
  index.close();
}

/** Pages through everything. Returns the edition, or null if a swap refused the cursor. */
async function readAllPages(index: EpochIndex, mode: SearchOptions): Promise<number | null> {
  const hits = [];
  let cursor: string | null = null;
  try {
    do {
      const page = await index.search(TERM, { ...mode, limit: 25, cursor });
      assert.equal(page.source, "index", "a swap made the index unavailable");
      hits.push(...page.hits);
      cursor = page.next_cursor;
    } while (cursor !== null);
  } catch (error) {
    if (failedWith(error, "invalid_cursor")) return null;
    throw error;
  }
  assert.equal(hits.length, DOCUMENTS, "a term that every generation holds was missing");
  assert.equal(new Set(hits.map(({ path }) => path)).size, DOCUMENTS, "a hit was repeated");
  assert.equal(editionsIn(hits).length, 1, "one search mixed generations");
  return editionsIn(hits)[0] as number;
}

export async function reader({ data, work, barrier, index: readerIndex }: Role<Fixture>): Promise<SwapCounts> {
  const swaps: SwapCounts = { duringQuery: 0, betweenPages: 0 };
  const observer = openIndex({ ...data, flaw: "none" });
  // A second connection sees the present, while the query's own is still in its snapshot.
  const locks = (real: Locks): Locks => ({
    ...real,
    snapshot: (section) =>
      real.snapshot((catalog) => {
        const { active } = catalog.head() ?? {};
        const result = section(catalog);
        if (observer.status().generations.find(({ role }) => role === "active")?.id !== active) swaps.duringQuery++;
        return result;
      }),
  });
  const index = openIndex(data, { cache: readerIndex === 0 }, { locks });
  observer.status();
  await barrier();
  let newestEdition = 0;
  for (let round = 0; newestEdition < LAST_EDITION; round++) {
    const editionAtStart = editionsIn((await searchAll(observer, { limit: 1 })).hits)[0] ?? 0;
    const edition = await work(() => readAllPages(index, SEARCH_MODES[round % SEARCH_MODES.length] ?? {}));
    if (edition === null) swaps.betweenPages++;
    else assert(edition >= editionAtStart, "a search gave a generation that had been replaced before it began");
    newestEdition = edition ?? newestEdition;
  }
  index.close();
  observer.close();
  return swaps;
}

/** Locks the database with some SQL, from before the visitor opens it until the visitor has searched. */
export async function locker({ data, barrier }: Role<Fixture & { sql: string }>): Promise<void> {
  const database = openDatabase(indexFile(data));
  database.exec(data.sql);
  await barrier();
  await barrier();
  database.close();
  await barrier();
}

/** Returns the pages of a hit and a miss under the lock, and of a hit after it, all through one handle. */
export async function visitor({ data, barrier }: Role<Fixture>): Promise<Page[]> {
  await barrier();
  const index = openIndex(data);
  const pages = [await searchAll(index), await index.search("no such text")];
  await barrier();
  await barrier();
  pages.push(await searchAll(index));
  index.close();
  return pages;
}

/** Builds, promotes and rolls back, and may be killed before any transaction, or just before its commit. */
export async function victim({ folder, data: flaw, point, acknowledge }: Victim<Flaw>): Promise<void> {
  const locks = (real: Locks): Locks => ({
    ...real,
    write(section) {
      point("between transactions");
      return real.write((catalog) => {
        const result = section(catalog);
        point("before a commit");
        return result;
      });
    },
  });
  const index = openIndex({ folder, flaw }, {}, { locks });
  await index.build({ promote: false });
  index.promote();
  acknowledge("promoted");
  index.rollback();
  index.close();
}
