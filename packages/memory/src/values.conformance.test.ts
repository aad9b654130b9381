import fc from "fast-check";
import { expect, test } from "vitest";
import { allPages, contentsOf, expectConsistent, failure, keysOf, open, openFilled } from "./testing/fixtures.js";

const byCodePoint = (a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b));
const ODD_KEYS = [
  "__proto__",
  "constructor",
  "100%",
  "a_b",
  "a-b",
  "a\\b",
  "'; --",
  '"',
  "{a,b}",
  "NULL",
  "$1?",
  " ",
  "\n",
  "é",
  "e\u0301",
  "设备",
  "\uffff",
  "😀",
  "\u{10ffff}",
  "A",
  "a",
  "x".repeat(1024),
];

test("any text is an ordinary key, and keys list by code point", async () => {
  const memory = await open();
  for (const key of ODD_KEYS) await memory.put(key, key);
  expect(keysOf(await memory.list())).toEqual(ODD_KEYS.toSorted(byCodePoint));
  expect(keysOf(await memory.list("", { order: "created" }))).toEqual(ODD_KEYS);
  expect((await memory.items(ODD_KEYS)).map(({ value }) => value)).toEqual(ODD_KEYS);
  for (const prefix of ODD_KEYS)
    expect(keysOf(await memory.list(prefix))).toEqual(
      ODD_KEYS.filter((key) => key.startsWith(prefix)).sort(byCodePoint),
    );
  expect(await memory.get("toString")).toBeUndefined();
  await expectConsistent(memory);
});

test("any JSON value comes back as it went in", async () => {
  const memory = await open();
  const odd = [null, "", "\0", "\ud800", 1e308, JSON.parse('{"__proto__":{"a":1}}'), { b: 1, a: 2 }];
  const values = [...odd, ...fc.sample(fc.jsonValue({ stringUnit: "binary" }), 100)];
  await memory.transact((tx) => {
    for (const [index, value] of values.entries()) tx.put(`k${index}`, value);
  });
  for (const [index, value] of values.entries())
    expect(JSON.stringify(await memory.get(`k${index}`))).toBe(JSON.stringify(value));
  await expectConsistent(memory);
});

const cycle = {};
cycle.self = cycle;
let vast = [1];
for (let level = 0; level < 60; level++) vast = [vast, vast];

test("a value that JSON cannot hold, or that is too large, is refused and changes nothing", async () => {
  const memory = await openFilled({ k: 1 });
  const refused = [
    [undefined, "invalid_value", /has undefined/],
    [{ a: [1, undefined] }, "invalid_value", /undefined at a\.1/],
    [Array(2), "invalid_value", /undefined at 0/],
    [NaN, "invalid_value", /NaN/],
    [{ n: -Infinity }, "invalid_value", /Infinity at n/],
    [1n, "invalid_value", /BigInt/],
    [() => {}, "invalid_value", /function/],
    [Symbol("s"), "invalid_value", /Symbol/],
    [{ when: new Date() }, "invalid_value", /Date at when/],
    [new Map(), "invalid_value", /Map/],
    [new Uint8Array(1), "invalid_value", /Uint8Array/],
    [Promise.resolve(1), "invalid_value", /Promise/],
    [cycle, "invalid_value", /cycle/],
    [vast, "too_large", /4,194,304 bytes/],
    ["é".repeat(2 ** 21), "too_large", /4,194,304 bytes/],
  ];
  for (const [value, code, message] of refused) {
    await expect(memory.put("k", value)).rejects.toEqual(failure(code, message));
    await expect(memory.append("list", value)).rejects.toEqual(failure(code, message));
  }
  expect(await contentsOf(memory)).toEqual({ k: 1 });
  expect(await memory.history()).toHaveLength(1);
});

test("a value near the limit, of words that all differ, is stored and found", async () => {
  const memory = await open();
  const value = Array.from({ length: 300_000 }, (_, index) => `w${index.toString(36)}`).join(" ") + "x".repeat(5000);
  await memory.put("big", value);
  expect(await memory.get("big")).toBe(value);
  expect(keysOf(await memory.search("wzz"))).toEqual(["big"]);
  expect(keysOf(await memory.search("absent"))).toEqual([]);
});

test("a key that cannot be stored is refused by every call", async () => {
  const memory = await open();
  for (const [key, code] of [
    ["", "invalid_key"],
    [7, "invalid_key"],
    ["a\0", "invalid_key"],
    ["\x01tool", "invalid_key"],
    ["\ud800", "invalid_key"],
    ["é".repeat(513), "too_large"],
  ]) {
    for (const call of ["get", "entry", "versions", "delete", "increment"])
      await expect(memory[call](key)).rejects.toEqual(failure(code));
    for (const call of ["put", "append"]) await expect(memory[call](key, 1)).rejects.toEqual(failure(code));
    for (const call of ["items", "purge"]) await expect(memory[call]([key])).rejects.toEqual(failure(code));
  }
  expect(await memory.history()).toEqual([]);
});

