import { execSync } from "node:child_process";
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { runExamples, scratchFolder } from "@noclobber-tooling/testing";
import Sqlite from "better-sqlite3";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { runPass } from "./engine.js";
import { folder, listVersions, openSync, restoreVersion, s3, webdav } from "./index.js";
import { DISK } from "./sides/folder/disk.js";
import { FolderSide } from "./sides/folder/folder.js";
import { createEngine } from "./sync.js";
import { DROP_TEXT_TABLES, inMemory, numbered, QUIET, synced, treeOf, twice, write } from "./testing/fixtures.js";

const NFC = "\u00f6";
const NFD = "o\u0308";
const stateOf = (local) => join(local, ".noclobber/sync", readdirSync(join(local, ".noclobber/sync"))[0]);

function advanceClock(milliseconds) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + milliseconds });
  onTestFinished(() => vi.useRealTimers());
}

describe("two folders", () => {
  test("writes, deletes, renames and empty folders travel both ways, and the next pass does nothing", async () => {
    const { local, remote, sync, trees } = await synced({ a: "1", b: "22", "x/c": "333", "y/d": "4444", "empty/": "" });
    const { ino } = statSync(join(remote, "x/c"));
    write(local, { a: "one", x: null, "z/c": "333", "new/": "" });
    write(remote, { b: null, e: "5", empty: null, y: null });
    expect(await sync.once()).toMatchObject({
      uploaded: 1,
      downloaded: 1,
      moved: 1,
      deleted: 2,
      conflicts: [],
      skipped: [],
      errors: [],
    });
    expect(trees()).toEqual(twice({ a: "one", e: "5", "z/c": "333", "new/": "" }));
    expect(statSync(join(remote, "z/c")).ino).toBe(ino);
    expect(await sync.once()).toMatchObject(QUIET);
  });

  test("two edits keep both, and copies are listed until they are resolved", async () => {
    const { local, remote, sync, trees } = await synced({ "a.txt": "0" });
    for (const round of [1, 2]) {
      write(local, { "a.txt": `ours ${round}` });
      write(remote, { "a.txt": `theirs ${round}` });
      expect((await sync.once()).conflicts).toEqual([
        { path: "a.txt", copy: round === 1 ? "a (conflict).txt" : "a (conflict 2).txt" },
      ]);
    }
    expect(trees()).toEqual(
      twice({ "a.txt": "theirs 2", "a (conflict).txt": "ours 1", "a (conflict 2).txt": "ours 2" }),
    );
    write(remote, { "a (conflict).txt": null });
    expect(await sync.once()).toMatchObject({ conflicts: [], unresolved: ["a (conflict 2).txt"] });
  });

  test("an edit of equal size and modification time is synced, long after the file has settled", async () => {
    const { local, sync, trees } = await synced({ a: "one" });
    const path = join(local, "a");
    utimesSync(path, 1000, 1000);
    advanceClock(60_000);
    await sync.once();
    for (const { ctimeMs } = statSync(path); statSync(path).ctimeMs === ctimeMs; utimesSync(path, 1000, 1000))
      writeFileSync(path, "two");
    await sync.once();
    expect(trees()).toEqual(twice({ a: "two" }));
  });

  test("a file is read again until it has settled, and then no more", async () => {
    const [local, remote] = [write(scratchFolder(), { a: "one" }), scratchFolder()];
    // A copy keeps its source's modification time. One in the future never looks settled, however slow the first pass is.
    const inAnHour = new Date(Date.now() + 3_600_000);
    utimesSync(join(local, "a"), inAnHour, inAnHour);
    const engine = createEngine({ local, remote: folder(remote) });
    await runPass(engine);
    const read = vi.spyOn(engine.sides.remote, "read");
    advanceClock(statSync(join(remote, "a")).ctimeMs - Date.now());
    const counts = [];
    for (const wait of [0, 0, 60_000, 0]) {
      vi.setSystemTime(Date.now() + wait);
      await runPass(engine);
      counts.push(read.mock.calls.length);
    }
    expect(counts).toEqual([1, 2, 3, 3]);
  });

  test("modification times, privacy and the run bit carry over", async () => {
    const { local, remote, sync } = await synced({ script: "echo" });
    write(local, { secret: "key" });
    chmodSync(join(local, "secret"), 0o600);
    utimesSync(join(local, "secret"), 1000, 1000);
    chmodSync(join(remote, "script"), 0o755);
    await sync.once();
    expect(statSync(join(remote, "secret"))).toMatchObject({ mode: 0o100600, mtimeMs: 1_000_000 });
    expect(statSync(join(local, "script")).mode & 0o100).toBe(0o100);
    chmodSync(join(local, "script"), 0o644);
    await sync.once();
    expect([statSync(join(remote, "script")).mode & 0o111, (await sync.once()).actions]).toEqual([0, []]);
  });

  test.for([
    ["replaces the other side's", {}, { "A1/in": "new" }],
    ["keeps the other side's edit as a conflict copy", { A1: "edited" }, { "A1/in": "new", "A1 (conflict)": "edited" }],
  ])("a folder in a file's place %s, in one pass", async ([, theirs, expected]) => {
    const { local, remote, sync, trees } = await synced({ A1: "old" });
    write(local, { A1: null, "A1/in": "new" });
    write(remote, theirs);
    expect((await sync.once()).errors).toEqual([]);
    expect(trees()).toEqual(twice(expected));
  });

  test("a dry run says what it would do, and changes nothing", async () => {
    const local = write(scratchFolder(), { a: "1" });
    const remote = join(scratchFolder(), "new");
    const report = await (await openSync({ local, remote: folder(remote) })).once({ dryRun: true });
    expect([report.uploaded, report.actions]).toEqual([1, [{ type: "copy", side: "remote", path: "a" }]]);
    expect([readdirSync(local), existsSync(remote)]).toEqual([["a"], false]);
  });

  test("progress counts files and bytes, and an abort stops between them with nothing half written", async () => {
    const { local, remote, sync, trees } = await synced({});
    write(local, { a: "12345", big: "x".repeat(2 ** 21) });
    const controller = new AbortController();
    const stop = ({ bytes }) => bytes > 2 ** 20 && controller.abort(new Error("enough"));
    await expect(sync.once({ signal: controller.signal, onProgress: stop })).rejects.toThrow("enough");
    expect(treeOf(remote)).toEqual({ a: "12345" });
    const seen = [];
    await sync.once({ onProgress: (progress) => seen.push(progress) });
    expect([seen.at(-1), Object.keys(trees()[1])]).toEqual([
      { files: 1, total_files: 1, bytes: 2 ** 21, total_bytes: 2 ** 21 },
      ["a", "big"],
    ]);
  });

  test("a watcher carries changes both ways, and outlives a pass that is stopped", async () => {
    const { local, remote, sync, trees } = await synced({});
    let heard = () => {};
    const until = async (isSo) => {
      while (!isSo(await new Promise((resolve) => (heard = resolve))));
    };
    sync.watch({ interval: 1, onPass: (report) => heard(report), onError: (error) => heard(error) });
    write(local, { a: "1" });
    await until(({ uploaded }) => uploaded === 1);
    renameSync(join(remote, ".noclobber/markers"), join(remote, ".noclobber/away"));
    await until(({ code }) => code === "marker_missing");
    renameSync(join(remote, ".noclobber/away"), join(remote, ".noclobber/markers"));
    write(remote, { b: "2" });
    await until(({ downloaded }) => downloaded === 1);
    await sync.close();
    expect(trees()).toEqual(twice({ a: "1", b: "2" }));
    await expect(sync.once()).rejects.toMatchObject({ code: "closed" });
  });
});

