// A transaction learns things from more than the values that it reads: from errors, cursors and the order of hits.
// These tests check that all of that is validated too.
import { NoclobberError } from "@noclobber/memory/internal";
import { wordEmbedder } from "@noclobber-tooling/testing/stores";
import { describe, expect, test } from "vitest";
import { contentsOf, expectConsistent, failure, keysOf, openFilled, overriding } from "../testing/fixtures.js";

const outcomeOf = (tx) =>
  tx.commit().then(
    () => "committed",
    ({ code }) => code,
  );

describe("a read that fails, in a callback that catches the error", () => {
  const READS = {
    get: (tx) => tx.get("n"),
    items: async (tx) => (await tx.items(["n"]))[0].value,
    list: async (tx) => (await tx.list("n")).items[0].value,
    search: async (tx) => (await tx.search("n")).hits[0].value,
    tool: async (tx) => (await tx.tool("mail")) ?? 5,
    tools: async (tx) => (await tx.tools()).length + 5,
  };

  async function addOne(read) {
    const memory = await openFilled({ n: 5, other: 0 });
    await memory.transact(async (tx) => {
      await tx.get("other");
      if (tx.attempt === 1) await memory.purge("other");
      tx.put("n", (await read(tx).catch(() => 0)) + 1);
    });
    return memory.get("n");
  }

  test.for(Object.keys(READS))("a %s that a purge ended restarts the attempt", async (name) => {
    expect(await addOne(READS[name])).toBe(6);
  });

  test.for([
    ["returns without writing", () => "no such key"],
    ["throws an error of its own", (cause) => Promise.reject(new Error("The tool failed", { cause }))],
  ])("it restarts too if the callback then %s", async ([, handle]) => {
    const memory = await openFilled({ n: 5, other: 0 });
    const answer = await memory.transact({ idempotencyKey: "once" }, async (tx) => {
      await tx.get("other");
      if (tx.attempt === 1) await memory.purge("other");
      return tx.get("n").catch(handle);
    });
    expect(answer).toBe(5);
  });

  test("a commit by hand is a conflict", async () => {
    const memory = await openFilled({ n: 5, other: 0 });
    const tx = await memory.begin();
    await tx.get("other");
    await memory.purge("other");
    tx.put("n", await tx.get("n").catch(() => 0));
    await expect(tx.commit()).rejects.toEqual(failure("conflict", /purged/));
    expect(await memory.get("n")).toBe(5);
  });

  test("a snapshot that was pruned fails the transaction", async () => {
    const memory = await openFilled({ n: 5 }, { retentionDays: 0 });
    const work = memory.transact(async (tx) => {
      await tx.get("first");
      for (const key of "abc") await memory.put(key, 0);
      await memory.prune();
      tx.put("n", await tx.get("n").catch(() => 0));
    });
    await expect(work).rejects.toEqual(failure("past_retention"));
    expect(await memory.get("n")).toBe(5);
  });

  async function addOneAfter(code, seams) {
    let failures = 1;
    const driver = (real) =>
      overriding(real, {
        read: (section) => (failures-- > 0 ? Promise.reject(new NoclobberError(code, "Not now.")) : real.read(section)),
      });
    const memory = await openFilled({ n: 5 }, {}, { driver, ...seams });
    await memory.transact(async (tx) => tx.put("n", (await READS.list(tx).catch(() => 0)) + 1));
    return memory.get("n");
  }

  test.for(["store_locked", "store_unreachable"])("a transient %s restarts the attempt", async (code) => {
    expect(await addOneAfter(code)).toBe(6);
  });

  test("control: if the failure is forgotten, the attempt writes over what it never saw", async () => {
    expect(await addOneAfter("store_locked", { failedReads: () => [] })).toBe(1);
  });

  test("a mistake in the read's own arguments does not keep the rest from committing", async () => {
    const memory = await openFilled({ n: 5 });
    await memory.transact({ maxAttempts: 1 }, async (tx) => {
      await Promise.allSettled([tx.get(""), tx.search(" "), tx.list("", { cursor: "junk" })]);
      tx.put("n", (await tx.get("n")) + 1);
    });
    expect(await memory.get("n")).toBe(6);
  });
});

