import { chmodSync, existsSync, readdirSync, readFileSync, renameSync, statSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { scratchFolder } from "@noclobber-tooling/testing";
import Sqlite from "better-sqlite3";
import { describe, expect, test } from "vitest";
import { folder, listVersions, openSync, restoreVersion } from "./index.js";
import { createEngine, DISK, FolderSide, MemorySide, runPass } from "./internal.js";
import { DROP_TEXT_TABLES, QUIET, write } from "./testing/fixtures.js";

const modeOf = (...path) => statSync(join(...path)).mode & 0o777;

function chmod(root, modes) {
  for (const [name, mode] of Object.entries(modes)) chmodSync(join(root, name), mode);
}

/** The files under a folder that have "secret" in them, and that another user could read. */
function findExposedSecrets(folder, top = folder) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return modeOf(path) & 0o011 ? findExposedSecrets(path, top) : [];
    return modeOf(path) & 0o044 && readFileSync(path).includes("secret") ? [relative(top, path)] : [];
  });
}

/** Open folders side by side. `leaks` gathers what is exposed after each call to the disk, in the middle of a pass too. */
function setUpFolders(files, modes = {}) {
  const top = write(scratchFolder(), { "local/": "", "second/": "" });
  const [local, remote, second] = ["local", "remote", "second"].map((name) => join(top, name));
  chmod(write(local, files), modes);
  const leaks = new Set();
  const watched = Object.entries(DISK).map(([name, call]) => [
    name,
    (...args) => {
      const result = call(...args);
      for (const path of findExposedSecrets(top)) leaks.add(path);
      return result;
    },
  ]);
  const disk = Object.fromEntries(watched);
  async function pass(root = local, other = new FolderSide(remote, { disk }), options = {}) {
    const sides = { local: new FolderSide(root, { disk }), remote: other };
    const report = await runPass({ ...createEngine({ local: root, remote: other }), sides }, options);
    expect(report.errors).toEqual([]);
    return report;
  }
  return { top, local, remote, second, pass, leaks: () => [...leaks, ...findExposedSecrets(top)] };
}

const PRIVATE = [
  ["root", { "": 0o700 }],
  ["subfolder", { dir: 0o700 }],
  ["file", { "dir/a": 0o600 }],
];

describe.for(PRIVATE)("a private %s", ([, modes]) => {
  test("is never exposed by a copy, an edit, a conflict, a rename, a delete or a restore", async () => {
    const { local, remote, second, pass, leaks } = setUpFolders({ "dir/a": "secret 1", other: "public" }, modes);
    const round = async () => {
      for (const root of [local, second, local]) await pass(root);
    };
    await round();
    write(local, { "dir/a": "secret 2" });
    await round();
    write(local, { "dir/a": "secret 3" });
    write(second, { "dir/a": "secret 4" });
    await round();
    renameSync(join(local, "dir"), join(local, "moved"));
    await round();
    expect(readdirSync(join(second, "moved"))).toEqual(["a", "a (conflict)"]);
    write(local, { moved: null });
    await round();
    await restoreVersion(second, (await listVersions(second, "moved/a"))[0].id);
    await round();
    expect(readFileSync(join(remote, "moved/a"), "utf8")).toBe("secret 3");
    expect(leaks()).toEqual([]);
  });

  test("that was open before closes its copies and its old versions", async () => {
    const { top, local, second, pass } = setUpFolders({ "dir/a": "secret 1" });
    for (const root of [local, second]) await pass(root);
    write(local, { "dir/a": "secret 2" });
    for (const root of [local, second]) await pass(root);
    expect(findExposedSecrets(top)).toHaveLength(3);
    chmod(local, modes);
    for (const root of [local, second]) await pass(root);
    await restoreVersion(local, (await listVersions(local))[0].id);
    expect(findExposedSecrets(top)).toEqual([]);
  });

  test("has the open copies of format 1 closed, and its state read whole", async () => {
    const { top, local, remote, pass } = setUpFolders({ "dir/a": "secret 1", "secret name": "", gone: "1" });
    await pass();
    write(local, { "dir/a": "secret 2" });
    await pass();
    const [state] = readdirSync(join(local, ".noclobber/sync")).map((name) => join(local, ".noclobber/sync", name));
    const downgrade = "ALTER TABLE base DROP local_mode; ALTER TABLE base DROP remote_mode; PRAGMA user_version = 1";
    new Sqlite(state).exec(`DELETE FROM base WHERE path = ''; ${DROP_TEXT_TABLES} ${downgrade}`).close();
    for (const entry of readdirSync(top, { recursive: true, withFileTypes: true }))
      if (entry.isDirectory()) chmodSync(join(entry.parentPath, entry.name), 0o755);
    chmod(write(local, { gone: null }), modes);

    const before = readFileSync(state);
    expect((await pass(local, undefined, { dryRun: true })).actions).toMatchObject([
      { type: "chmod" },
      { type: "delete" },
    ]);
    expect(readFileSync(state)).toEqual(before);
    expect(findExposedSecrets(top)).toContain("remote/dir/a");
    expect(await pass()).toMatchObject({ deleted: 1, uploaded: 0, downloaded: 0 });
    expect([findExposedSecrets(top), existsSync(join(remote, "gone"))]).toEqual([[], false]);
    expect(await pass()).toMatchObject(QUIET);
  });
});

