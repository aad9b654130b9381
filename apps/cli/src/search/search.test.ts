import { execFileSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { scratchFolder, write } from "@noclobber-tooling/testing";
import Sqlite from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { noclobber, runOnTerminal, startCli } from "../testing/cli.js";

const NOTES = { "a.md": "one\nthe Needle", "b.ts": "needles", "c.md": "needle" };
const hitPaths = ({ json }) => json.hits.map(({ path }) => path);
const search = (folder, ...flags) => noclobber(["search", "needle", "--in", folder, "--json", ...flags]);

function indexedFolder(files = NOTES, ...flags) {
  const folder = write(scratchFolder(), files);
  expect(noclobber(["index", "build", folder, ...flags]).status).toBe(0);
  return folder;
}

function lockIndex(folder, sql) {
  const database = new Sqlite(join(folder, ".noclobber/index.db")).exec(sql);
  onTestFinished(() => database.close());
}

test("hits go to stdout one to a line, and the way to the next page to stderr", () => {
  const folder = indexedFolder();
  const { status, stdout, stderr } = noclobber(["search", "needle", "--in", ".", "--limit", "2"], { cwd: folder });
  expect([status, stdout]).toEqual([0, "a.md:2: the Needle\nb.ts:1: needles\n"]);
  const cursor = stderr.match(/--cursor (\S+)/)[1];
  expect(search(folder, "--cursor", cursor).json).toMatchObject({
    hits: [{ project: basename(folder), path: "c.md" }],
    next_cursor: null,
    cursor_verified: true,
  });
});

test("further lines are counted, or printed with --all-lines, and the working folder is the default", () => {
  const cwd = indexedFolder({ "todo.md": "- [ ] tea\n- [x] milk\n- [ ] Château\n- [ ] bread", "chateau.png": "\0" });
  const run = (...args) => noclobber(["search", ...args], { cwd });
  expect(run("[ ]")).toMatchObject({
    stdout: "todo.md:1: - [ ] tea\n",
    stderr: "Not shown: 2 more matching lines in 1 file. To see every line, add: --all-lines\n",
  });
  expect(run("[ ]", "--json").json.hits).toMatchObject([{ line: 1, more_lines: 2 }]);
  expect(run("[ ]", "--all-lines")).toMatchObject({
    stdout: "todo.md:1: - [ ] tea\ntodo.md:3: - [ ] Château\ntodo.md:4: - [ ] bread\n",
    stderr: "",
  });
  expect(run("chateau").stdout).toBe("");
  expect(run("chateau", "--names", "--fold-accents").stdout).toBe("chateau.png\ntodo.md:3: - [ ] Château\n");
});

test("no hit is exit 0, and several words get a hint", () => {
  const result = noclobber(["search", "needle one", "--in", indexedFolder()]);
  expect(result).toMatchObject({ status: 0, stdout: "", stderr: expect.stringMatching(/Nothing matches.*--ranked/) });
});

test("modes and filters reach the search", () => {
  const folder = indexedFolder();
  const flags = [
    ["--whole-word"],
    ["--ranked"],
    ["--lang", "ts"],
    ["--path-glob", "c.*"],
    ["--category", "DOCS"],
    ["--kind", "class"],
  ];
  expect(flags.map((each) => hitPaths(search(folder, ...each)).join())).toEqual([
    "a.md,c.md",
    "c.md,a.md",
    "b.ts",
    "c.md",
    "a.md,c.md",
    "",
  ]);
});

test("a first page catches up with the folder, unless told not to, and a cursor outlives that and its process", () => {
  const folder = indexedFolder();
  const { next_cursor } = search(folder, "--limit", "1").json;
  write(folder, { "0.md": "needle", "d.md": "needle" });
  expect(hitPaths(search(folder, "--no-update"))).toEqual(["a.md", "b.ts", "c.md"]);
  expect(hitPaths(search(folder))).toHaveLength(5);
  expect(hitPaths(search(folder, "--cursor", next_cursor))).toEqual(["b.ts", "c.md", "d.md"]);
});

test("promote and rollback each refuse an older cursor, by name", () => {
  const folder = indexedFolder();
  noclobber(["index", "build", folder, "--no-promote"]);
  for (const [action, name] of [
    ["promote", "promotion"],
    ["rollback", "rollback"],
  ]) {
    const { next_cursor } = search(folder, "--limit", "1").json;
    expect(noclobber(["index", action, folder]).stdout).toMatch(/^3 files.*active/s);
    expect(search(folder, "--cursor", next_cursor)).toMatchObject({
      status: 2,
      json: { error: { code: "invalid_cursor", message: expect.stringContaining(name) } },
    });
  }
});

test("--no-ignore is remembered, by a scan of a locked index too, and git sees none of our files", () => {
  const folder = indexedFolder({ ".gitignore": "*.log", "a.log": "needle" }, "--no-ignore");
  write(folder, { "b.log": "needle" });
  expect(hitPaths(search(folder))).toEqual(["a.log", "b.log"]);
  expect(execFileSync("sh", ["-c", "git init -q && git status --short"], { cwd: folder, encoding: "utf8" })).toBe(
    "?? .gitignore\n",
  );
  lockIndex(folder, "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE");
  expect(search(folder)).toMatchObject({
    status: 0,
    json: { source: "live_scan", index_locked: true, hits: { length: 2 } },
  });
});

test("under a plain write lock the index answers, with a warning that it could not catch up", () => {
  const folder = indexedFolder();
  lockIndex(folder, "BEGIN IMMEDIATE");
  expect(search(folder)).toMatchObject({
    json: { source: "index", index_locked: false },
    stderr: expect.stringMatching(/Changes to .* are not searched/),
  });
});

test("a folder with no index is scanned, says so, and is left as it was", () => {
  const folder = write(scratchFolder(), NOTES);
  expect(noclobber(["search", "needle", "--in", folder])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("c.md:1"),
    stderr: expect.stringContaining("index build"),
  });
  expect(readdirSync(folder)).toEqual(Object.keys(NOTES));
});

