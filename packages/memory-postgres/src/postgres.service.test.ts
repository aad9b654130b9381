import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { postgres } from "@noclobber/memory-postgres";
import { runExamples } from "@noclobber-tooling/testing";
import { startPostgres } from "@noclobber-tooling/testing/postgres";
import { wordEmbedder } from "@noclobber-tooling/testing/stores";
import pg from "pg";
import { expect, onTestFinished, test, vi } from "vitest";
import { startProxy } from "./testing/proxy.ts";
import { failure, newDatabase, newName, newStore, open, SERVER, schemaOf, sql } from "./testing/server.ts";

const FORMAT_1 = readFileSync(join(import.meta.dirname, "../../../tooling/release/fixtures/memory-1.sql"));
/** The vectors of that fixture have this model's name and length. */
const EMBEDDING = { embed: wordEmbedder(3), model: "words" };

function restore(url, dump) {
  execFileSync("psql", [url, "--quiet", "--set=ON_ERROR_STOP=1"], { input: dump });
}

/** Inserts, updates and deletes rows of the store's tables, and searches them. */
async function expectToWork(url) {
  const memory = await open(url, { ...EMBEDDING, retentionDays: 1e6 });
  await memory.put("drink", "coffee");
  await memory.put("drink", "oolong");
  for (const mode of ["text", "substring", "vector"])
    expect((await memory.search("oolong", { mode })).hits[0].key).toBe("drink");
  await memory.transact({ claim: ["drink"] }, (tx) => tx.delete("drink"));
  await memory.scope("inner").append("log", "tea");
  await memory.purge("drink", { scrub: false });
  expect(await memory.verify()).toMatchObject({ ok: true });
  await memory.close();
}

test.for(["packages/memory-postgres/README.md", "apps/docs/pages/postgres.md"])(
  "the examples of %s print what they say",
  (page) => {
    vi.stubEnv("DATABASE_URL", newStore());
    const examples = runExamples(page);
    expect(examples).not.toEqual([]);
    for (const { printed, says } of examples) expect(printed).toEqual(says);
  },
);

test("connections that all create one store at once share it", async () => {
  await sql("CREATE DATABASE fresh");
  const url = SERVER.replace(/postgres$/, "fresh");
  const memories = await Promise.all(Array.from({ length: 6 }, () => open(url, { embed: wordEmbedder() })));
  await Promise.all(memories.map((memory, index) => memory.put(`k${index}`, "text")));
  expect(await memories[0].verify()).toMatchObject({ ok: true, keys: 6, vectors: 6 });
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
  const proxy = await startProxy(SERVER);
  proxy.isDown = true;
  const withPassword = (url) => url.replace("tester@", "tester:hunter2@");
  const hidden = /^(?!.*hunter2)/;
  await expect(open(withPassword(proxy.url))).rejects.toEqual(failure("store_unreachable", hidden));
  await expect(open(`${withPassword(SERVER)}-absent`)).rejects.toEqual(failure("cannot_access", hidden));
  await sql("CREATE ROLE guest LOGIN");
  await expect(open(`${SERVER.replace("tester", "guest")}?schema=guests`)).rejects.toEqual(
    failure("cannot_access", /privileges/),
  );
  expect(() => postgres("mysql://ann:hunter2@db")).toThrow(failure("invalid_option", hidden));
  expect(() => postgres(SERVER, { schema: 'a"; DROP' })).toThrow(failure("invalid_option"));
  expect(() => postgres(`${SERVER}?schema=a"b`)).toThrow(failure("invalid_option"));
});