test("a chmod travels both ways, on files and folders, and then nothing is left to do", async () => {
  const { local, remote, pass } = setUpFolders({ "dir/a": "1" });
  await pass();
  for (const [from, to, modes] of [
    [local, remote, { dir: 0o700, "dir/a": 0o600 }],
    [remote, local, { dir: 0o750, "dir/a": 0o664 }],
    [local, remote, { dir: 0o755, "dir/a": 0o555 }],
  ]) {
    chmod(from, modes);
    expect(await pass()).toMatchObject({ uploaded: 0, downloaded: 0 });
    expect({ dir: modeOf(to, "dir"), "dir/a": modeOf(to, "dir/a") }).toEqual(modes);
    expect(await pass()).toMatchObject(QUIET);
  }
});

test("a chmod is kept when the other side edits or changes permissions too, or the file is renamed", async () => {
  const { local, remote, pass } = setUpFolders({ edited: "1", both: "22", renamed: "333", conflict: "4444" });
  await pass();
  chmod(write(local, { conflict: "ours" }), { edited: 0o600, both: 0o640, renamed: 0o600, conflict: 0o600 });
  renameSync(join(local, "renamed"), join(local, "new name"));
  chmod(write(remote, { edited: "new", conflict: "theirs" }), { both: 0o604 });
  await pass();
  for (const root of [local, remote]) {
    for (const name of ["edited", "both", "new name", "conflict", "conflict (conflict)"])
      expect([name, modeOf(root, name)]).toEqual([name, 0o600]);
  }
});

test("a file or folder is opened up only after the secret has left the other side too", async () => {
  const files = { redacted: "secret 1", "dir/key": "secret 22", "dir/rest": "public", conflict: "0" };
  const { local, remote, pass, leaks } = setUpFolders(files, { redacted: 0o600, dir: 0o700, conflict: 0o600 });
  await pass();
  write(remote, { conflict: "secret of theirs" });
  write(local, { redacted: "public", "dir/key": null, conflict: "public too" });
  chmod(local, { redacted: 0o644, dir: 0o755, conflict: 0o644 });
  await pass();
  expect([leaks(), modeOf(remote, "redacted"), modeOf(remote, "dir")]).toEqual([[], 0o644, 0o755]);
  expect(await pass()).toMatchObject(QUIET);
});

test("a folder stays closed while a delete in it fails, and is opened by the pass that finishes", async () => {
  const { local, remote, pass, leaks } = setUpFolders({ "dir/key": "secret", "dir/rest": "public" }, { dir: 0o700 });
  await pass();
  chmod(write(local, { "dir/key": null }), { dir: 0o755 });
  const failing = new FolderSide(remote);
  failing.remove = () => Promise.reject(Object.assign(new Error("failed"), { syscall: "rename" }));
  expect((await runPass(createEngine({ local, remote: failing }))).errors).toHaveLength(1);
  expect(modeOf(remote, "dir")).toBe(0o700);
  await pass();
  expect([leaks(), modeOf(remote, "dir")]).toEqual([[], 0o755]);
});

test("what the umask took from a copy is not taken from the original", async () => {
  const { local, remote, pass } = setUpFolders({ "dir/a": "1" }, { dir: 0o777, "dir/a": 0o666 });
  await pass();
  expect(await pass()).toMatchObject(QUIET);
  expect([modeOf(local, "dir"), modeOf(local, "dir/a")]).toEqual([0o777, 0o666]);
  expect(modeOf(remote, "dir/a")).toBe(0o666 & ~process.umask());
});

test("a root is never opened up, and an empty private one does not close a full one", async () => {
  const { local } = setUpFolders({ a: "1" });
  const remote = scratchFolder();
  const sync = await openSync({ local, remote: folder(remote) });
  await sync.once();
  expect([await sync.once(), modeOf(local), modeOf(remote)]).toMatchObject([QUIET, 0o755, 0o700]);
  chmod(local, { "": 0o775 });
  expect([await sync.once(), modeOf(remote)]).toMatchObject([QUIET, 0o700]);
});

test("a shared folder keeps its setgid bit and its group's right to write", async () => {
  const { local, remote, pass } = setUpFolders({ a: "1" });
  chmodSync(write(remote, { b: "2" }), 0o2775);
  chmod(local, { "": 0o750 });
  await pass();
  expect(statSync(remote).mode & 0o7777).toBe(0o2770);
});

describe.for([true, false])("with a remote that keeps no permissions (it has folders: %s)", (hasFolders) => {
  test("what is known here stays private, and a new file is as the umask has it", async () => {
    const files = { edited: "secret 1", conflict: "secret 22", deleted: "secret 333", "dir/moved": "secret 4444" };
    const { local, pass, leaks } = setUpFolders(files, { edited: 0o600, conflict: 0o600, deleted: 0o600, dir: 0o700 });
    const server = new MemorySide("server", { hasFolders });
    await pass(local, server);
    write(local, { conflict: "secret of ours", deleted: null });
    for (const name of ["edited", "conflict", "deleted", "edited (conflict)"]) server.save(name, `secret ${name}`);
    server.save("dir", null);
    server.save("elsewhere/moved", files["dir/moved"]);
    server.save("new/file", "public");
    expect(await pass(local, server)).toMatchObject({ downloaded: 5, moved: 1, conflicts: [{ path: "conflict" }] });
    expect(leaks()).toEqual([]);
    const plain = join(write(scratchFolder(), { "new/file": "" }), "new/file");
    expect([modeOf(local, "new"), modeOf(local, "new/file")]).toEqual([modeOf(dirname(plain)), modeOf(plain)]);
  });
});
