import { existsSync } from "node:fs";
import { openMemory } from "@noclobber/memory";
import { newStoreName, startEmbeddingEndpoint } from "@noclobber-tooling/testing/stores";
import Sqlite from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { noclobber, startCli } from "../testing/cli.js";

/** A store with these entries, which this process has open. `run` runs `noclobber memory` on it. */
async function setUpStore(entries = {}) {
  const name = newStoreName();
  const memory = await openMemory(name);
  onTestFinished(() => memory.close());
  for (const [key, value] of Object.entries(entries)) await memory.put(key, value);
  const env = { ...process.env, NOCLOBBER_STORE: name };
  return { name, memory, env, run: (args, input) => noclobber(["memory", ...args], { env, input }) };
}

test("a value is JSON, or else text, and broken JSON is never taken for text", async () => {
  const { memory, run } = await setUpStore();
  for (const [args, input, value] of [
    [["-5"], undefined, -5],
    [["007"], undefined, "007"],
    [["true", "--string"], undefined, "true"],
    [["-"], '\ufeff{\r\n "a": [null]\r\n}\r\n', { a: [null] }],
  ]) {
    expect(run(["put", "k", ...args], input).status).toBe(0);
    expect(await memory.get("k")).toEqual(value);
  }
  for (const [value, input, cause] of [
    ["{a:1}", undefined, /--string/],
    ["12345678901234567891", undefined, /rounded/],
    ["-", Buffer.from([0xff]), /UTF-8/],
  ])
    expect(run(["put", "k", value], input)).toMatchObject({ status: 2, stderr: expect.stringMatching(cause) });
  expect(await memory.history()).toHaveLength(4);
});

test("increment refuses an amount that is no number, and writes nothing", async () => {
  const { memory, run } = await setUpStore({ count: 1 });
  expect(run(["increment", "count", "two", "--json"])).toMatchObject({
    status: 2,
    json: { error: { code: "invalid_value", message: 'An increment must be a finite number, but it is "two".' } },
  });
  expect(await memory.get("count")).toBe(1);
});

test("log shows the fields of a new object in their own order", async () => {
  const { run } = await setUpStore({ user: { name: "Ann", tags: ["a"], age: 3 } });
  expect(run(["log"]).stdout).toMatch(/\+ \.name: "Ann"\n +\+ \.tags item 1: "a"\n +\+ \.age: 3\n/);
});

test("a missing key is exit 1, and a missing store exit 2", async () => {
  const { run } = await setUpStore();
  for (const command of ["get", "delete", "history"])
    expect(run([command, "absent", "--json"])).toMatchObject({ status: 1, json: { error: { code: "not_found" } } });
  const name = newStoreName();
  expect([noclobber(["memory", "list", "--store", name]).status, existsSync(name)]).toEqual([2, false]);
  expect(noclobber(["memory", "list"], { env: {} })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("NOCLOBBER_STORE"),
  });
});

test("a text search of several words that finds nothing points to keywords, on stderr", async () => {
  const { run } = await setUpStore({ a: "Ann likes green tea" });
  const question = "what tea does Ann like";
  expect(run(["search", question, "--json"])).toMatchObject({
    status: 0,
    json: { hits: [] },
    stderr: expect.stringContaining("--mode keywords"),
  });
  expect(run(["search", question, "--mode", "keywords", "--json"])).toMatchObject({
    json: { hits: [{ key: "a" }] },
    stderr: "",
  });
  expect(run(["search", "coffee"])).toMatchObject({ stdout: "No hits.\n", stderr: "" });
});

test("list and search print the library's records, and page", async () => {
  const { memory, run } = await setUpStore({ "a/1": "green tea", "a/2": "black tea", b: "tea" });
  const first = run(["list", "a/", "--limit", "1", "--json"]).json;
  expect(first).toEqual(await memory.list("a/", { limit: 1 }));
  expect(run(["list", "a/", "--cursor", first.next_cursor]).stdout).toBe(
    'key  version  value\na/2  2        "black tea"\n',
  );
  expect(run(["search", "tea", "--prefix", "a/", "--json"]).json).toEqual(await memory.search("tea", { prefix: "a/" }));
  expect(run(["search", "ree", "--mode", "substring"]).stdout).toBe("a/1  green tea\n");
  expect(run(["search", "tea", "--cursor", first.next_cursor]).status).toBe(2);
});

test("stored text cannot steer the terminal", async () => {
  const text = "\u001b[2J\u009b\u202e";
  const { memory, run } = await setUpStore({ [`k${text}`]: `tea ${text}` });
  await memory.transact({ agent: text }, (tx) => tx.effect(text, text));
  for (const args of [
    ["get", `k${text}`],
    ["list"],
    ["search", "tea"],
    ["history"],
    ["effects"],
    ["export"],
    ["retract", "op1"],
  ]) {
    const { stdout } = run(args);
    expect([stdout.includes("\\u009b"), [..."\u001b\u009b\u202e"].some((control) => stdout.includes(control))]).toEqual(
      [true, false],
    );
  }
});

