import { once } from "node:events";
import { connect, createServer } from "node:net";
import { analyze } from "@noclobber/anomaly";
import { openMemory } from "@noclobber/memory";
import { openWithSeams } from "@noclobber/memory/internal";
import { postgres } from "@noclobber/memory-postgres";
import { runExamples } from "@noclobber-tooling/testing";
import { startPostgres } from "@noclobber-tooling/testing/postgres";
import { newStoreName, wordEmbedder } from "@noclobber-tooling/testing/stores";
import pg from "pg";
import { expect, inject, onTestFinished, test, vi } from "vitest";

const SERVER = inject("postgres").url;
const failure = (code, message = /./) => expect.objectContaining({ code, message: expect.stringMatching(message) });

async function open(url, options = {}, seams = {}) {
  const memory = await openWithSeams(postgres(url), options, seams);
  onTestFinished(() => memory.close());
  return memory;
}

async function sql(text, url = SERVER) {
  const client = new pg.Client(url);
  await client.connect();
  return client.query(text).finally(() => client.end());
}

test.for(["packages/memory-postgres/README.md", "apps/docs/pages/postgres.md"])(
  "the example of %s prints what it says",
  (page) => {
    vi.stubEnv("DATABASE_URL", newStoreName());
    const [{ printed, says }] = runExamples(page);
    expect(printed).toEqual(says);
  },
);

test("connections that all create one store at once share it", async () => {
  await sql("CREATE DATABASE fresh");
  const url = SERVER.replace(/postgres$/, "fresh");
  const all = await Promise.all(Array.from({ length: 6 }, () => open(url, { embed: wordEmbedder() })));
  await Promise.all(all.map((memory, at) => memory.put(`k${at}`, "text")));
  expect(await all[0].verify()).toMatchObject({ ok: true, keys: 6, vectors: 6 });
});

test("keys keep their order and their case in a database with another collation, and another encoding is refused", async () => {
  await sql("CREATE DATABASE english TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'");
  const memory = await open(SERVER.replace(/postgres$/, "english"));
  const tx = await memory.begin();
  for (const key of ["a/b", "B", "a-", "ab", "A/b"]) await memory.put(key, "tea");
  const keys = ({ items, hits = items }) => hits.map(({ key }) => key);
  expect(keys(await memory.list())).toEqual(["A/b", "B", "a-", "a/b", "ab"]);
  expect([keys(await memory.search("tea", { prefix: "a/" })), keys(await tx.list())]).toEqual([["a/b"], []]);
  await sql("CREATE DATABASE latin TEMPLATE template0 ENCODING LATIN1");
  await expect(open(SERVER.replace(/postgres$/, "latin"))).rejects.toEqual(failure("cannot_access", /LATIN1.*UTF8/));
});

test("a schema with other tables is refused untouched", async () => {
  await sql("CREATE SCHEMA theirs; CREATE TABLE theirs.head (format int)");
  await expect(open(`${SERVER}?schema=theirs`)).rejects.toEqual(failure("not_a_store"));
  expect((await sql("SELECT 1 FROM pg_tables WHERE schemaname = 'theirs'")).rowCount).toBe(1);
});

test("a wrong URL, role or schema is a clear error that shows no password", async () => {
  const proxy = await startCutter();
  proxy.isDown = true;
  const withPassword = (url) => url.replace("tester@", "tester:hunter2@");
  const hidden = /^(?!.*hunter2)/;
  await expect(open(withPassword(proxy.urlOf(SERVER)))).rejects.toEqual(failure("store_unreachable", hidden));
  await expect(open(`${withPassword(SERVER)}-absent`)).rejects.toEqual(failure("cannot_access", hidden));
  await sql("CREATE ROLE guest LOGIN");
  await expect(open(`${SERVER.replace("tester", "guest")}?schema=guests`)).rejects.toEqual(
    failure("cannot_access", /privileges/),
  );
  expect(() => postgres("mysql://ann:hunter2@db")).toThrow(failure("invalid_option", hidden));
  expect(() => postgres(SERVER, { schema: 'a"; DROP' })).toThrow(failure("invalid_option"));
  expect(() => postgres(`${SERVER}?schema=a"b`)).toThrow(failure("invalid_option"));
});

