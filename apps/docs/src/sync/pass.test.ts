import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { folder, listVersions, openSync, readVersion } from "@noclobber/sync";
import { scratchFolder } from "@noclobber-tooling/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { parseFiles } from "./files.js";
import { runPass } from "./pass.js";

function parseFolders(texts) {
  const [base, local, remote] = texts.map((text) => parseFiles(text, "tree"));
  return { base, local, remote };
}

test("for all small trees, the two sides end alike, and keep every file that changed", () => {
  const trees = ["", "a: 1", "a: 2", "b: 1", "a/x: 1", "a: 3\nb: 2", "a: 1\na (conflict): 4"];
  for (const texts of trees.flatMap((base) => trees.flatMap((local) => trees.map((remote) => [base, local, remote])))) {
    const before = parseFolders(texts);
    const changed = [...before.local, ...before.remote]
      .filter(([path, contents]) => before.base.get(path) !== contents)
      .map(([, contents]) => contents);
    const { local, remote } = runPass(before);
    expect(local, texts.join(" | ")).toEqual(remote);
    expect([...local.values()]).toEqual(expect.arrayContaining(changed));
  }
});

test("a line that is no file is refused by its number", () => {
  expect(parseFiles("\r\n a.txt : x: y \r\nempty", "Local")).toEqual(
    new Map([
      ["a.txt", "x: y"],
      ["empty", ""],
    ]),
  );
  for (const text of ["a: 1\n../b: 2", "a: 1\na: 2", "a: 1\na/b: 2", "a/b: 1\na: 2"])
    expect(() => parseFiles(text, "Local")).toThrow("Local, line 2");
});

describe("the playground does as a real sync of two folders does", () => {
  function replaceFiles(root, files) {
    for (const name of readdirSync(root)) if (name !== ".noclobber") rmSync(join(root, name), { recursive: true });
    for (const [path, contents] of files) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), contents);
    }
  }

  function readFiles(root) {
    const isUserFile = (path) => !path.startsWith(".noclobber/") && statSync(join(root, path)).isFile();
    const paths = readdirSync(root, { recursive: true }).filter(isUserFile);
    return new Map(paths.map((path) => [path, readFileSync(join(root, path), "utf8")]));
  }

  async function syncOnDisk(before, options) {
    const local = scratchFolder();
    const remote = scratchFolder();
    const sync = await openSync({ local, remote: folder(remote) });
    onTestFinished(() => sync.close());
    for (const root of [local, remote]) replaceFiles(root, before.base);
    await sync.once();
    replaceFiles(local, before.local);
    replaceFiles(remote, before.remote);
    const { skipped, code } = await sync.once(options).catch((error) => error);
    const kept = [];
    for (const { id, path } of await listVersions(local))
      kept.push({ path, contents: await text(readVersion(local, id)) });
    return { local: readFiles(local), remote: readFiles(remote), kept, skipped, code };
  }

  const many = (count) => Array.from({ length: count }, (_, index) => `file${index}: ${index}`).join("\n");
  const sorted = (items) => items?.map((item) => JSON.stringify(item)).sort();

  test.for([
    ["edits and deletes on both sides", "a: 1\nb: 2\nc: 3\nd: 4", "a: 5\nb: 2\nd: 4", "a: 1\nb: 6\nc: 3"],
    ["a conflict and a move", "a: 1\nb: 2", "a: 3\nc: 2", "a: 4\nb: 2"],
    ["deletes of files that have a twin", "a: 1\nb: 1\nc: 2\nd: 2", "a: 1\nc: 2\nd: 2", "a: 1\nb: 1\nc: 2"],
    ["a file against a folder", "", "a: 1", "a/x: 2"],
    ["a delete of every file", many(3), "", many(3)],
    ["a delete of most files", many(19), many(19), many(9)],
    ["a delete of half of the files", many(20), many(20), many(10)],
    ["a delete of every file that was synced", `${many(3)}\n.git/HEAD: 1`, ".git/HEAD: 1", many(3)],
    ["an allowed mass delete", many(3), "", many(3), { allowMassDelete: true }],
    ["git's folder, and sync's own", "", ".git/HEAD: 1\n.git/a-wal: 2\n.git/a: 3\nx/.noclobber/y: 4\nx/z: 5", ""],
    ["a database in use", "app.db: 1", "app.db: 2\napp.db-wal: 3", "app.db: 1"],
    ["an ignore file", "a.log: 1", ".noclobberignore: *.log\nb.log: 2\nc: 3", "a.log: 1"],
    ["a pattern that lets git's folder in", "", ".noclobberignore: !.git/\n.git/HEAD: 1", ""],
  ])("%s", async ([, base, local, remote, options]) => {
    const before = parseFolders([base, local, remote]);
    const real = await syncOnDisk(before, options);
    const shown = runPass(before, options);
    expect([shown.local, shown.remote, shown.refusal?.code]).toEqual([real.local, real.remote, real.code]);
    expect(sorted(shown.kept)).toEqual(sorted(real.kept));
    if (shown.refusal === null)
      expect(sorted(shown.skipped.filter(({ reason }) => reason !== "excluded"))).toEqual(sorted(real.skipped));
  });
});
