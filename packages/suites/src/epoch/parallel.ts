// The modes that need other threads and processes.
import assert from "node:assert/strict";
import type { Page } from "@noclobber/epoch-index";
import { openDatabase } from "@noclobber/sqlite";
import { type Result, runCrashes, runParallel, type Trial } from "@noclobber/stress";
import { runInSequence } from "../results.js";
import {
  DOCUMENTS,
  editionsIn,
  indexFile,
  openIndex,
  prepareFolder,
  searchAll,
  withFixture,
  writeEdition,
} from "./corpus.js";
import type { Flaw } from "./flaws.js";
import type { SwapCounts } from "./index-roles.js";

const ROLES = new URL("./index-roles.js", import.meta.url);
const TIMEOUT_MS = 120_000;
/** Whether a swap lands inside a query is up to the system, so a run that saw none is made again. */
const MAX_TRIES = 5;

async function swapOnce(flaw: Flaw, using: "threads" | "processes", { signal }: Trial): Promise<Result> {
  const swaps: SwapCounts = { duringQuery: 0, betweenPages: 0 };
  const check = ({ reader = [] }: Record<string, unknown[]>): void => {
    for (const { duringQuery, betweenPages } of reader as SwapCounts[]) {
      swaps.duringQuery += duringQuery;
      swaps.betweenPages += betweenPages;
    }
  };
  const result = await withFixture(flaw, (data) =>
    runParallel({ module: ROLES, roles: { rebuilder: 1, reader: 3 }, using, data, check, timeout: TIMEOUT_MS, signal }),
  );
  if (result.verdict !== "passed") return result;
  const explanation = `In ${using}, ${swaps.duringQuery} queries had a swap land during them, and ${swaps.betweenPages} cursors were refused.`;
  const isExercised = swaps.duringQuery > 0 && swaps.betweenPages > 0;
  return isExercised
    ? { ...result, explanation }
    : { ...result, verdict: "inconclusive", reason: "not_exercised", explanation };
}

export function runSwaps(flaw: Flaw, trial: Trial): Promise<Result> {
  return runInSequence(["threads", "processes"] as const, async (using) => {
    for (let tries = 1; ; tries++) {
      const result = await swapOnce(flaw, using, trial);
      if (result.reason !== "not_exercised" || tries === MAX_TRIES) return result;
    }
  });
}

const LOCK_CASES = [
  { name: "An exclusive lock", sql: "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE", source: "live_scan" },
  { name: "A write lock", sql: "BEGIN IMMEDIATE", source: "index" },
];

export function runLocked(flaw: Flaw, { signal }: Trial): Promise<Result> {
  return runInSequence(LOCK_CASES, ({ name, sql, source }) =>
    withFixture(flaw, async (fixture) => {
      const check = ({ visitor = [] }: Record<string, unknown[]>): void => {
        const [hit, miss, after] = visitor[0] as [Page, Page, Page];
        assert.deepEqual([after.source, after.hits.length], ["index", DOCUMENTS], "the index did not come back");
        assert.deepEqual(hit.hits, after.hits, "the hits under a lock were not the index's");
        assert.deepEqual(miss.hits, [], "a true miss had hits");
        for (const page of [hit, miss])
          assert.deepEqual([page.source, page.index_locked], [source, source === "live_scan"]);
      };
      // Barriers put the search inside the lock, so there is no overlap to count.
      const roles = { locker: 1, visitor: 1 };
      const result = await runParallel({
        module: ROLES,
        roles,
        using: "processes",
        data: { ...fixture, sql },
        check,
        minOverlaps: 0,
        timeout: TIMEOUT_MS,
        signal,
      });
      return result.verdict === "passed"
        ? { ...result, explanation: `${name} gave the same hits, from the ${source.replace("_", " ")}.` }
        : result;
    }),
  );
}

async function checkAfterCrash(folder: string, wasPromoted: boolean): Promise<void> {
  const fixture = { folder, flaw: "none" } as const;
  const index = openIndex(fixture);
  const database = openDatabase(indexFile(fixture));
  try {
    const { source, hits } = await searchAll(index);
    assert.deepEqual([source, hits.length], ["index", DOCUMENTS], "the active generation is not whole");
    assert.equal(editionsIn(hits).length, 1, "the active generation is a mix");
    assert(!wasPromoted || editionsIn(hits)[0] === 1, "a promotion was undone");
    assert.equal(database.pragma("integrity_check", { simple: true }), "ok");

    await index.build();
    assert.deepEqual(
      index.status().generations.map(({ role }) => role),
      ["previous", "active"],
      "a generation was left behind",
    );
    const copies = database
      .prepare("SELECT count(*) FROM sqlite_schema WHERE type = 'table' AND name GLOB '*_chunks'")
      .pluck()
      .get();
    assert.equal(copies, 2, "a generation's tables were left behind");
  } finally {
    database.close();
    index.close();
  }
}

export function runCrash(flaw: Flaw, { seed, seeds, replay, signal, onProgress }: Trial): Promise<Result> {
  return runCrashes({
    module: ROLES,
    work: "victim",
    data: flaw,
    async setup(folder) {
      await prepareFolder(folder);
      writeEdition(folder, 1);
    },
    check: ({ folder, acknowledged }) => checkAfterCrash(folder, acknowledged.length > 0),
    maxRuns: seeds,
    seed,
    replay,
    signal,
    onProgress,
  });
}
