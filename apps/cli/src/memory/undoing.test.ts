import { chmodSync, copyFileSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openMemory } from "@noclobber/memory";
import { ROOT, scratchFolder } from "@noclobber-tooling/testing";
import { newStoreName } from "@noclobber-tooling/testing/stores";
import { describe, expect, onTestFinished, test } from "vitest";
import { noclobber, saveFile } from "../testing/cli.js";

const SAME_START = "the same start ".repeat(30);

/** A rogue agent has made two writes. Bob's summary depends on one of them, and Ann's append depends on neither. */
async function storeWithRogueWrites() {
  const name = newStoreName();
  const memory = await openMemory(name);
  onTestFinished(() => memory.close());
  await memory.put("plan", `${SAME_START}on Monday`, { agent: "ann" });
  await memory.put("plan", `${SAME_START}never`, { agent: "rogue" });
  await memory.append("notes", "lie", { agent: "rogue" });
  await memory.append("notes", "fact", { agent: "ann" });
  await memory.transact({ agent: "bob" }, async (tx) => tx.put("summary", (await tx.get("plan")).slice(-5)));
  return { memory, run: (...args) => noclobber(["memory", ...args, "--store", name]) };
}

test("log, history and a dry run show the part that differs, and who wrote it", async () => {
  const { run } = await storeWithRogueWrites();
  expect(run("log", "plan", "--by", "rogue", "--since", "1h").stdout).toMatch(
    /^op2 {2}rogue .*\n {2}plan {2}\(last written by ann\)\n {4}- ….*on Monday"\n {4}\+ ….*never"\n$/,
  );
  expect(run("history", "plan").stdout).toMatch(/^op2 .* rogue +put\n {2}- ….*on Monday"\n {2}\+ ….*never"\n/);
  expect(run("retract", "op2", "--dry-run").stdout).toMatch(/plan {2}\(written by rogue\)\n.*never"\n.*on Monday"/);
  expect(run("log", "--limit", "2").stdout).toMatch(/\+ item 2: "fact"\n\nThere are older ones. Add --before 4\n$/);
  expect(run("log", "--before", "4", "--limit", "1", "--json").json.commits).toMatchObject([{ op: "op3" }]);
  expect(run("log", "plna").status).toBe(1);
});

test("undo needs --yes to take others' work, and can be undone", async () => {
  const { memory, run } = await storeWithRogueWrites();
  expect(run("undo", "--by", "rogue")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/rogue +op2, op3.*bob +op5.*Nothing was undone. Add --yes/s),
  });
  expect(run("undo", "--by", "rogue", "--yes", "--dry-run").status).toBe(0);
  expect(await memory.history()).toHaveLength(5);

  expect(run("undo", "--by", "rogue", "--yes", "--agent", "admin").stdout).toContain("noclobber memory undo op6");
  expect([await memory.get("notes"), await memory.get("summary")]).toEqual([["fact"], undefined]);
  expect(run("undo", "--by", "admin", "--json").json).toMatchObject({ op: "op7", revived: ["op2", "op3", "op5"] });
  expect(run("undo", "--by", "rogue", "--keep-others").stdout).toMatch(/and stay.*\n +bob +op5/);
  expect([await memory.get("notes"), await memory.get("summary")]).toEqual([["fact"], "never"]);
  expect(run("retract", "op8").stdout).toMatch(/^op9 brought back 2 ops/);
});

test("undo and restore refuse what is unclear", async () => {
  const { memory, run } = await storeWithRogueWrites();
  for (const args of [["undo"], ["undo", "--by", ""], ["undo", "op2", "--since", "1h"], ["restore", "plan"]])
    expect(run(...args).status).toBe(2);
  expect(run("undo", "--by", "rouge")).toMatchObject({ status: 1, stderr: expect.stringContaining('"rogue"') });
  expect(run("restore", "plan", "--version", "3").status).toBe(1);
  expect(await memory.history()).toHaveLength(5);
});

