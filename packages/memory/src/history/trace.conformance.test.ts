import { analyze } from "@noclobber/anomaly";
import { wordEmbedder } from "@noclobber-tooling/testing/stores";
import { describe, expect, test } from "vitest";
import { open, openFilled } from "../testing/fixtures.js";

const UNGUARDED = { validated: () => ({ keys: [], ranges: [], searches: [], implied: [] }) };

/** Two agents look, and then each adds a fact. Gives the check of the history. */
async function checkAfterBothAdd(memory, look, facts = ["likes tea", "likes tea"]) {
  const transactions = [await memory.begin(), await memory.begin()];
  for (const tx of transactions) await look(tx);
  for (const [index, tx] of transactions.entries()) {
    tx.put(`facts/${index}`, facts[index]);
    await tx.commit().catch(({ code }) => expect(code).toBe("conflict"));
  }
  return analyze(await memory.history());
}

describe.for([
  ["a listing", (tx) => tx.list("facts/")],
  ["a text search", (tx) => tx.search("tea likes", { prefix: "facts/" })],
  ["a substring search", (tx) => tx.search("kes te", { mode: "substring" })],
])("the history of two agents who add a fact that %s did not find", ([, look]) => {
  test("is serializable, since one is refused", async () => {
    expect(await checkAfterBothAdd(await open(), look)).toMatchObject({
      op_count: 1,
      serializable: true,
      warnings: [],
    });
  });

  test("control: with no validation, it shows the phantom as a cycle", async () => {
    const { serializable, cycle } = await checkAfterBothAdd(await open({}, UNGUARDED), look);
    expect([serializable, cycle.edges.map(({ key }) => key).sort()]).toEqual([false, ["facts/0", "facts/1"]]);
  });
});

test("history has each op's ranges and searches, and writes that do not match are no phantoms", async () => {
  const memory = await open();
  const look = (tx) => Promise.all([tx.list("other/", { after: "other/a" }), tx.tools(), tx.search("tea")]);
  expect(await checkAfterBothAdd(memory, look, ["coffee", "tea"])).toMatchObject({ serializable: true, warnings: [] });
  const history = await memory.history();
  expect(history.map(({ range_reads, search_reads }) => [range_reads, search_reads])).toEqual([
    [[{ prefix: "other/", after: "other/a" }], [{ query: "tea", prefix: "", matches: ["facts/1"] }]],
    [[{ prefix: "other/", after: "other/a" }], [{ query: "tea", prefix: "", matches: [] }]],
  ]);
  expect(await memory.history({ limit: 1 })).toEqual(history.slice(0, 1));
});

test("a match that was written and deleted again while an op ran is no phantom", async () => {
  const memory = await open({ agent: "ann" });
  const tx = await memory.begin();
  await tx.search("tea");
  await memory.put("k", "tea");
  await memory.delete("k");
  tx.put("k", "tea");
  await tx.commit();
  expect(analyze(await memory.history())).toMatchObject({ level: "l4", serializable: true, warnings: [] });
});

test("a search by meaning that another's write overlapped is one that the check cannot judge", async () => {
  const look = (tx) => tx.search("doctor", { mode: "vector", minSimilarity: 0.9 });
  const { op_count, warnings } = await checkAfterBothAdd(await open({ embed: wordEmbedder() }), look);
  expect([op_count, warnings]).toEqual([2, [expect.stringMatching(/^Cannot judge 1 search .*op2/)]]);
});

test("a range that a purge has widened makes no phantom", async () => {
  const memory = await open();
  await checkAfterBothAdd(memory, (tx) => tx.list("secret"));
  await memory.purge("secret");
  expect(analyze(await memory.history())).toMatchObject({ op_count: 3, serializable: true });
});

test.for([
  ["different agents", (index) => `agent${index}`],
  ["agents with no name", () => undefined],
])("eight get-then-put increments by %s are overwrites that the check cannot judge", async ([, nameOf]) => {
  const memory = await open();
  await memory.transact(async (tx) => tx.put("other", (await tx.get("other")) ?? 0));
  const valuesRead = await Promise.all(Array.from({ length: 8 }, () => memory.get("n")));
  for (const [index, n] of valuesRead.entries()) await memory.put("n", (n ?? 0) + 1, { agent: nameOf(index) });
  expect([await memory.get("n"), analyze(await memory.history()).warnings]).toEqual([
    1,
    [expect.stringMatching(/^Cannot judge 7 blind overwrites \(first: "n" in op "op3"\)/)],
  ]);
});

test("an agent's overwrite of its own value, and a write that read or needs no read, is not blind", async () => {
  const memory = await openFilled({ n: 0, log: [], own: 0, read: 0, versioned: 0, gone: 0 }, { agent: "ann" });
  await memory.put("own", 1);
  const bob = await memory.reopen({ agent: "bob" });
  await Promise.all([bob.increment("n"), bob.append("log", 1), bob.put("versioned", 1, { ifVersion: 1 })]);
  await bob.transact(async (tx) => [tx.put("read", await tx.get("read")), tx.put("new", 1)]);
  await bob.delete("gone");
  await memory.put("gone", "again");
  expect((await memory.history()).flatMap(({ id, blind_writes = [] }) => blind_writes.map((key) => [id, key]))).toEqual(
    [["op7", "gone"]],
  );
});
