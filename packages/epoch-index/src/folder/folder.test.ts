import { execFileSync } from "node:child_process";
import { EventEmitter, on } from "node:events";
import { mkdirSync, renameSync, rmSync, statSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "@noclobber-tooling/testing";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { folderSource } from "../index.js";
import { indexedFolder, mapSource, openForTest, searchPaths, write } from "../testing/fixtures.js";

const keysOf = (...args) => Array.from(folderSource(...args).list(), ({ key }) => key).sort();

test("it lists what git does, under any .gitignore files, from the top or from a folder inside", () => {
  const files = [
    "a.log",
    "b.txt",
    "B.LOG",
    "x/a.log",
    "x/b.txt",
    "x/y/a.log",
    "x/y/b.txt",
    "x/[z]/b.txt",
    "y/b.txt",
    "y/x",
  ];
  const rule = fc.tuple(
    fc.constantFrom("", "", "!"),
    fc.constantFrom(
      "*.log",
      "b.txt",
      "/b.txt",
      "x",
      "x/",
      "y/",
      "/y",
      "x/y",
      "x/*",
      "**/y/*.txt",
      "\\[z]",
      "*/",
      "# a.log",
      "",
    ),
  );
  const rules = fc.tuple(
    fc.array(rule, { maxLength: 4 }),
    fc.constantFrom("\n", "\r\n"),
    fc.constantFrom("", "\ufeff"),
  );
  const gitignore = rules.map(([lines, end, start]) => start + lines.map((line) => line.join("") + end).join(""));
  const folder = write(scratchFolder(), Object.fromEntries(files.map((file) => [file, ""])));
  const git = (cwd, ...args) => execFileSync("git", args, { cwd, encoding: "utf8" });
  git(folder, "init", "-q");
  const untracked = (cwd) =>
    git(cwd, "ls-files", "-z", "--others", "--exclude-per-directory=.gitignore").split("\0").filter(Boolean).sort();
  const property = fc.property(gitignore, gitignore, gitignore, (top, inner, innermost) => {
    write(folder, { ".gitignore": top, "x/.gitignore": inner, "x/y/.gitignore": innermost });
    expect(keysOf(folder)).toEqual(untracked(folder));
    if (untracked(join(folder, "x")).length > 0)
      expect(keysOf(join(folder, "x"))).toEqual(untracked(join(folder, "x")));
  });
  fc.assert(property, { numRuns: Math.ceil(fc.readConfigureGlobal().numRuns / 3) });
});

test("a folder that its repository ignores is still listed when it is asked for", () => {
  const folder = write(scratchFolder(), { ".git/HEAD": "", ".gitignore": "vendor\ndist", "vendor/dist/a": "" });
  expect([keysOf(folder), keysOf(join(folder, "vendor"))]).toEqual([[".gitignore"], ["dist/a"]]);
  expect(keysOf(folder, { ignore: false })).toEqual([".gitignore", "vendor/dist/a"]);
});

test("an empty .git folder does not start a repository, so the rules of the real one around it still apply", () => {
  const folder = write(scratchFolder(), { ".git/HEAD": "", ".gitignore": "*.log", "x/a.log": "", "x/b.txt": "" });
  mkdirSync(join(folder, "x/.git"));
  expect(keysOf(join(folder, "x"))).toEqual(["b.txt"]);
});

test("a .gitignore beside an empty .git folder hides nothing from a search of a folder below it", () => {
  const folder = write(scratchFolder(), { ".gitignore": "*.log", "x/a.log": "", "x/b.txt": "" });
  mkdirSync(join(folder, ".git"));
  expect(keysOf(join(folder, "x"))).toEqual(["a.log", "b.txt"]);
});

test("what is not searched, or not wholly, is reported with its reason", async () => {
  const files = {
    empty: "",
    decomposed: "cafe\u0301",
    big: "needle ".repeat(20),
    "image.png": "needle\0",
    "app.db": "needle",
    wide: Buffer.from("\ufeffneedle", "utf16le"),
  };
  const { index, folder, scanner } = await indexedFolder(
    { ...files, latin: Buffer.from("needle café", "latin1") },
    { maxFileBytes: 100 },
  );
  symlinkSync(folder, join(folder, "loop"));
  execFileSync("mkfifo", [join(folder, "pipe")]);
  const reasons = {
    "app.db": "binary",
    big: "too_large",
    "image.png": "binary",
    loop: "symlink",
    pipe: "not_a_file",
    wide: "binary",
  };
  expect(await index.update()).toMatchObject({
    documents: 3,
    skipped: Object.entries(reasons).map(([path, reason]) => ({ path, reason })),
    warnings: [
      { path: "decomposed", reason: "not_nfc" },
      { path: "latin", reason: "not_utf8" },
    ],
  });
  for (const each of [index, scanner]) expect(await searchPaths(each, "needle")).toEqual(["latin"]);
});

test("a name that is not UTF-8 is reported, and any other is found", async (context) => {
  context.skip(process.platform !== "linux", "other systems refuse such names");
  const names = ["...", "a\\b", "a\nb", " ", "__proto__", "x.", "\uffff", "😀"];
  const { index, folder, scanner } = await indexedFolder({
    ".gitignore": "*.log",
    ...Object.fromEntries(names.map((name) => [name, "needle"])),
  });
  writeFileSync(Buffer.concat([Buffer.from(`${folder}/caf`), Buffer.of(0xe9)]), "needle");
  expect((await index.update()).skipped).toEqual([{ path: "caf\ufffd", reason: "unreadable" }]);
  expect((await searchPaths(index, "needle")).sort()).toEqual(names.sort());
  expect(await searchPaths(scanner, "needle")).toEqual(await searchPaths(index, "needle"));
});

test("an edit that keeps a file's size and modification time is noticed, and an old file is not read again", async () => {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 60_000 });
  onTestFinished(() => vi.useRealTimers());
  const { index, folder, source } = await indexedFolder({ a: "one" });
  const path = join(folder, "a");
  utimesSync(path, 1000, 1000);
  await index.update();
  expect(source.list()).toEqual(source.list());
  for (const { ctimeMs } = statSync(path); statSync(path).ctimeMs === ctimeMs; utimesSync(path, 1000, 1000))
    writeFileSync(path, "two");
  expect(await index.update()).toMatchObject({ changed: 1 });
});

