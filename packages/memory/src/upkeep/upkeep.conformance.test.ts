import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { onPostgres, wordEmbedder } from "@noclobber-tooling/testing/stores";
import { expect, inject, test } from "vitest";
import { contentsOf, expectConsistent, failure, keysOf, open, openFilled, signalled } from "../testing/fixtures.js";

/** All bytes that the database has for the store. */
async function bytesOf(memory) {
  if (!onPostgres())
    return readdirSync(dirname(memory.name))
      .map((name) => readFileSync(join(dirname(memory.name), name), "latin1"))
      .join();
  await memory.driver.readCommitted((session) => session.define("CHECKPOINT"));
  const files = await memory.sql(
    "SELECT pg_relation_filepath(oid) AS path FROM pg_class WHERE relnamespace = current_schema()::regnamespace AND relkind <> 'v'",
  );
  return files.map(({ path }) => readFileSync(join(inject("postgres").folder, "data", path), "latin1")).join();
}

test("purge leaves no trace of a key's name or values in the database's files", async () => {
  const others = Object.fromEntries(Array.from({ length: 1100 }, (_, index) => [`k${index}`, `note ${index}`]));
  const memory = await openFilled(others, { embed: wordEmbedder(8) });
  await memory.put("people/zebulon", "first xylophonist");
  await memory.transact({ idempotencyKey: "about zebulon" }, async (tx) => {
    const old = await tx.get("people/zebulon");
    await tx.list("people/zebulon");
    await tx.search("xylophonist", { prefix: "people/zebulon", mode: "text" });
    tx.put("people/zebulon", [old, "quixotic"]);
    tx.effect("mail", old);
    return old;
  });
  await memory.append("people/zebulon", "jazzercise");
  await memory.search("quixotic");
  await expect(memory.purge("people/zebulon")).rejects.toEqual(failure("effects_undelivered", /op3\.1/));
  await memory.dispatch(() => {});
  const reader = await memory.reopen();
  const purged = signalled();
  await reader.search("quixotic");
  await reader.watch({ prefix: "people/", onChange: purged.fire });

  const secrets = /zebulon|ylophonist|uixotic|azzercise/gi;
  expect(new Set((await bytesOf(memory)).toLowerCase().match(secrets)).size).toBe(4);
  expect(await memory.purge("people/zebulon")).toEqual({ op: "op5", version: 5, versions: 3 });
  expect((await bytesOf(memory)).match(secrets)).toBeNull();

  expect(await purged).toMatchObject({ kind: "purge", key: "(purged 5.1)" });
  expect(await contentsOf(memory)).toEqual(others);
  expect(keysOf(await reader.search("quixotic", { limit: 2000 }))).toHaveLength(1100);
  expect((await memory.history())[2]).toMatchObject({ read_set: ["(purged 5.1)"], depends_on: ["op2"] });
  expect(await memory.retract("op2")).toMatchObject({ retracted: ["op2", "op3"], restored: [] });
  await memory.put("people/zebulon", "anew", { ifVersion: null });
  await expectConsistent(memory);
});

test("purge erases the queries that history keeps, also of an op that found nothing", async () => {
  const memory = await openFilled({ secret: "text" });
  await memory.transact(async (tx) => tx.put("found", (await tx.search("xylophonist")).hits.length));
  expect(await bytesOf(memory)).toMatch(/ylophonist/);
  await memory.purge("secret");
  expect(await bytesOf(memory)).not.toMatch(/ylophonist/i);
});

test("a purge by prefix erases deleted keys, keys that were only looked for, and ranges, and can put off its scrub", async () => {
  const memory = await openFilled({ "customers/zebulon/tea": "xylophonist", "customers/zebra": "stays" });
  await memory.put("customers/zebulon/gone", "quixotic");
  await memory.delete("customers/zebulon/gone");
  await memory.transact(async (tx) => {
    await tx.get("customers/zebulon/never written");
    for (const prefix of ["customers/zebulon", "customers/zebulon/t"]) await tx.list(prefix);
    await tx.list("customers/", { after: "customers/zebulon/a" });
    tx.put("answer", 1);
  });
  await memory.put("customers/zebulon/tea", 1, { ifVersion: null }).catch(() => {});
  expect(await memory.purge({ prefix: "customers/zebulon/" }, { scrub: false })).toEqual({
    op: "op5",
    version: 5,
    versions: 3,
  });
  expect(await contentsOf(memory)).toEqual({ answer: 1, "customers/zebra": "stays" });
  expect(await bytesOf(memory)).toMatch(/zebulon/);
  await memory.scrub();
  expect(await bytesOf(memory)).not.toMatch(/zebulon|ylophonist|uixotic/i);
  expect(await memory.purge({ prefix: "typo/" }, { scrub: false })).toMatchObject({
    versions: 0,
    unmatched: ["typo/"],
  });
  for (const target of [{ prefix: undefined }, {}, { prefix: "a", dryRun: true }])
    await expect(memory.purge(target)).rejects.toMatchObject({ code: expect.stringMatching(/^invalid_/) });
  await expectConsistent(memory);
});

