// Each fixture was written by the release that brought its format. Never write one again: add one for a new version.
import { execFileSync, spawn } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client, InMemoryTransport } from "@modelcontextprotocol/client";
import { openIndex } from "@noclobber/epoch-index";
import { NoclobberStore } from "@noclobber/langgraph";
import { createMemoryServer } from "@noclobber/mcp";
import { openMemory } from "@noclobber/memory";
import { findToken, listTokens, requiresToken } from "@noclobber/memory/internal";
import { folder, listVersions, openSync, resolveConflicts, restoreVersion } from "@noclobber/sync";
import { VectorIndex } from "@noclobber/vector-index";
import { scratchFolder } from "@noclobber-tooling/testing";
import { newStoreName, onPostgres, toMemoryTarget } from "@noclobber-tooling/testing/stores";
import { expect, inject, onTestFinished, test, vi } from "vitest";

const fixture = (name) => join(import.meta.dirname, "../fixtures", name);

function copyOf(name) {
  const path = join(realpathSync(scratchFolder()), name);
  cpSync(fixture(name), path, { recursive: true });
  return path;
}

/** The embedder that the fixtures were written with. */
const embed = (texts) => texts.map((text) => ["tea", "plan", "Ann"].map((word) => Number(text.includes(word)) + 0.01));

async function open(name) {
  // Their history must not run out as they age.
  const memory = await openMemory(toMemoryTarget(name), { embed, model: "words", retentionDays: 1e6 });
  onTestFinished(() => memory.close());
  return memory;
}

async function expectWhole(memory) {
  expect(await memory.verify()).toEqual({ ok: true, keys: 7, ops: 12, vectors: 5, problems: [] });
  expect(await memory.entry("plan")).toEqual({ value: { step: 2, text: "a plan" }, version: 2 });
  expect((await memory.versions("log")).map(({ value }) => value)).toEqual([["two"], ["one", "two"], ["one"]]);
  expect((await memory.history())[1]).toMatchObject({ agent: "planner", read_set: ["plan"], depends_on: ["op1"] });
  expect(await memory.transact({ idempotencyKey: "once" }, () => "again")).toBe("first");
  expect(await memory.transact((tx) => tx.tool("mail"))).toEqual({ to: "string" });
  expect(await memory.dispatch(() => {})).toMatchObject({ sent: 1 });
  for (const [query, mode] of [
    ["设备 tea", "text"],
    ["reen t", "substring"],
    ["tea", "vector"],
  ])
    expect((await memory.search(query, { mode })).hits[0].key).toBe("notes/设备");

  expect(await new NoclobberStore(memory).get(["users", "ann"], "a/b")).toMatchObject({ value: { likes: "cake" } });
  const [[ours, theirs], client] = [InMemoryTransport.createLinkedPair(), new Client({ name: "test", version: "1" })];
  await createMemoryServer(memory).connect(ours);
  await client.connect(theirs);
  expect((await client.callTool({ name: "open_nodes", arguments: { names: ["Ann/Lee"] } })).structuredContent).toEqual({
    entities: [{ name: "Ann/Lee", entityType: "person", observations: ["writes"] }],
    relations: [{ from: "x".repeat(300), to: "Ann/Lee", relationType: "knows" }],
  });
  await memory.retract("op2");
  expect(await memory.get("plan")).toEqual({ step: 1 });
}

/** A copy of the fixture of a memory's format, by the name that `--store` takes. */
function storeOf(format) {
  if (!onPostgres()) return copyOf(`memory-${format}.db`);
  const { url } = inject("postgres");
  const database = `fixture_${randomUUID().replaceAll("-", "")}`;
  execFileSync("psql", [url, "-qc", `CREATE DATABASE ${database}`]);
  const own = url.replace(/postgres$/, database);
  execFileSync("psql", [own, "-q", "-v", "ON_ERROR_STOP=1", "-f", fixture(`memory-${format}.sql`)]);
  return own;
}

test("a memory of format 1 opens whole", async () => expectWhole(await open(storeOf(1))));

test("an export of format 1 imports whole", async () => {
  const memory = await open(newStoreName());
  await memory.import(fixture("export-1.jsonl"));
  await expectWhole(memory);
});

/** The fixtures of format 2 hold its hash. It opens nothing else. */
const FIXTURE_TOKEN = "noclobber_8240e6d1e51faea095fda9f68aaa0d648a04a4312c0d2174c4414e8e74250899";