test("a file that may change again within its clock's tick has no version to trust", () => {
  const folder = write(scratchFolder(), { a: "one" });
  vi.useFakeTimers({ toFake: ["Date"], now: statSync(join(folder, "a")).ctimeMs + 1 });
  onTestFinished(() => vi.useRealTimers());
  expect(folderSource(folder).list()).not.toEqual(folderSource(folder).list());
});

test("an index inside its own folder does not index itself", async () => {
  const folder = write(scratchFolder(), { "index-notes": "x" });
  const index = openForTest(join(folder, "index"), { source: folderSource(folder) });
  await index.build();
  expect(await index.update()).toMatchObject({ documents: 1, skipped: [] });
});

describe("a watcher", () => {
  function watched(index, options) {
    const events = new EventEmitter();
    const heard = on(events, "news");
    const tell = (news) => events.emit("news", news);
    const watcher = index.watch({ onUpdate: tell, onError: tell, ...options });
    const next = async () => (await heard.next()).value[0];
    const untilFound = async (paths) => {
      do await next();
      while (String(await searchPaths(index, "needle")) !== String(paths));
    };
    return { watcher, next, untilFound };
  }

  test("follows new folders, renames, replaced folders and ignore rules", async () => {
    const { index, folder } = await indexedFolder({ a: "needle" });
    const { untilFound } = watched(index, { interval: 2 ** 30 });
    await untilFound(["a"]);
    const steps = [
      [() => write(folder, { "x/y/b": "needle" }), ["a", "x/y/b"]],
      [() => write(folder, { "x/y/b": "hay" }), ["a"]],
      [() => renameSync(join(folder, "a"), join(folder, "x/y/c")), ["x/y/c"]],
      [() => [rmSync(join(folder, "x"), { recursive: true }), mkdirSync(join(folder, "x/y"), { recursive: true })], []],
      [() => write(folder, { "x/y/d": "needle" }), ["x/y/d"]],
      [() => write(folder, { ".gitignore": "x" }), []],
    ];
    for (const [change, paths] of steps) {
      change();
      await untilFound(paths);
    }
  });

  test("polls a source that cannot tell of changes, and goes on after an error", async () => {
    const texts = new Map();
    let isDown = false;
    const { list, read } = mapSource(texts);
    const index = openForTest(":memory:", { source: { read, list: () => (isDown ? JSON.parse("{") : list()) } });
    await index.build();
    const { next, untilFound } = watched(index, { interval: 1 });
    await next();
    isDown = true;
    expect(await next()).toMatchObject({ code: "source_failed" });
    isDown = false;
    texts.set("a", "needle");
    await untilFound(["a"]);
  });
});
