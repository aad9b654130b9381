import { execFileSync, spawnSync } from "node:child_process";
import {
  chmodSync,
  copyFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { openMemory } from "@noclobber/memory";
import { VectorIndex } from "@noclobber/vector-index";
import { runExamples, scratchFolder } from "@noclobber-tooling/testing";
import { wordEmbedder } from "@noclobber-tooling/testing/stores";
import Sqlite from "better-sqlite3";
import { expect, onTestFinished, test, vi } from "vitest";
import { contentsOf, expectConsistent, failure, keysOf, open, openFilled } from "../../testing/fixtures.js";

test("the README's example prints what it says", () => {
  const [{ printed, says }] = runExamples("packages/memory/README.md");
  expect(printed).toEqual(says);
});

test.for([
  ["text", "not_a_store", (file) => writeFileSync(file, '{"type":"entity"}\n'.repeat(50))],
  ["another program's database", "not_a_store", (file) => new Sqlite(file).exec("CREATE TABLE head (format)").close()],
  [
    "a newer store",
    "unsupported_version",
    async (file) => {
      await (await openMemory(file)).close();
      new Sqlite(file).exec("UPDATE head SET format = 99; PRAGMA journal_mode = DELETE").close();
    },
  ],
  [
    "a store that was cut short",
    "store_corrupt",
    async (file) => {
      await (await openMemory(file)).close();
      writeFileSync(file, readFileSync(file).subarray(0, 6000));
    },
  ],
])("a file of %s is refused, and not a byte of it changes", async ([, code, make]) => {
  const folder = scratchFolder();
  const file = join(folder, "file");
  await make(file);
  const before = readFileSync(file);
  await expect(openMemory(file)).rejects.toEqual(failure(code));
  expect([readFileSync(file).equals(before), readdirSync(folder)]).toEqual([true, ["file"]]);
});

test("a location that is not a file is refused, and a URL's password is not shown", async () => {
  await expect(openMemory(scratchFolder())).rejects.toEqual(failure("cannot_access"));
  await expect(openMemory("")).rejects.toEqual(failure("invalid_option"));
  await expect(openMemory("postgres://ann:hunter2@db/agents")).rejects.toEqual(
    failure("invalid_option", /^(?!.*hunter2).*postgres\(url\)/),
  );
});

test("a store in memory can be used, and backed up", async () => {
  const memory = await open({}, { name: ":memory:" });
  const name = join(scratchFolder(), "copy.db");
  await memory.put("k", "tea");
  await memory.backup(name);
  expect(await contentsOf(await open({}, { name }))).toEqual({ k: "tea" });
});

test("a write to a file that was deleted while open is refused", async () => {
  const memory = await openFilled({ k: 1 });
  rmSync(memory.name);
  await expect(memory.put("k", 2)).rejects.toEqual(failure("store_missing", /deleted or replaced/));
});

test("a full disk is a clear error that changes nothing, and writes work again once there is room", async () => {
  const memory = await openFilled({ k: "before" });
  await memory.sql("PRAGMA max_page_count = 100");
  await expect(memory.transact((tx) => [tx.put("k", "after"), tx.put("big", "x".repeat(1e6))])).rejects.toEqual(
    failure("disk_full"),
  );
  expect(await contentsOf(memory)).toEqual({ k: "before" });
  await memory.sql("PRAGMA max_page_count = 100000");
  await memory.put("big", "x".repeat(1e6));
  await expectConsistent(memory);
});

test("a real limit on the size of files is reported as a full disk, and changes nothing", async () => {
  const memory = await openFilled({ k: "before" });
  await memory.close();
  const script = `
    process.on("SIGXFSZ", () => {});
    const memory = await (await import("@noclobber/memory")).openMemory(process.argv[1]);
    console.log(await memory.put("k", "x".repeat(2e6)).catch(({ code }) => code), await memory.get("k"));`;
  const args = [
    "-c",
    'ulimit -f 1000; exec "$@"',
    "sh",
    process.execPath,
    "--input-type=module",
    "-e",
    script,
    memory.name,
  ];
  expect(execFileSync("sh", args, { cwd: import.meta.dirname, encoding: "utf8" })).toBe("disk_full before\n");
  await expectConsistent(await memory.reopen());
});

test("a commit asks macOS to flush to the disk itself", async () => {
  const memory = await open();
  expect([...(await memory.sql("PRAGMA fullfsync")), ...(await memory.sql("PRAGMA synchronous"))]).toEqual([
    { fullfsync: 1 },
    { synchronous: 2 },
  ]);
});

test.runIf(process.platform === "linux")("a store on a network file system opens with one warning", () => {
  const script = (type) => `
    import fs from "node:fs";
    fs.statfsSync = () => ({ type: ${type} });
    (await import("node:module")).syncBuiltinESMExports();
    const { openMemory } = await import("@noclobber/memory");
    for (const _ of [1, 2]) await (await openMemory(process.argv[1])).put("k", 1);`;
  const warningsOn = (type) => {
    const args = ["--input-type=module", "-e", script(type), join(scratchFolder(), "agents.db")];
    const { status, stderr } = spawnSync(process.execPath, args, { cwd: import.meta.dirname, encoding: "utf8" });
    return [status, stderr.match(/network file system \(\w+\)/g)];
  };
  expect(warningsOn(0x6969)).toEqual([0, ["network file system (NFS)"]]);
  expect(warningsOn(0xef53)).toEqual([0, null]);
});

test("the event loop turns while a write waits for the lock", async () => {
  const memory = await open();
  const other = new Sqlite(memory.name).exec("BEGIN IMMEDIATE");
  const write = memory.put("k", 1);
  setImmediate(() => other.close());
  expect(await write).toMatchObject({ version: 1 });
});

const options = { embed: wordEmbedder(16) };
const nearest = async (memory, query) => keysOf(await memory.search(query, { mode: "vector", limit: 1 }));

async function checkpointed() {
  const memory = await openFilled(
    Object.fromEntries(Array.from({ length: 200 }, (_, index) => [`k${index}`, `note${index}`])),
    options,
  );
  await nearest(memory, "note1");
  await memory.close();
  const builds = vi.spyOn(VectorIndex, "create");
  onTestFinished(() => builds.mockRestore());
  return { memory, checkpoint: `${memory.name}-vectors`, builds: builds.mock.calls };
}

test("a store opens from its graph's checkpoint, and catches up with what was written since", async () => {
  const { memory, builds } = await checkpointed();
  const writer = await memory.reopen();
  await Promise.all([writer.put("new", "black coffee"), writer.delete("k1"), writer.put("k2", "red wine")]);
  const reader = await memory.reopen();
  expect(
    [await nearest(reader, "black coffee"), await nearest(reader, "red wine"), await nearest(reader, "note7")].flat(),
  ).toEqual(["new", "k2", "k7"]);
  expect((await reader.search("note1", { mode: "vector", limit: 500 })).hits).toHaveLength(200);
  expect(builds).toHaveLength(0);
});

test.for([
  ["is damaged", (bytes) => bytes.fill(7, 500, 600)],
  ["is cut short", (bytes) => bytes.subarray(0, 50)],
  [
    "is of another history",
    (bytes) => Buffer.from(bytes.toString("latin1").replace('"token":"', '"token":"x'), "latin1"),
  ],
])("a checkpoint that %s is built again from the rows", async ([, spoil]) => {
  const { memory, checkpoint, builds } = await checkpointed();
  writeFileSync(checkpoint, spoil(readFileSync(checkpoint)));
  expect([await nearest(await memory.reopen(), "note7"), builds.length]).toEqual([["k7"], 1]);
});

test("the log and the checkpoint are no more open than the store, also after a chmod", async () => {
  const { memory, checkpoint } = await checkpointed();
  const modes = () => ["-wal", "-shm", "-vectors"].map((end) => statSync(memory.name + end).mode & 0o777);
  await (await memory.reopen()).put("k", "text");
  chmodSync(memory.name, 0o600);
  const reader = await memory.reopen();
  expect(modes()).toEqual([0o600, 0o600, 0o600]);
  rmSync(checkpoint);
  await nearest(reader, "note1");
  await reader.close();
  expect(modes()).toEqual([0o600, 0o600, 0o600]);
});

test("a checkpoint of a newer format is left as it is", async () => {
  const { memory, checkpoint } = await checkpointed();
  writeFileSync(checkpoint, '{"format":2}\n');
  const reader = await memory.reopen();
  expect(await nearest(reader, "note7")).toEqual(["k7"]);
  await reader.close();
  expect(readFileSync(checkpoint, "utf8")).toBe('{"format":2}\n');
});

test("a graph that pruning has passed is built again, since deletions have left no trace", async () => {
  const { memory } = await checkpointed();
  const writer = await memory.reopen({ ...options, retentionDays: 0 });
  await Promise.all([writer.delete("k1"), writer.increment("n"), writer.prune()]);
  expect((await writer.search("note1", { mode: "vector", limit: 500 })).hits).toHaveLength(199);
});

test("purge removes the checkpoint and its temporary files, and a graph from before is not saved", async () => {
  const { memory, checkpoint } = await checkpointed();
  const temporary = `${checkpoint}.${crypto.randomUUID()}`;
  copyFileSync(checkpoint, temporary);
  rmSync(checkpoint);
  const reader = await memory.reopen();
  await nearest(reader, "note1");
  const link = join(scratchFolder(), "link.db");
  symlinkSync(memory.name, link);
  await (await open(options, { name: link })).purge("k1");
  await reader.close();
  expect([existsSync(checkpoint), existsSync(temporary)]).toEqual([false, false]);
});
