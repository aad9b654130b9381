import assert from "node:assert/strict";
import { join } from "node:path";
import { analyze } from "@noclobber/anomaly";
import type { Memory } from "@noclobber/memory";
import { type Result, runCrashes, type Trial } from "@noclobber/stress";
import { type CrashJob, embed, storeOf } from "./crash-work.js";
import { type Flaw, open } from "./flaws.js";
import { linesIn, ROLES } from "./processes.js";

const DEFAULT_KILLS = 200;

async function checkRemains(memory: Memory, folder: string, acknowledged: number): Promise<void> {
  // A write waits for the lock, and so for a COMMIT that a server is still carrying out.
  await memory.increment("reopened");
  assert.deepEqual((await memory.verify()).problems, [], "The store is not whole");
  const count = (await memory.get<number>("count")) ?? 0;
  assert.ok(
    count === acknowledged || count === acknowledged + 1,
    `${acknowledged} were acknowledged, and ${count} are there`,
  );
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

  const delivered = linesIn(join(folder, "outside"));
  await memory.dispatch(({ input }) => delivered.push(input));
  assert.deepEqual([...new Set(delivered)], numbers, "Each commit's effect should be delivered, first in order");
}

export function crash(flaw: Flaw, { seeds = DEFAULT_KILLS, ...trial }: Partial<Trial>, url?: string): Promise<Result> {
  const job: CrashJob = { flaw, url };
  return runCrashes({
    ...trial,
    module: ROLES,
    work: "victim",
    data: job,
    async check({ folder, acknowledged }) {
      const memory = await open(storeOf(folder, job), "none", {}, { embed });
      await checkRemains(memory, folder, acknowledged.length).finally(() => memory.close());
    },
    maxRuns: seeds,
    // So that some kills land inside SQLite's own writes.
    jitter: flaw === "none" ? 1 : 0,
  });
}