test("a purge says so if another program's old snapshot would keep the text in the files", async () => {
  const name = newStore();
  const memory = await open(name);
  await memory.put("secret", "text");
  const impatient = await open(name, { lockTimeout: 200 });
  const other = new pg.Client(SERVER);
  await other.connect();
  await other.query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
  const purging = impatient.purge("secret").finally(() => other.end());
  await expect(purging).rejects.toEqual(failure("store_locked", /may still be in the database's files/));
  expect(await memory.purge("secret")).toMatchObject({ versions: 0 });
});

test("a full disk is a clear error that changes nothing", async () => {
  const name = newStore();
  const memory = await open(name);
  const schema = schemaOf(name);
  await sql(`
    CREATE FUNCTION ${schema}.full() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
    CREATE TRIGGER no_room BEFORE INSERT ON ${schema}.scoped_ops EXECUTE FUNCTION ${schema}.full()`);
  await expect(memory.put("k", "text")).rejects.toEqual(failure("disk_full"));
  expect(await memory.verify()).toMatchObject({ ok: true, keys: 0 });
});

test("a role with the manual's grants reads and writes, and its purge names the role that can scrub", async () => {
  const url = await newDatabase();
  const role = newName();
  const owner = await open(url, EMBEDDING);
  await owner.put("secret", "text");
  const manual = readFileSync(join(import.meta.dirname, "../../../apps/docs/pages/postgres.md"), "utf8");
  await sql(`CREATE ROLE ${role} LOGIN; REVOKE ALL ON ALL FUNCTIONS IN SCHEMA noclobber FROM PUBLIC`, url);
  await sql(manual.match(/```sql\n(.*?)```/s)[1].replaceAll("TO agents", `TO ${role}`), url);
  await expectToWork(url.replace("tester", role));
  const memory = await open(url.replace("tester", role));
  await expect(memory.purge("secret")).rejects.toEqual(
    failure("cannot_access", new RegExp(`role ${role}.*owner, tester`)),
  );
  expect(await memory.get("secret")).toBeUndefined();
});

test("a role that could write a store of format 1 can write it after the migration", async () => {
  const url = await newDatabase();
  const role = newName();
  restore(url, FORMAT_1);
  await sql(
    `CREATE ROLE ${role} LOGIN; GRANT USAGE ON SCHEMA noclobber TO ${role};
     GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA noclobber TO ${role};
     ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC`,
    url,
  );
  const early = await open(url.replace("tester", role), EMBEDDING);
  expect(await early.get("plan")).toMatchObject({ step: 2 });
  await expect(early.put("k", 1)).rejects.toEqual(failure("cannot_access", /older format/));
  await open(url);
  await early.put("k", 1);
  await expectToWork(url.replace("tester", role));
});

test.for([
  ["a new store", ""],
  ["a store of format 1", FORMAT_1],
])("%s works under a publication of all tables", async ([, dump]) => {
  const url = await newDatabase();
  restore(url, dump);
  await sql("CREATE PUBLICATION everything FOR ALL TABLES; CREATE TABLE keyless (n int)", url);
  await expect(sql("UPDATE keyless SET n = 1", url)).rejects.toThrow(/replica identity/);
  await expectToWork(url);
});

test("the extensions may be in any schema, and a dump with no comments restores", async () => {
  const url = await newDatabase();
  const copy = await newDatabase();
  await sql(
    `CREATE SCHEMA "Their Extensions"; CREATE EXTENSION pg_trgm SCHEMA "Their Extensions";
     CREATE SCHEMA other; CREATE EXTENSION vector SCHEMA other`,
    url,
  );
  await expectToWork(url);
  restore(copy, execFileSync("pg_dump", ["--no-comments", url]));
  expect(await (await open(copy)).scope("inner").get("log")).toEqual(["tea"]);
  await expectToWork(copy);
});

test("a self-signed server is refused under sslmode=require, and both cures that the error names work", async () => {
  const server = await startPostgres();
  onTestFinished(server.stop);
  const request =
    "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1,DNS:localhost";
  await server.run("openssl", ...request.split(" "), "-keyout", "data/server.key", "-out", "data/server.crt");
  await sql("ALTER SYSTEM SET ssl = on", server.url);
  await server.crash();
  await server.start();
  await expect(open(`${server.url}?sslmode=require`)).rejects.toEqual(
    failure("cannot_access", /sslrootcert=FILE.*sslmode=no-verify/),
  );
  for (const cure of ["sslmode=no-verify", `sslmode=require&sslrootcert=${server.folder}/data/server.crt`])
    await (await open(`${server.url}?${cure}`)).put("k", 1);
});