test("several folders page with one cursor, even two of one name", () => {
  const [indexed, unindexed] = [0, 1].map(() => write(join(scratchFolder(), "notes"), NOTES));
  noclobber(["index", "build", indexed]);
  const first = search(indexed, "--in", unindexed, "--limit", "4").json;
  expect(first.indexes).toMatchObject([
    { project: indexed, source: "index" },
    { project: unindexed, reason: "missing" },
  ]);
  expect(search(indexed, "--in", unindexed, "--cursor", first.next_cursor).json.hits).toMatchObject([
    { project: unindexed, path: "b.ts" },
    { path: "c.md" },
  ]);
});

test("a build and status name the files that are not searched", () => {
  const folder = write(scratchFolder(), { ...NOTES, "logo.png": "\0" });
  expect(noclobber(["index", "build", folder]).stdout).toMatch(/Indexed 3 files.*logo.png +binary/s);
  expect(noclobber(["index", "status", folder, "--json"]).json).toMatchObject({
    documents: 3,
    skipped: [{ path: "logo.png" }],
    generations: [{ role: "active" }],
  });
});

test("--watch keeps the index up to date until Ctrl-C", async () => {
  const folder = write(scratchFolder(), NOTES);
  const { child, printed, ended } = startCli(["index", "build", folder, "--watch"]);
  await printed("Watching");
  rmSync(join(folder, "a.md"));
  await printed("1 removed");
  expect(hitPaths(search(folder, "--no-update"))).toEqual(["b.ts", "c.md"]);
  child.kill("SIGINT");
  expect((await ended).status).toBe(0);
});

test("on a terminal a long build shows progress, matches are coloured, and a file's escapes stay text", (context) => {
  const files = Object.fromEntries(Array.from({ length: 600 }, (_, number) => [`${number}`, ""]));
  const folder = write(scratchFolder(), { ...files, "a\u001b[2J": "\u001b]0;title\u0007 needle" });
  expect(runOnTerminal(context, ["index", "build", folder])).toContain("% indexing");
  const shown = runOnTerminal(context, ["search", "needle", "--in", folder]);
  expect(shown).toContain("\u001b[31mneedle");
  for (const sequence of ["\u001b]", "\u001b[2J", "\u0007"]) expect(shown).not.toContain(sequence);
});

test.for([
  ["a folder twice", (folder) => ["search", "x", "--in", folder, "--in", `${folder}/.`], "bad_usage"],
  ["a missing folder", (folder) => ["search", "x", "--in", `${folder}/typo`], "cannot_read"],
  ["a build of a missing folder", (folder) => ["index", "build", `${folder}/typo`], "cannot_read"],
  ["a file for a folder", (folder) => ["index", "build", `${folder}/a.md`], "cannot_read"],
  ["an empty query", (folder) => ["search", "", "--in", folder], "invalid_query"],
  ["a malformed cursor", (folder) => ["search", "x", "--in", folder, "--cursor", "?"], "invalid_cursor"],
  ["nothing to promote", (folder) => ["index", "promote", folder], "nothing_to_promote"],
  ["nothing to roll back", (folder) => ["index", "rollback", folder], "nothing_to_roll_back"],
  ["an update with no index", () => ["index", "update", scratchFolder()], "index_missing"],
])("%s is exit 2", ([, argsOf, code]) => {
  expect(noclobber([...argsOf(indexedFolder()), "--json"])).toMatchObject({ status: 2, json: { error: { code } } });
});

test("the bundle carries the index suite's processes", () => {
  expect(noclobber(["stress", "index", "crash", "--seeds", "2", "--json"]).json).toMatchObject({ ok: true });
});
