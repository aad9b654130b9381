// These need no server, but start too many processes to be among the unit tests.
import { cpSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { scratchFolder } from "@noclobber-tooling/testing";
import Sqlite from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import {
  contentsOf,
  expectConsistent,
  failure,
  open,
  openFilled,
  overriding,
  runInChildProcess,
  scriptArguments,
} from "../../testing/fixtures.js";

const onLinux = process.platform === "linux";
const newFile = () => join(scratchFolder(), "agents.db");
const copyFolder = ({ name }) => cpSync(dirname(name), scratchFolder(), { recursive: true });
const writeAndClose = ({ name }) => runInChildProcess(name, `await memory.put("theirs", 1); await memory.close();`);

/** What a process that comes later finds. */
function foundOnDisk({ name }) {
  const script = `console.log(JSON.stringify([(await memory.list()).items.map(({ key }) => key), await memory.verify()]))`;
  const [keys, { problems }] = JSON.parse(runInChildProcess(name, script).stdout);
  expect(problems).toEqual([]);
  return keys;
}

test("control: a plain SQLite connection whose process copied its folder commits to a log that is gone", async () => {
  const memory = await openFilled({ first: 1 }, {}, { name: newFile() });
  await memory.close();
  const plain = new Sqlite(memory.name).exec("CREATE TABLE plain (note)");
  onTestFinished(() => plain.close());
  copyFolder(memory);
  writeAndClose(memory);
  plain.exec("INSERT INTO plain VALUES ('acknowledged')");
  const count = `console.log(new (await import("better-sqlite3")).default(name).prepare("SELECT * FROM plain").all().length)`;
  expect(runInChildProcess(memory.name, count).stdout).toBe("0\n");
});

test.for([
  ["copies the store's folder", copyFolder],
  ["reads only the store's file", ({ name }) => readFileSync(name)],
])("a process that %s sees what another then writes, and loses none of its own writes", async ([, dropLocks]) => {
  const memory = await openFilled({ first: 1 }, {}, { name: newFile() });
  const twin = await memory.reopen();
  const tx = await memory.begin();
  tx.put("theirs", (await tx.get("theirs")) ?? 0);
  dropLocks(memory);
  writeAndClose(memory);
  expect(await memory.get("theirs")).toBe(1);
  expect([await memory.put("ours", 1), await twin.put("twin", 1)]).toMatchObject([{ op: "op3" }, { op: "op4" }]);
  await expect(tx.commit()).rejects.toEqual(failure("conflict"));
  expect(foundOnDisk(memory)).toEqual(["first", "ours", "theirs", "twin"]);
  await expectConsistent(twin);
});

test("a memory that is opened after that does not take up the old log", async () => {
  const memory = await openFilled({ first: 1 }, {}, { name: newFile() });
  copyFolder(memory);
  writeAndClose(memory);
  await (await memory.reopen()).put("ours", 1);
  expect(foundOnDisk(memory)).toEqual(["first", "ours", "theirs"]);
});

test.for(["await memory.close()", "process.exit()", ""])(
  "a process that has lost its log and ends with %j leaves alone the log of one that was killed since",
  (ending) => {
    const name = newFile();
    const closing = scriptArguments(name, `await memory.put("closed", 1); await memory.close();`);
    const killed = scriptArguments(name, `await memory.put("killed", 1); process.kill(process.pid, "SIGKILL");`);
    const script = `
      const { spawnSync } = await import("node:child_process");
      await memory.put("first", 1);
      for (const end of ["", "-shm"]) (await import("node:fs")).readFileSync(name + end);
      for (const args of ${JSON.stringify([closing, killed])}) spawnSync(process.execPath, args);
      ${ending}`;
    expect(runInChildProcess(name, script)).toMatchObject({ status: 0, stderr: "" });
    expect(foundOnDisk({ name })).toEqual(["closed", "first", "killed"]);
  },
);

test.runIf(onLinux)("a commit during which the locks were lost is made again, once", async () => {
  let runs = 0;
  const losing = (section) =>
    function* (session, head) {
      const value = yield* section(session, head);
      if (++runs > 1) return value;
      copyFolder(memory);
      // With the write lock gone too, the other process does not wait.
      expect(writeAndClose(memory).status).toBe(0);
      return value;
    };
  const memory = await open(
    {},
    { name: newFile(), driver: (real) => overriding(real, { write: (section) => real.write(losing(section)) }) },
  );
  expect([await memory.increment("n"), runs]).toEqual([{ op: "op2", version: 2 }, 2]);
  expect([await contentsOf(memory), foundOnDisk(memory)]).toEqual([{ n: 1, theirs: 1 }, ["n", "theirs"]]);
});

test.runIf(onLinux)(
  "an export during which the locks were lost is refused, since it may not be of one moment",
  async () => {
    const memory = await openFilled({ k: 1 }, {}, { name: newFile() });
    const folder = scratchFolder();
    const exporting = memory.export(join(folder, "export.jsonl"), { onProgress: () => copyFolder(memory) });
    await expect(exporting).rejects.toEqual(failure("store_locked", /reads or copies the store's files/));
    expect(readdirSync(folder)).toEqual([]);
  },
);

test.runIf(onLinux)("a write is refused while another library in the process keeps the old log open", async () => {
  const memory = await openFilled({ first: 1 }, {}, { name: newFile() });
  const other = new Sqlite(memory.name, { readonly: true });
  other.pragma("user_version");
  copyFolder(memory);
  writeAndClose(memory);
  await expect(memory.put("ours", 1)).rejects.toEqual(failure("cannot_access", /still has the old one open/));
  other.close();
  await memory.put("ours", 1);
  expect(foundOnDisk(memory)).toEqual(["first", "ours", "theirs"]);
});

test("the commits in a log that is deleted by hand are saved by the next write", async () => {
  const memory = await openFilled({ first: 1 }, {}, { name: newFile() });
  for (const end of ["-wal", "-shm"]) rmSync(memory.name + end);
  await memory.put("second", 1);
  expect(foundOnDisk(memory)).toEqual(["first", "second"]);
});

test("a store whose folder was read is still one file once it is closed, or its process has ended", async () => {
  const memory = await openFilled({ first: 1 }, {}, { name: newFile() });
  copyFolder(memory);
  await memory.close();
  expect(readdirSync(dirname(memory.name))).toEqual(["agents.db"]);
  runInChildProcess(memory.name, `await memory.put("second", 1);`);
  expect(readdirSync(dirname(memory.name))).toEqual(["agents.db"]);
});
