import { join } from "node:path";
import { appendToField } from "@noclobber/memory/internal";
import { scratchFolder } from "@noclobber-tooling/testing";
import { wordEmbedder } from "@noclobber-tooling/testing/stores";
import { expect, test } from "vitest";
import { expectConsistent, failure, keysOf, open, openFilled } from "../testing/fixtures.js";

const itemOf = (number) => `item${number} é\n${"x".repeat(90)}`;
const itemsTo = (count) => Array.from({ length: count }, (_, number) => itemOf(number));

const SHAPES = {
  "a list": { empty: [], add: (tx, item) => tx.append("k", item), valueWith: (items) => items },
  "a field's list": {
    empty: { items: [], name: "after" },
    add: (tx, item) => appendToField(tx, "k", "items", [item]),
    valueWith: (items) => ({ items, name: "after" }),
  },
};

async function openWithList({ empty, add }, count, options) {
  const memory = await openFilled({ k: empty }, options);
  for (let start = 0; start < count; start += 20)
    await Promise.all(
      itemsTo(start + 20)
        .slice(start)
        .map((item) => memory.transact((tx) => add(tx, item))),
    );
  return memory;
}

test.for(Object.keys(SHAPES))("%s takes room in step with its size, and reads whole at every version", async (name) => {
  const { valueWith } = SHAPES[name];
  const memory = await openWithList(SHAPES[name], 400);
  const [{ stored }] = await memory.sql(
    "SELECT sum(coalesce(length(value), 0) + coalesce(length(delta), 0)) AS stored FROM {versions} v",
  );
  expect(stored).toBeLessThan(5 * JSON.stringify(itemsTo(400)).length);
  for (const { version, value } of await memory.versions("k", { limit: 1000 }))
    expect(JSON.stringify(value)).toBe(JSON.stringify(valueWith(itemsTo(version - 1))));
  expect(keysOf(await memory.search("item399"))).toEqual(["k"]);
  await expectConsistent(memory);
});

test.for(Object.keys(SHAPES))("%s stays whole through an export, a retraction and a prune", async (name) => {
  const { valueWith, add } = SHAPES[name];
  const memory = await openWithList(SHAPES[name], 60);
  const copy = await open();
  const file = join(scratchFolder(), "export.jsonl");
  await memory.export(file);
  await copy.import(file);
  await copy.retract("op31");
  expect(await copy.get("k")).toEqual(valueWith(itemsTo(60).toSpliced(29, 1)));
  await (await memory.reopen({ retentionDays: 0 })).prune();
  await memory.transact((tx) => add(tx, itemOf(60)));
  expect(await memory.get("k")).toEqual(valueWith(itemsTo(61)));
  await expectConsistent(memory);
});

test("an append to what is not that list, or past the size limit, is refused", async () => {
  const memory = await openWithList(SHAPES["a field's list"], 20);
  await expect(memory.append("k", 1)).rejects.toEqual(failure("wrong_type"));
  await expect(memory.increment("k")).rejects.toEqual(failure("wrong_type"));
  await expect(memory.transact((tx) => appendToField(tx, "k", "name", [1]))).rejects.toEqual(failure("wrong_type"));
  await memory.put("large", ["x".repeat(4_190_000)], { text: false });
  await memory.append("large", 1);
  await expect(memory.append("large", "x".repeat(5000))).rejects.toEqual(failure("too_large"));
});

// An append embeds once, and once more if no other has landed after it yet. Across connections, timing decides how often that is.
test.for([
  ["one memory", 40, (memory) => memory],
  ["four", 2 * 32, (memory) => memory.reopen()],
])(
  "32 appends at once through %s embed at most %i texts, and the vector is the final list's",
  async ([, maxTexts, connect]) => {
    const real = wordEmbedder();
    const embedded = [];
    const embed = (texts) => embedded.push(...texts) && real(texts);
    const memory = await open({ embed });
    const writers = await Promise.all([1, 2, 3, 4].map(() => connect(memory)));
    await memory.search("warms the graph");
    await Promise.all(Array.from({ length: 32 }, (_, index) => writers[index % 4].append("log", `word${index}`)));
    expect(embedded.length).toBeLessThanOrEqual(maxTexts);
    const { hits } = await memory.search((await memory.get("log")).join("\n"), { mode: "vector" });
    expect(hits[0].score).toBeCloseTo(1, 4);
    await expectConsistent(memory);
  },
);

test("an append to a long list embeds only its item, and a list that is kept out of search embeds nothing", async () => {
  const embedded = [];
  const embed = (texts) =>
    embedded.push(...texts) && texts.map((text) => [Number(text.includes("tea")), Number(text.includes("x"))]);
  const memory = await openFilled({ long: itemsTo(100) }, { embed });
  await memory.put("private", [], { text: false });
  embedded.length = 0;
  await memory.append("long", "tea");
  await memory.append("long", 7);
  await memory.append("private", "secret");
  expect(embedded).toEqual(["tea"]);
  expect(keysOf(await memory.search("tea", { mode: "vector", minSimilarity: 0.01 }))).toEqual(["long"]);
  await expectConsistent(memory);
});
