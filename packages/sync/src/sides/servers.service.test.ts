import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { scratchFolder } from "@noclobber-tooling/testing";
import {
  DAV_USER,
  S3_KEYS,
  startApache,
  startProxy,
  startRclone,
  startSeaweed,
} from "@noclobber-tooling/testing/servers";
import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { forEachConcurrently } from "../concurrency.js";
import { listVersions, openSync, s3, webdav } from "../index.js";
import { conformance } from "../testing/conformance.js";
import { numbered, QUIET, treeOf, write } from "../testing/fixtures.js";
import { S3Client } from "./s3-client.js";

const [seaweed, apache] = await Promise.all([startSeaweed(), startApache()]);
afterAll(() => Promise.all([seaweed.stop(), apache.stop()]));

const SERVERS = {
  S3: {
    port: Number(new URL(seaweed.endpoint).port),
    remote: (name, port, more) =>
      s3(`s3://bucket/${name}`, { endpoint: `http://127.0.0.1:${port}`, ...S3_KEYS, ...more }),
    wrongKey: { secretAccessKey: "wrong" },
  },
  WebDAV: {
    port: apache.port,
    remote: (name, port, more) => webdav(`dav://127.0.0.1:${port}/${name}`, { ...DAV_USER, ...more }),
    wrongKey: { password: "wrong" },
  },
};

/** Clients of one new remote, behind a proxy. */
async function setUpRemote(kind) {
  const proxy = await startProxy(SERVERS[kind].port);
  onTestFinished(proxy.stop);
  const name = randomUUID();
  const client = async (files = {}, more = {}) => {
    const local = write(scratchFolder(), files);
    return { local, sync: await openSync({ local, remote: SERVERS[kind].remote(name, proxy.port, more) }) };
  };
  return { proxy, name, client };
}