describe("a save during a pass", () => {
  test.for(["after the scan", "in mid-upload"])("%s is what both sides end with, and no conflict", async (moment) => {
    const { local, remote, sync, trees } = await synced({ a: "old" });
    write(local, { a: "1".repeat(2 ** 20) });
    const engine = createEngine({ local, remote: folder(remote) });
    const save = vi.fn().mockImplementationOnce(() => write(local, { a: "2".repeat(2 ** 20) }));
    const { remote: side } = engine.sides;
    const real = side.write.bind(side);
    if (moment === "after the scan") side.write = (...args) => [save(), real(...args)][1];
    const report = await runPass(engine, { onProgress: ({ bytes }) => bytes > 0 && save() });
    expect([report.errors, report.conflicts, trees().map(({ a }) => new Set(a))]).toEqual([
      [],
      [],
      twice(new Set("2")),
    ]);
    expect(await sync.once()).toMatchObject(QUIET);
  });

  test("over a file that is being replaced becomes a conflict copy", async () => {
    const { local, remote, sync, trees } = await synced({ a: "old" });
    write(remote, { a: "theirs" });
    await sync.once({ onProgress: vi.fn().mockImplementationOnce(() => write(local, { a: "new" })) });
    expect(trees()).toEqual(twice({ a: "theirs", "a (conflict)": "new" }));
  });

  test("that never stops is an error for that file alone", async () => {
    const { local, sync, trees } = await synced({});
    let saves = 0;
    write(local, { calm: "1", log: "x".repeat(2 ** 21) });
    const { errors } = await sync.once({ onProgress: () => write(local, { log: "x".repeat(2 ** 21 + ++saves) }) });
    expect([errors, trees()[1]]).toEqual([[expect.objectContaining({ path: "log", code: "changed" })], { calm: "1" }]);
  });
});

