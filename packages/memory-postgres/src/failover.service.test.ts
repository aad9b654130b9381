import { analyze } from "@noclobber/anomaly";
import { startPostgres } from "@noclobber-tooling/testing/postgres";
import { wordEmbedder } from "@noclobber-tooling/testing/stores";
import { expect, onTestFinished, test } from "vitest";
import { startProxy } from "./testing/proxy.ts";
import { open, sql } from "./testing/server.ts";

const until = (condition) => expect.poll(condition, { timeout: 120_000, interval: 10 }).toBe(true);

async function start(options) {
  const server = await startPostgres(options);
  onTestFinished(server.stop);
  return server;
}

async function configure(server, name, value) {
  await sql(`ALTER SYSTEM SET ${name} = '${value}'`, server.url);
  await sql("SELECT pg_reload_conf()", server.url);
  await until(async () => (await sql(`SHOW ${name}`, server.url)).rows[0][name] === value);
}

/** Four agents commit without pause. Each commit adds a note, and 1 to one of two counters. */
async function startLoad(url) {
  const options = { lockTimeout: 120_000, embed: wordEmbedder(8) };
  const agents = await Promise.all(Array.from({ length: 4 }, () => open(url, options)));
  const acknowledged = [];
  const errors = [];
  let isStopping = false;
  const work = async (memory, agent) => {
    for (let round = 0; !isStopping; round++) {
      const key = `note/${agent}.${round}`;
      await memory.transact({ maxAttempts: 1000 }, async (tx) => {
        if (round % 2 === 0) tx.put("read", ((await tx.get("read")) ?? 0) + 1);
        else tx.increment("blind");
        tx.put(key, `the ${key}`);
      });
      acknowledged.push(key);
    }
  };
  const working = agents.map((memory, agent) => work(memory, agent).catch((error) => errors.push(error)));
  const stop = () => {
    isStopping = true;
    return Promise.all(working);
  };
  const commitMore = (count) => {
    const goal = acknowledged.length + count;
    return until(() => acknowledged.length >= goal || errors.length > 0);
  };
  return { memory: agents[0], acknowledged, errors, stop, commitMore };
}

async function lostNotes({ memory, acknowledged }) {
  const items = await memory.items(acknowledged);
  return acknowledged.filter((_, index) => items[index] === undefined);
}

async function expectEachCommitOnce(load) {
  const { memory, acknowledged, errors } = load;
  expect([errors, await lostNotes(load)]).toEqual([[], []]);
  expect((await memory.get("read")) + (await memory.get("blind"))).toBe(acknowledged.length);
  expect(await memory.verify()).toMatchObject({ ok: true, ops: acknowledged.length });
  expect(analyze(await memory.history())).toMatchObject({ level: "l4", serializable: true });
}

test("across crashes of a server that does not wait for its disk by default, each acknowledged commit is there once", async () => {
  const server = await start();
  await configure(server, "synchronous_commit", "off");
  const load = await startLoad(server.url);
  for (let crashes = 0; crashes < 3; crashes++) {
    await load.commitMore(30);
    await server.crash();
    await server.start();
  }
  await load.commitMore(10);
  await load.stop();
  await expectEachCommitOnce(load);
});

/** Under load, the standby stops hearing from the primary, which then dies. The clients' address moves to the standby. */
async function failOver(standbyNames) {
  const primary = await start();
  const replication = await startProxy(primary.url);
  const standby = await start({ standbyOf: replication });
  await configure(primary, "synchronous_standby_names", standbyNames);
  const address = await startProxy(primary.url);
  const load = await startLoad(address.url);
  await load.commitMore(30);
  await until(
    async () => (await sql("SELECT FROM pg_tables WHERE tablename = 'vectors_of_8'", standby.url)).rowCount > 0,
  );

  replication.isSilent = true;
  const goal = load.acknowledged.length + 30;
  const waiting = "SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
  await until(async () => load.acknowledged.length >= goal || (await sql(waiting, primary.url)).rowCount > 0);
  await primary.crash();
  replication.isDown = true;
  replication.reset();
  // For a while, the address leads to a server that only reads.
  address.target = standby.url;
  const ours = "SELECT FROM pg_stat_activity WHERE application_name = 'noclobber'";
  const before = address.connections;
  await until(async () => address.connections > before + 8 || (await sql(ours, standby.url)).rowCount > 0);
  await standby.promote();
  await load.commitMore(10);
  await load.stop();
  return load;
}

test("a failover to a synchronous standby loses nothing that was acknowledged, and no call fails", async () => {
  await expectEachCommitOnce(await failOver("*"));
});

test("in the control, a failover to an asynchronous standby loses commits", async () => {
  expect((await lostNotes(await failOver(""))).length).toBeGreaterThan(0);
});