describe.for(Object.keys(SERVERS))("%s", (kind) => {
  conformance(async () => {
    const side = SERVERS[kind].remote(randomUUID(), SERVERS[kind].port);
    expect(await side.probe()).toMatchObject({ hazard: null });
    return side;
  });

  test("two clients share edits, renames, deletes and conflicts, and keep what the server lost", async () => {
    const { client } = await setUpRemote(kind);
    const [one, two] = [await client({ "x/a": "1", b: "2", c: "3", "a+b %.md": "4", A1: "5" }), await client()];
    for (const { sync } of [one, two]) expect((await sync.once()).errors).toEqual([]);
    write(one.local, { x: null, "y/a": "1", b: "ours", c: null, A1: null, "A1/in": "6" });
    write(two.local, { b: "theirs" });
    for (const { sync } of [one, two, one]) expect((await sync.once()).errors).toEqual([]);
    for (const { local, sync } of [one, two]) {
      expect(treeOf(local)).toEqual({ "y/a": "1", b: "ours", "b (conflict)": "theirs", "a+b %.md": "4", "A1/in": "6" });
      expect(await sync.once()).toMatchObject(QUIET);
    }
    expect((await listVersions(one.local)).map(({ path }) => path).sort()).toEqual(["A1", "b", "c"]);
  });

  test("wrong credentials are a clear error, and right ones are not stored", async () => {
    const { client } = await setUpRemote(kind);
    await expect((await client({}, SERVERS[kind].wrongKey)).sync.once()).rejects.toMatchObject({
      code: "permission_denied",
    });
    const { local, sync } = await client({ a: "1" });
    await sync.once();
    const stored = readdirSync(local, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    expect(stored.map((file) => readFileSync(join(file.parentPath, file.name), "latin1")).join()).not.toMatch(
      /not.a.real|tester/,
    );
  });

  test("a server that fails in mid-pass, after doing what it was asked, loses nothing, and the next pass finishes", async () => {
    const { client, proxy } = await setUpRemote(kind);
    const { local, sync } = await client({ a: "old" });
    await sync.once();
    write(local, { a: "new", b: "more" });
    proxy.alter = ({ method }, reply) =>
      method === "PUT" && Object.assign(reply, { status: 400, body: Buffer.alloc(0) });
    expect((await sync.once()).errors).toHaveLength(2);
    proxy.alter = () => {};
    expect(await sync.once()).toMatchObject({ errors: [], conflicts: [] });
    const other = await client();
    await other.sync.once();
    expect(treeOf(other.local)).toEqual({ a: "new", b: "more" });
  });

  test("a listing that is cut off, or is no listing, stops the pass with no deletes", async () => {
    const { client, proxy } = await setUpRemote(kind);
    const { local, sync } = await client({ a: "1", b: "2" });
    await sync.once();
    for (const damage of [
      (body) => body.subarray(0, body.length * 0.6),
      () => Buffer.from("<html>Please sign in</html>"),
      () => Buffer.alloc(0),
    ]) {
      proxy.alter = ({ url }, reply) => url.includes("markers") || Object.assign(reply, { body: damage(reply.body) });
      await expect(sync.once()).rejects.toMatchObject({ code: "remote_error" });
    }
    expect(treeOf(local)).toEqual({ a: "1", b: "2" });
  });

  test("a file that a listing leaves out is asked for by name, and is not deleted", async () => {
    const { client, proxy } = await setUpRemote(kind);
    const { local, sync } = await client({ "dir/hidden": "1", shown: "2" });
    await sync.once();
    let lookUps = 0;
    proxy.alter = ({ method, headers }, reply) => {
      if (method === "HEAD" || headers.depth === "0") return lookUps++;
      const withoutHidden = (item) => (item.includes("hidden") ? "" : item);
      reply.body = Buffer.from(String(reply.body).replace(/<(Contents|D:response)\b.*?<\/\1>/gs, withoutHidden));
    };
    expect(await sync.once()).toMatchObject(QUIET);
    expect(lookUps).toBeGreaterThan(0);
    expect(treeOf(local)).toEqual({ "dir/hidden": "1", shown: "2" });
  });

  test("a server that ignores conditions is detected, and used only if that is allowed", async () => {
    const server = await startRclone(kind.toLowerCase());
    onTestFinished(server.stop);
    const options = { local: write(scratchFolder(), { a: "1" }), remote: SERVERS[kind].remote("bucket", server.port) };
    await expect((await openSync(options)).once()).rejects.toMatchObject({ code: "unsafe_side" });
    const sync = await openSync({ ...options, allowUnsafe: true });
    expect(await sync.once()).toMatchObject({ uploaded: 1, errors: [] });
    write(options.local, { a: "two" });
    expect(await sync.once()).toMatchObject({ uploaded: 1, errors: [] });
  });
});

describe("S3 alone", () => {
  const client = new S3Client("bucket", { endpoint: seaweed.endpoint, ...S3_KEYS });
  const put = async (key, text) => (await client.call("PUT", key, { body: Buffer.from(text) })).text();

  test("over 1,000 keys with spaces are all listed, no change costs only listings, and a lost page deletes nothing", async () => {
    const { client: open, proxy, name } = await setUpRemote("S3");
    const files = Object.fromEntries(Object.entries(numbered(1100)).map(([key, text]) => [`${key} a+b`, text]));
    await forEachConcurrently(Object.entries(files), 16, ([key, text]) => put(`${name}/${key}`, text));
    const { local, sync } = await open();
    expect(await sync.once()).toMatchObject({ downloaded: 1100, errors: [] });
    proxy.requests.length = 0;
    expect(await sync.once()).toMatchObject(QUIET);
    expect(proxy.requests.map(({ method, url }) => `${method} ${url.split("&")[0]}`)).toEqual(
      Array(4).fill("GET /bucket/?list-type=2"),
    );

    const failures = [
      ({ url }, reply) => url.includes("continuation") && Object.assign(reply, { status: 400 }),
      (_, reply) =>
        Object.assign(reply, {
          body: Buffer.from(String(reply.body).replace(/<NextContinuationToken>.*?<\/NextContinuationToken>/, "")),
        }),
    ];
    for (const failure of failures) {
      proxy.alter = failure;
      await expect(sync.once({ allowMassDelete: true })).rejects.toMatchObject({ code: "remote_error" });
    }
    expect(treeOf(local)).toEqual(files);
  });

  test("a folder made in the console is a folder, and never a file", async () => {
    const { client: open, name } = await setUpRemote("S3");
    for (const [key, text] of [
      ["photos/", ""],
      ["photos/a.jpg", "1"],
      ["empty/", ""],
    ])
      await put(`${name}/${key}`, text);
    const { local, sync } = await open();
    expect(await sync.once()).toMatchObject({ downloaded: 1, errors: [], skipped: [] });
    expect([treeOf(local), (await sync.once()).actions]).toEqual([{ "photos/a.jpg": "1", "empty/": "" }, []]);
  });
});

test.for([
  ["weak", (tag) => `W/${tag}`],
  ["with a suffix", (tag) => tag.replace(/"$/, '-gzip"')],
])(
  "on a WebDAV server that compresses, and whose tags are then %s, edits upload and conflicts are caught",
  async ([, mark]) => {
    const { client, proxy } = await setUpRemote("WebDAV");
    proxy.alter = ({ method }, reply) => {
      if (method !== "GET" || reply.status !== 200) return;
      Object.assign(reply.headers, { etag: mark(reply.headers.etag.replace("W/", "")), "content-encoding": "gzip" });
      reply.body = gzipSync(reply.body);
    };
    const [one, two] = [await client({ a: "first" }), await client()];
    for (const { sync } of [one, two]) await sync.once();
    write(one.local, { a: "second" });
    expect(await one.sync.once()).toMatchObject({ uploaded: 1, errors: [] });
    write(two.local, { a: "other" });
    expect((await two.sync.once()).conflicts).toHaveLength(1);
    expect(treeOf(two.local)).toEqual({ a: "second", "a (conflict)": "other" });
  },
);

describe("a WebDAV server that has If-Match and no LOCK, as Nextcloud", () => {
  /** Two files that are synced, and old enough for Apache to give them strong ETags. */
  async function withoutLocks() {
    const { proxy, name } = await setUpRemote("WebDAV");
    const served = join(apache.folder, "files", name);
    const hooks = { beforeChange: () => {} };
    proxy.intercept = ({ method, url }) => {
      if (["PUT", "DELETE"].includes(method) && url.endsWith("/a")) hooks.beforeChange();
      return method === "LOCK" && { status: 501 };
    };
    const local = write(scratchFolder(), { a: "old", b: "other" });
    const options = { local, remote: SERVERS.WebDAV.remote(name, proxy.port) };
    await expect((await openSync(options)).once()).rejects.toMatchObject({ code: "unsafe_side" });
    const sync = await openSync({ ...options, allowUnsafe: true });
    await sync.once();
    utimesSync(join(served, "a"), 1000, 1000);
    hooks.beforeChange = vi.fn().mockImplementationOnce(() => write(served, { a: "theirs" }));
    return { proxy, served, local, sync };
  }

  test.for([
    ["an upload", "ours", { a: "theirs", "a (conflict)": "ours", b: "other" }],
    ["a delete", null, { a: "theirs", b: "other" }],
  ])("keeps a save that comes between the last check and %s", async ([, edit, expected]) => {
    const { served, local, sync } = await withoutLocks();
    write(local, { a: edit });
    expect((await sync.once()).errors).toEqual([]);
    expect([treeOf(local), treeOf(served)]).toEqual([expected, expected]);
  });

  test("loses that save if the condition is taken out", async () => {
    const { proxy, served, local, sync } = await withoutLocks();
    const { intercept } = proxy;
    proxy.intercept = (request) => {
      delete request.headers["if-match"];
      return intercept(request);
    };
    write(local, { a: "ours" });
    await sync.once();
    expect(treeOf(served)).toEqual({ a: "ours", b: "other" });
  });
});

test.for([
  ["is an error that names the setting, and deletes nothing", [], /DirectoryIndex disabled/],
  ["syncs once that setting is made", ["DirectoryIndex disabled"], null],
])("on Apache with mod_dir, a folder with an index.html %s", async ([, settings, advice]) => {
  const server = await startApache({ modules: ["dir"], settings });
  onTestFinished(server.stop);
  const files = { "site/index.html": "<p>", "site/other": "1" };
  const local = write(scratchFolder(), files);
  const sync = await openSync({ local, remote: SERVERS.WebDAV.remote("x", server.port) });
  await sync.once();
  const errors = advice ? [{ path: "site", message: expect.stringMatching(advice) }] : [];
  expect(await sync.once()).toMatchObject({ errors, actions: [] });
  expect(treeOf(local)).toEqual(files);
});

const s3Error = (status, code, headers = {}) => ({ status, headers, body: `<Error><Code>${code}</Code></Error>` });

test("an S3 server that refuses conditions, as Backblaze B2, works once that is allowed, and is checked first", async () => {
  const { proxy, name, client } = await setUpRemote("S3");
  const direct = new S3Client("bucket", { endpoint: seaweed.endpoint, ...S3_KEYS });
  proxy.intercept = ({ headers }) =>
    (headers["if-match"] || headers["if-none-match"]) && s3Error(501, "NotImplemented");
  const { local, sync: careful } = await client({ a: "1", b: "22", c: "333", large: "x".repeat(2 ** 23 + 1) });
  await expect(careful.once()).rejects.toMatchObject({ code: "unsafe_side" });
  const sync = await openSync({ local, remote: SERVERS.S3.remote(name, proxy.port), allowUnsafe: true });
  expect(await sync.once()).toMatchObject({ uploaded: 4, errors: [] });

  write(local, { a: "ours", b: null, c: null, d: "333", large: null });
  const { intercept } = proxy;
  const save = vi
    .fn()
    .mockImplementationOnce(async () =>
      (await direct.call("PUT", `${name}/a`, { body: Buffer.from("theirs") })).text(),
    );
  proxy.intercept = async (request) => {
    if (request.method === "HEAD" && request.url.endsWith("/a")) await save();
    return intercept(request);
  };
  expect((await sync.once()).errors).toEqual([]);
  expect(treeOf(local)).toEqual({ a: "theirs", "a (conflict)": "ours", d: "333" });
  expect(await sync.once()).toMatchObject(QUIET);
});

test("S3's RequestTimeout is retried, and its other refusals name their cause", async () => {
  const { proxy, client } = await setUpRemote("S3");
  const { local, sync } = await client();
  await sync.once();
  write(local, { a: "1" });
  const failOnce = vi.fn().mockReturnValueOnce(s3Error(400, "RequestTimeout"));
  proxy.intercept = ({ method }) => method === "PUT" && failOnce();
  expect(await sync.once()).toMatchObject({ uploaded: 1, errors: [] });
  expect(failOnce).toHaveBeenCalledTimes(2);

  for (const [reply, cause] of [
    [s3Error(400, "ExpiredToken"), /session token has expired/],
    [s3Error(301, "PermanentRedirect", { "x-amz-bucket-region": "eu-west-2" }), /region eu-west-2.*AWS_REGION/],
    [s3Error(403, "RequestTimeTooSkewed"), /clock/],
    [s3Error(404, "NoSuchBucket"), /no such bucket/],
  ]) {
    proxy.intercept = () => reply;
    await expect(sync.once()).rejects.toThrow(cause);
  }
});
