import { readdirSync, readFileSync, statSync, symlinkSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { outsideData } from "@noclobber-tooling/testing";
import { expect, test } from "vitest";
import { CLIENT_NAMES } from "../clients/client.js";
import { folderStore } from "../store/store.js";
import { createProject, manualClock, SILENT } from "../testing/project.js";
import { runHook } from "./hook.js";

const UNCHECKED = { refused: false, told: expect.stringContaining("did not check this call") };

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile());

test.for(CLIENT_NAMES)("a malformed payload for %s is let through, with a message", async (client) => {
  const { parts } = createProject({}, { git: false });
  for (const input of ["", "{", "null", "[]", '"text"', '{"hook_event_name":7}', "\0\xff"])
    expect(JSON.parse(await runHook(client, input, parts))).toEqual({
      systemMessage: expect.stringContaining("did not check"),
    });
});

test.for(CLIENT_NAMES)("an unknown tool of %s passes in silence", async (client) => {
  expect(await createProject({}, { git: false }).agent("a", client).call("NewTool", { file_path: 3 })).toEqual(SILENT);
});

test.for(CLIENT_NAMES)("the recorded payloads of %s are all understood", async (client, context) => {
  const recorded = readFileSync(outsideData(context, `agents/hooks-${client}.jsonl`), "utf8");
  // No tool runs here, so a hook waits out the lease of a write that never happens.
  const { root, parts } = createProject({}, { git: false, clock: manualClock() });
  for (const line of recorded.replaceAll("/home/user/project", root).trim().split("\n"))
    expect(await runHook(client, JSON.stringify({ directory: root, ...JSON.parse(line) }), parts)).not.toMatch(
      /did not check|refused/,
    );
});

test("the payloads of Cursor and Copilot get no reply", async () => {
  const { root, parts } = createProject({}, { git: false });
  const common = { hook_event_name: "PreToolUse", session_id: "s", cwd: root, tool_name: "Write" };
  for (const more of [{ cursor_version: "3" }, { tool_input: { path: "f", file_text: "x" } }])
    expect(await runHook("claude", JSON.stringify({ ...common, ...more }), parts)).toBe("");
});

test("a store that is full, or cannot be made, lets every call through and says so", async () => {
  const project = createProject();
  const a = project.agent("a");
  project.save({ "../home/.local": "a file where a folder should be" });
  expect(await a.write("f.md", "one\n")).toEqual(UNCHECKED);

  const full = () => {
    throw Object.assign(new Error("ENOSPC: no space left on device"), { code: "ENOSPC" });
  };
  project.save({ "../home/.local": null });
  project.parts.store = { ...project.parts.store, write: full, append: full };
  expect(await a.shell("echo two >> f.md")).toEqual(UNCHECKED);
  expect(project.text("f.md")).toBe("one\ntwo\n");
});

test.for(["", "\0garbage", "{}", '{"content":7,"agent":null,"writes":3}'])(
  "a store whose files all hold %j blocks nothing, and then protects again",
  async (damage) => {
    const project = createProject({ "f.md": "one\n" }, { clock: manualClock() });
    const [a, b] = [project.agent("a"), project.agent("b")];
    await a.read("f.md");
    await a.write("f.md", "two\n");
    await a.shell("git commit -qam two");
    await b.start.edit("f.md", "two\n", "never made\n");
    for (const path of filesIn(project.store)) writeFileSync(path, damage);

    expect(await a.write("f.md", "three\n")).toMatchObject({ refused: false });
    expect(await a.shell("git commit -qam three")).toMatchObject({ refused: false });
    for (const agent of [a, b, a, b]) await agent.read("f.md");
    expect(await b.write("f.md", "from B\n")).toEqual(SILENT);
    expect((await a.write("f.md", "four\n")).told).toMatch(/refused.*from B/s);
    expect(await a.shell("sh /dev/null")).toEqual(SILENT);
  },
);

test("a store from a newer version is left untouched", async () => {
  const project = createProject({ "../home/.local/state/noclobber/guard/version": "2\n" }, { git: false });
  expect((await project.agent("a").write("f.md", "x\n")).told).toContain("has version 2");
  expect(readdirSync(project.store)).toEqual(["version"]);
});

test("only its owner can read the store", async () => {
  const project = createProject({}, { git: false });
  await project.agent("a").write(".env", "SECRET=1\n");
  expect([project.store, ...filesIn(project.store)].filter((path) => statSync(path).mode & 0o077)).toEqual([]);
});

test("the store drops old records, and the oldest ones when it is too large", () => {
  const { store: folder } = createProject({}, { git: false });
  const maxBytes = 16 * 20_000;
  const store = folderStore(folder, maxBytes);
  const age = (days) => {
    const time = new Date(Date.now() - days * 86_400_000);
    for (const path of filesIn(folder)) utimesSync(path, time, time);
  };
  const sweepAll = () => {
    do store.sweep();
    while (
      readdirSync(join(folder, "swept")).some(
        (name) => Date.now() - statSync(join(folder, "swept", name)).mtimeMs > 60_000,
      ) ||
      readdirSync(join(folder, "swept")).length < 16
    );
  };
  for (let index = 0; index < 200; index++) store.write("texts", String(index), "x".repeat(8000));
  age(1);
  store.write("texts", "young", "kept");
  sweepAll();
  expect(store.readAll("texts").join("").length).toBeLessThan(maxBytes);
  expect(store.read("texts", "young")).toBe("kept");
  age(15);
  sweepAll();
  expect(store.readAll("texts")).toEqual([]);
});

test("a path with spaces, reached through links, is one file", async () => {
  const project = createProject({ "my docs/a b.md": "one\n" }, { name: "my project" });
  symlinkSync("my docs", join(project.root, "folder link"));
  symlinkSync("my docs/a b.md", join(project.root, "file link"));
  const a = project.agent("a");
  await a.read("file link");
  await project.agent("b").edit("folder link/a b.md", "one\n", "from B\n");
  expect((await a.write("my docs/a b.md", "two\n")).told).toMatch(/refused.*"my docs\/a b.md".*from B/s);
  expect(await a.shell("echo x > 'file link'")).toMatchObject({ refused: true });
});

test("a loop of links, a pipe, and a word too long for a path stop nothing", async () => {
  const project = createProject();
  project.sh("ln -s loop loop && mkfifo pipe");
  expect(await project.agent("a").shell(`ls loop pipe ${"x".repeat(5000)}; rm loop pipe`)).toEqual(SILENT);
});

test("a 1 GB file is guarded by its hash, and is not copied", async () => {
  const project = createProject();
  const a = project.agent("a");
  project.save({ "huge.bin": "" });
  truncateSync(join(project.root, "huge.bin"), 2 ** 30);
  expect(await a.shell("sh /dev/null")).toEqual(SILENT);
  expect(await a.shell("rm huge.bin")).toMatchObject({ refused: true });
  await a.shell("head -c 10 huge.bin");
  expect(await a.shell("rm huge.bin")).toEqual(SILENT);
  expect(Math.max(...filesIn(project.store).map((path) => statSync(path).size))).toBeLessThan(10_000);
});

test("names and lines stay text in a message, and a message stays short", async () => {
  const name = "a\n\u001b[2J\u202e$(x).md";
  const project = createProject();
  await project.agent("b\u001b[2J").write(name, `\u001b]0;title\u0007${"\u001b".repeat(900)}\n`.repeat(500));
  const { told } = await project.agent("a").shell("rm a*");
  expect(told).toContain(String.raw`"a\n\u001b[2J\u202e$(x).md"`);
  expect(told.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
  expect(told.length).toBeLessThan(2500);
});
