import assert from "node:assert/strict";
import { join } from "node:path";
import { analyze } from "@noclobber/anomaly";
import type { Memory } from "@noclobber/memory";
import { type Result, runCrashes, type Trial } from "@noclobber/stress";
import { requireCoverage } from "../results.js";
import { BATCH_CALLERS, type CrashJob, embed, type JournalEntry, storeLocation } from "./crash-work.js";
import { type Flaw, openMemory } from "./flaws.js";
import { ROLES, readJsonLines } from "./processes.js";

const DEFAULT_KILLS = 200;

function countAcknowledged(journal: readonly JournalEntry[], caller: string): number {
  return journal.filter((entry) => entry !== "batch" && entry.caller === caller).length;
}

/** A caller has one commit under way at a time, which may have landed with no reply. */
function checkCount(caller: string, count: number, journal: readonly JournalEntry[]): void {
  const acknowledged = countAcknowledged(journal, caller);
  assert.ok(
    count === acknowledged || count === acknowledged + 1,
    `${acknowledged} commits of ${caller} were acknowledged, and ${count} are there`,
  );
}

async function checkBatches(memory: Memory, journal: readonly JournalEntry[]): Promise<void> {
  let total = 0;
  for (const caller of BATCH_CALLERS) {
    const marks = (await memory.get<number[]>(`marks/${caller}`)) ?? [];
    checkCount(caller, marks.length, journal);
    assert.deepEqual(marks, [...marks.keys()], "A commit is there twice");
    total += marks.length;
  }
  assert.equal((await memory.get("marks/total")) ?? 0, total, "A commit of a batch is there in part");
}

/** Whether the process died after a flush for several callers had begun, and before all of them had their replies. */
function diedInBatch(journal: readonly JournalEntry[]): boolean {
  const start = journal.lastIndexOf("batch");
  return start !== -1 && journal.length - start <= BATCH_CALLERS.length;
}

async function checkAfterCrash(memory: Memory, folder: string, journal: readonly JournalEntry[]): Promise<void> {
  // A write waits for the lock, and so for a COMMIT that a server is still carrying out.
  await memory.increment("reopened");
  assert.deepEqual((await memory.verify()).problems, [], "The store is not whole");
  const count = (await memory.get<number>("count")) ?? 0;
  checkCount("counter", count, journal);
  await checkBatches(memory, journal);
  const numbers = [...Array(count).keys()];
  const notes = (await memory.list("notes/")).items.map(({ value }) => value);
  assert.deepEqual(
    [(await memory.get("log")) ?? [], notes],
    [numbers, numbers.map((number) => `note ${number}`)],
    "A commit is there in part",
  );
  for (const [number, note] of notes.entries()) {
    for (const mode of ["text", "vector"] as const)
      assert.equal((await memory.search(note as string, { mode, limit: 1 })).hits[0]?.key, `notes/${number}`);
  }
  assert.ok(analyze(await memory.history()).serializable);

  const delivered = readJsonLines(join(folder, "outside"));
  await memory.dispatch(({ input }) => delivered.push(input));
  assert.deepEqual([...new Set(delivered)], numbers, "Each commit's effect should be delivered, first in order");
}

export async function runCrash(
  flaw: Flaw,
  { seeds = DEFAULT_KILLS, ...trial }: Partial<Trial>,
  url?: string,
): Promise<Result> {
  const job: CrashJob = { flaw, url };
  let killsInBatch = 0;
  const result = await runCrashes({
    ...trial,
    module: ROLES,
    work: "victim",
    data: job,
    async check({ folder, acknowledged }) {
      const memory = await openMemory(storeLocation(folder, job), "none", {}, { embed });
      const journal = acknowledged as JournalEntry[];
      killsInBatch += Number(diedInBatch(journal));
      await checkAfterCrash(memory, folder, journal).finally(() => memory.close());
    },
    maxRuns: seeds,
    // Half of the kills are exactly at their points. The others come later, so that some land inside SQLite's own writes.
    jitter: flaw === "none" ? 1 : 0,
  });
  const measured = `${killsInBatch} came in a flush that several callers shared.`;
  return trial.replay === undefined ? requireCoverage(result, killsInBatch > 0, measured) : result;
}
