import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, renameSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "@noclobber-tooling/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { hashOf } from "../bytes.js";
import { conformance, readBytes } from "../testing/conformance.js";
import { treeOf, write } from "../testing/fixtures.js";
import { listVersions } from "../versions.js";
import { DISK } from "./folder/disk.js";
import { FolderSide } from "./folder/folder.js";
import { MemorySide } from "./memory.js";

async function openLockedSide(root, disk) {
  const side = new FolderSide(root, { disk: { ...DISK, ...disk } });
  onTestFinished(await side.begin({ lockTimeoutMs: 0, keepDays: 30 }));
  return side;
}

async function hashedFile(side, name) {
  const file = (await side.list(() => true)).find((entry) => entry.name === name);
  return { ...file, hash: await hashOf(side.read(file)) };
}

describe("a side in memory", () => conformance(() => new MemorySide("memory")));
describe("a side in memory with no folders", () => conformance(() => new MemorySide("memory", { hasFolders: false })));
describe("a folder", () => {
  conformance(() => openLockedSide(scratchFolder()));

  /** An editor's save, which puts a new file over the name. */
  const save = (path) => renameSync(join(write(scratchFolder(), { draft: "saved" }), "draft"), path);
  const CHANGES = {
    replacement: (side, old) => side.write("a", [Buffer.from("new")], {}, old),
    delete: (side, old) => side.remove(old),
    move: (side, old) => side.move(old, "b"),
  };

  /** Saves over the file just before the change's n-th call, for each n. Returns whether each save survived. */
  async function raceSavesAgainst(change, brokenDisk = {}) {
    const outcomes = [];
    for (let moment = 0; ; moment++) {
      const root = write(scratchFolder(), { a: "old" });
      let calls = Number.NEGATIVE_INFINITY;
      const saving = ([name, call]) => [
        name,
        (...args) => [calls++ === moment && save(join(root, "a")), call(...args)][1],
      ];
      const side = await openLockedSide(
        root,
        Object.fromEntries(Object.entries({ ...DISK, ...brokenDisk }).map(saving)),
      );
      const old = await hashedFile(side, "a");
      calls = 0;
      await change(side, old).catch((error) => expect(error.code).toBe("changed"));
      if (calls <= moment) return outcomes;
      outcomes.push(Object.values(treeOf(root)).includes("saved"));
    }
  }

  test.for(Object.keys(CHANGES))("a save at any moment of a %s survives", async (name) => {
    const outcomes = await raceSavesAgainst(CHANGES[name]);
    expect(outcomes.length).toBeGreaterThan(1);
    expect(outcomes).not.toContain(false);
  });

  test.for([
    ["in place", (path) => writeFileSync(path, "b".repeat(2 ** 20))],
    [
      "by a new file with the old time",
      (path) => [
        renameSync(join(write(scratchFolder(), { new: "b".repeat(2 ** 20) }), "new"), path),
        utimesSync(path, 9, 9),
      ],
    ],
  ])("a save %s, over a large and settled file just as it is taken, survives", async ([, saveOver]) => {
    const root = write(scratchFolder(), { a: "a".repeat(2 ** 20) });
    utimesSync(join(root, "a"), 9, 9);
    const side = await openLockedSide(root, { rename: (from, to) => [saveOver(from), renameSync(from, to)] });
    await expect(side.remove({ ...(await hashedFile(side, "a")), isSettled: true })).rejects.toMatchObject({
      code: "changed",
    });
    expect(treeOf(root).a[0]).toBe("b");
  });

  test("of many files that are replaced at once, only one is ever away from its name", async () => {
    const root = write(scratchFolder(), { a: "1", b: "2", c: "3" });
    const counts = [];
    const side = await openLockedSide(root, {
      link: (from, to) => [counts.push(Object.keys(treeOf(root)).length), DISK.link(from, to)],
    });
    const olds = await Promise.all(["a", "b", "c"].map((name) => hashedFile(side, name)));
    await Promise.all(olds.map((old) => side.write(old.name, [Buffer.from("new")], {}, old)));
    expect(counts).toEqual([2, 2, 2]);
  });

  test("a save is lost if the link is swapped for a rename", async () => {
    const link = (from, to) => [renameSync(from, to), writeFileSync(from, "")];
    expect(await raceSavesAgainst(CHANGES.replacement, { link })).toContain(false);
  });

  test("a file that is overwritten in place while it is read is never passed on", async () => {
    const root = write(scratchFolder(), { a: "a".repeat(2 ** 20) });
    const side = await openLockedSide(root);
    const chunks = side.read(await hashedFile(side, "a"));
    await chunks.next();
    writeFileSync(join(root, "a"), "b".repeat(2 ** 20));
    await expect(hashOf(chunks)).rejects.toMatchObject({ code: "changed" });
  });

  test("new bytes are flushed before they are published, and their folder after", async () => {
    const root = scratchFolder();
    const calls = [];
    const noting =
      (name) =>
      (...args) =>
        calls.push(
          `${name} ${args
            .at(-1)
            .slice(root.length)
            .replace(/drafts\/.*/, "draft")}`,
        ) && DISK[name](...args);
    const side = await openLockedSide(root, { flush: noting("flush"), link: noting("link") });
    await side.write("x/a", [Buffer.from("one")], {}, null);
    await side.flush();
    expect(calls.slice(0, 2)).toEqual(["flush /.noclobber/draft", "link /x/a"]);
    expect(calls.slice(2)).toEqual(expect.arrayContaining(["flush /x", "flush "]));
  });

  test("a folder that became a link after the scan leads nothing out of the root", async () => {
    const [root, outside] = [
      write(scratchFolder(), { "x/a": "one", b: "two" }),
      write(scratchFolder(), { "empty/": "" }),
    ];
    const side = await openLockedSide(root);
    const [a, b] = [await hashedFile(side, "x/a"), await hashedFile(side, "b")];
    renameSync(join(root, "x/a"), join(outside, "a"));
    rmSync(join(root, "x"), { recursive: true });
    symlinkSync(outside, join(root, "x"));
    const changes = [
      () => side.write("x/new", [], {}, null),
      () => side.remove(a),
      () => side.move(b, "x/b"),
      () => side.makeFolder("x/y"),
      () => side.removeFolder("x/empty"),
    ];
    for (const change of changes) await expect(change()).rejects.toMatchObject({ code: "changed" });
    expect([treeOf(outside), treeOf(root)]).toEqual([{ a: "one", "empty/": "" }, { b: "two" }]);
  });

  test("a pipe in a file's place does not hang a read", async () => {
    const root = write(scratchFolder(), { a: "one" });
    const side = await openLockedSide(root);
    const file = await hashedFile(side, "a");
    rmSync(join(root, "a"));
    execFileSync("mkfifo", [join(root, "a")]);
    await expect(readBytes(side, file)).rejects.toMatchObject({ code: "changed" });
  });

  test("with no hard links it says that it is not safe, and still works", async () => {
    const root = write(scratchFolder(), { a: "old" });
    const link = () => {
      throw Object.assign(new Error("no links"), { code: "EPERM" });
    };
    const side = await openLockedSide(root, { link });
    expect((await side.probe()).hazard).toMatch(/no hard links/);
    await CHANGES.replacement(side, await hashedFile(side, "a"));
    await expect(side.write("a", [], {}, null)).rejects.toMatchObject({ code: "changed" });
    expect([readFileSync(join(root, "a"), "utf8"), (await listVersions(root)).length]).toEqual(["new", 1]);
  });

  test("one pass at a time holds it", async () => {
    const root = scratchFolder();
    const end = await new FolderSide(root).begin({ lockTimeoutMs: 0, keepDays: 1 });
    await expect(openLockedSide(root)).rejects.toMatchObject({ code: "sync_locked" });
    expect(existsSync(join(root, ".noclobber/drafts"))).toBe(true);
    end();
    await openLockedSide(root);
  });
});
