import { symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder, write } from "@noclobber-tooling/testing";
import { expect, test, vi } from "vitest";
// A worker runs the built file.
import { walkInWorker } from "../../../dist/sides/folder/scan.js";
import { runPass } from "../../engine.js";
import { folder } from "../../index.js";
import { diffManifests, formatRecord } from "../../manifest.js";
import { createEngine } from "../../sync.js";
import { treeOf } from "../../testing/fixtures.js";
import { listFolder } from "./list.js";
import { scanFolder } from "./scan.js";
import { walk } from "./walk.js";

const enters = (name) => name !== "skipped";
const byName = (entries) => Object.fromEntries(entries.map((entry) => [entry.name, { ...entry, isSettled: null }]));

test("a scan finds what a plain listing does, in the order of paths, on either thread", async () => {
  const root = write(scratchFolder(), {
    "a/b/c": "1",
    "a.md": "22",
    "a-b/é\n": "",
    "skipped/x": "",
    "empty/": "",
    z: "3",
  });
  symlinkSync("a", join(root, "link"));
  const plain = listFolder(root, enters);
  const files = plain.filter(({ kind }) => kind === "file");
  const { manifest, fileAt, others } = await scanFolder(root, enters);
  expect(manifest).toBe(
    files
      .map(({ name, token, size, mode }) => formatRecord(name, token, size, mode))
      .sort()
      .join(""),
  );
  const scanned = [...diffManifests("", manifest).onlyOnSide].map((record) => fileAt(...record));
  expect(byName([...scanned, ...others])).toEqual(byName(plain));

  const known = new Set(["a", "a/b", "link", "gone"]);
  expect(await walkInWorker(root, known)).toEqual(walk(root, (name) => known.has(name)));
});

test("the copy of an old file is not read again, and an edit of it with the same size and time is still found", async () => {
  const local = write(scratchFolder(), { a: "one" });
  const remote = scratchFolder();
  utimesSync(join(local, "a"), 1000, 1000);
  const engine = createEngine({ local, remote: folder(remote) });
  await runPass(engine);
  const read = vi.spyOn(engine.sides.remote, "read");
  await runPass(engine);
  expect(read).not.toHaveBeenCalled();
  utimesSync(join(write(remote, { a: "two" }), "a"), 1000, 1000);
  await runPass(engine);
  expect(treeOf(local)).toEqual({ a: "two" });
});
