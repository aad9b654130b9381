import { existsSync, readFileSync } from "node:fs";
import { openMemory } from "@noclobber/memory";
import { newStoreName } from "@noclobber-tooling/testing/stores";
import { expect, test } from "vitest";
import { noclobber } from "../testing/cli.js";

const ESCAPE = "\u001b[2J";

/** A store that `fill` has written, and that is closed again. `run` runs `noclobber memory` on it. */
async function setUpStore(fill) {
  const store = newStoreName();
  const memory = await openMemory(store);
  await fill(memory);
  await memory.close();
  return { store, run: (...args) => noclobber(["memory", ...args, "--store", store]) };
}

test("--scope keeps a command to its scope and closes the store, and an empty or unknown one is said so", async () => {
  const { store, run } = await setUpStore(async (memory) => {
    await memory.put("plan", "everyone's");
    await memory.scope(`other${ESCAPE}`).put("plan", 1);
  });
  expect(run("put", "plan", "Acme's", "--scope", "acme")).toMatchObject({ status: 0, stderr: "" });
  // SQLite removes its log when the last connection is closed.
  expect(existsSync(`${store}-wal`)).toBe(false);
  expect(run("get", "plan", "--scope", "acme")).toMatchObject({ stdout: `"Acme's"\n`, stderr: "" });
  expect(run("list", "--scope", "amce").stderr).toContain('Nothing has been written to the scope "amce"');
  expect(run("delete", "plan", "--scope", "").status).toBe(2);
  expect(run("get", "plan").stdout).toBe(`"everyone's"\n`);
  expect(run("scopes").stdout).toMatch(/^acme\nother\P{Cc}+\n$/u);
});

test("--ttl takes a duration, and the expiry is shown beside the value", async () => {
  const { run } = await setUpStore(() => {});
  for (const ttl of ["90", "0s"]) expect(run("put", "a", "tea", "--ttl", ttl).status).toBe(2);
  run("put", "a", "tea", "--ttl", "10h");
  const { expires_at } = run("get", "a", "--json").json;
  expect((Date.parse(expires_at) - Date.now()) / 3_600_000).toBeCloseTo(10, 0);
  expect(run("get", "a")).toMatchObject({ stdout: '"tea"\n', stderr: expect.stringContaining(expires_at) });
  for (const args of [["list"], ["search", "tea"], ["history", "a"]])
    expect(run(...args).stdout).toContain(`(expires ${expires_at})`);
});

test("purge takes a prefix, and with --no-scrub leaves the files to scrub", async () => {
  const { store, run } = await setUpStore(async (memory) => {
    for (const key of ["ann/1", "ann/2"]) await memory.put(key, "xylophone ".repeat(2000));
    await memory.put("bob/1", "stays");
    await memory.scope("acme").put("ann/1", "goes later");
  });
  for (const args of [[], ["bob/1", "--prefix", "ann/"], ["--prefix", ""]])
    expect(run("purge", ...args, "--json")).toMatchObject({ status: 2, json: { error: { code: "bad_usage" } } });
  expect(run("purge", "--prefix", "ann/", "--no-scrub").stdout).toMatch(/Erased 2 versions.*memory scrub/s);
  expect(run("scrub").status).toBe(0);
  expect(readFileSync(store).includes("xylophone")).toBe(false);
  expect(run("purge", "--prefix", "", "--scope", "acme", "--json").json.versions).toBe(1);
  expect(run("list", "--json").json.items).toMatchObject([{ key: "bob/1" }]);
});

test("conflicts says who lost to whom, and their names stay text", async () => {
  const { run } = await setUpStore(async (memory) => {
    const late = await memory.begin({ agent: "bob" });
    await late.get(`plan${ESCAPE}`);
    await memory.put(`plan${ESCAPE}`, 1, { agent: "ann" });
    late.put(`plan${ESCAPE}`, 2);
    await expect(late.commit()).rejects.toMatchObject({ code: "conflict" });
  });
  expect(run("conflicts").stdout).toMatch(/\n\S+ +bob +ann \(op1\) +\d+ ms +plan\P{Cc}+\n$/u);
  expect(run("conflicts", "--json").json.conflicts).toMatchObject([{ agent: "bob", keys: [`plan${ESCAPE}`] }]);
});
