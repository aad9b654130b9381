import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, chownSync, cpSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { ROOT, scratchFolder, write } from "@noclobber-tooling/testing";
import { expect, test } from "vitest";
import { BIN, noclobber, runOnTerminal, startCli } from "../testing/cli.js";

const readText = (...path) => readFileSync(join(...path), "utf8");
const listNames = (root) => readdirSync(root).filter((name) => name !== ".noclobber");

function syncedPair(files) {
  const local = write(scratchFolder(), files);
  const remote = scratchFolder();
  const sync = (...flags) => noclobber(["sync", local, remote, ...flags]);
  expect(sync().status).toBe(0);
  return { local, remote, sync };
}

test("a conflict is exit 1 once, and its copy is listed after that", () => {
  const { local, remote, sync } = syncedPair({ "a.txt": "0" });
  write(local, { "a.txt": "ours" });
  write(remote, { "a.txt": "theirs" });
  expect(sync("--dry-run").stdout).toMatch(/Would do:.*a \(conflict\).txt.*nothing was changed/s);
  expect(sync("--json")).toMatchObject({
    status: 1,
    json: { conflicts: [{ path: "a.txt", copy: "a (conflict).txt" }] },
  });
  expect(sync()).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/not yet resolved:\n {2}a \(conflict\).txt\nAlready in sync/),
  });
});

test("a guard is exit 1, and names the flag that lifts it", () => {
  const { local, remote, sync } = syncedPair({ a: "1", b: "2", c: "3" });
  for (const name of listNames(local)) rmSync(join(local, name));
  expect(sync()).toMatchObject({ status: 1, stderr: expect.stringMatching(/--allow-mass-delete.*\[mass_delete\]/) });
  expect([sync("--allow-mass-delete").status, listNames(remote)]).toEqual([0, []]);
  rmSync(join(remote, ".noclobber"), { recursive: true });
  expect(sync("--json")).toMatchObject({ status: 1, json: { error: { code: "marker_missing" } } });
  expect(sync("--reset").status).toBe(0);
});

test("versions lists and restores what was replaced, and --exclude leaves files out", () => {
  const { local, remote, sync } = syncedPair({ a: "first" });
  write(remote, { a: "second", "b.log": "", "c.tmp": "" });
  sync("--exclude", "*.log", "--exclude", "*.tmp");
  const [{ id }] = noclobber(["versions", local, "a", "--json"]).json.versions;
  expect(noclobber(["versions", local]).stdout).toMatch(new RegExp(`${id} .* 5 B +a`));
  expect([noclobber(["versions", local, "--restore", id]).status, readText(local, "a"), listNames(local)]).toEqual([
    0,
    "first",
    ["a"],
  ]);
});

test("--merge merges, resolve settles what clashes, and versions shows and compares what was kept", (context) => {
  const { local, remote, sync } = syncedPair({ "a.md": "1\n2\n3\n", "b.md": "1\n" });
  write(local, { "a.md": "ours\n2\n3\n", "b.md": "ours \u001b]0;x\u0007\r\n" });
  write(remote, { "a.md": "1\n2\ntheirs\n", "b.md": "theirs\n" });
  expect(sync("--merge")).toMatchObject({ status: 1, stdout: expect.stringMatching(/merge: a\.md.*1 merged/s) });
  expect(readText(remote, "a.md")).toBe("ours\n2\ntheirs\n");

  const resolve = (...args) => noclobber(["resolve", local, ...args]);
  expect(resolve()).toMatchObject({ status: 1, stdout: expect.stringContaining("mine: b (conflict).md") });
  expect(resolve("--merge")).toMatchObject({ status: 1, stdout: expect.stringContaining("Not settled") });
  expect(resolve("b.md", "--theirs", "--json")).toMatchObject({
    status: 0,
    json: { resolutions: [{ problem: null }] },
  });

  const [{ id }] = noclobber(["versions", local, join(local, "b (conflict).md"), "--json"]).json.versions;
  expect(noclobber(["versions", local, "--show", id]).stdout).toBe("ours \u001b]0;x\u0007\r\n");
  expect(noclobber(["versions", local, "--diff", id]).stdout).toContain("\n-ours ");
  for (const flag of ["--show", "--diff"])
    expect(runOnTerminal(context, ["versions", local, flag, id])).toContain("ours \\u001b]0;x\\u0007");
});

test("an unreadable file or folder is exit 1, stops no other, is no delete, and syncs once it can be read", () => {
  // Root may read anything, so then the command runs as the user "nobody", from a copy which that user can reach.
  // It changes user once it has started, since Node itself may be in a folder that only root can reach.
  const isRoot = process.getuid() === 0;
  const nobody = 65534;
  const changeUser = `process.setgroups([]); process.setgid(${nobody}); process.setuid(${nobody});`;
  const flags = isRoot ? ["--import", `data:text/javascript,${changeUser}`] : [];
  const scratch = write(scratchFolder(), { "local/x/a": "1", "package.json": '{"type":"module"}' });
  cpSync(dirname(BIN), join(scratch, "cli"), { recursive: true });
  for (const name of ["better-sqlite3", "bindings", "file-uri-to-path"]) {
    // Only version 12 of better-sqlite3 has the last two.
    if (!existsSync(join(ROOT, "node_modules", name))) continue;
    cpSync(join(ROOT, "node_modules", name), join(scratch, "node_modules", name), {
      recursive: true,
      filter: (path) => !/\/(deps|obj[^/]*)$/.test(path),
    });
  }
  if (isRoot) for (const path of ["", "local"]) chownSync(join(scratch, path), nobody, nobody);
  const sync = () => {
    const args = [...flags, "cli/bin.js", "sync", "local", "remote", "--json"];
    const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd: scratch, encoding: "utf8" });
    return { status, stderr, ...JSON.parse(stdout) };
  };
  expect(sync()).toMatchObject({ status: 0 });
  write(scratch, { "local/secret": "2", "local/plain": "3" });
  for (const name of ["secret", "x"]) chmodSync(join(scratch, "local", name), 0);
  expect(sync()).toMatchObject({
    status: 1,
    uploaded: 1,
    deleted: 0,
    errors: [
      { path: "x", code: "permission_denied" },
      { path: "secret", code: "permission_denied" },
    ],
  });
  for (const name of ["secret", "x"]) chmodSync(join(scratch, "local", name), 0o755);
  expect([sync().status, listNames(join(scratch, "remote")), readText(scratch, "remote/x/a")]).toEqual([
    0,
    ["plain", "secret", "x"],
    "1",
  ]);
});