/** Stands before the server. Once armed, it cuts the connection of the next COMMIT, before or after passing that on. */
async function startCutter() {
  const proxy = { cut: null, isDown: false, staysDown: false };
  const server = createServer((client) => {
    if (proxy.isDown) return void client.destroy();
    const upstream = connect(new URL(SERVER).port, "127.0.0.1");
    for (const socket of [client, upstream]) socket.on("error", () => {});
    upstream.pipe(client);
    client.on("end", () => upstream.end());
    client.on("data", (bytes) => {
      if (proxy.cut === null || !bytes.includes("COMMIT\0")) return void upstream.write(bytes);
      upstream.unpipe(client).resume();
      upstream.end(proxy.cut === "after" ? bytes : "");
      Object.assign(proxy, { cut: null, isDown: proxy.staysDown });
      client.destroy();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return Object.assign(proxy, { urlOf: (url) => url.replace(/:\d+\//, `:${server.address().port}/`) });
}

/** The seam that takes the guard out: a commit that runs again cannot find its own token. */
const FORGETFUL = {
  driver: (real) =>
    new Proxy(real, {
      get: (_, name) =>
        name !== "write"
          ? real[name]?.bind?.(real)
          : (section) =>
              real.write((session, head) => {
                const all = (text, ...values) =>
                  session.all(text.startsWith("SELECT token") ? `${text} AND false` : text, ...values);
                return section(
                  new Proxy(session, { get: (_, call) => (call === "all" ? all : session[call].bind(session)) }),
                  head,
                );
              }),
    }),
};

test.for([
  ["before", "lands once", {}, 1],
  ["after", "lands once", {}, 1],
  ["after", "lands twice in the control, which does not look first", FORGETFUL, 2],
])("a commit whose connection dies %s the server gets COMMIT %s", async ([cut, , seams, count]) => {
  const proxy = await startCutter();
  const memory = await open(proxy.urlOf(newStoreName()), {}, seams);
  proxy.cut = cut;
  const receipt = await memory.increment("n");
  expect([proxy.cut, receipt.version, await memory.get("n")]).toEqual([null, count, count]);
});

test("if the server cannot be asked, the error says that the outcome is unknown, and an idempotency key settles it", async () => {
  const proxy = await startCutter();
  const name = newStoreName();
  await open(name);
  const memory = await open(proxy.urlOf(name), { lockTimeout: 200 });
  Object.assign(proxy, { cut: "after", staysDown: true });
  await expect(memory.increment("n", 1, { idempotencyKey: "one" })).rejects.toEqual(failure("commit_unknown"));
  await expect(memory.increment("n")).rejects.toEqual(failure("store_unreachable", /Nothing was written/));
  proxy.isDown = false;
  await memory.increment("n", 1, { idempotencyKey: "one" });
  expect(await memory.get("n")).toBe(1);
});

test("a purge says so if another program's old snapshot would keep the text in the files", async () => {
  const name = newStoreName();
  const memory = await open(name);
  await memory.put("secret", "text");
  const [impatient, other] = [await open(name, { lockTimeout: 200 }), new pg.Client(SERVER)];
  await other.connect();
  await other.query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
  const purging = impatient.purge("secret").finally(() => other.end());
  await expect(purging).rejects.toEqual(failure("store_locked", /may still be in the database's files/));
  expect(await memory.purge("secret")).toMatchObject({ versions: 0 });
});

test("a full disk is a clear error that changes nothing", async () => {
  const name = newStoreName();
  const memory = await open(name);
  const schema = new URL(name).searchParams.get("schema");
  await sql(`
    CREATE FUNCTION ${schema}.full() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
    CREATE TRIGGER no_room BEFORE INSERT ON ${schema}.ops EXECUTE FUNCTION ${schema}.full()`);
  await expect(memory.put("k", "text")).rejects.toEqual(failure("disk_full"));
  expect(await memory.verify()).toMatchObject({ ok: true, keys: 0 });
});

test("across crashes of the server under load, every acknowledged commit is there once, and none in part", async () => {
  const server = await startPostgres();
  onTestFinished(server.stop);
  const options = { lockTimeout: 120_000, embed: wordEmbedder(8) };
  const agents = await Promise.all(Array.from({ length: 4 }, () => openMemory(postgres(server.url), options)));
  const acknowledged = [];
  let [restarts, isRestarting] = [0, false];
  const restart = async () => {
    isRestarting = true;
    await server.crash();
    await server.start();
    [restarts, isRestarting] = [restarts + 1, false];
  };
  const work = async (memory, agent) => {
    for (let round = 0; restarts < 3 || round % 10 !== 0; round++) {
      const name = `${agent}.${round}`;
      await memory.transact({ maxAttempts: 1000 }, async (tx) => {
        if (round % 2 === 0) tx.put("read", ((await tx.get("read")) ?? 0) + 1);
        else tx.increment("blind");
        tx.put(`note/${name}`, `note ${name}`);
      });
      if (acknowledged.push(`note/${name}`) % 40 === 0 && restarts < 3 && !isRestarting) void restart();
    }
  };
  await Promise.all(agents.map(work));
  const [memory] = agents;
  expect((await memory.list("note/")).items.map(({ key }) => key)).toEqual(acknowledged.sort());
  expect((await memory.get("read")) + (await memory.get("blind"))).toBe(acknowledged.length);
  expect(await memory.verify()).toMatchObject({ ok: true, ops: acknowledged.length });
  expect(analyze(await memory.history())).toMatchObject({ level: "l4", serializable: true });
  await Promise.all(agents.map((one) => one.close()));
});