test("a write that is refused for its condition is not committed by a callback that catches that", async () => {
  const memory = await openFilled({ a: 1, b: 1 });
  await memory.transact((tx) => {
    for (const key of "ab") tx.expect(key, 1);
    expect(() => tx.put("a", 2, { ifVersion: 7 })).toThrow(failure("invalid_option"));
    expect(() => tx.delete("b", { ifVersion: 7 })).toThrow(failure("invalid_option"));
  });
  expect(await contentsOf(memory)).toEqual({ a: 1, b: 1 });
});

describe.for(["text", "substring", "vector", "hybrid"])("the next_cursor of a %s search", (mode) => {
  const onCall = (seams) => openFilled({ ann: "on call", bob: "on call too" }, { embed: wordEmbedder() }, seams);

  /** Each sees one hit and that there is another, and so takes one of the two off the rota. */
  async function bothLeave(seams) {
    const memory = await onCall(seams);
    const transactions = [await memory.begin(), await memory.begin()];
    for (const [index, tx] of transactions.entries()) {
      const { hits, next_cursor } = await tx.search("on call", { mode, limit: 1 });
      expect([keysOf({ hits }), next_cursor]).toEqual([["ann"], expect.any(String)]);
      tx.delete(["bob", "ann"][index]);
    }
    const outcomes = [await outcomeOf(transactions[0]), await outcomeOf(transactions[1])];
    await expectConsistent(memory);
    return [outcomes, await contentsOf(memory)];
  }

  test("says that there is another hit, and that is validated", async () => {
    expect(await bothLeave()).toEqual([["committed", "conflict"], { ann: "on call" }]);
  });

  test("control: if it is not, nobody is left", async () => {
    const validated = (readSet) => ({ ...readSet, implied: [] });
    expect(await bothLeave({ validated })).toEqual([["committed", "committed"], {}]);
  });

  test("says on a full last page that there is no other hit, and that is validated", async () => {
    const memory = await onCall();
    const tx = await memory.begin();
    expect((await tx.search("on call", { mode, limit: 2 })).next_cursor).toBeNull();
    await memory.put("cy", mode === "hybrid" ? "far away" : "on call, and many other words that make it far away");
    tx.put("rota", 2);
    expect(await outcomeOf(tx)).toBe("conflict");
  });
});

test.for([
  [
    "the hits before a search's cursor",
    async (tx, memory) => tx.search("tea", { cursor: (await memory.search("tea", { limit: 1 })).next_cursor }),
    (memory) => memory.delete("t/1"),
  ],
  [
    "that a listing in the order of creation goes on",
    (tx) => tx.list("t/", { limit: 1, order: "created" }),
    (memory) => memory.delete("t/2"),
  ],
  [
    "that a key which it increments is no hit",
    (tx) => Promise.all([tx.increment("n", 2), tx.search("8")]),
    (memory) => memory.increment("n"),
  ],
  [
    "when a key that it has put was created",
    (tx) => Promise.all([tx.put("new", 1), tx.items(["new"])]),
    (memory) => memory.put("new", 2),
  ],
  [
    "a value, in the error of a read",
    async (tx) => {
      tx.append("n", "item");
      await expect(tx.get("n")).rejects.toEqual(failure("wrong_type", /holds 5/));
      tx.put("n", [5, "item"]);
    },
    (memory) => memory.increment("n"),
  ],
])("a transaction that has learned %s conflicts when that changes", async ([, learn, change]) => {
  const memory = await openFilled({ "t/1": "tea", "t/2": "tea and cake", n: 5 });
  const tx = await memory.begin();
  await learn(tx, memory);
  await change(memory);
  tx.put("answer", 1);
  expect(await outcomeOf(tx)).toBe("conflict");
});

test("a write that reorders a search between two of its pages restarts the transaction", async () => {
  const memory = await openFilled({ a: "tea", b: "tea and cake", c: "tea and cake and jam" });
  const keys = await memory.transact(async (tx) => {
    const first = await tx.search("tea", { limit: 1 });
    if (tx.attempt === 1) await memory.delete("a");
    return [...keysOf(first), ...keysOf(await tx.search("tea", { cursor: first.next_cursor }))];
  });
  expect(keys).toEqual(["b", "c"]);
});
