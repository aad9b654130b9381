// The modes in which one thread plays every part, through separate connections.
import assert from "node:assert/strict";
import { type EpochIndex, type Page, type SearchOptions, searchMany } from "@noclobber/epoch-index";
import { LOCK_ORDER, type Locks } from "@noclobber/epoch-index/internal";
import { createLockOrder, type Result } from "@noclobber/stress";
import { passed } from "../results.js";
import { editionsIn, everything, open, pathOf, type Site, save, TERM, writeEdition } from "./corpus.js";
import type { Flaw } from "./flaws.js";
import { withSite } from "./site.js";

const MODES: SearchOptions[] = [{}, { wholeWord: true }, { ranked: true }];
const FILTERS: SearchOptions[] = [
  {},
  { lang: "typescript" },
  { pathGlob: "docs/**" },
  { kind: "file" },
  { category: "test" },
];

type Search = (cursor: string | null) => Promise<Page>;

async function closing<T>(indexes: readonly EpochIndex[], use: () => Promise<T>): Promise<T> {
  try {
    return await use();
  } finally {
    for (const index of indexes) index.close();
  }
}

/** Returns a cursor, once it has been seen to work twice in its own generation. */
async function provenCursor(name: string, search: Search): Promise<string> {
  const first = await search(null);
  assert(first.next_cursor !== null, `${name} has one page only`);
  const follow = (): Promise<Page> =>
    search(first.next_cursor).catch(() => assert.fail(`${name} refused a cursor of the same generation`));
  const [second, again] = [await follow(), await follow()];
  assert.deepEqual(again.hits, second.hits, `${name} gave another page on a replay`);
  assert(second.cursor_verified, `${name} did not verify its own cursor`);
  const names = [...first.hits, ...second.hits].map(({ project, path }) => project + path);
  assert.equal(new Set(names).size, 2 * first.hits.length, `${name} repeated or dropped hits`);
  return first.next_cursor;
}

async function checkCursors(site: Site, otherSite: Site): Promise<Result> {
  const indexes = [open(site), open(otherSite), open({ ...site, flaw: "none" })] as const;
  const [index, other, owner] = indexes;
  const searches = MODES.flatMap((mode) => FILTERS.map((filter) => ({ ...mode, ...filter, limit: 4 }))).flatMap(
    (options): [string, Search][] => [
      [`One index with ${JSON.stringify(options)}`, (cursor) => index.search(TERM, { ...options, cursor })],
      // It comes second, so that its swap must be noticed even before its hits are reached.
      [
        `Two indexes with ${JSON.stringify(options)}`,
        (cursor) => searchMany({ other, index }, TERM, { ...options, cursor }),
      ],
    ],
  );
  const swaps = { promotion: () => owner.build(), rollback: () => owner.rollback() };

  return closing(indexes, async () => {
    for (const [edition, [kind, makeSwap]] of Object.entries(swaps).entries()) {
      const cursors: string[] = [];
      for (const [name, search] of searches) cursors.push(await provenCursor(name, search));
      await everything(index);
      writeEdition(site.folder, edition + 1);
      await makeSwap();
      for (const [place, [name, search]] of searches.entries()) {
        const refusal = { code: "invalid_cursor", message: new RegExp(`${kind}.*Start again`) };
        await assert.rejects(search(cursors[place] as string), refusal, `${name} took a cursor from before a ${kind}.`);
      }
      assert.deepEqual(
        editionsIn((await everything(index)).hits),
        [edition + 1],
        `an answer from before a ${kind} was given again`,
      );
    }
    return passed(
      2 * searches.length,
      `${searches.length} kinds of search kept their cursors, and refused them after each swap.`,
    );
  });
}

export function cursors(flaw: Flaw): Promise<Result> {
  return withSite(flaw, (site) => withSite(flaw, (otherSite) => checkCursors(site, otherSite)));
}

export function lockOrder(flaw: Flaw): Promise<Result> {
  const order = createLockOrder({ order: LOCK_ORDER });
  const held = <T>(lock: string, section: () => T): T => {
    order.acquire("the index", lock);
    try {
      return section();
    } finally {
      order.release("the index", lock);
    }
  };
  const locks = (real: Locks): Locks => ({
    write: (section) => held("write", () => real.write(section)),
    snapshot: (section) => held("snapshot", () => real.snapshot(section)),
    build() {
      order.acquire("the index", "build");
      const release = real.build();
      return () => {
        order.release("the index", "build");
        release();
      };
    },
  });
  return withSite(flaw, (site) => {
    const index = open(site, {}, { locks });
    return closing([index], async () => {
      await index.build({ promote: false });
      index.promote();
      index.rollback();
      await index.update();
      index.put({ key: "extra", text: TERM });
      index.delete("extra");
      await everything(index);
      assert.deepEqual(
        order.inversions().map(({ explanation }) => explanation),
        [],
        "locks were taken out of order",
      );
      const pairs = order.edges().map(({ held, taken }) => `${held} then ${taken}`);
      assert.deepEqual(pairs.toSorted(), ["build then snapshot", "build then write"]);
      return passed(1, `The only nestings were ${pairs.join(", and ")}.`);
    });
  });
}

/** Before each transaction of a build in turn, another connection changes a file and says so to the active generation. */
async function updateBefore(site: Site, transaction: number): Promise<boolean> {
  const writer = open(site);
  const [path, text] = [pathOf(0), `${TERM} news ${transaction}`];
  let count = 0;
  const locks = (real: Locks): Locks => ({
    ...real,
    write(section) {
      if (++count === transaction) {
        save(site.folder, path, text);
        writer.put({ key: path, text });
      }
      return real.write(section);
    },
  });
  const builder = open(site, {}, { locks });
  return closing([writer, builder], async () => {
    await builder.build();
    if (count < transaction) return false;
    assert.equal(
      (await writer.search(text)).hits.length,
      1,
      `an update before transaction ${transaction} of a build was lost`,
    );
    return true;
  });
}

export function updates(flaw: Flaw): Promise<Result> {
  return withSite(flaw, async (site) => {
    let runs = 0;
    while (await updateBefore(site, runs + 1)) runs++;
    return passed(runs, `An update before each of a build's ${runs} transactions outlived its promotion.`);
  });
}
