import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { scratchFolder } from "@noclobber-tooling/testing";
import { onPostgres, wordEmbedder } from "@noclobber-tooling/testing/stores";
import { expect, test } from "vitest";
import { contentsOf, expectConsistent, failure, keysOf, open, openFilled } from "../testing/fixtures.js";

const newFile = (name = "export.jsonl") => join(scratchFolder(), name);
const streamOf = (...parts) => Readable.from(parts);
const options = { embed: wordEmbedder(8) };

async function exported(memory, more) {
  const file = newFile();
  await memory.export(file, more);
  return readFileSync(file, "utf8");
}

/** A store that has something of every kind: keys, lists, tools, effects, a retraction and a purge. */
async function openWithHistory() {
  const memory = await openFilled(
    { z: "green tea", nothing: null, gone: "soon", secret: "s", "\u2028": "\u2029" },
    options,
  );
  await memory.put("a", { b: [1] }, { text: "chosen", agent: "ann", idempotencyKey: "put" });
  await memory.delete("gone");
  for (const item of ["one", "two", "three"]) await memory.append("log", item);
  await memory.transact({ idempotencyKey: "once" }, async (tx) => {
    await tx.list("a");
    await tx.search("tea", { mode: "text" });
    tx.putTool("mail", { to: "string" });
    tx.effect("mail", { to: "ann" });
    return "first";
  });
  await memory.retract("op5");
  await memory.purge("secret");
  return memory;
}

async function expectSame(copy, memory) {
  expect(await exported(copy)).toBe(await exported(memory));
  expect(await copy.list("", { order: "created" })).toEqual(await memory.list("", { order: "created" }));
  expect(await copy.transact({ idempotencyKey: "once" }, () => "second")).toBe("first");
  await expect(copy.put("a", 2, { idempotencyKey: "put" })).rejects.toEqual(failure("idempotency_mismatch"));
  expect(keysOf(await copy.search("chosen", { limit: 1 }))).toEqual(["a"]);
  expect(await copy.dispatch(() => {})).toMatchObject({ sent: 1 });
  await copy.retract("op4");
  expect(await copy.get("log")).toEqual(["three"]);
  await expectConsistent(copy);
}

test("an export moves a whole store to SQLite, and back", async () => {
  const memory = await openWithHistory();
  const file = await open(options, { name: newFile("other.db") });
  const back = await open(options);
  expect(await file.import(streamOf(await exported(memory)))).toEqual({ keys: 5 });
  await back.import(streamOf(await exported(file)));
  await expectSame(back, memory);
});

test("a backup is an SQLite store, and overwrites no file", async () => {
  const memory = await openWithHistory();
  const name = newFile("backup.db");
  await memory.backup(name);
  expect(readdirSync(dirname(name))).toEqual(["backup.db"]);
  await expect(memory.backup(name)).rejects.toEqual(failure("file_exists"));
  await expect(memory.export(name)).rejects.toEqual(failure("file_exists"));
  await expect(memory.backup(join(name, "below"))).rejects.toEqual(failure("cannot_access"));
  await expectSame(await open(options, { name }), memory);
});

test.for([
  ["600", "755", "600"],
  ["644", "700", "600"],
  ["644", "750", "640"],
  ["644", "755", "644"],
])("the copies of a store of mode %s, in a folder of %s, have %s; those of a server's are private", async (modes) => {
  const memory = await openFilled({ k: "secret" });
  const [file, folder, expectedMode] = modes;
  if (!onPostgres()) chmodSync(memory.name, file);
  if (!onPostgres()) chmodSync(dirname(memory.name), folder);
  for (const call of ["export", "backup"]) {
    const copy = newFile();
    await memory[call](copy);
    expect(statSync(copy).mode & 0o777).toBe(
      onPostgres() ? 0o600 : Number.parseInt(expectedMode, 8) & ~process.umask(),
    );
  }
});

test("a value with a line or paragraph separator comes through an export, which ends lines only at a newline", async () => {
  const entries = { k: "one\u2028two\u2029three\u0085four\\\u2028" };
  const memory = await openFilled(entries);
  for (const entriesOnly of [false, true]) {
    const copy = await open();
    await copy.import(streamOf(await exported(memory, { entriesOnly })));
    expect(await contentsOf(copy)).toEqual(entries);
  }
});