describe("names", () => {
  test("both spellings of an accent are one file, and each side keeps its own", async () => {
    const [local, remote] = [
      write(scratchFolder(), { [`${NFC}/${NFC}`]: "1" }),
      write(scratchFolder(), { [`${NFD}/${NFD}`]: "1" }),
    ];
    const sync = await openSync({ local, remote: folder(remote) });
    expect(await sync.once()).toMatchObject(QUIET);
    write(local, { [`${NFC}/${NFC}`]: "2", [`${NFC}/new`]: "3" });
    await sync.once();
    expect(treeOf(remote)).toEqual({ [`${NFD}/${NFD}`]: "2", [`${NFD}/new`]: "3" });
    expect(await sync.once()).toMatchObject(QUIET);
  });

  test("a side that holds both spellings has the clash reported, and neither overwritten", async () => {
    const { local, remote, sync, trees } = await synced({ [NFC]: "1" });
    write(local, { [NFD]: "2" });
    write(remote, { [NFC]: "3" });
    expect(await sync.once()).toMatchObject({
      ...QUIET,
      skipped: [{ path: NFC, side: "local", reason: "name_clash" }],
    });
    expect(trees()).toEqual([{ [NFC]: "1", [NFD]: "2" }, { [NFC]: "3" }]);
  });

  test.for([
    ["local", true],
    ["remote", true],
    ["local", false],
  ])(
    "a rename of case alone on the %s side leaves one file, where the remote ignores case (can move: %s)",
    async ([where, canMove]) => {
      const pair = await inMemory({ "FOO.txt": "bytes" }, {}, { ignoresCase: true, canMove });
      pair[where].save("FOO.txt", null);
      pair[where].save("foo.txt", "bytes");
      await pair.once();
      expect([pair.trees(), (await pair.once()).actions]).toEqual([twice({ "foo.txt": "bytes" }), []]);
    },
  );

  test("of two names that a side takes for one, the second is skipped", async () => {
    const { first, once, trees } = await inMemory({ README: "1", Readme: "2" }, {}, { ignoresCase: true });
    expect(first.skipped).toEqual([{ path: "Readme", side: "remote", reason: "name_clash" }]);
    await once();
    expect(trees()).toEqual([{ README: "1", Readme: "2" }, { README: "1" }]);
  });

  test("a name that Windows cannot hold is skipped, and its absence is no delete", async () => {
    const files = { "a:b.pdf": "1", "notes.": "2", fine: "3" };
    const [local, remote] = [write(scratchFolder(), files), scratchFolder()];
    const sync = await openSync({ local, remote: folder(remote, { windowsNames: true }) });
    for (const _pass of [1, 2])
      expect((await sync.once()).skipped.map(({ path, reason }) => `${path} ${reason}`)).toEqual([
        "a:b.pdf name_reserved",
        "notes. name_reserved",
      ]);
    expect([treeOf(local), treeOf(remote)]).toEqual([files, { fine: "3" }]);
  });

  test("no remote name writes outside the root or into our own folder, and a long one is skipped", async () => {
    const outer = scratchFolder();
    const local = write(join(outer, "local"), { "keep/": "" });
    symlinkSync(outer, join(local, "link"));
    const { remote } = await inMemory({});
    const names = [
      "../escape",
      "x/../../escape",

      "link/escape",
      ".NOCLOBBER/sync/x",
      "n".repeat(256),
      "__proto__",
    ];
    for (const name of names) remote.save(name, "evil");
    const listed = await remote.list();
    remote.list = async () => [...listed, { kind: "file", name: join(outer, "absolute"), size: 4, token: "1" }];
    const engine = createEngine({ local, remote });
    const { skipped, errors } = await runPass(engine);
    expect([errors, readdirSync(outer), readdirSync(local).sort()]).toEqual([
      [],
      ["local"],
      [".noclobber", "__proto__", "keep", "link", "x"],
    ]);
    expect(new Set(skipped.map(({ reason }) => reason))).toEqual(new Set(["symlink", "name_unsafe", "name_too_long"]));
  });

  test("git's folder and a database in use are skipped and reported, unless they are asked for", async () => {
    const files = { ".git/HEAD": "1", "app.db": "2", "app.db-wal": "3", "closed.db": "4" };
    const { sync, trees } = await synced(files);
    expect((await sync.once()).skipped.map(({ path }) => path)).toEqual([".git", "app.db", "app.db-wal"]);
    expect(trees()[1]).toEqual({ "closed.db": "4" });
    expect((await synced(files, { exclude: ["!.git/", "!app.db"] })).trees()).toEqual(twice(files));
  });

  test("what is excluded is neither synced nor deleted, by option or by a file saved on Windows", async () => {
    const { local, remote } = await synced({ "a.log": "1", "build/b": "2", "x/build": "3" });
    write(local, { ".noclobberignore": "\ufeff# logs\r*.log\r\n\r\n", "a.log": null, "c.log": "4", "build/d": "5" });
    const sync = await openSync({ local, remote: folder(remote), exclude: ["build/"] });
    expect(await sync.once()).toMatchObject({ uploaded: 1, deleted: 0, skipped: [] });
    expect(Object.keys(treeOf(remote))).toEqual([".noclobberignore", "a.log", "build/b", "x/build"]);
    write(local, { ".noclobberignore": Buffer.from("*.log", "utf16le") });
    await expect(sync.once()).rejects.toThrow(/not UTF-8/);
  });
});

