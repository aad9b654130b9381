import { randomBytes } from "node:crypto";
import { chmodSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { shellQuote } from "@noclobber/text";
import { scratchFolder } from "@noclobber-tooling/testing";
import { startRelay, startSshd } from "@noclobber-tooling/testing/servers";
import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { openSync, ssh } from "../../index.js";
import { conformance } from "../../testing/conformance.js";
import { QUIET, treeOf, twice, write } from "../../testing/fixtures.js";
import { takeLock } from "../folder/lock.js";

const sshd = await startSshd();
afterAll(sshd.stop);

const FAR_SIDE = [process.execPath, join(import.meta.dirname, "../../testing/far-side.js")].map(shellQuote).join(" ");
const remoteAt = (root, port = sshd.port, remoteCommand = FAR_SIDE) =>
  ssh(`ssh://127.0.0.1:${port}${root}`, { sshCommand: ["ssh", "-F", sshd.config], remoteCommand });

async function open(local, remote, options) {
  const sync = await openSync({ local, remote, ...options });
  onTestFinished(() => sync.close());
  return sync;
}

describe("a folder behind sshd", () =>
  conformance(async () => {
    const side = remoteAt(scratchFolder());
    const end = await side.begin({ lockTimeoutMs: 0, keepDays: 30 });
    onTestFinished(() => end().then(() => side.disconnect()));
    return side;
  }));

test("excludes, links and permissions are as between two folders", async () => {
  const local = scratchFolder();
  const remote = write(scratchFolder(), { "a/b/c": "1", "a/build/x": "2", ".git/HEAD": "3", "empty/": "" });
  symlinkSync("a", join(remote, "link"));
  const sync = await open(local, remoteAt(remote), { exclude: ["build/"] });
  const { skipped } = await sync.once();
  expect([treeOf(local), skipped.map(({ reason }) => reason).sort()]).toEqual([
    { "a/b/c": "1", "empty/": "" },
    ["git_folder", "symlink"],
  ]);
  chmodSync(join(local, "a/b/c"), 0o600);
  await sync.once();
  expect(statSync(join(remote, "a/b/c")).mode & 0o777).toBe(0o600);
  expect(await sync.once()).toMatchObject(QUIET);
});

test("a folder inside the local one is refused, when the far side is this machine", async () => {
  const local = scratchFolder();
  await expect((await open(local, remoteAt(join(local, "in")))).once()).rejects.toThrow(/one is inside the other/);
});

test("a connection that is cut at any stage of a pass loses nothing, and the next pass finishes", async () => {
  const relay = await startRelay(sshd.port);
  onTestFinished(relay.stop);
  const local = write(scratchFolder(), { log: "first\n", large: "" });
  const remote = scratchFolder();
  const sync = await open(local, remoteAt(remote, relay.port), { merge: true });
  await sync.once();
  const lines = ["first"];
  let cuts = 0;
  // The steps of a small pass, and then the middle of each piece of a large file.
  for (const bytes of [1, 900, 1500, 2000, 2400, 2800, 3200, 3600, 4200, 5000, 2 ** 21, 2 ** 22 + 2 ** 19]) {
    const before = treeOf(remote).large;
    const large = bytes > 2 ** 20 ? randomBytes(2 ** 21 + 2 ** 19).toString("hex") : before;
    for (const [side, root] of Object.entries({ local, remote })) {
      lines.push(`${side} ${bytes}`);
      write(root, { log: `${treeOf(root).log}${lines.at(-1)}\n`, [`${side} ${bytes}`]: side });
    }
    if (large !== before) write(local, { large });
    relay.cutAfter = relay.carried + bytes;
    const { errors } = await sync.once().catch((error) => ({ errors: [error] }));
    cuts += Number(errors.length > 0);
    expect(errors.filter(({ code }) => code !== "remote_unreachable")).toEqual([]);
    // The far side may still be finishing its writes. It holds the folder's lock until then.
    const unlock = await takeLock(join(remote, ".noclobber/sync.lock"), remote, Infinity);
    const { large: afterCut } = treeOf(remote);
    unlock();
    expect([before, large].includes(afterCut)).toBe(true);

    relay.cutAfter = Infinity;
    expect(await sync.once()).toMatchObject({ errors: [], conflicts: [], deleted: 0 });
    expect(treeOf(local).log.trim().split("\n").sort()).toEqual(lines.toSorted());
    expect(JSON.stringify(treeOf(local)) === JSON.stringify(treeOf(remote))).toBe(true);
  }
  expect(cuts).toBe(12);
});

test("a far side that is killed in mid-pass leaves no lock, and no part of a file", async () => {
  const pidFile = join(scratchFolder(), "pid");
  const local = write(scratchFolder(), { large: "x".repeat(2 ** 24) });
  const remote = scratchFolder();
  const sync = await open(local, remoteAt(remote, sshd.port, `echo $$ > ${pidFile}; exec ${FAR_SIDE}`));
  const kill = vi.fn().mockImplementationOnce(() => process.kill(Number(readFileSync(pidFile, "utf8")), "SIGKILL"));
  const { errors } = await sync.once({ onProgress: ({ bytes }) => bytes > 2 ** 23 && kill() });
  expect([errors, treeOf(remote)]).toMatchObject([[{ code: "remote_unreachable" }], {}]);
  expect(await sync.once()).toMatchObject({ uploaded: 1, errors: [] });
});

test("a watcher hears of the far side's changes with no polling, and again after a cut", async () => {
  const relay = await startRelay(sshd.port);
  onTestFinished(relay.stop);
  const local = scratchFolder();
  const remote = write(scratchFolder(), { "dir/a": "0" });
  const sync = await open(local, remoteAt(remote, relay.port));
  let onPass = () => {};
  const arrives = (text) =>
    new Promise((resolve) => {
      onPass = ({ actions }) => actions.length === 0 && treeOf(local)["dir/a"] === text && resolve();
    });
  sync.watch({ interval: Infinity, onPass: (report) => onPass(report), onError: () => {} });
  await arrives("0");
  for (const text of ["1", "2", "3"]) {
    if (text === "2") relay.cut();
    write(remote, { "dir/a": text });
    await arrives(text);
  }
  expect([treeOf(local), treeOf(remote)]).toEqual(twice({ "dir/a": "3" }));
});
