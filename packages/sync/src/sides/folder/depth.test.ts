import { lstatSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder, write } from "@noclobber-tooling/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { synced, treeOf } from "../../testing/fixtures.js";
import { FolderSide } from "./folder.js";

vi.mock("node:fs", async (original) => {
  const real = await original();
  return { ...real, lstatSync: vi.fn(real.lstatSync) };
});

test("a chain of three times as many folders takes at most three times as many looks, to make and to remove", async () => {
  async function countStatsAtDepth(depth) {
    lstatSync.mockClear();
    const { local, remote, sync } = await synced({ [`${"d/".repeat(depth)}a`]: "1" });
    write(local, { d: null });
    await sync.once();
    const looks = lstatSync.mock.calls.length;
    expect(treeOf(remote)).toEqual({});
    return looks;
  }
  expect(await countStatsAtDepth(60)).toBeLessThanOrEqual(3 * (await countStatsAtDepth(20)));
});

test("a folder that was checked, and then swapped for a link, leads no write out of the root", async () => {
  const root = scratchFolder();
  const outside = write(scratchFolder(), { "b/": "" });
  const side = new FolderSide(root);
  onTestFinished(await side.begin({ lockTimeoutMs: 0, keepDays: 30 }));
  const put = (name) => side.write(name, [Buffer.from("1")], {}, null);
  await put("a/b/first");
  renameSync(join(root, "a"), join(root, "moved"));
  symlinkSync(outside, join(root, "a"));
  await expect(put("a/b/second")).rejects.toMatchObject({ code: "changed" });
  expect(treeOf(outside)).toEqual({ "b/": "" });
});