async function expectWholeInFormat2(memory) {
  expect(await memory.verify()).toEqual({ ok: true, keys: 6, ops: 17, vectors: 6, problems: [] });
  expect((await memory.history())[2].search_reads).toEqual([{ query: "tea", prefix: "notes/", matches: [] }]);
  const put = (value) => memory.put("plan", value, { idempotencyKey: "step-1" });
  expect(await put({ text: "a plan", step: 1 })).toEqual({ op: "op1", version: 1, repeated: true });
  await expect(put({ step: 2 })).rejects.toMatchObject({ code: "idempotency_mismatch" });

  const acme = memory.scope("acme");
  expect(await acme.get("log")).toEqual(Array.from({ length: 12 }, (_, at) => `step ${at} of the plan`));
  expect(await acme.items(["brief"])).toMatchObject([{ expires_at: expect.stringMatching(/^21\d\d-/) }]);
  for (const [query, mode] of [
    ["Ann tea", "text"],
    ["likes te", "substring"],
    ["does ann like teas", "keywords"],
    ["Ann tea", "vector"],
  ])
    expect((await acme.search(query, { mode })).hits[0].key).toBe("brief");
  expect(await acme.effects()).toMatchObject([{ lane: "ann", state: "sent", result: { id: 7 } }]);
  expect(await acme.scope("sales").get("note")).toBe("tea");

  const reviewer = { agent: "reviewer", scope: "acme", read_only: true, revoked_at: null };
  expect(await findToken(memory, FIXTURE_TOKEN)).toMatchObject(reviewer);
  expect(await listTokens(memory)).toMatchObject([reviewer, { agent: "planner", revoked_at: expect.any(String) }]);
  expect(await requiresToken(memory)).toBe(true);
}

test("a memory of format 2 opens whole, and its unfinished reembed goes on", async () => {
  const memory = await open(storeOf(2));
  await expectWholeInFormat2(memory);
  // One of the default scope's three is left, and the other scopes have three.
  expect(await memory.reembed()).toEqual({ embedded: 4 });
});

test("an export of format 2 imports whole", async () => {
  const memory = await open(newStoreName());
  await memory.import(fixture("export-2.jsonl"));
  await expectWholeInFormat2(memory);
});

/** A process that runs `prelude`, says that it is ready, and opens the store when its input ends. */
function startOpener(name, prelude = "") {
  const script = `
    import { text } from "node:stream/consumers";
    import { openMemory } from "@noclobber/memory";
    const name = process.argv[1];
    const place = name.startsWith("postgres:") ? (await import("@noclobber/memory-postgres")).postgres(name) : name;
    ${prelude}
    console.log("ready");
    await text(process.stdin);
    await (await openMemory(place, { lockTimeout: 60000 })).close();`;
  const options = { cwd: import.meta.dirname, stdio: ["pipe", "pipe", "inherit"] };
  const child = spawn(process.execPath, ["--input-type=module", "-e", script, name], options);
  return { ready: once(child.stdout, "data"), go: () => child.stdin.end(), ended: once(child, "exit") };
}

test("processes that open a memory of format 1 together all succeed, and it is migrated once", async () => {
  const name = storeOf(1);
  const openers = Array.from({ length: 4 }, () => startOpener(name));
  await Promise.all(openers.map(({ ready }) => ready));
  for (const { go } of openers) go();
  expect(await Promise.all(openers.map(({ ended }) => ended))).toEqual(Array(4).fill([0, null]));
  await expectWhole(await open(name));
});

test("a process that is killed half way through the migration leaves a store that migrates again", async () => {
  const name = storeOf(1);
  // It dies once the old tables are dropped, and before the head has the new format.
  const prelude = `
    const { default: library } = await import("${onPostgres() ? "pg" : "better-sqlite3"}");
    const [connection, method] = library.Client ? [library.Client.prototype, "query"] : [library.prototype, "exec"];
    const real = connection[method];
    const die = () => process.kill(process.pid, "SIGKILL");
    connection[method] = function (sql, ...rest) {
      const result = real.call(this, sql, ...rest);
      return /DROP TABLE ops/.test(sql.text ?? sql) ? (result.then?.(die) ?? die()) : result;
    };`;
  const { go, ended } = startOpener(name, prelude);
  go();
  expect(await ended).toEqual([null, "SIGKILL"]);
  await expectWhole(await open(name));
});

/** Reads all of a memory of format 1 that this connection may not migrate. It exports whole, and refuses a write. */
async function expectReadOnly(name) {
  const memory = await openMemory(toMemoryTarget(name), { embed, model: "words" });
  onTestFinished(() => memory.close());
  expect(await memory.entry("plan")).toEqual({ value: { step: 2, text: "a plan" }, version: 2 });
  expect(await memory.transact({ idempotencyKey: "once" }, () => "again")).toBe("first");
  for (const mode of ["text", "vector"]) expect((await memory.search("tea", { mode })).hits[0].key).toBe("notes/设备");
  await expect(memory.put("plan", 3)).rejects.toMatchObject({ code: "cannot_access" });
  expect([await requiresToken(memory), await listTokens(memory)]).toEqual([false, []]);

  const file = join(scratchFolder(), "export.jsonl");
  await memory.export(file);
  const copy = await open(newStoreName());
  await copy.import(file);
  expect(await memory.history()).toEqual(await copy.history());
  await expectWhole(copy);
  return memory;
}

