import { join } from "node:path";
import { openMemory } from "@noclobber/memory";
import { scratchFolder } from "@noclobber-tooling/testing";
import { expect, onTestFinished, test } from "vitest";
import { contentsOf, expectConsistent, failure, keysOf, open, signalled } from "./testing/fixtures.js";

const embed = (texts) => texts.map((text) => (text.includes("tea") ? [1, 0] : [0, 1]));
const MODES = ["text", "substring", "keywords", "vector", "hybrid"];

/** Gives a memory the same keys, tool, effect and idempotency key as every other, with its own name in each. */
async function fillScope(memory, name) {
  await memory.transact({ agent: name, idempotencyKey: "once" }, (tx) => {
    tx.put("note", `green tea for ${name}`);
    tx.put(`only/${name}`, "tea");
    tx.putTool("mail", name);
    tx.effect("mail", name);
    return name;
  });
  for (const item of Array(12).keys()) await memory.append("log", `${name} ${item}`);
}

async function expectOnlyDataOf(memory, name) {
  const log = Array.from({ length: 12 }, (_, item) => `${name} ${item}`);
  expect(await contentsOf(memory)).toEqual({ log, note: `green tea for ${name}`, [`only/${name}`]: "tea" });
  for (const mode of MODES) {
    const hits = keysOf(await memory.search("tea", { mode, minSimilarity: 0.3 }));
    expect([mode, hits.sort()]).toEqual([mode, ["note", `only/${name}`]]);
  }
  expect((await memory.history()).map(({ version }) => version)).toEqual([...Array(14).keys()].slice(1));
  expect((await memory.versions("note")).map(({ agent }) => agent)).toEqual([name]);
  expect(await memory.transact((tx) => tx.tool("mail"))).toBe(name);
  expect(await memory.transact({ idempotencyKey: "once" }, () => "again")).toBe(name);
  expect((await memory.effects()).map(({ input, state }) => [input, state])).toEqual([[name, "pending"]]);
}

const PATHS = {
  root: [],
  acme: ["acme"],
  similar: ["acme'; --\\ {scope} $1?"],
  inner: ["acme", "sales"],
  sales: ["sales"],
};
const scopeAt = (memory, path) => path.reduce((outer, name) => outer.scope(name), memory);

async function openWithScopes() {
  const memory = await open({ embed });
  await Promise.all(Object.entries(PATHS).map(([name, path]) => fillScope(scopeAt(memory, path), name)));
  return memory;
}

test("each scope has its own keys, searches, history, tools, effects and idempotency keys", async () => {
  const memory = await openWithScopes();
  for (const [name, path] of Object.entries(PATHS)) await expectOnlyDataOf(scopeAt(memory, path), name);
  expect(await memory.scopes()).toEqual(["acme", PATHS.similar[0], "sales"]);
  expect(await memory.scope("acme").scopes()).toEqual(["sales"]);
  expect(await memory.verify()).toMatchObject({ ok: true, keys: 15 });
});

test("a purge, a retraction, a dispatch, a prune or a change of vectors in one scope leaves the others as they were", async () => {
  const memory = await openWithScopes();
  const sales = memory.scope("sales");
  await sales.transact((tx) => tx.effect("notify", "of no key"));
  await sales.dispatch(() => {});
  await sales.retract("op2");
  await sales.purge({ prefix: "" });
  expect((await sales.effects()).map(({ input }) => input)).toEqual([null, null]);
  await sales.reembed({ drop: true });
  await (await memory.reopen({ retentionDays: 0 })).scope("sales").prune();
  expect(await contentsOf(sales)).toEqual({});
  for (const name of ["root", "acme", "similar", "inner"]) await expectOnlyDataOf(scopeAt(memory, PATHS[name]), name);
  await expectConsistent(memory);
});

test("a write in another scope is no conflict, and no change to a watcher", async () => {
  const memory = await open();
  const acme = memory.scope("acme");
  const changed = signalled();
  await acme.watch({ onChange: changed.fire });
  const tx = await acme.begin();
  await Promise.all([tx.get("k"), tx.list(), tx.search("tea")]);
  await memory.put("k", "tea");
  await memory.scope("other").put("k", "tea");
  tx.put("k", "own");
  await tx.commit();
  expect(await changed).toMatchObject({ value: "own" });
});

test("an export and a backup hold the scopes inside, and a scope's become a store of their own", async () => {
  const memory = await openWithScopes();
  const folder = scratchFolder();
  const opened = async (name) => {
    const copy = await openMemory(join(folder, name), { embed });
    onTestFinished(() => copy.close());
    return copy;
  };
  await memory.export(join(folder, "all.jsonl"));
  await memory.backup(join(folder, "all.db"));
  const imported = (await open({ embed })).scope("moved");
  expect(await imported.import(join(folder, "all.jsonl"))).toEqual({ keys: 15 });
  for (const copy of [imported, await opened("all.db")])
    for (const [name, path] of Object.entries(PATHS)) await expectOnlyDataOf(scopeAt(copy, path), name);

  await memory.scope("acme").backup(join(folder, "acme.db"));
  const acme = await opened("acme.db");
  await expectOnlyDataOf(acme, "acme");
  await expectOnlyDataOf(acme.scope("sales"), "inner");
  expect(await acme.scopes()).toEqual(["sales"]);
});

test("an import that meets a used scope imports nothing", async () => {
  const source = await open();
  const target = await open();
  for (const memory of [source, source.scope("acme"), target.scope("acme")]) await memory.put("k", 1);
  const file = join(scratchFolder(), "all.jsonl");
  await source.export(file);
  await expect(target.import(file)).rejects.toEqual(failure("store_not_empty"));
  expect(await contentsOf(target)).toEqual({});
});

test("reading a scope does not create it, closing one leaves the store open, and a bad name is refused", async () => {
  const memory = await open();
  const acme = memory.scope("acme");
  expect([await acme.get("k"), keysOf(await acme.search("k")), await acme.history()]).toEqual([undefined, [], []]);
  expect(await memory.scopes()).toEqual([]);
  await acme.close();
  await expect(acme.put("k", 1)).rejects.toEqual(failure("closed"));
  const again = memory.scope("acme");
  await again.put("k", 1);
  for (const name of ["", undefined, 7, "a\x01b"]) expect(() => memory.scope(name)).toThrow(failure("invalid_key"));
  await memory.close();
  await expect(again.get("k")).rejects.toEqual(failure("closed"));
});