describe("guards", () => {
  test.for(["local", "remote"])(
    "an empty mount point as the %s root stops the pass, until the drive is back",
    async (which) => {
      const pair = await synced({ a: "1" });
      const [root, away] = [pair[which], join(scratchFolder(), "drive")];
      const state = readFileSync(stateOf(pair.local));
      renameSync(root, away);
      mkdirSync(root);
      await expect(pair.sync.once({ allowMassDelete: true })).rejects.toMatchObject({
        code: "marker_missing",
        message: expect.stringContaining(root),
      });
      expect(readdirSync(root)).toEqual([]);
      renameSync(away, root);
      expect([readFileSync(stateOf(pair.local)), pair.trees()]).toEqual([state, twice({ a: "1" })]);
      expect(await pair.sync.once()).toMatchObject(QUIET);
    },
  );

  test("a root that was swapped for another client's, or that goes away during the scan, stops the pass", async () => {
    const [{ local, remote, sync }, other] = [await synced({ a: "1" }), await synced({ b: "2" })];
    const engine = createEngine({ local, remote: folder(remote) });
    engine.sides.remote.scan = undefined;
    engine.sides.remote.list = async () => {
      rmSync(remote, { recursive: true });
      renameSync(other.remote, remote);
      return [];
    };
    await expect(runPass(engine)).rejects.toMatchObject({ code: "marker_missing" });
    await expect(sync.once()).rejects.toMatchObject({ code: "marker_missing" });
    await sync.once({ reset: true });
    expect([treeOf(local), treeOf(remote)]).toEqual(twice({ a: "1", b: "2" }));
  });

  test.for([3, 30])(
    "a side that lost its %i files, and holds only .DS_Store, does not empty the other",
    async (count) => {
      const { remote, sync, trees } = await synced(numbered(count));
      write(remote, {
        ...Object.fromEntries(Object.keys(numbered(count)).map((name) => [name, null])),
        ".DS_Store": "x",
      });
      await expect(sync.once()).rejects.toMatchObject({
        code: "mass_delete",
        message: expect.stringContaining(`${count} of ${count}`),
      });
      expect(trees()[0]).toEqual(numbered(count));
      expect(await sync.once({ allowMassDelete: true })).toMatchObject({ deleted: count });
    },
  );

  test("renaming everything is no mass delete, even where a side cannot move", async () => {
    const { local, once, trees } = await inMemory(numbered(30), {}, { canMove: false });
    for (const [name, text] of local.texts()) {
      local.save(name, null);
      local.save(`new/${name}`, text);
    }
    expect(await once()).toMatchObject({ uploaded: 30, deleted: 30, errors: [] });
    expect(trees()[1]).toEqual(trees()[0]);
  });

  test.for([
    ["synced before", { a: "body", b: "body" }],
    ["just made on both sides", { a: "body" }],
  ])(
    "two clients that each delete a different name of one body do not lose it, if the second is %s",
    async ([, files]) => {
      const { local, remote, engine, once, trees } = await inMemory(files);
      for (const side of [local, remote]) side.save("b", "body");
      local.save("a", null);
      const real = remote.remove.bind(remote);
      engine.sides.remote.remove = (file) => real(file).then(() => remote.save("b", null));
      await once();
      await once();
      expect(trees()).toEqual(twice({ b: "body" }));
    },
  );

  test("a side that is not safe is refused, unless that is allowed", async () => {
    const { engine, once, remote } = await inMemory({ a: "1" });
    remote.probe = async () => ({ hazard: "ignores conditions" });
    await expect(once({ reset: true })).rejects.toMatchObject({
      code: "unsafe_side",
      message: expect.stringContaining("ignores conditions"),
    });
    expect(await runPass({ ...engine, allowUnsafe: true }, { reset: true })).toMatchObject(QUIET);
    await expect(once()).rejects.toMatchObject({ code: "unsafe_side" });
  });

  test("damaged state is an error that a reset mends, and newer state is left untouched", async () => {
    const { local, sync, trees } = await synced({ a: "1" });
    new Sqlite(stateOf(local)).exec("PRAGMA user_version = 4").close();
    const newer = readFileSync(stateOf(local));
    for (const reset of [false, true])
      await expect(sync.once({ reset })).rejects.toMatchObject({ code: "unsupported_version" });
    expect(readFileSync(stateOf(local))).toEqual(newer);
    writeFileSync(stateOf(local), "garbage ".repeat(100));
    await expect(sync.once()).rejects.toMatchObject({ code: "state_corrupt" });
    await sync.once({ reset: true });
    expect(trees()).toEqual(twice({ a: "1" }));
  });

  test("a state of format 2 is left alone by a dry run, and then migrated, after which its files merge", async () => {
    const { local, remote, sync, trees } = await synced({ a: "1\n", gone: "2" }, { merge: true });
    new Sqlite(stateOf(local)).exec(`${DROP_TEXT_TABLES} PRAGMA user_version = 2`).close();
    write(local, { gone: null });
    const older = readFileSync(stateOf(local));
    expect([(await sync.once({ dryRun: true })).deleted, readFileSync(stateOf(local))]).toEqual([1, older]);
    await sync.once();
    write(local, { a: "1\nours\n" });
    write(remote, { a: "1\ntheirs\n" });
    await sync.once();
    expect(trees()).toEqual(twice({ a: "1\ntheirs\nours\n" }));
  });

  test("junk in the lock file is cleared, and a folder in its place is named", async () => {
    const { local, remote, sync } = await synced({});
    for (const root of [local, remote]) write(root, { ".noclobber/sync.lock": "junk ".repeat(500), a: "1" });
    expect((await sync.once()).errors).toEqual([]);
    write(local, { ".noclobber/sync.lock": null, ".noclobber/sync.lock/": "" });
    await expect(sync.once()).rejects.toThrow(/sync\.lock must be a plain file\. Remove it/);
  });

  test("wrong roots and options are refused, and no secret is shown", async () => {
    const local = write(scratchFolder(), { "sub/": "" });
    const link = join(scratchFolder(), "link");
    symlinkSync(local, link);
    for (const remote of [local, join(local, "sub"), join(link, "new"), join(local, "..")]) {
      await expect(openSync({ local, remote: folder(remote) })).rejects.toThrow(/inside the other/);
    }
    await expect(openSync({ local: join(local, "typo"), remote: folder("x") })).rejects.toMatchObject({
      code: "root_missing",
    });
    await expect(openSync({ local, remote: "x" })).rejects.toMatchObject({ code: "invalid_option" });
    const sync = await openSync({ local, remote: folder(join(scratchFolder(), "no/parent")) });
    await expect(sync.once({ dryrun: true })).rejects.toMatchObject({ code: "invalid_option" });
    await expect(sync.once()).rejects.toMatchObject({ code: "root_missing" });
    for (const make of [
      () => s3("s3://key:hunter2@bucket"),
      () => webdav("dav://me:hunter2@/"),
      () => webdav("dav://x", { password: ["hunter2"] }),
    ]) {
      expect(make).toThrow(
        expect.objectContaining({ code: "invalid_option", message: expect.not.stringContaining("hunter2") }),
      );
    }
    expect(webdav("davs://me:hunter2@example.invalid/a b").location).toBe("davs://example.invalid/a%20b/");
  });
});

