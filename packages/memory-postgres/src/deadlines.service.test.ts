import { wordEmbedder } from "@noclobber-tooling/testing/stores";
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { APPEND, startProxy } from "./testing/proxy.ts";
import { failure, newStore, open, SERVER, schemaOf, sql } from "./testing/server.ts";

const QUEUED = 30;

async function openBehindProxy(options) {
  const url = newStore();
  const direct = await open(url);
  const proxy = await startProxy(url);
  return { direct, proxy, memory: await open(proxy.url, options) };
}

function errorsOf(call) {
  return Promise.all(Array.from({ length: QUEUED }, () => call().catch((error) => error)));
}

// A try on a silent connection ends that connection, so the count of new ones is the count of waits in a row.
test.for([
  ["commits that cannot share a batch", (memory) => memory.put("k", 1, { ifVersion: null })],
  ["writes that take the lock", (memory) => memory.purge("k")],
])("on a silent connection, queued %s fail together, and later ones work", async ([, write]) => {
  const { proxy, memory } = await openBehindProxy({ lockTimeout: 100 });
  proxy.isSilent = true;
  expect(await errorsOf(() => write(memory))).toEqual(
    Array(QUEUED).fill(failure("store_unreachable", /Nothing was written/)),
  );
  expect(proxy.connections).toBeLessThanOrEqual(4);
  proxy.isSilent = false;
  expect(await memory.put("k", 1)).toEqual({ op: "op1", version: 1 });
});

test("a read on a silent connection fails, and so does an open", async () => {
  const { proxy, memory } = await openBehindProxy({ lockTimeout: 100 });
  proxy.isSilent = true;
  const calls = [
    memory.get("k"),
    memory.list(),
    memory.transact((tx) => tx.get("k")),
    open(proxy.url, { lockTimeout: 100 }),
  ];
  const errors = await Promise.all(calls.map((call) => call.catch((error) => error)));
  expect(errors).toEqual(Array(calls.length).fill(failure("store_unreachable")));
});

test("a signal ends the wait of a write that was sent, as unknown, and of one behind it, as never made", async () => {
  const { direct, proxy, memory } = await openBehindProxy({ lockTimeout: 3_600_000 });
  const aborting = new AbortController();
  const put = (key) => memory.put(key, 1, { signal: aborting.signal }).catch((error) => error);
  const holding = proxy.hold(APPEND);
  const sent = put("sent");
  const held = await holding;
  const queued = put("queued");
  aborting.abort();
  expect([await sent, await queued]).toEqual([failure("commit_unknown", /aborted/), aborting.signal.reason]);
  await held.deliver();
  held.cut();
  await memory.put("later", 1);
  expect((await direct.list()).items.map(({ key }) => key)).toEqual(["later", "sent"]);
});

test("a signal ends the wait of a write that has yet to embed its text", async () => {
  const { direct, proxy, memory } = await openBehindProxy({ lockTimeout: 3_600_000, embed: wordEmbedder(4) });
  const aborting = new AbortController();
  const holding = proxy.hold("scoped_versions");
  const writing = memory.put("k", "tea", { signal: aborting.signal }).catch((error) => error);
  const held = await holding;
  aborting.abort();
  expect(await writing).toBe(aborting.signal.reason);
  held.drop();
  held.cut();
  await memory.close();
  expect(await direct.history()).toEqual([]);
});

test("a server that takes longer than lockTimeout to store a large commit is not taken for gone", async () => {
  const url = newStore();
  const schema = schemaOf(url);
  await open(url);
  await sql(`
    CREATE FUNCTION ${schema}.slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(1.5); RETURN NULL; END';
    CREATE TRIGGER slow BEFORE INSERT ON ${schema}.scoped_versions EXECUTE FUNCTION ${schema}.slow()`);
  const memory = await open(url, { lockTimeout: 100 });
  expect(await memory.put("k", "tea ".repeat(100_000))).toEqual({ op: "op1", version: 1 });
});

test("close() ends calls that have no deadline of their own, if the server has gone silent", async () => {
  const { proxy, memory } = await openBehindProxy({ lockTimeout: 100 });
  const holding = proxy.hold("scoped_entries");
  const verifying = memory.verify().catch((error) => error);
  await holding;
  proxy.isSilent = true;
  const writing = memory.put("k", 1).catch((error) => error);
  await memory.close();
  expect([await verifying, await writing]).toEqual(Array(2).fill(failure("store_unreachable")));
});

async function lockScope(url, scope) {
  const client = new pg.Client(SERVER);
  await client.connect();
  onTestFinished(() => client.end());
  await client.query(`BEGIN; SELECT FROM ${schemaOf(url)}.scopes WHERE scope = '${scope}' FOR UPDATE`);
  return () => client.query("ROLLBACK");
}

test("a lock on one scope delays its writes, and nothing else", async () => {
  const url = newStore();
  const memory = await open(url, { lockTimeout: 3_600_000 });
  const locked = memory.scope("locked");
  const other = memory.scope("other");
  await Promise.all([locked.put("n", 0), other.put("n", 0)]);
  const unlock = await lockScope(url, "locked");
  let done = 0;
  const waiting = Array.from({ length: QUEUED }, () => locked.increment("n").then(() => done++));
  const blocked = `SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE '%${schemaOf(url)}%'`;
  await expect.poll(async () => (await sql(blocked)).rowCount, { timeout: 60_000 }).toBe(1);

  for (const free of [memory, other, memory.scope("new"), locked.scope("inner")]) {
    await free.transact(async (tx) => tx.put("n", ((await tx.get("n")) ?? 0) + 1));
    await free.purge("n", { scrub: false });
  }
  expect([done, await locked.get("n")]).toEqual([0, 0]);
  await unlock();
  await Promise.all(waiting);
  expect(await locked.get("n")).toBe(QUEUED);
});

test("writes behind a lock that stays fail as locked, and write nothing", async () => {
  const url = newStore();
  const direct = await open(url);
  const memory = await open(url, { lockTimeout: 100 });
  const unlock = await lockScope(url, "");
  const errors = await errorsOf(() => memory.put("k", 1, { ifVersion: null }));
  expect(errors).toEqual(Array(QUEUED).fill(failure("store_locked")));
  await unlock();
  expect(await direct.history()).toEqual([]);
});
