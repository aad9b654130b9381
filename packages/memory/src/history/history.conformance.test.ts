import { onPostgres, wordEmbedder } from "@noclobber-tooling/testing/stores";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  contentsOf,
  expectConsistent,
  failure,
  keysOf,
  open,
  openFilled,
  shiftedClock,
  signalled,
} from "../testing/fixtures.js";

const DAY = 86_400_000;
const copy = (memory, from, to) => memory.transact(async (tx) => tx.put(to, (await tx.get(from)) ?? "nothing"));

test("history is true to what was read and written", async () => {
  const memory = await openFilled({ a: 1, "t/1": "tea" });
  await memory.put("b", 1);
  const tx = await memory.begin({ agent: "ann" });
  await memory.increment("n");
  // One at a time, since history lists reads in the order in which they returned.
  await tx.get("a");
  await tx.get("gap");
  await tx.search("tea");
  tx.put("b", 2);
  await tx.get("b");
  tx.increment("n");
  await tx.commit();
  expect((await memory.history({ since: 3 }))[0]).toMatchObject({
    id: "op4",
    agent: "ann",
    read_set: ["a", "gap", "t/1"],
    write_set: ["b", "n"],
    depends_on: ["op1", "op2", "op3"],
    read_at: 5,
    commit_at: 8,
  });
  expect((await memory.history({ since: 1, limit: 2 })).map(({ id }) => id)).toEqual(["op2", "op3"]);
  await expectConsistent(memory);
});

describe("retract", () => {
  test("undoes an op and all that read from it, and keeps the rest", async () => {
    const memory = await openFilled({ fact: "right" }, { embed: wordEmbedder() });
    const { op } = await memory.put("fact", "wrong");
    await copy(memory, "fact", "summary");
    await copy(memory, "summary", "report");
    await memory.put("summary", "rewritten blindly");
    await copy(memory, "summary", "digest");
    const planned = await memory.retract(op, { dryRun: true });
    expect(planned).toMatchObject({
      op: null,
      retracted: ["op2", "op3", "op4"],
      restored: [
        { key: "fact", old_value: "wrong", new_value: "right" },
        { key: "report", old_value: "wrong" },
      ],
    });
    expect(await memory.get("fact")).toBe("wrong");
    expect(await memory.retract(op, { ifOps: planned.retracted })).toEqual({ ...planned, op: "op7" });
    expect(await contentsOf(memory)).toEqual({
      fact: "right",
      summary: "rewritten blindly",
      digest: "rewritten blindly",
    });
    expect(keysOf(await memory.search("right", { mode: "vector", minSimilarity: 0.9 }))).toEqual(["fact"]);
    expect((await memory.history())[2].retracted_by).toBe("op7");
    await expectConsistent(memory);
  });

  test("refuses if more would be undone than was shown, and what cannot be undone", async () => {
    const memory = await openFilled({ a: 1 });
    const { retracted } = await memory.retract(1, { dryRun: true });
    await copy(memory, "a", "b");
    await expect(memory.retract(1, { ifOps: retracted })).rejects.toEqual(failure("cannot_retract", /op2/));
    await memory.retract("op2");
    await expect(memory.retract("op2")).rejects.toEqual(failure("cannot_retract", /already/));
    await expect(memory.retract("op3")).rejects.toEqual(failure("cannot_retract"));
    await expect(memory.retract("op9")).rejects.toEqual(failure("not_found"));
    await memory.put("a", []);
    await memory.append("a", 1);
    await expect(memory.retract("op4")).rejects.toEqual(failure("cannot_retract", /op5 could not be replayed/));
    expect(await contentsOf(memory)).toEqual({ a: [1] });
  });

  test("cancels pending effects, and lists those that were sent", async () => {
    const memory = await open();
    await memory.transact((tx) => [tx.put("a", 1), tx.effect("mail", "sent")]);
    await memory.dispatch(() => {});
    await memory.transact(async (tx) => tx.effect("mail", await tx.get("a")));
    await memory.transact((tx) => tx.effect("mail", "unrelated"));
    expect(await memory.retract("op1")).toMatchObject({
      sent_effects: [{ id: "op1.1" }],
      cancelled_effects: [{ id: "op2.1", state: "cancelled" }],
    });
    const inputs = [];
    await memory.dispatch(({ input }) => inputs.push(input));
    expect(inputs).toEqual(["unrelated"]);
  });

  const key = fc.constantFrom("list", "n", "p/1", "p/2");
  const step = fc.oneof(
    {
      weight: 3,
      arbitrary: fc.record({
        reads: fc.uniqueArray(fc.oneof(key, fc.constant("p/")), { maxLength: 2 }),
        key,
        kind: fc.constantFrom("put", "delete", "add", "add"),
      }),
    },
    fc.record({ retract: fc.nat() }),
  );

  /** Replays the surviving ops from nothing, and notes whose writes each read was made of. */
  function replay(ops) {
    const values = {};
    const sources = {};
    const readFrom = new Map();
    for (const { id, reads, key, kind } of ops) {
      const keysRead = reads.flatMap((read) => (read === "p/" ? ["p/1", "p/2"] : [read]));
      readFrom.set(
        id,
        keysRead.flatMap((readKey) => sources[readKey] ?? []),
      );
      sources[key] = kind === "add" ? [...(sources[key] ?? []), id] : [id];
      if (kind === "delete") delete values[key];
      else if (key === "n") values[key] = (kind === "add" ? (values[key] ?? 0) : 0) + id;
      else values[key] = [...(kind === "add" ? (values[key] ?? []) : []), id];
    }
    return { values, readFrom };
  }

  test("any run of ops and retractions ends as a replay of the surviving ops does", async () => {
    const property = fc.asyncProperty(fc.array(step, { minLength: 8, maxLength: 25 }), async (steps) => {
      const memory = await open();
      let ops = [];
      for (const [index, action] of steps.entries()) {
        if (!("retract" in action) || ops.length === 0) {
          const op = { reads: [], key: "n", kind: "put", ...action, id: index + 1 };
          const tx = await memory.begin();
          for (const read of op.reads) await (read === "p/" ? tx.list(read) : tx.get(read));
          if (op.kind === "delete") tx.delete(op.key);
          else if (op.kind === "put") tx.put(op.key, op.key === "n" ? op.id : [op.id]);
          else tx[op.key === "n" ? "increment" : "append"](op.key, op.id);
          await tx.commit();
          ops.push(op);
        } else {
          const undone = new Set([ops[action.retract % ops.length].id]);
          for (const [id, sources] of replay(ops).readFrom)
            if (sources.some((source) => undone.has(source))) undone.add(id);
          expect((await memory.retract([...undone][0])).retracted).toEqual([...undone].map((id) => `op${id}`));
          ops = ops.filter(({ id }) => !undone.has(id));
        }
        expect(await contentsOf(memory)).toEqual(replay(ops).values);
      }
      await expectConsistent(memory);
      await memory.close();
    });
    await fc.assert(property, { numRuns: onPostgres() ? 15 : 80 });
  });
});