describe("trouble", () => {
  const systemError = (code) => Object.assign(new Error(code), { code, syscall: "write" });

  test("a full disk is reported, the old file stays whole, nothing partial is uploaded, and a rerun finishes", async () => {
    const { local, remote, sync, trees } = await synced({ a: "old" });
    write(remote, { a: "new text", b: "more" });
    const append = (file, bytes) => {
      DISK.append(file, bytes.subarray(0, 1));
      throw systemError("ENOSPC");
    };
    const engine = createEngine({ local, remote: folder(remote) });
    const full = { ...engine, sides: { ...engine.sides, local: new FolderSide(local, { disk: { ...DISK, append } }) } };
    for (const _pass of [1, 2])
      expect((await runPass(full)).errors).toMatchObject([{ code: "disk_full" }, { code: "disk_full" }]);
    expect(trees()).toEqual([{ a: "old" }, { a: "new text", b: "more" }]);
    await sync.once();
    expect(trees()).toEqual(twice({ a: "new text", b: "more" }));
  });

  test("a passing error is retried, and a dead server is not tried for every file", async () => {
    const { local, remote, once } = await inMemory({});
    for (const file of Object.entries(numbered(100))) local.save(...file);
    const dead = Object.assign(new Error("dead"), { name: "NoclobberError", code: "remote_unreachable" });
    const write = vi.spyOn(remote, "write").mockRejectedValue(dead);
    expect((await once()).errors[0]).toMatchObject({ code: "remote_unreachable" });
    expect(write.mock.calls.length).toBeLessThan(50);
    write.mockReset().mockRejectedValueOnce(dead);
    expect(await once()).toMatchObject({ uploaded: 100, errors: [] });
  });
});