test("a write that the system refuses for its size is exit 1, and the next pass finishes", () => {
  const { local, remote, sync } = syncedPair({ a: "old" });
  write(remote, { a: "x".repeat(2 ** 21) });
  const limited = spawnSync(
    "sh",
    ["-c", 'ulimit -f 1024; exec "$@"', "sh", process.execPath, BIN, "sync", local, remote],
    { encoding: "utf8" },
  );
  expect([limited.status, limited.stdout, readText(local, "a")]).toEqual([
    1,
    expect.stringContaining("[disk_full]"),
    "old",
  ]);
  expect([sync().status, readText(local, "a").length]).toEqual([0, 2 ** 21]);
});

test("a server that hangs up is exit 1, with no password shown or stored", async () => {
  const server = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  await once(server, "listening");
  const local = write(scratchFolder(), { a: "1" });
  const { status, stdout, stderr } = await startCli([
    "sync",
    local,
    `dav://me:hunter2@127.0.0.1:${server.address().port}/x`,
  ]).ended;
  server.close();
  expect([status, stderr, (stdout + stderr).includes("hunter2"), readdirSync(local)]).toEqual([
    1,
    expect.stringContaining("[remote_unreachable]"),
    false,
    ["a"],
  ]);
});

test("--watch syncs until Ctrl-C", async () => {
  const { local, remote } = syncedPair({});
  const { child, printed, ended } = startCli(["sync", local, remote, "--watch"]);
  await printed("Watching");
  write(local, { a: "1" });
  await printed("1 uploaded");
  child.kill("SIGINT");
  expect([(await ended).status, readText(remote, "a")]).toEqual([0, "1"]);
});

test("on a terminal it shows files and bytes, and a name's escapes stay text", (context) => {
  const shown = runOnTerminal(context, [
    "sync",
    write(scratchFolder(), { "a\u001b]0;x\u0007": "12345" }),
    scratchFolder(),
  ]);
  expect([shown.includes("of 1 files, 5 B of 5 B"), shown.includes("\u001b]")]).toEqual([true, false]);
});

test.for([
  ["a missing folder", (local) => ["sync", `${local}/typo`, scratchFolder()], "root_missing"],
  ["a remote inside the folder", (local) => ["sync", local, `${local}/in`], "invalid_option"],
  ["an unknown scheme", (local) => ["sync", local, "ftp://x/y"], "bad_usage"],
  ["S3 with no credentials", (local) => ["sync", local, "s3://bucket"], "invalid_option"],
  ["a dry run that watches", (local) => ["sync", local, scratchFolder(), "--dry-run", "--watch"], "bad_usage"],
  ["an interval with no watch", (local) => ["sync", local, scratchFolder(), "--interval", "5"], "bad_usage"],
  ["an interval of no time", (local) => ["sync", local, scratchFolder(), "--watch", "--interval", "0"], "bad_usage"],
  ["two ways to resolve", (local) => ["resolve", local, "--mine", "--theirs"], "bad_usage"],
  ["an unknown version", (local) => ["versions", local, "--restore", "0"], "unknown_version"],
])("%s is exit 2", ([, argsOf, code]) => {
  expect(noclobber([...argsOf(scratchFolder()), "--json"], { env: {} })).toMatchObject({
    status: 2,
    json: { error: { code } },
  });
});

test("an address is never taken for a folder, on either side, and ./ names a folder that looks like one", () => {
  const cwd = write(scratchFolder(), { "notes/a": "1", "me@host.invalid:old/b": "2" });
  const addresses = ["me:hunter2@host.invalid:notes", "host.invalid:", "s3:bucket", "\\\\host.invalid\\share"];
  for (const args of [...addresses.map((address) => ["notes", address]), ["me@host.invalid:old", "copy"]]) {
    const { status, stderr } = noclobber(["sync", ...args], { cwd });
    expect([status, stderr]).toEqual([2, expect.stringMatching(/put \.\/ before it.*\[bad_usage\]/)]);
    expect(stderr).not.toContain("hunter2");
  }
  expect(readdirSync(cwd)).toEqual(["me@host.invalid:old", "notes"]);
  expect(noclobber(["sync", "notes", "./me@host.invalid:old"], { cwd }).stdout).toContain("1 uploaded, 1 downloaded");
});

test("the bundle carries the sync suite's processes", () => {
  expect(noclobber(["stress", "sync", "crash", "--seeds", "2", "--json"]).json).toMatchObject({ ok: true });
});