test("restore takes a version, which is not the program's", async () => {
  const { memory, run } = await storeWithRogueWrites();
  expect(run("restore", "plan", "--version", "1").stdout).toMatch(/op6 put "plan" back to version 1.*is version 2/s);
  expect(await memory.get("plan")).toBe(`${SAME_START}on Monday`);
});

test("keys, values and agents' names cannot steer the terminal, or pass for a line of the log", async () => {
  const { memory, run } = await storeWithRogueWrites();
  const text = "\u001b[2J\u009b\u202e\nop9  admin";
  await memory.put(text, { [text]: text }, { agent: text });
  await memory.put(text, text);
  for (const args of [["log"], ["history", text], ["undo", "--by", text], ["restore", text, "--version", "6"]]) {
    const { stdout } = run(...args);
    expect(stdout).toContain("\\u001b[2J");
    expect(stdout.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
    expect(stdout).not.toMatch(/^op9 {2}admin/m);
  }
});

describe("the MCP server's store", () => {
  const ENTITY = { type: "entity", name: "a/b", entityType: "t", observations: ["fact"] };

  test("is found by its file, and its entities by their names", () => {
    const file = saveFile([ENTITY], "memory.jsonl");
    const env = { ...process.env, HOME: scratchFolder(), MEMORY_FILE_PATH: file };
    expect(noclobber(["memory", "log", "--json"], { env }).json.error.code).toBe("store_missing");
    noclobber(["mcp", "--import", file], { env });
    expect(noclobber(["memory", "log", "a/b"], { env }).stdout).toContain('+ .observations item 1: "fact"');
    expect(noclobber(["memory", "log", "--entity", "a/b", "--store", file]).stdout).toContain('"fact"');
    expect(noclobber(["memory", "list", "--store", ""], { env }).status).toBe(2);
  });

  test("in its default place is read unasked, but never written", () => {
    const env = { ...process.env, HOME: scratchFolder() };
    noclobber(["mcp", "--import", saveFile([ENTITY], "memory.jsonl")], { env });
    expect(noclobber(["memory", "log"], { env })).toMatchObject({
      stdout: expect.stringContaining('"fact"'),
      stderr: expect.stringContaining("default store"),
    });
    expect(noclobber(["memory", "undo", "op1"], { env }).status).toBe(2);
  });

  test("is as private as its file when a backup restores it", async () => {
    const { memory } = await storeWithRogueWrites();
    const folder = scratchFolder();
    const file = join(folder, "memory.jsonl");
    chmodSync(folder, 0o755);
    writeFileSync(file, "", { mode: 0o600 });
    await memory.backup(join(folder, "backup.db"));
    const env = { ...process.env, MEMORY_FILE_PATH: file };
    expect(noclobber(["memory", "import", join(folder, "backup.db")], { env }).stdout).toBe("Imported 3 keys.\n");
    expect(noclobber(["memory", "log", "--json"], { env }).json.commits).toHaveLength(5);
    expect(statSync(join(folder, ".noclobber/memory.jsonl.db")).mode & 0o077).toBe(0);
  });
});

test("import leaves a backup of format 1 as it is, and refuses a store that is in use", async () => {
  const backup = join(scratchFolder(), "old.db");
  copyFileSync(join(ROOT, "tooling/release/fixtures/memory-1.db"), backup);
  const bytes = readFileSync(backup);
  expect(noclobber(["memory", "import", backup, "--store", newStoreName(), "--json"]).json.keys).toBeGreaterThan(0);
  expect(readFileSync(backup).equals(bytes)).toBe(true);

  const live = newStoreName();
  const memory = await openMemory(live);
  onTestFinished(() => memory.close());
  await memory.put("only in the log", 1);
  expect(noclobber(["memory", "import", live, "--store", newStoreName()]).stderr).toMatch(/in use/);
});
