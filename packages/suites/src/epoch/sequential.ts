// The modes in which one thread plays every part, through separate connections.
import assert from "node:assert/strict";
import { type EpochIndex, type Page, type SearchOptions, searchMany } from "@noclobber/epoch-index";
import { LOCK_ORDER, type Locks } from "@noclobber/epoch-index/internal";
import { createLockOrder, type Result } from "@noclobber/stress";
import { passedResult } from "../results.js";
import {
  documentPath,
  editionsIn,
  type Fixture,
  openIndex,
  saveAtomically,
  searchAll,
  TERM,
  withFixture,
  writeEdition,
} from "./corpus.js";
import type { Flaw } from "./flaws.js";

const MODES: SearchOptions[] = [{}, { wholeWord: true }, { ranked: true }];
const FILTERS: SearchOptions[] = [
  {},
  { lang: "typescript" },
  { pathGlob: "docs/**" },
  { kind: "file" },
  { category: "test" },
];

type Search = (cursor: string | null) => Promise<Page>;

async function closeAfter<T>(indexes: readonly EpochIndex[], use: () => Promise<T>): Promise<T> {
  try {
    return await use();
  } finally {
    for (const index of indexes) index.close();
  }
}

/** Returns a cursor, once it has been seen to work twice in its own generation. */
async function getVerifiedCursor(name: string, search: Search): Promise<string> {
  const first = await search(null);
  assert(first.next_cursor !== null, `${name} has one page only`);
  const follow = (): Promise<Page> =>
    search(first.next_cursor).catch(() => assert.fail(`${name} refused a cursor of the same generation`));
  const second = await follow();
  const again = await follow();
  assert.deepEqual(again.hits, second.hits, `${name} gave another page on a replay`);
  assert(second.cursor_verified, `${name} did not verify its own cursor`);
  const names = [...first.hits, ...second.hits].map(({ project, path }) => project + path);
  assert.equal(new Set(names).size, 2 * first.hits.length, `${name} repeated or dropped hits`);
  return first.next_cursor;
}

async function checkCursors(fixture: Fixture, otherFixture: Fixture): Promise<Result> {
  const index = openIndex(fixture);
  const other = openIndex(otherFixture);
  const owner = openIndex({ ...fixture, flaw: "none" });
  const allOptions = MODES.flatMap((mode) => FILTERS.map((filter) => ({ ...mode, ...filter, limit: 4 })));
  const searches = allOptions.flatMap((options): { name: string; search: Search }[] => [
    {
      name: `One index with ${JSON.stringify(options)}`,
      search: (cursor) => index.search(TERM, { ...options, cursor }),
    },
    {
      name: `Two indexes with ${JSON.stringify(options)}`,
      // The index that is swapped comes second, so its swap must be noticed even before its hits are reached.
      search: (cursor) => searchMany({ other, index }, TERM, { ...options, cursor }),
    },
  ]);
  const swaps = { promotion: () => owner.build(), rollback: () => owner.rollback() };

  return closeAfter([index, other, owner], async () => {
    for (const [edition, [kind, makeSwap]] of Object.entries(swaps).entries()) {
      const cursors: string[] = [];
      for (const { name, search } of searches) cursors.push(await getVerifiedCursor(name, search));
      await searchAll(index);
      writeEdition(fixture.folder, edition + 1);
      await makeSwap();
      for (const [position, { name, search }] of searches.entries()) {
        const refusal = { code: "invalid_cursor", message: new RegExp(`${kind}.*Start again`) };
        await assert.rejects(
          search(cursors[position] as string),
          refusal,
          `${name} took a cursor from before a ${kind}.`,
        );
      }
      assert.deepEqual(
        editionsIn((await searchAll(index)).hits),
        [edition + 1],
        `an answer from before a ${kind} was given again`,
      );
    }
    return passedResult(
      2 * searches.length,
      `${searches.length} kinds of search kept their cursors, and refused them after each swap.`,
    );
  });
}

export function runCursors(flaw: Flaw): Promise<Result> {
  return withFixture(flaw, (fixture) => withFixture(flaw, (otherFixture) => checkCursors(fixture, otherFixture)));
}

export function runLockOrder(flaw: Flaw): Promise<Result> {
  const order = createLockOrder({ order: LOCK_ORDER });
  const whileHolding = <T>(lock: string, section: () => T): T => {
    order.acquire("the index", lock);
    try {
      return section();
    } finally {
      order.release("the index", lock);
    }
  };
  const locks = (real: Locks): Locks => ({
    write: (section) => whileHolding("write", () => real.write(section)),
    snapshot: (section) => whileHolding("snapshot", () => real.snapshot(section)),
    build() {
      order.acquire("the index", "build");
      const release = real.build();
      return () => {
        order.release("the index", "build");
        release();
      };
    },
  });
  return withFixture(flaw, (fixture) => {
    const index = openIndex(fixture, {}, { locks });
    return closeAfter([index], async () => {
      await index.build({ promote: false });
      index.promote();
      index.rollback();
      await index.update();
      index.put({ key: "extra", text: TERM });
      index.delete("extra");
      await searchAll(index);
      assert.deepEqual(
        order.inversions().map(({ explanation }) => explanation),
        [],
        "locks were taken out of order",
      );
      const pairs = order.edges().map(({ held, taken }) => `${held} then ${taken}`);
      assert.deepEqual(pairs.toSorted(), ["build then snapshot", "build then write"]);
      return passedResult(1, `The only nestings were ${pairs.join(", and ")}.`);
    });
  });
}

/**
 * Builds the index. Just before the build's transaction of this number, another connection changes a file and updates
 * the active generation. Returns `false` if the build has fewer transactions than that.
 */
async function checkUpdateDuringBuild(fixture: Fixture, transaction: number): Promise<boolean> {
  const writer = openIndex(fixture);
  const path = documentPath(0);
  const text = `${TERM} news ${transaction}`;
  let count = 0;
  const locks = (real: Locks): Locks => ({
    ...real,
    write(section) {
      count++;
      if (count === transaction) {
        saveAtomically(fixture.folder, path, text);
        writer.put({ key: path, text });
      }
      return real.write(section);
    },
  });
  const builder = openIndex(fixture, {}, { locks });
  return closeAfter([writer, builder], async () => {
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

export function runUpdates(flaw: Flaw): Promise<Result> {
  return withFixture(flaw, async (fixture) => {
    let runs = 0;
    while (await checkUpdateDuringBuild(fixture, runs + 1)) runs++;
    return passedResult(runs, `An update before each of a build's ${runs} transactions outlived its promotion.`);
  });
}
