// Calls whose cost should not grow with the list that they add to, or with the keys around them.
import assert from "node:assert/strict";
import type { Memory } from "@noclobber/memory";
import { formatNumber, printHeader, printRow, timeInRounds } from "../report.js";
import { sized } from "../size.js";
import { type Case, fill, makeNote } from "./backends.js";

/** The timed appends are spread over so many short lists that each stays short. */
const SHORT_LISTS = 180;
const OTHER_KEYS = sized(20_000, 200_000);

export const lists: Case = async ({ backends }) => {
  const misses: string[] = [];
  printHeader([
    "Database",
    "An append at 10 items, ms",
    "At 10,000, ms",
    "Ratio",
    "A read of 10,000, ms",
    "Of as many that were put, ms",
  ]);
  for (const backend of backends) {
    const memory = await backend.open("lists");
    const grow = (key: string, count: number): Promise<unknown> =>
      Promise.all(Array.from({ length: count }, (_, index) => memory.append(key, makeNote(index))));
    await grow("long", 10_000);
    await memory.put("whole", await memory.get("long"));
    for (let list = 0; list < SHORT_LISTS; list++) await grow(`short/${list}`, 10);
    const appends = [
      (index: number) => memory.append(`short/${index % SHORT_LISTS}`, makeNote(index)),
      (index: number) => memory.append("long", makeNote(index)),
    ];
    const [read = 0, readWhole = 0] = await timeInRounds([() => memory.get("long"), () => memory.get("whole")], 5, 5);
    const [short = 0, long = 0] = await timeInRounds(appends, sized(3, 7), 256);
    printRow([
      backend.name,
      ...[1000 * short, 1000 * long, long / short, 1000 * read, 1000 * readWhole].map(formatNumber),
    ]);
    if (long / short > 2)
      misses.push(`${backend.name}: an append takes ${formatNumber(long / short)} times as long at 10,000 items`);
    await memory.close();
  }
  return misses;
};

export const scopes: Case = async ({ backends }) => {
  const misses: string[] = [];
  printHeader([
    "Database",
    "A common word, in 200 keys",
    "Alone, ms",
    `Beside ${formatNumber(OTHER_KEYS)} keys, ms`,
    "Ratio",
  ]);
  for (const backend of backends) {
    const quiet = await backend.open("alone");
    const crowded = await backend.open("crowded");
    const stores = [quiet, crowded];
    for (const memory of stores) {
      await fill(memory.scope("small"), 0, 200);
      await memory.transact((tx) => Array.from({ length: 200 }, (_, index) => tx.put(`few/${index}`, makeNote(index))));
    }
    await fill(crowded, 0, OTHER_KEYS / 2);
    for (let tenant = 0; tenant < 10; tenant++) await fill(crowded.scope(`tenant ${tenant}`), 0, OTHER_KEYS / 20);
    for (const mode of ["text", "keywords", "substring"] as const) {
      for (const isScope of [true, false]) {
        const search = (memory: Memory) => async (): Promise<void> => {
          const page = await (isScope
            ? memory.scope("small").search("plan", { mode })
            : memory.search("plan", { mode, prefix: "few/" }));
          assert.equal(page.hits.length, 20);
        };
        const [alone = 0, beside = 0] = await timeInRounds(stores.map(search), sized(3, 9), 20);
        const name = `${mode}, ${isScope ? "in a scope" : "under a prefix"}`;
        printRow([backend.name, name, ...[1000 * alone, 1000 * beside, beside / alone].map(formatNumber)]);
        if (isScope && beside / alone > 2)
          misses.push(`${backend.name}: ${name}, takes ${formatNumber(beside / alone)} times as long beside others`);
      }
    }
    await Promise.all(stores.map((memory) => memory.close()));
  }
  return misses;
};
