import { randomUUID } from "node:crypto";
import { readdirSync, renameSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "@noclobber-tooling/testing";
import { startNginx, startProxy } from "@noclobber-tooling/testing/servers";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { openSync, webdav } from "../index.js";
import { conformance } from "../testing/conformance.js";
import { QUIET, treeOf, write } from "../testing/fixtures.js";

const nginx = await startNginx();
afterAll(nginx.stop);

describe("nginx", () =>
  conformance(async () => {
    const side = webdav(`dav://127.0.0.1:${nginx.port}/${randomUUID()}`);
    await side.probe();
    return side;
  }));

function setUpRemote(port = nginx.port) {
  const name = randomUUID();
  const client = async (files) => {
    const local = write(scratchFolder(), files);
    const sync = await openSync({ local, remote: webdav(`dav://127.0.0.1:${port}/${name}`), allowUnsafe: true });
    expect((await sync.once()).errors).toEqual([]);
    return { local, once: () => sync.once() };
  };
  return { served: join(nginx.folder, "files", name), client };
}

test("names that nginx does not list are kept, and their edits and deletes travel", async () => {
  const files = { ".env": "1", ".obsidian/app.json": "2", ".obsidian/.deep/.x": "3", "dir/.keep": "4", ".old": "5" };
  const { served, client } = setUpRemote();
  const { local, once } = await client(files);
  expect(await once()).toMatchObject({ ...QUIET, warnings: [expect.stringContaining("start with a dot")] });
  expect(treeOf(local)).toEqual(files);

  write(local, { ".env": "ours", ".old": null });
  write(served, { ".obsidian/app.json": "theirs", ".obsidian/new": "6", "dir/.keep": null });
  expect(await once()).toMatchObject({ uploaded: 1, downloaded: 2, deleted: 2, errors: [] });
  const left = {
    ".env": "ours",
    ".obsidian/app.json": "theirs",
    ".obsidian/new": "6",
    ".obsidian/.deep/.x": "3",
    "dir/": "",
  };
  expect([treeOf(local), treeOf(served)]).toEqual([left, left]);
});

test("two clients that each have a hidden file of one name keep both versions", async () => {
  const { served, client } = setUpRemote();
  await client({ ".env": "one" });
  const two = await client({ ".env": "two" });
  for (const root of [two.local, served]) expect(treeOf(root)).toEqual({ ".env": "one", ".env (conflict)": "two" });
});

test("deleting a folder does not take another client's hidden file with it", async () => {
  const { client } = setUpRemote();
  const one = await client({ "dir/a": "1", "dir/.secret": "2" });
  const two = await client({});
  write(two.local, { dir: null });
  expect(await two.once()).toMatchObject({ deleted: 1, skipped: [{ path: "dir", reason: "may_hold_hidden_files" }] });
  await one.once();
  expect(treeOf(one.local)).toEqual({ "dir/.secret": "2" });
});

test("files with spaces and accents in their names can be edited and deleted", async () => {
  const { served, client } = setUpRemote();
  const { local, once } = await client({ "my notes/a b.md": "one", "my notes/é.md": "two" });
  write(local, { "my notes/a b.md": "three", "my notes/é.md": null });
  expect([(await once()).errors, treeOf(served)]).toEqual([[], { "my notes/a b.md": "three" }]);
});

/** Makes a folder's files look as if they had been saved long ago, all in one second. */
function backdate(folder) {
  for (const name of readdirSync(folder)) utimesSync(join(folder, name), 1000, 1000);
}

test("with no ETags, an idle pass only lists, and an edit of the same size is still found", async () => {
  const proxy = await startProxy(nginx.port);
  onTestFinished(proxy.stop);
  const { served, client } = setUpRemote(proxy.port);
  const { local, once } = await client({ a: "one", b: "two" });
  backdate(served);
  await once();
  proxy.requests.length = 0;
  expect(await once()).toMatchObject(QUIET);
  expect(new Set(proxy.requests.map(({ method }) => method))).toEqual(new Set(["PROPFIND"]));

  // The second of these most likely has the same size and the same time as the first.
  for (const text of ["six", "ten"]) {
    write(served, { a: text });
    await once();
    expect(treeOf(local).a).toBe(text);
  }
});

test("with no ETags, a file that is renamed to the name of one of the same size and time is not taken for it", async () => {
  const { served, client } = setUpRemote();
  const one = await client({ a: "one", b: "two" });
  backdate(served);
  const two = await client({});
  write(one.local, { a: null });
  await one.once();
  renameSync(join(one.local, "b"), join(one.local, "a"));
  expect(await one.once()).toMatchObject({ moved: 1, errors: [] });
  await two.once();
  expect(treeOf(two.local)).toEqual({ a: "two" });
});

test("a file that is over the server's limit is an error that names the limit, and the rest syncs", async () => {
  const strict = await startNginx({ maxBodySize: "1m" });
  onTestFinished(strict.stop);
  const local = write(scratchFolder(), { large: "x".repeat(2 ** 24), small: "1" });
  const sync = await openSync({ local, remote: webdav(`dav://127.0.0.1:${strict.port}/x`), allowUnsafe: true });
  expect(await sync.once()).toMatchObject({
    uploaded: 1,
    errors: [{ path: "large", message: expect.stringMatching(/413.*client_max_body_size/) }],
  });
});
