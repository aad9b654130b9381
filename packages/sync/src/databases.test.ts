import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "@noclobber-tooling/testing";
import Sqlite from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { folder, listVersions, openSync, restoreVersion } from "./index.js";
import { write } from "./testing/fixtures.js";

function openStore(path) {
  const database = new Sqlite(path);
  onTestFinished(() => database.close());
  database.pragma("journal_mode = WAL");
  return database.exec("CREATE TABLE IF NOT EXISTS notes (text)");
}

/** A process that closes a database deletes its log, unless it sees another's lock. */
function isStillLocked(path) {
  const script = `new (require("better-sqlite3"))(process.argv[1]).exec("INSERT INTO notes VALUES (1)").close()`;
  execFileSync(process.execPath, ["-e", script, path], { cwd: import.meta.dirname });
  return existsSync(`${path}-wal`);
}

async function setUp(exclude) {
  const [local, remote] = [scratchFolder(), scratchFolder()];
  const sync = await openSync({ local, remote: folder(remote), exclude });
  const copied = () => readdirSync(remote).filter((name) => name !== ".noclobber");
  return { local, remote, sync, copied, store: join(local, "agents.memory") };
}

test.for([[["*-wal", "*-shm"]], [["*", "!agents*"]]])(
  "an open database is skipped, and keeps its locks, under the patterns %j",
  async ([exclude]) => {
    const { sync, store, copied } = await setUp(exclude);
    openStore(store);
    const { skipped } = await sync.once();
    expect([isStillLocked(store), copied()]).toEqual([true, []]);
    expect(skipped).toContainEqual({ path: "agents.memory", side: "local", reason: "database_in_use" });
  },
);

test.for([
  ["before it is read", 0],
  ["while it is read", 2 ** 20],
])("a database that is opened in mid-pass, %s, is not copied and keeps its locks", async ([, padding]) => {
  const { local, sync, store, copied } = await setUp();
  openStore(store)
    .exec(`INSERT INTO notes VALUES (zeroblob(${padding + 2 ** 16}))`)
    .close();
  // A small file is copied before a larger one.
  if (padding === 0) write(local, { first: "1" });
  let database: unknown;
  const { skipped, errors } = await sync.once({ onProgress: () => (database ??= openStore(store)) });
  expect([isStillLocked(store), copied().includes("agents.memory"), errors]).toEqual([true, false, []]);
  expect(skipped).toContainEqual({ path: "agents.memory", side: "local", reason: "database_in_use" });
});

test("an empty file that this process uses as a lock stays locked", async () => {
  const { sync, store } = await setUp();
  const lock = new Sqlite(store).exec("PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE");
  onTestFinished(() => lock.close());
  expect((await sync.once()).uploaded).toBe(1);
  const script = `new (require("better-sqlite3"))(process.argv[1], { timeout: 0 }).exec("BEGIN IMMEDIATE")`;
  const options = { cwd: import.meta.dirname, stdio: "pipe" };
  expect(() => execFileSync(process.execPath, ["-e", script, store], options)).toThrow(/database is locked/);
});

test("a version is not restored over an open database", async () => {
  const { local, sync, store } = await setUp();
  for (const text of ["one", "two"]) {
    openStore(store).exec(`INSERT INTO notes VALUES ('${text}')`).close();
    await sync.once();
  }
  openStore(store);
  await expect(restoreVersion(local, (await listVersions(local))[0].id)).rejects.toThrow(/database in use/);
  expect(isStillLocked(store)).toBe(true);
});

test("a database with a journal that a pattern lets in is copied with a warning", async () => {
  const { local, sync } = await setUp(["!app"]);
  write(local, { app: "1", "app-journal": "2" });
  expect((await sync.once()).warnings).toEqual([expect.stringMatching(/^app seems to be a SQLite database in use/)]);
});