test.skipIf(onPostgres())("a read-only file of format 1 is read as it is, and left unchanged", async () => {
  const name = storeOf(1);
  // A file's mode would not stop root. SQLite also treats a file as read-only if its header's write version is over 2.
  const bytes = readFileSync(name).fill(3, 18, 19);
  writeFileSync(name, bytes);
  await (await expectReadOnly(name)).close();
  expect(readFileSync(name).equals(bytes)).toBe(true);
});

test.runIf(onPostgres())(
  "a role that may not migrate a memory reads it, and writes once its owner has opened it",
  async () => {
    const name = storeOf(1);
    const grants = "GRANT USAGE ON SCHEMA noclobber TO guest_1; GRANT ALL ON ALL TABLES IN SCHEMA noclobber TO guest_1";
    execFileSync("psql", [name, "-qc", `CREATE ROLE guest_1 LOGIN; ${grants}`]);
    const guest = await expectReadOnly(name.replace("tester@", "guest_1@"));
    await expect(guest.put("plan", 3)).rejects.toThrow(/older format.*role that owns/);
    await open(name);
    await expectWhole(guest);
    expect(await listTokens(guest)).toEqual([]);
  },
);

test("a full-text index of format 1 opens whole, with its cursors", async () => {
  const index = openIndex(copyOf("index-1.db"));
  onTestFinished(() => index.close());
  expect((await index.search("pol-35")).hits).toMatchObject([
    { key: "plan", line: 2, snippet: "POL-358 blocks the release." },
  ]);
  expect((await index.search("设备 release", { ranked: true })).hits).toMatchObject([{ key: "zh" }]);
  const cursor = readFileSync(fixture("index-1.cursor"), "utf8");
  expect(await index.search("release", { cursor })).toMatchObject({ hits: [{ key: "zh" }], cursor_verified: true });
});

test("a vector file of format 1 opens whole", async () => {
  const index = await VectorIndex.deserialize(readFileSync(fixture("vectors-1.bin")));
  expect([index.size, index.metric, index.has(7)]).toEqual([39, "l2", false]);
  expect(index.search([10, 20, 1], 2)).toEqual([
    { id: 10, distance: 0 },
    { id: expect.toBeOneOf([9, 11]), distance: expect.closeTo(Math.sqrt(5), 4) },
  ]);
});

test("a vector file of format 2 opens whole", async () => {
  const index = await VectorIndex.load(fixture("vectors-2.bin"));
  expect([index.size, index.storage, index.has(7), [...index.get(39)]]).toEqual([39, "int8", false, [39, -127, 1]]);
  expect(index.search([10, -127, 1], 1)).toEqual([{ id: 10, distance: 0 }]);
});

function syncedFolders(name) {
  const root = copyOf(name);
  const [local, remote] = [join(root, "local"), join(root, "remote")];
  // Git would be told to ignore `.noclobber`, and the state is named after the remote's path.
  for (const side of [local, remote]) renameSync(join(side, "ours"), join(side, ".noclobber"));
  mkdirSync(join(local, ".noclobber/sync"));
  renameSync(
    join(root, "state.db"),
    join(local, `.noclobber/sync/${createHash("sha256").update(remote).digest("hex").slice(0, 16)}.db`),
  );
  return { local, remote };
}

test("sync's state of format 3 opens whole, with its texts", async () => {
  const { local, remote } = syncedFolders("sync-3");
  // A history lasts for a day, so the clock goes back to when the fixture was written.
  vi.useFakeTimers({ toFake: ["Date"], now: (await listVersions(local)).map(({ kept_at }) => Date.parse(kept_at))[0] });
  onTestFinished(() => vi.useRealTimers());
  expect(await resolveConflicts(local, "merge")).toMatchObject([{ path: "both.txt", problem: null }]);
  writeFileSync(join(local, "plan.txt"), "first\nstale\n");
  await (await openSync({ local, remote: folder(remote), merge: true })).once();
  expect(["both.txt", "plan.txt"].map((name) => readFileSync(join(remote, name), "utf8"))).toEqual([
    "first\ntheirs\nours\n",
    "first\ndownloaded\nstale\n",
  ]);
});

test("sync's state, marker and kept versions of format 1 open whole", async () => {
  const { local, remote } = syncedFolders("sync-1");
  const [kept] = await listVersions(local, "plan.txt");
  await restoreVersion(local, kept.id);
  rmSync(join(remote, "notes/old.txt"));

  // With no state, these would be a conflict and an upload.
  expect(await (await openSync({ local, remote: folder(remote) })).once()).toMatchObject({
    uploaded: 1,
    deleted: 1,
    conflicts: [],
    errors: [],
  });
  expect(readFileSync(join(remote, "plan.txt"), "utf8")).toBe("first\n");
});
