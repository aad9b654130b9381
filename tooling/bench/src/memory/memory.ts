// The memory's benchmark. Its cases for contention, scale and opening are here, and the others are beside this file.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { type Memory, openMemory, type Transaction } from "@noclobber/memory";
import { withTempFolder } from "@noclobber/stress/internal";
import { startPostgres } from "@noclobber-tooling/testing/postgres";
import { dice } from "@noclobber-tooling/testing/vectors";
import { type Benchmark, formatNumber, printHeader, printRow, runCases, timeInRounds, timeSeconds } from "../report.js";
import { sized } from "../size.js";
import { type Case, createBackends, fill, uniqueWord } from "./backends.js";
import { commits, hosted, rewrite } from "./commits.js";
import { lists, scopes } from "./growth.js";
import { looking } from "./history.js";
import { keywords } from "./keywords.js";

const THINK_MS = sized(25, 100);
const VECTORS = sized(10_000, 100_000);
const DIMENSIONS = 384;

/** A way to run a transaction until it commits. */
type Retry = (memory: Memory, key: string, work: (tx: Transaction) => Promise<void>) => Promise<unknown>;

const queued: Retry = (memory, _, work) => memory.transact(work);
const claimed: Retry = (memory, key, work) => memory.transact({ claim: [key] }, work);
/** Tries again at once, with no queue. */
const naive: Retry = async (memory, key, work) => {
  const tx = await memory.begin();
  await work(tx);
  return tx.commit().catch((error) => (error.code === "conflict" ? naive(memory, key, work) : Promise.reject(error)));
};

const CONTENTION_CASES = [
  { name: "On one key", rounds: 10, keyOf: () => "hot", retry: queued, maxAttempts: 96 },
  { name: "On one key, with naive retry", rounds: 10, keyOf: () => "naive", retry: naive, maxAttempts: Infinity },
  { name: "On one key, with claim", rounds: 1, keyOf: () => "claimed", retry: claimed, maxAttempts: 8 },
  { name: "On disjoint keys", rounds: 10, keyOf: String, retry: queued, maxAttempts: 80 },
];

const contention: Case = async ({ backends }) => {
  const misses: string[] = [];
  printHeader(["Database", "Eight agents", "Commits", "Attempts", "Time beside one agent"]);
  for (const backend of backends) {
    const agents = await Promise.all(Array.from({ length: 8 }, () => backend.open("contention")));
    const run = async (count: number, rounds: number, keyOf: (agent: number) => string, retry: Retry) => {
      let attempts = 0;
      const work = async (memory: Memory, key: string): Promise<void> => {
        for (let round = 0; round < rounds; round++) {
          await retry(memory, key, async (tx) => {
            attempts++;
            const seen = (await tx.get<number>(key)) ?? 0;
            await setTimeout(THINK_MS);
            tx.put(key, seen + 1);
          });
        }
      };
      const seconds = await timeSeconds(() =>
        Promise.all(agents.slice(0, count).map((memory, agent) => work(memory, keyOf(agent)))),
      );
      return { attempts, secondsPerRound: seconds / rounds };
    };
    const alone = await run(1, 10, String, queued);
    for (const { name, rounds, keyOf, retry, maxAttempts } of CONTENTION_CASES) {
      const { attempts, secondsPerRound } = await run(8, rounds, keyOf, retry);
      printRow([backend.name, name, 8 * rounds, attempts, formatNumber(secondsPerRound / alone.secondsPerRound)]);
      if (attempts > maxAttempts) misses.push(`${backend.name}, ${name}: ${attempts} attempts`);
    }
    await Promise.all(agents.map((memory) => memory.close()));
  }
  return misses;
};

/** The calls whose time should not grow with the store. `number` picks a note, and `index` counts the calls. */
const SCALE_CALLS: Record<string, (memory: Memory, number: number, index: number) => Promise<unknown>> = {
  get: (memory, number) => memory.get(`notes/${number}`),
  commit: (memory, number, index) => rewrite(memory, number, index + 1),
  search: async (memory, number) => assert.equal((await memory.search(uniqueWord(number))).hits.length, 1),
};

const scale: Case = async ({ backends }) => {
  const sizes = sized([5000, 50_000], [100_000, 1_000_000]);
  const misses: string[] = [];
  printHeader(["Database", "Call", ...sizes.map((size) => `${formatNumber(size)} keys, ms`), "Ratio"]);
  for (const backend of backends) {
    const stores = await Promise.all(sizes.map(async (size) => ({ size, memory: await backend.open(`keys_${size}`) })));
    for (const { size, memory } of stores) await fill(memory, 0, size);
    for (const [name, call] of Object.entries(SCALE_CALLS)) {
      const random = dice(1);
      const calls = stores.map(
        ({ size, memory }) =>
          (index: number) =>
            call(memory, random.below(size), index),
      );
      const [small = 0, large = 0] = await timeInRounds(calls, sized(5, 11), 200);
      printRow([backend.name, name, ...[1000 * small, 1000 * large, large / small].map(formatNumber)]);
      if (large / small > 2)
        misses.push(
          `${backend.name}: ${name} takes ${formatNumber(large / small)} times as long with ten times the keys`,
        );
    }
    await Promise.all(stores.map(({ memory }) => memory.close()));
  }
  return misses;
};

const opening: Case = async ({ folder }) => {
  const file = join(folder, "vectors.db");
  const random = dice(1);
  const topics = Array.from({ length: 1000 }, () => random.vector(DIMENSIONS));
  const embed = (texts: string[]): Float32Array[] =>
    texts.map(() => random.near(topics[random.below(topics.length)] as Float32Array, 0.5));
  const writer = await openMemory(file, { embed });
  await fill(writer, 0, VECTORS).finally(() => writer.close());
  const timeFirstSearch = async (): Promise<number> => {
    let memory: Memory | undefined;
    return timeSeconds(async () => {
      memory = await openMemory(file, { embed });
      assert.equal((await memory.search("query", { mode: "vector" })).hits.length, 20);
    }).finally(() => memory?.close());
  };
  rmSync(`${file}-vectors`, { force: true });
  // With no checkpoint, the first search rebuilds the graph. It leaves a checkpoint, which the second one loads.
  const rebuilt = await timeFirstSearch();
  const loaded = await timeFirstSearch();
  printHeader(["Vectors", "From the checkpoint, s", "Rebuilding the graph, s", "Ratio"]);
  printRow([`${formatNumber(VECTORS)} x ${DIMENSIONS}`, ...[loaded, rebuilt, loaded / rebuilt].map(formatNumber)]);
  return loaded / rebuilt > 0.25 ? ["Opening from a checkpoint is not much quicker than a rebuild"] : [];
};

export const run: Benchmark = (cases) =>
  withTempFolder(async (folder) => {
    const server = await startPostgres();
    try {
      const context = { backends: createBackends(folder, server.url), folder, url: server.url };
      return await runCases(
        { commits, hosted, contention, lists, scopes, keywords, scale, opening, looking },
        cases,
        context,
      );
    } finally {
      await server.stop();
    }
  });