test("a misspelled option is refused, since ifversion would overwrite", async () => {
  const memory = await openFilled({ k: 1 });
  for (const options of [{ ifversion: 1 }, { ifVersion: "1" }, { ifVersion: 0 }, { agent: "" }, null])
    await expect(memory.put("k", 2, options)).rejects.toEqual(failure("invalid_option"));
  await expect(memory.transact({ retries: 1 }, () => {})).rejects.toEqual(failure("invalid_option", /maxAttempts/));
  await expect(memory.transact({ policy: { abort: "l1" } }, () => {})).rejects.toEqual(failure("invalid_option"));
  await expect(memory.list("", { limit: 0 })).rejects.toEqual(failure("invalid_option"));
  expect(await memory.get("k")).toBe(1);
});

test("a versioned write succeeds only against the version that was read", async () => {
  const memory = await open({ agent: "ann" });
  const { version } = await memory.put("k", "one", { ifVersion: null });
  expect(await memory.entry("k")).toEqual({ value: "one", version });
  await expect(memory.put("k", "two", { ifVersion: null })).rejects.toEqual(
    failure("conflict", /"ann" \(op1\) set "k" to "one"/),
  );
  await memory.put("k", "two", { ifVersion: version, agent: "bob" });
  const { conflict } = await memory.delete("k", { ifVersion: version }).catch((error) => error);
  expect(conflict.changes).toEqual([
    {
      anomaly: "stale_generation",
      via: "version",
      key: "k",
      old_value: "one",
      new_value: "two",
      version: 2,
      agent: "bob",
      op: "op2",
    },
  ]);
  await memory.delete("k", { ifVersion: 2 });
  await expect(memory.put("k", "three", { ifVersion: 2 })).rejects.toEqual(failure("conflict", /deleted/));
  await expect(memory.put("other", 1, { ifVersion: 2 })).rejects.toEqual(failure("conflict", /no "other"/));
  await memory.put("k", "three", { ifVersion: null });
  expect((await memory.versions("k")).map(({ kind, value }) => [kind, value])).toEqual([
    ["put", "three"],
    ["delete", undefined],
    ["put", "two"],
    ["put", "one"],
  ]);
  expect((await memory.history())[1]).toMatchObject({ read_set: ["k"], write_set: ["k"], depends_on: ["op1"] });
  await expectConsistent(memory);
});

test("append and increment start from nothing, and refuse another type", async () => {
  const memory = await openFilled({ text: "a", nothing: null, large: Number.MAX_SAFE_INTEGER });
  await memory.append("list", [1]);
  await memory.append("list", "b");
  await memory.increment("n");
  await memory.increment("n", -3.5);
  for (const key of ["text", "nothing", "list"])
    await expect(memory.increment(key)).rejects.toEqual(failure("wrong_type"));
  for (const key of ["text", "nothing", "n"])
    await expect(memory.append(key, 1)).rejects.toEqual(failure("wrong_type"));
  await expect(memory.increment("large")).rejects.toEqual(failure("too_large"));
  await expect(memory.increment("n", "1")).rejects.toEqual(failure("invalid_value"));
  expect(await contentsOf(memory)).toMatchObject({ list: [[1], "b"], n: -2.5 });
});

test("a field that is undefined is left out of a value, an item, a tool, an effect and a stored result", async () => {
  const memory = await open();
  const input = { amount: 20, reason: undefined, more: [{ note: undefined }] };
  const write = () =>
    memory.transact({ idempotencyKey: "refund" }, (tx) => {
      tx.put("k", input);
      tx.append("log", input);
      tx.putTool("mail", input);
      tx.effect("refund", input);
      return input;
    });
  await write();
  const [effect] = await memory.effects();
  const tool = await memory.transact((tx) => tx.tool("mail"));
  const stored = [await memory.get("k"), ...(await memory.get("log")), tool, effect.input, await write()];
  expect(stored).toStrictEqual(Array(5).fill({ amount: 20, more: [{}] }));
});

test.for([
  [2 ** 53, 1, "too_large"],
  [-(2 ** 53), -1, "too_large"],
  [1, 2 ** 53, "too_large"],
  [2 ** 60, 256, "too_large"],
  [1e300, 1, "too_large"],
  [1e308, 1e308, "too_large"],
  [2 ** 52, 1.5, "too_large"],
  [1e15, 0.01, "too_large"],
  [2 ** 53, 2, 2 ** 53 + 2],
  [2 ** 53, -1, 2 ** 53 - 1],
  [1e21, 1e21, 2e21],
  [0.1, 0.2, 0.1 + 0.2],
  [0.5, 0, 0.5],
])("%d incremented by %d gives %s, alone or after a put", async ([stored, amount, expected]) => {
  const memory = await openFilled({ alone: stored });
  const outcomeOf = (key, write) => write.then(() => memory.get(key)).catch(({ code }) => code);
  const afterPut = (tx) => [tx.put("after", stored), tx.increment("after", amount)];
  expect(await outcomeOf("alone", memory.increment("alone", amount))).toBe(expected);
  expect(await outcomeOf("after", memory.transact(afterPut))).toBe(expected);
});