describe("retention", () => {
  const openWithClock = async (options) => {
    const clock = { offset: 0 };
    return Object.assign(await open(options, { driver: shiftedClock(clock) }), { clock });
  };

  test("pruning drops old versions and history, and keeps the present and every later snapshot", async () => {
    const memory = await openWithClock({ embed: wordEmbedder() });
    for (const value of ["one", "two"]) await memory.put("k", value);
    const tooOld = await memory.begin();
    await tooOld.get("k");
    await memory.put("gone", "soon");
    const { next_cursor: cursor } = await memory.list("", { limit: 1 });
    await memory.delete("gone");
    await memory.append("log", "a");
    const reader = await memory.begin();
    expect(await memory.prune()).toEqual({ ops: 0 });
    memory.clock.offset = 31 * DAY;
    await memory.put("k", "three");
    await memory.append("log", "b");
    expect(await memory.prune()).toEqual({ ops: 5 });

    expect([
      await reader.get("k"),
      await reader.get("log"),
      keysOf(await reader.search("two", { mode: "vector", limit: 1 })),
    ]).toEqual(["two", ["a"], ["k"]]);
    expect([(await memory.versions("k")).length, await memory.versions("gone")]).toEqual([2, []]);
    expect((await memory.history()).map(({ id, depends_on }) => [id, depends_on])).toEqual([
      ["op6", []],
      ["op7", []],
    ]);
    tooOld.put("k", "late");
    for (const call of [
      () => tooOld.get("log"),
      () => tooOld.list(),
      () => tooOld.commit(),
      () => memory.retract("op2"),
      () => memory.history({ since: 1 }),
    ])
      await expect(call()).rejects.toEqual(failure("past_retention"));
    await expect(memory.list("", { cursor })).rejects.toEqual(failure("invalid_cursor"));
    await memory.retract("op6");
    await memory.retract("op7");
    expect(await contentsOf(memory)).toEqual({ k: "two", log: ["a"] });
    await expectConsistent(memory);
  });

  test.for(["put", "delete"])("a retraction never goes back to a pruned %s that was itself retracted", async (call) => {
    const memory = await openWithClock();
    await memory.put("k", "first");
    await (call === "put" ? memory.put("k", "wrong") : memory.delete("k"));
    memory.clock.offset = 31 * DAY;
    await memory.put("k", "third");
    await memory.retract("op2");
    await memory.prune();
    await expect(memory.retract("op3")).rejects.toEqual(failure("past_retention", /"k"/));
  });

  test("commits prune by themselves, under the retention that any opener has set", async () => {
    const memory = await (await open({ retentionDays: 0 })).reopen({});
    for (let round = 0; round < 260; round++) await memory.increment("n");
    expect([(await memory.history()).length, await memory.get("n")]).toEqual([6, 260]);
    await expectConsistent(memory);
  });
});

