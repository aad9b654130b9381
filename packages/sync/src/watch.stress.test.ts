import { EventEmitter } from "node:events";
import { mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "@noclobber-tooling/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { runPass } from "./engine.js";
import { folder, openSync } from "./index.js";
import { SYSTEM_EVENTS } from "./sides/folder/events.js";
import { FolderSide } from "./sides/folder/folder.js";
import { createEngine, Sync } from "./sync.js";
import { synced, treeOf, twice, write } from "./testing/fixtures.js";

/** A watcher with no safety net, unless `interval` gives one. `until` waits for a pass after which its test holds. */
async function startWatching(files, { interval = Infinity, events = SYSTEM_EVENTS } = {}) {
  const { local, remote, trees } = await synced(files);
  const sides = { local: new FolderSide(local, { events }), remote: new FolderSide(remote, { events }) };
  const sync = new Sync({ ...createEngine({ local, remote: folder(remote) }), sides });
  onTestFinished(() => sync.close());
  let onPass = () => {};
  const until = (holds) =>
    new Promise((resolve) => {
      onPass = (report) => holds(report) && resolve();
    });
  sync.watch({ interval, onPass: (report) => onPass(report) });
  await until(() => true);
  // A change is made only once the pass that the last one's own writes woke has found nothing to do.
  const arrives = async (expected) => {
    await until(({ actions }) => actions.length === 0 && JSON.stringify(trees()) === JSON.stringify(twice(expected)));
  };
  return { local, remote, arrives, until, trees };
}

test("events alone carry changes both ways, in folders that are new, renamed or made again", async () => {
  const { local, remote, arrives } = await startWatching({ "a/x": "1" });
  write(remote, { "a/x": "2" });
  await arrives({ "a/x": "2" });
  write(local, { "a/b/c/y": "3" });
  await arrives({ "a/b/c/y": "3", "a/x": "2" });
  renameSync(join(local, "a"), join(local, "z"));
  mkdirSync(join(local, "a/b"), { recursive: true });
  await arrives({ "a/b/": "", "z/b/c/y": "3", "z/x": "2" });
  write(local, { "a/b/new": "4" });
  await arrives({ "a/b/new": "4", "z/b/c/y": "3", "z/x": "2" });
  write(local, { "z/b/c/y": "5" });
  await arrives({ "a/b/new": "4", "z/b/c/y": "5", "z/x": "2" });
});

const silentWatcher = () => Object.assign(new EventEmitter(), { close() {} });
const noWatchesLeft = () => {
  throw Object.assign(new Error("System limit for number of file watchers reached"), { code: "ENOSPC" });
};

test.for([
  ["events are lost", { interval: 20, events: { ...SYSTEM_EVENTS, watch: silentWatcher } }],
  ["it is on a network drive", { events: { watch: silentWatcher, reportsAllChanges: () => false } }],
  ["the system has no watches left", { events: { ...SYSTEM_EVENTS, watch: noWatchesLeft } }],
])("a change is found by polling if %s", async ([, options]) => {
  const { local, remote, until } = await startWatching({ "dir/a": "1" }, options);
  write(remote, { "dir/a": "2" });
  await until(({ downloaded }) => downloaded === 1);
  expect(treeOf(local)).toEqual({ "dir/a": "2" });
});

test("what is excluded is not watched and wakes no pass, and closing ends every watch", async () => {
  const local = write(scratchFolder(), { "build/x": "", "src/y": "" });
  const watches = new Map();
  const watch = (path, _, listener) => {
    const watcher = Object.assign(new EventEmitter(), { listener, close: () => watches.delete(watcher) });
    watches.set(watcher, path);
    return watcher;
  };
  const engine = createEngine({ local, remote: folder(scratchFolder()), exclude: ["build/", "*.log"] });
  engine.sides.local = new FolderSide(local, { events: { ...SYSTEM_EVENTS, watch } });
  const sync = new Sync(engine);
  await sync.once();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => vi.useRealTimers());
  await new Promise((onPass) => sync.watch({ onPass }));
  expect([...watches.values()]).toEqual([local, join(local, "src")]);

  const passes = vi.spyOn(sync, "once");
  const [root] = watches.keys();
  for (const [name, expected] of [
    ["busy.log", 0],
    [".noclobber", 0],
    ["notes.md", 1],
  ]) {
    root.listener("change", name);
    await vi.advanceTimersByTimeAsync(1000);
    expect(passes).toHaveBeenCalledTimes(expected);
  }
  vi.useRealTimers();
  await sync.close();
  expect(watches.size).toBe(0);
});

test("two folders that each sync with the other do not wait for each other's lock, and a merge warns of it", async () => {
  // A pass gives up on its own folder's lock after 2 s. On a busy disk the other pass can take that long, so time is slowed.
  const now = performance.now.bind(performance);
  const slowClock = vi.spyOn(performance, "now").mockImplementation(() => now() / 10);
  onTestFinished(() => slowClock.mockRestore());
  const roots = [write(scratchFolder(), { a: "1" }), write(scratchFolder(), { b: "2" })];
  const syncs = await Promise.all(roots.map((local, index) => openSync({ local, remote: folder(roots[1 - index]) })));
  await Promise.all(syncs.map((sync) => sync.once()));
  expect(roots.map((root) => treeOf(root))).toEqual(twice({ a: "1", b: "2" }));
  const merging = await openSync({ local: roots[0], remote: folder(roots[1]), merge: true });
  expect((await merging.once()).warnings).toEqual([expect.stringContaining("run only one")]);
});

test("a file that a save has emptied, and not yet filled, is not sent empty", async () => {
  const { local, remote } = await synced({ a: "old" });
  write(local, { a: "" });
  const engine = { ...createEngine({ local, remote: folder(remote) }), sleep: async () => write(local, { a: "new" }) };
  expect(await runPass(engine)).toMatchObject({ uploaded: 1, errors: [] });
  expect(treeOf(remote)).toEqual({ a: "new" });
});
