import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { type Memory, openMemory, type Transaction } from "@noclobber/memory";
import { withScratch } from "@noclobber/stress/internal";
import { startPostgres } from "@noclobber-tooling/testing/postgres";
import { dice } from "@noclobber-tooling/testing/vectors";
import { type Benchmark, inRounds, printHeader, printRow, secondsOf, select, significant } from "../report.js";
import { fill, noteOf, rareWordOf, type Site, sitesOf } from "./sites.js";

type Case = (sites: readonly Site[], folder: string) => Promise<string[]>;
type Call = (number: number) => unknown;

function rewrite(memory: Memory, number: number, edition: number): Promise<void> {
  return memory.transact(async (tx) => {
    await tx.get(`notes/${number}`);
    tx.put(`notes/${number}`, noteOf(number, edition));
  });
}

const commits: Case = async (sites) => {
  const [keys, misses] = [1000, [] as string[]];
  printHeader([
    "Database",
    "transact, a second",
    "put, a second",
    "By hand",
    "transact beside it",
    "put beside it",
    "transact beside a bare insert",
  ]);
  for (const site of sites) {
    const stores = await Promise.all(["transacted", "put", "by_hand"].map((name) => site.open(name)));
    for (const store of stores) await fill(store, 0, keys);
    const [[transacted, put], hand] = [stores as [Memory, Memory], await site.byHand("by_hand")];
    const calls: Call[] = [
      (at) => rewrite(transacted, at % keys, at + 1),
      (at) => put.put(`notes/${at % keys}`, noteOf(at % keys, at + 1)),
      (at) => hand.update(`notes/${at % keys}`, noteOf(at % keys, at + 1)),
      (at) => hand.insert(`notes/${at}`, noteOf(at)),
    ];
    const [ours, single, byHand, bare] = (await inRounds(calls, 15, 300)) as [number, number, number, number];
    printRow([
      site.name,
      ...[1 / ours, 1 / single, 1 / byHand, byHand / ours, byHand / single, bare / ours].map(significant),
    ]);
    if (byHand / ours < 0.5) misses.push(`${site.name}: commits are at ${significant(byHand / ours)} of those by hand`);
    await Promise.all([hand.close(), ...stores.map((store) => store.close())]);
  }
  return misses;
};

const THINK_MS = 500;
type Retry = (memory: Memory, work: (tx: Transaction) => Promise<void>) => Promise<unknown>;

const queued: Retry = (memory, work) => memory.transact(work);
const naive: Retry = async (memory, work) => {
  const tx = await memory.begin();
  await work(tx);
  return tx.commit().catch((error) => (error.code === "conflict" ? naive(memory, work) : Promise.reject(error)));
};

const contention: Case = async (sites) => {
  const misses: string[] = [];
  printHeader(["Database", "Agents", "Attempts", "Time beside one agent"]);
  for (const site of sites) {
    const agents = await Promise.all(Array.from({ length: 8 }, () => site.open("contention")));
    const run = async (count: number, keyOf: (agent: number) => string, retry: Retry): Promise<[number, number]> => {
      let attempts = 0;
      const work = (key: string) => async (tx: Transaction) => {
        attempts++;
        const seen = (await tx.get<number>(key)) ?? 0;
        await setTimeout(THINK_MS);
        tx.put(key, seen + 1);
      };
      const seconds = await secondsOf(() =>
        Promise.all(agents.slice(0, count).map((memory, at) => retry(memory, work(keyOf(at))))),
      );
      return [attempts, seconds];
    };
    const [, alone] = await run(1, String, queued);
    for (const [name, keyOf, retry, most, longest] of [
      ["8 on one key", () => "hot", queued, 16, Infinity],
      ["8 on one key, naive retry", () => "hot", naive, Infinity, Infinity],
      ["8 on disjoint keys", String, queued, 8, 1.2],
    ] as const) {
      const [attempts, seconds] = await run(8, keyOf, retry);
      printRow([site.name, name, attempts, significant(seconds / alone)]);
      if (attempts > most || seconds / alone > longest)
        misses.push(`${site.name}, ${name}: ${attempts} attempts in ${significant(seconds / alone)} times one's time`);
    }
    await Promise.all(agents.map((memory) => memory.close()));
  }
  return misses;
};

const SCALED: Record<string, (memory: Memory, number: number, at: number) => Promise<unknown>> = {
  get: (memory, number) => memory.get(`notes/${number}`),
  commit: (memory, number, at) => rewrite(memory, number, at + 1),
  search: async (memory, number) => assert.equal((await memory.search(rareWordOf(number))).hits.length, 1),
};

const scale: Case = async (sites) => {
  const [sizes, misses] = [[100_000, 1_000_000], [] as string[]];
  printHeader(["Database", "Call", "100,000 keys, ms", "1,000,000 keys, ms", "Ratio"]);
  for (const site of sites) {
    const stores = await Promise.all(sizes.map((size) => site.open(`keys_${size}`)));
    for (const [at, store] of stores.entries()) await fill(store, 0, sizes[at] as number);
    for (const [name, call] of Object.entries(SCALED)) {
      const random = dice(1);
      const calls = stores.map(
        (store, which): Call =>
          (at) =>
            call(store, random.below(sizes[which] as number), at),
      );
      const [small, large] = (await inRounds(calls, 11, 200)) as [number, number];
      printRow([site.name, name, ...[1000 * small, 1000 * large, large / small].map(significant)]);
      if (large / small > 2)
        misses.push(`${site.name}: ${name} takes ${significant(large / small)} times as long at 1,000,000 keys`);
    }
    await Promise.all(stores.map((store) => store.close()));
  }
  return misses;
};

const opening: Case = async (_, folder) => {
  const [file, random, dimensions] = [join(folder, "vectors.db"), dice(1), 384];
  const topics = Array.from({ length: 1000 }, () => random.vector(dimensions));
  const embed = (texts: string[]): Float32Array[] =>
    texts.map(() => random.near(topics[random.below(topics.length)] as Float32Array, 0.5));
  const writer = await openMemory(file, { embed });
  await fill(writer, 0, 100_000).finally(() => writer.close());
  const firstSearch = async (): Promise<number> => {
    let memory: Memory | undefined;
    return secondsOf(async () => {
      memory = await openMemory(file, { embed });
      assert.equal((await memory.search("query", { mode: "vector" })).hits.length, 20);
    }).finally(() => memory?.close());
  };
  rmSync(`${file}-vectors`, { force: true });
  const [rebuilt, loaded] = [await firstSearch(), await firstSearch()];
  printHeader(["Vectors", "From the checkpoint, s", "Rebuilding the graph, s", "Ratio"]);
  printRow([`100,000 x ${dimensions}`, ...[loaded, rebuilt, loaded / rebuilt].map(significant)]);
  return loaded / rebuilt > 0.25 ? ["Opening from a checkpoint is not much quicker than a rebuild"] : [];
};

export const run: Benchmark = (cases) =>
  withScratch(async (folder) => {
    const [server, misses] = [await startPostgres(), [] as string[]];
    try {
      for (const [, measure] of select({ commits, contention, scale, opening }, cases)) {
        misses.push(...(await measure(sitesOf(folder, server.url), folder)));
        console.log();
      }
    } finally {
      await server.stop();
    }
    return misses;
  });