describe("watch", () => {
  const collect = async (memory, count, options) => {
    const changes = [];
    const all = signalled();
    const onChange = (change) => changes.push(change) === count && all.fire(changes);
    return { all, watcher: await memory.watch({ onChange, interval: 5, ...options }) };
  };

  test("reports each change under its prefix, by any connection, once and in order", async () => {
    const memory = await openFilled({ "t/old": 1 });
    const { all } = await collect(memory, 303, { prefix: "t/" });
    const other = await memory.reopen({ agent: "bob" });
    await other.put("u", 0);
    await other.append("t/log", "a");
    await other.transact((tx) => Array.from({ length: 300 }, (_, index) => tx.put(`t/${index}`, index)));
    await other.delete("t/old");
    await other.append("t/log", "b");
    const changes = await all;
    expect(changes.slice(1, 301).map(({ value }) => value)).toEqual([...Array(300).keys()]);
    expect([changes[0], ...changes.slice(301)]).toMatchObject([
      { key: "t/log", kind: "append", value: ["a"], version: 3, agent: "bob" },
      { key: "t/old", kind: "delete" },
      { value: ["a", "b"] },
    ]);
  });

  test("goes on from a version, and says so if that has been pruned", async () => {
    const memory = await open({ retentionDays: 0 });
    for (const value of [1, 2, 3]) await memory.put("k", value);
    expect((await (await collect(memory, 2, { since: 1 })).all).map(({ value }) => value)).toEqual([2, 3]);
    await memory.prune();
    await expect(collect(memory, 1, { since: 1 })).rejects.toEqual(failure("past_retention"));
  });

  test("a throw in onChange ends it, and reaches onError", async () => {
    const memory = await open();
    const ended = signalled();
    await memory.watch({ onChange: () => Promise.reject(new Error("boom")), onError: ended.fire });
    await memory.put("k", 1);
    expect(await ended).toMatchObject({ message: "boom" });
  });
});

describe("a store that is behind its reader, as after a restore", () => {
  const ahead = failure("invalid_cursor", /Version 2 is ahead of the store, which is at 1/);

  test("is an error for a watch and for history", async () => {
    const memory = await openFilled({ k: 1 });
    await expect(memory.watch({ since: 2, onChange() {} })).rejects.toEqual(ahead);
    await expect(memory.history({ since: 2 })).rejects.toEqual(ahead);
    expect(await memory.history({ since: 1 })).toEqual([]);
  });

  test("ends a running watch, and fails the commit of a transaction that read what is gone", async () => {
    const memory = await openFilled({ k: 1 });
    const ended = signalled();
    await memory.put("k", 2);
    await memory.watch({ onChange() {}, onError: ended.fire, interval: 5 });
    const tx = await memory.begin();
    tx.put("copy", await tx.get("k"));
    await memory.sql("UPDATE scopes SET seq = 1");
    await expect(tx.commit()).rejects.toEqual(failure("conflict", /went back/));
    expect(await ended).toEqual(ahead);
  });
});