describe("kept versions", () => {
  test("what either side lost can be listed and restored from the local folder", async () => {
    const { local, remote, sync, trees } = await synced({ "x/up": "1", down: "2", here: "3", there: "4", stays: "5" });
    write(local, { "x/up": "one", here: null });
    write(remote, { down: "two", there: null });
    await sync.once();
    const versions = await listVersions(local);
    expect(versions.map(({ path }) => path).sort()).toEqual(["down", "here", "there", "x/up"]);
    for (const within of ["x", "./x/", "x/up"])
      expect(await listVersions(local, within)).toMatchObject([{ path: "x/up", size: 1 }]);
    for (const { id } of versions) await restoreVersion(local, id);
    expect((await listVersions(local, "down")).map(({ size }) => size)).toEqual([3, 1]);
    await sync.once();
    expect(trees()).toEqual(twice({ "x/up": "1", down: "2", here: "3", there: "4", stays: "5" }));
    await expect(restoreVersion(local, "../x")).rejects.toMatchObject({ code: "unknown_version" });
  });

  test("git does not see them", async () => {
    const { local, remote, sync } = await synced({ a: "1" });
    write(remote, { a: "2" });
    await sync.once();
    expect(execSync("git init -q && git status --short", { cwd: local, encoding: "utf8" })).toBe("?? a\n");
  });

  test("they last for thirty days", async () => {
    const { local, remote, sync } = await synced({ a: "1" });
    write(remote, { a: "2" });
    await sync.once();
    advanceClock(0);
    for (const [days, count] of [
      [29, 1],
      [2, 0],
    ]) {
      vi.setSystemTime(Date.now() + days * 86_400_000);
      await sync.once();
      expect(await listVersions(local)).toHaveLength(count);
    }
  });
});

test("the README's example prints what it says", () => {
  const examples = runExamples("packages/sync/README.md");
  expect(examples).not.toEqual([]);
  for (const { printed, says } of examples) expect(printed).toEqual(says);
});
