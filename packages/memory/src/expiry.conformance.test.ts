import { join } from "node:path";
import { scratchFolder } from "@noclobber-tooling/testing";
import { wordEmbedder } from "@noclobber-tooling/testing/stores";
import { describe, expect, test } from "vitest";
import { contentsOf, expectConsistent, failure, keysOf, open, shiftedClock } from "./testing/fixtures.js";

const HOUR = 3_600_000;

async function withClock(options = {}, seams = {}) {
  const clock = { stoppedAt: Date.now(), offset: 0 };
  const memory = await open(options, { driver: shiftedClock(clock), ...seams });
  return Object.assign(memory, { clock, pass: (milliseconds) => (clock.offset += milliseconds) });
}

test("a key that has expired is neither read nor found, and reading it writes nothing", async () => {
  const memory = await withClock({ embed: wordEmbedder() });
  await memory.put("brief", "green tea", { ttl: HOUR });
  await memory.put("kept", "black tea");
  memory.pass(HOUR - 1);
  const [item] = await memory.items(["brief"]);
  expect(Date.parse(item.expires_at) - Date.parse(item.updated_at)).toBe(HOUR);
  memory.pass(1);
  for (const reader of [memory, await memory.begin()]) {
    expect([await reader.get("brief"), await reader.items(["brief"])]).toEqual([undefined, [undefined]]);
    for (const order of ["key", "created"])
      expect(await reader.list("", { order, limit: 1 })).toMatchObject({ items: [{ key: "kept" }], next_cursor: null });
    for (const mode of ["text", "substring", "keywords", "vector", "hybrid"])
      expect(keysOf(await reader.search("tea", { mode }))).toEqual(["kept"]);
  }
  expect(await memory.history()).toHaveLength(2);
});

test("a write finds an expired key absent, an append keeps an expiry, and a put ends one", async () => {
  const memory = await withClock();
  for (const [key, value] of Object.entries({ lock: "ann", n: 5, log: [1], kept: 1 }))
    await memory.put(key, value, { ttl: HOUR });
  const { version } = await memory.entry("lock");
  await memory.append("log", 2);
  await memory.put("kept", 2);
  memory.pass(HOUR);
  expect(await contentsOf(memory)).toEqual({ kept: 2 });
  await expect(memory.put("lock", "ann", { ifVersion: version })).rejects.toEqual(
    failure("conflict", /"lock" has expired/),
  );
  await memory.put("lock", "bob", { ifVersion: null });
  await memory.increment("n");
  await memory.append("log", 3);
  memory.pass(10 * HOUR);
  expect(await contentsOf(memory)).toEqual({ kept: 2, lock: "bob", log: [3], n: 1 });
  await expectConsistent(memory);
});

test("an update, in a transaction or a session, keeps an expiry", async () => {
  const memory = await withClock();
  for (const key of "ab") await memory.put(key, 1, { ttl: HOUR });
  await memory.transact((tx) => tx.update("a", (count) => count + 1));
  await memory.session().update("b", (count) => count + 1);
  expect(await contentsOf(memory)).toEqual({ a: 2, b: 2 });
  memory.pass(HOUR);
  expect(await contentsOf(memory)).toEqual({});
});

describe("a key that expires while a transaction runs", () => {
  const READS = {
    get: (tx) => tx.get("locks/b"),
    listing: (tx) => tx.list("locks/"),
    "page before it": (tx) => tx.list("locks/", { limit: 1 }),
    search: (tx) => tx.search("ann"),
  };

  async function outcomeOf(read, seams) {
    const memory = await withClock({}, seams);
    await memory.put("locks/a", "bob");
    await memory.put("locks/b", "ann", { ttl: HOUR });
    const tx = await memory.begin();
    memory.pass(HOUR);
    await read(tx);
    tx.put("work", "done under the lock");
    return tx.commit().then(
      () => "committed",
      ({ conflict }) => conflict.changes,
    );
  }

  test.for(Object.keys(READS))("is a conflict after a %s", async (name) => {
    expect(await outcomeOf(READS[name])).toMatchObject([
      { key: "locks/b", old_value: "ann", version: null, expired: true },
    ]);
  });

  test("control: with no validation, it commits", async () => {
    const validated = () => ({ keys: [], ranges: [], searches: [], implied: [] });
    expect(await outcomeOf(READS.get, { validated })).toBe("committed");
  });
});

test("the sweep is a delete in history, and no conflict for one who already saw the key as absent", async () => {
  const memory = await withClock({ embed: wordEmbedder() });
  await memory.put("locks/a", "ann", { ttl: HOUR });
  memory.pass(2 * HOUR);
  const tx = await memory.begin();
  expect([await tx.get("locks/a"), keysOf(await tx.list("locks/"))]).toEqual([undefined, []]);
  await memory.put("other", 1);
  expect(await memory.versions("locks/a")).toMatchObject([
    { kind: "delete", agent: null, version: 3 },
    { value: "ann" },
  ]);
  tx.put("locks/a", "bob");
  await tx.commit();
  await expectConsistent(memory);
});

test("prune sweeps any number of keys", async () => {
  const memory = await withClock();
  await memory.transact((tx) => {
    for (const number of Array(1100).keys()) tx.put(`k${number}`, number, { ttl: HOUR, text: false });
  });
  memory.pass(HOUR);
  await memory.prune();
  expect(await memory.sql("SELECT key FROM {entries} e")).toEqual([]);
});

test("the pages of a listing are as of the time of its first", async () => {
  const memory = await withClock();
  for (const key of "ab") await memory.put(key, 1, { ttl: HOUR });
  const { next_cursor: cursor } = await memory.list("", { limit: 1 });
  memory.pass(2 * HOUR);
  await memory.prune();
  expect(keysOf(await memory.list("", { cursor }))).toEqual(["b"]);
});

test("a retraction brings a value back with its expiry, and not once that has passed", async () => {
  const memory = await withClock();
  for (const key of "ab") await memory.put(key, "old", { ttl: HOUR });
  const first = await memory.put("a", "new");
  const second = await memory.put("b", "new");
  await memory.retract(first.op);
  expect(await contentsOf(memory)).toEqual({ a: "old", b: "new" });
  memory.pass(HOUR);
  await memory.retract(second.op);
  expect(await contentsOf(memory)).toEqual({});
});

test.for([true, false])("an expiry survives an export with entriesOnly: %s", async (entriesOnly) => {
  const memory = await open();
  const copy = await withClock();
  await memory.put("brief", 1, { ttl: HOUR });
  const file = join(scratchFolder(), "export.jsonl");
  await memory.export(file, { entriesOnly });
  await copy.import(file);
  expect(await contentsOf(copy)).toEqual({ brief: 1 });
  copy.pass(2 * HOUR);
  expect([await contentsOf(copy), keysOf(await copy.search("brief"))]).toEqual([{}, []]);
});

test.for([0, -1, 1.5, "60", Infinity, Number.NaN, null, 1e16])("a ttl of %s is refused", async (ttl) => {
  await expect((await open()).put("k", 1, { ttl })).rejects.toEqual(failure("invalid_option", /ttl.*milliseconds/));
});