test("a backup is of one moment, while another connection writes", async () => {
  const memory = await openFilled(
    Object.fromEntries(Array.from({ length: 700 }, (_, index) => [`k${index}`, "x".repeat(3000)])),
  );
  const writer = await memory.reopen();
  const name = newFile("backup.db");
  const writes = [];
  await memory.backup(name, { onProgress: () => writes.push(writer.increment("n")) });
  await Promise.all(writes);
  const copy = await open({}, { name });
  expect([writes.length > 1, await copy.get("n")]).toEqual([true, undefined]);
  await expectConsistent(copy);
});

test.for(["export", "backup"])("a stopped %s leaves no file", async (call) => {
  const memory = await openWithHistory();
  const name = newFile();
  const stopping = new AbortController();
  stopping.abort(new Error("enough"));
  await expect(memory[call](name, { signal: stopping.signal })).rejects.toThrow("enough");
  expect(readdirSync(dirname(name))).toEqual([]);
});

test("a damaged, newer or misplaced export is refused, and nothing is imported", async () => {
  const text = await exported(await openWithHistory());
  const memory = await open();
  const lines = text.split(/(?<=\n)/);
  const twice = lines.with(3, lines[2]).join("");
  for (const [damaged, code, message] of [
    [lines.slice(0, -1).join(""), "invalid_import", /cut short/],
    [text.slice(0, -9), "invalid_import", new RegExp(`Line ${lines.length}: it is not JSON`)],
    [twice, "invalid_import", /repeats/],
    [text.replace('"previous":1', '"previous":0'), "invalid_import", /damaged/],
    [text.replace('"kind":"put"', '"kind":"set"'), "invalid_import", /"kind" is missing or wrong/],
    [text.replace('"vector":"', '"vector":"AAAA'), "invalid_import", /vector is damaged/],
    [text.replace('"version":2', '"version":99'), "unsupported_version", /Upgrade/],
    [Buffer.from(`\ufeff${text}`, "utf16le"), "invalid_import", /UTF-8/],
    ["\n", "invalid_import", /empty/],
  ]) {
    await expect(memory.import(streamOf(damaged))).rejects.toEqual(failure(code, message));
    expect(await memory.verify()).toMatchObject({ ok: true, keys: 0, ops: 0 });
  }
  await expect(memory.import(newFile())).rejects.toEqual(failure("cannot_access"));
  await memory.import(streamOf(`\ufeff${text.replaceAll("\n", "\r\n\r\n")}`));
  await expect(memory.import(streamOf(text))).rejects.toEqual(failure("store_not_empty"));
});

test("entries merge into a store in one commit, and replace no other value unless asked", async () => {
  const file = newFile();
  writeFileSync(file, await exported(await openWithHistory(), { entriesOnly: true }));
  const memory = await openFilled({ own: 1, z: "other" });
  await expect(memory.import(file)).rejects.toEqual(failure("invalid_import", /another value for "z"/));
  expect(await contentsOf(memory)).toEqual({ own: 1, z: "other" });
  expect([await memory.import(file, { overwrite: true }), await memory.import(file)]).toEqual([
    { keys: 5 },
    { keys: 0 },
  ]);
  expect(await contentsOf(memory)).toEqual({
    own: 1,
    z: "green tea",
    nothing: null,
    "\u2028": "\u2029",
    a: { b: [1] },
    log: ["one", "three"],
  });
  expect(keysOf(await memory.search("chosen"))).toEqual(["a"]);
  for (const [line, message] of [
    ['{"Key":"k","value":1}', /"key"/],
    ['{"key":"","value":1}', /A key/],
    ["[]", /not an object/],
    ['{"key":"12345678901234567891","value":[0.12345678901234567891,-12345678901234567891]}', /number -1234.* rounded/],
    ['{"key":"j","value":2}', /came before/],
    ['{"key":"k","value":1e999}', /Infinity/],
  ]) {
    const refusal = await memory.import(streamOf(`{"key":"j","value":1}\n${line}`)).catch((error) => error);
    expect(refusal).toEqual(failure("invalid_import", message));
    expect(refusal.message).toContain("Line 2");
  }
  expect(await memory.history()).toHaveLength(2);
});
