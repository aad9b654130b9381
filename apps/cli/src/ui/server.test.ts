import { once } from "node:events";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { noclobber } from "../testing/cli.js";
import { clashInFile, createWorkspace, openStore, startUi } from "../testing/ui.js";

/** `fetch` would not send a `Host` of our choosing. */
async function send(url, path, headers = {}, body = undefined) {
  const sent = request(url, { path, headers, method: body === undefined ? "GET" : "POST" }).end(body);
  const [response] = await once(sent, "response");
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

test("it answers only on loopback, with the secret, and to its own Host and Origin", async () => {
  const workspace = createWorkspace();
  await (await openStore(workspace.store)).put("plan", "private");
  const { url, authorization, child, ended } = await startUi(["--store", workspace.store], workspace.options);
  const document = `/${url.search}`;
  const keys = (headers) => send(url, "/api/keys", headers, "{}");

  expect((await send(url, document)).headers["content-security-policy"]).toMatch(
    /^default-src 'none'; script-src 'sha256-[^ ]+'; style-src 'sha256-[^ ]+'; connect-src 'self';/,
  );
  expect((await keys({ authorization, origin: url.origin })).body).toContain("private");
  expect((await keys({ authorization, host: "localhost:8080", origin: "http://localhost:8080" })).status).toBe(200);
  for (const path of ["/", "/?secret=", `${document}0`, "/console.js", "/../package.json"])
    expect(await send(url, path)).toMatchObject({ status: 401, body: expect.stringContaining("whole address") });
  expect((await keys({})).status).toBe(401);
  expect((await send(url, `/api/keys${url.search}`, {}, "{}")).status).toBe(401);
  for (const host of ["example.com", `127.0.0.1.example.com:${url.port}`, `notlocalhost:${url.port}`]) {
    expect((await send(url, document, { host })).status).toBe(403);
    expect((await keys({ authorization, host, origin: `http://${host}` })).status).toBe(403);
  }
  for (const origin of ["https://example.com", "null", "http://127.0.0.1:1"])
    expect((await keys({ authorization, origin })).status).toBe(403);
  // A server on all addresses would answer on this second address of the loopback range too.
  if (process.platform === "linux")
    await expect(once(connect(Number(url.port), "127.0.0.2"), "connect")).rejects.toThrow("ECONNREFUSED");

  for (const [name, body, code] of [
    ["keys", "not JSON", "invalid_option"],
    ["key", '{"key":5}', "invalid_option"],
    ["keys", '{"scope":""}', "invalid_key"],
    ["timeline", '{"from":"../x"}', "invalid_cursor"],
    ["event", '{"id":"op99"}', "not_found"],
    ["constructor", "{}", "not_found"],
    ["search", JSON.stringify({ query: "x".repeat(70_000) }), "too_large"],
  ])
    expect(JSON.parse((await send(url, `/api/${name}`, { authorization }, body)).body).error.code).toBe(code);

  const second = noclobber(["ui", "--port", url.port, "--json"], workspace.options);
  expect(second).toMatchObject({ status: 2, json: { error: { message: expect.stringContaining("is using it") } } });
  child.kill("SIGINT");
  expect(await ended).toMatchObject({ status: 0, stderr: "" });
});

test("looking creates nothing, and a store is followed as it appears, is replaced and is damaged", async () => {
  const workspace = createWorkspace();
  const { call, output } = await startUi([], workspace.options);
  const before = await call("status");
  expect(before).toMatchObject({
    memory: { state: "missing", store: "~/.noclobber/memory.db" },
    guard: { is_in_use: false },
  });
  expect(await call("timeline")).toMatchObject({ events: [], problems: [] });
  expect(await call("keys")).toMatchObject({ error: { code: "store_missing" } });
  expect(output).toContain("it does not exist yet");
  expect([readdirSync(workspace.home), readdirSync(workspace.cwd)]).toEqual([[], []]);

  const store = join(workspace.home, ".noclobber/memory.db");
  const remove = () => ["", "-wal", "-shm"].map((ending) => rmSync(store + ending, { force: true }));
  const revisions = new Set([before.revision]);
  for (const key of ["first", "second"]) {
    remove();
    const memory = await openStore(store);
    await memory.put(key, 1);
    await memory.close();
    expect((await call("keys")).rows).toMatchObject([{ key }]);
    revisions.add((await call("status")).revision);
  }
  expect(revisions.size).toBe(3);

  remove();
  writeFileSync(store, "This is no database, though it is long enough to be looked at.".repeat(10));
  await clashInFile(workspace, "notes.md", "ann", "bob");
  expect(await call("status")).toMatchObject({ memory: { state: "failed" }, guard: { is_in_use: true } });
  const { events, problems } = await call("timeline", { only_clashes: true });
  expect(events.map(({ kind }) => kind)).toEqual(["loss", "refusal", "merge"]);
  expect(problems).toEqual([expect.stringContaining("The memory cannot be read")]);
});

test.for([
  [["--port", "70000"], "bad_usage"],
  [["--store", ":memory:"], "invalid_option"],
  [["--scope", ""], "invalid_option"],
  [["--store", process.execPath], "not_a_store"],
])("ui %j is exit 2, with %s", ([args, code]) => {
  const result = noclobber(["ui", ...args, "--json"], createWorkspace().options);
  expect(result).toMatchObject({ status: 2, json: { error: { code } } });
});