test("retract shows first, then undoes; purge erases; prune drops history", async () => {
  const { memory, run } = await setUpStore({ fact: "wrong", secret: "s" });
  await memory.transact(async (tx) => [tx.put("copy", await tx.get("fact")), tx.effect("mail")]);
  expect(run(["retract", "op1", "--dry-run"]).stdout).toMatch(
    /would undo 1 op:.*op1.*1 more op.*op3.*copy.*\n +- "wrong".*op3\.1/s,
  );
  expect(run(["retract", "op1", "--json"]).json).toMatchObject({ op: "op4", cancelled_effects: [{ id: "op3.1" }] });
  expect(run(["history", "fact"]).stdout).toMatch(/op4.*restore.*op1.*put\n +\+ "wrong"/s);
  expect(run(["history", "fact", "--limit", "1", "--json"]).json).toMatchObject({
    versions: [{ op: "op4" }],
    truncated: true,
  });
  expect(run(["purge", "secret", "fact", "--json"]).json).toMatchObject({ versions: 3 });
  expect(run(["prune", "--retention-days", "0", "--json"]).json).toEqual({ ops: 4 });
  expect((await memory.list()).items).toEqual([]);
});

test("purge names what matched no key, and a write says when its idempotency key was used before", async () => {
  const { run } = await setUpStore({ "customers/ann/name": "Ann" });
  expect(run(["purge", "customers/ann/"])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^Nothing matched "customers\/ann\/": purge takes whole keys/),
  });
  const put = (value) => run(["put", "k", value, "--idempotency-key", "step-1"]);
  expect([put("1").stdout, put("1").stdout, put("2")]).toMatchObject([
    '"k" is at version 3 (op3).\n',
    "Nothing was written: op3 has already used this idempotency key.\n",
    { status: 2, stderr: expect.stringContaining("a different write") },
  ]);
});

test("a store goes through a pipe into another, and verify tells a sound backup from a damaged one", async () => {
  const { run } = await setUpStore({ a: "one\u009b" });
  run(["append", "log", "x"]);
  run(["increment", "n", "-2"]);
  const other = newStoreName();
  const backup = newStoreName();
  expect(run(["import", "-", "--store", other], run(["export"]).stdout).stdout).toBe("Imported 3 keys.\n");
  expect(run(["list", "--json", "--store", other]).json).toEqual(run(["list", "--json"]).json);
  run(["backup", backup]);
  expect(run(["verify", "--store", backup])).toMatchObject({
    status: 0,
    stdout: "The store is sound: 3 keys, 3 ops and 0 vectors.\n",
  });
  new Sqlite(backup).exec("DELETE FROM scoped_entries WHERE key = 'a'").close();
  expect(run(["verify", "--store", backup])).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('not listed: "a"'),
  });
});

test("a reader that leaves early is no error", async () => {
  const { memory, env } = await setUpStore();
  await memory.transact((tx) =>
    Array.from({ length: 3000 }, (_, at) => tx.put(`${"k".repeat(200)}${at}`, at, { text: false })),
  );
  for (const command of ["export", "history", "list"]) {
    const { child, ended } = startCli(["memory", command], { env });
    child.stdout.once("data", () => child.stdout.destroy());
    expect(await ended).toMatchObject({ status: 0, stderr: "" });
  }
});

test("watch prints what another process writes, until it is stopped", async () => {
  const { memory, env } = await setUpStore({ "t/1": 1 });
  const watching = startCli(["memory", "watch", "t/", "--since", "0"], { env });
  await watching.printed("t/1");
  await memory.put("t/2", 2);
  await watching.printed("t/2");
  watching.child.kill("SIGINT");
  expect((await watching.ended).status).toBe(0);
});

test("with an embedding endpoint, reembed turns on search by meaning, and a failure writes nothing", async () => {
  const { memory, env } = await setUpStore({ job: "a physician", drink: "green tea" });
  const endpoint = await startEmbeddingEndpoint();
  const keys = { NOCLOBBER_EMBED_KEY: "ours", OPENAI_API_KEY: "not for this endpoint" };
  const run = (...args) =>
    startCli(["memory", ...args, "--json", "--embed-url", endpoint.url, "--embed-model", "tiny"], {
      env: { ...env, ...keys },
    }).ended;
  expect((await run("search", "doctor")).json.error.message).toContain("reembed");
  expect((await run("reembed")).json).toEqual({ embedded: 2 });
  expect((await run("search", "doctor")).json.hits[0].key).toBe("job");
  expect(endpoint.requests[0]).toEqual({
    url: "/v1/embeddings",
    authorization: "Bearer ours",
    model: "tiny",
    input: ["doctor"],
  });
  endpoint.status = 429;
  expect((await run("put", "k", "text")).json.error).toMatchObject({
    code: "embedding_failed",
    message: expect.stringMatching(/429.*slow down/),
  });
  expect(await memory.get("k")).toBeUndefined();
});