test("a purge restarts only the transactions that saw what it erased", async () => {
  const memory = await openFilled({ "customers/ann/tea": "green", "customers/bob/tea": "black" });
  const reads = [
    (tx) => tx.list("customers/bob/"),
    (tx) => tx.get("customers/bob/tea"),
    (tx) => tx.list("customers/"),
    (tx) => tx.search("green"),
  ];
  const transactions = await Promise.all(reads.map(() => memory.begin()));
  for (const [index, tx] of transactions.entries()) await reads[index](tx);
  await memory.purge({ prefix: "customers/ann/" }, { scrub: false });
  expect(await transactions[0].get("customers/bob/tea")).toBe("black");
  const outcomes = [];
  for (const [index, tx] of transactions.entries()) {
    tx.put(`answers/${index}`, index);
    outcomes.push(
      await tx.commit().then(
        () => "committed",
        ({ code }) => code,
      ),
    );
  }
  expect(outcomes).toEqual(["committed", "committed", "conflict", "conflict"]);
  await expectConsistent(memory);
});

test("purge says which of its keys matched nothing, and a deleted key matches", async () => {
  const memory = await openFilled({ "customers/ann/name": "Ann", gone: 1 });
  await memory.delete("gone");
  expect(await memory.purge("customers/ann/")).toMatchObject({ versions: 0, unmatched: ["customers/ann/"] });
  expect(await memory.purge(["typo", "gone"])).toMatchObject({ versions: 2, unmatched: ["typo"] });
  expect(await contentsOf(memory)).toEqual({ "customers/ann/name": "Ann" });
});

test("a purge that a reader holds up says that the text may remain, and purging again finishes it", async () => {
  const memory = await (await openFilled({ secret: "xylophonist" })).reopen({ lockTimeout: 200 });
  const reading = signalled();
  const release = signalled();
  const reader = (await memory.reopen()).driver.read(function* () {
    reading.fire();
    yield release;
  });
  await reading;
  await expect(memory.purge("secret")).rejects.toEqual(failure("store_locked", /keys are gone.*Purge again/));
  release.fire();
  await reader;
  await (await memory.reopen({})).purge("secret");
  expect(await bytesOf(memory)).not.toMatch(/ylophonist/i);
});

test("a transaction that read a key runs again after its purge, and cannot write the text back", async () => {
  const memory = await openFilled({ secret: "text", other: 1 });
  const attempts = await memory.transact(async (tx) => {
    const secret = await tx.get("secret");
    if (tx.attempt === 1) await memory.purge("secret");
    if (tx.attempt === 2) await memory.purge("nothing");
    if (tx.attempt === 2) await tx.get("other");
    tx.put("copy", secret ?? null);
    return tx.attempt;
  });
  expect([attempts, await memory.get("copy")]).toEqual([2, null]);
});

test.for([
  ["DELETE FROM scoped_entries WHERE key = 'a'", /latest version is not listed: "a"/],
  ["UPDATE scoped_entries SET id = 1 WHERE key = 'a'", /not at its latest version: "a"/],
  ["DELETE FROM scoped_versions WHERE id = 1", /lacks some of its writes: "op1"/],
  ["DELETE FROM scoped_ops WHERE seq = 1", /belongs to no op/],
  ["UPDATE scoped_versions SET previous = 0 WHERE id = 3", /does not follow/],
  ["UPDATE scoped_versions SET value = '\"other\"' WHERE id = 3", /text index is out of step: "a"/],
  ["UPDATE scoped_versions SET value = '{' WHERE id = 3", /not JSON: "a"/],
  ["UPDATE scoped_versions SET text = '' WHERE id = 3", /2 indexed texts, where it should have 1/],
  ["DELETE FROM vectors_of_8 WHERE id = 3", /no vector: "a"/],
  ["UPDATE vectors_of_8 SET ended = NULL", /3 vectors, where it should have 2/],
])("verify finds the damage of %s", async ([damage, problem]) => {
  const memory = await openFilled({ a: "one", b: "two" }, { embed: wordEmbedder(8) });
  await memory.put("a", "three");
  // A search catches the text index up.
  await memory.search("three");
  expect(await memory.verify()).toEqual({ ok: true, keys: 2, ops: 2, vectors: 2, problems: [] });
  await memory.sql(damage);
  const { ok, problems } = await memory.verify();
  expect([ok, problems.join()]).toEqual([false, expect.stringMatching(problem)]);
});

test("a long call reports its progress, and stops when it is told to", async () => {
  const memory = await openFilled(Object.fromEntries(Array.from({ length: 300 }, (_, index) => [`k${index}`, index])));
  const stopping = new AbortController();
  const reports = [];
  const onProgress = (progress) => reports.push(progress) === 2 && stopping.abort(new Error("enough"));
  await expect(memory.verify({ signal: stopping.signal, onProgress })).rejects.toThrow("enough");
  expect(reports).toEqual([
    { done: 128, total: 300 },
    { done: 256, total: 300 },
  ]);
  await memory.put("k", 1);
  await expect((await open()).reembed()).rejects.toEqual(failure("embedding_required"));
});