test("one transaction can append a great many items, in order with its other edits, up to a value's limit", async () => {
  const memory = await open();
  const items = [...Array(300_000).keys()];
  await memory.transact((tx) => {
    for (const item of "abc") tx.append("log", item);
    tx.put("log", [], { text: false });
    for (const item of items) tx.append("log", item);
  });
  expect((await memory.get("log")).join()).toBe(items.join());
  const tooMuch = memory.transact((tx) => [1, 2, 3].map(() => tx.append("other", "x".repeat(2e6))));
  await expect(tooMuch).rejects.toEqual(failure("too_large"));
});

test("a list that is appended to can be read at each of its versions", async () => {
  const memory = await open();
  for (let item = 1; item <= 4; item++) await memory.append("log", item);
  await memory.put("log", "reset");
  expect((await memory.versions("log")).map(({ value }) => value)).toEqual([
    "reset",
    [1, 2, 3, 4],
    [1, 2, 3],
    [1, 2],
    [1],
  ]);
});

test.for(["key", "created"])("the pages of a listing by %s are as of its first, whatever is written", async (order) => {
  const keys = Array.from({ length: 25 }, (_, index) => `t/${String(index).padStart(2, "0")}`);
  const memory = await openFilled({ s: 0, ...Object.fromEntries(keys.map((key) => [key, 0])), u: 0 });
  let round = 0;
  const listed = await allPages(async (cursor) => {
    const page = await memory.list("t/", { limit: 4, cursor, order });
    expect(page.items.map(({ value }) => value)).toEqual(page.items.map(() => 0));
    await memory.delete(keys[24 - round]);
    await memory.put(keys[12 + round], "changed");
    await memory.put(`t/1${round++}x`, "new");
    return page;
  });
  expect(listed).toEqual(keys);
});

test("a listing can start after a key, or after an ordinal", async () => {
  const memory = await openFilled({ "t/b": 1, "t/a": 2, "t/c": 3 });
  const [{ ordinal }] = await memory.items(["t/b"]);
  expect(keysOf(await memory.list("t/", { after: "t/a" }))).toEqual(["t/b", "t/c"]);
  expect(keysOf(await memory.list("t/", { after: ordinal, order: "created" }))).toEqual(["t/a", "t/c"]);
  await expect(memory.list("t/", { after: "s" })).rejects.toEqual(failure("invalid_option"));
});

test("a cursor of another listing, or a damaged one, is refused", async () => {
  const memory = await openFilled({ a: 1, ab: 2, b: 3 });
  const { next_cursor: cursor } = await memory.list("", { limit: 1 });
  for (const [prefix, options] of [
    ["a", { cursor }],
    ["", { cursor, order: "created" }],
    ["", { cursor: cursor.slice(0, -1) }],
    ["", { cursor: "" }],
  ])
    await expect(memory.list(prefix, options)).rejects.toEqual(failure("invalid_cursor"));
});

test("a range of many keys lists in the order of creation too", async () => {
  const keys = Array.from({ length: 2100 }, (_, index) => `k/${9999 - index}`);
  const memory = await openFilled({ a: 0, ...Object.fromEntries(keys.map((key) => [key, 0])), z: 0 });
  await memory.put(keys[0], 1);
  expect(await allPages((cursor) => memory.list("k/", { order: "created", limit: 900, cursor }))).toEqual(keys);
});

test("a closed memory says so, and a write that was under way is finished first", async () => {
  const memory = await open();
  const write = memory.put("k", 1);
  await memory.close();
  expect(await write).toMatchObject({ version: 1 });
  for (const call of [
    () => memory.get("k"),
    () => memory.put("k", 2),
    () => memory.transact(() => {}),
    () => memory.search("k"),
  ])
    await expect(call()).rejects.toEqual(failure("closed"));
  expect(await (await memory.reopen()).get("k")).toBe(1);
});

test("a store of a newer format is refused untouched, also by a connection that was open", async () => {
  const memory = await openFilled({ k: 1 });
  await memory.sql("UPDATE head SET format = 99");
  await expect(memory.reopen({ retentionDays: 1 })).rejects.toEqual(
    failure("unsupported_version", /format 99.*Upgrade/),
  );
  await expect(memory.put("k", 2)).rejects.toEqual(failure("unsupported_version"));
  const head = await memory.driver.readCommitted((session) =>
    session.all("SELECT s.seq, retention_days FROM {table head} h CROSS JOIN {scopes} s"),
  );
  expect(head).toEqual([{ seq: 1, retention_days: 30 }]);
});

test("with create false, a store that is not there is an error", async () => {
  await expect(open({ create: false })).rejects.toEqual(failure("store_missing"));
});
