// What a token fixes: the agent's name, the scope, and whether it may write.
import { createHash } from "node:crypto";
import { signalled } from "@noclobber-tooling/testing";
import { expect, test } from "vitest";
import { add, entity, noticeOf } from "../testing/clients.js";
import { bearer, ERAS, GRAPH, send, startTeamServer } from "../testing/team.js";

const put = (client, key, value, more) => client.call("memory_commit", { changes: [{ key, value }], ...more });

/** Every tool that reads, with arguments that would find what `fill` wrote. */
const READS = [
  ["read_graph", {}],
  ["search_nodes", { query: "text" }],
  ["open_nodes", { names: ["Cy"] }],
  ["memory_get", { key: "plan" }],
  ["memory_list", {}],
  ...["text", "keywords", "substring"].map((mode) => ["memory_search", { query: "text", mode }]),
  ["memory_history", { key: "plan" }],
  ["tasks_list", {}],
];

async function fill(client, text) {
  await client.call("create_entities", { entities: [entity("Cy", text)] });
  await put(client, "plan", text, { idempotency_key: "step-1" });
  await client.call("tasks_add", { task: text, id: "first" });
}

async function allThatItSees(client) {
  const results = await Promise.all(READS.map(([tool, args]) => client.call(tool, args)));
  return [...results, await client.readResource({ uri: GRAPH })].map((result) => JSON.stringify(result));
}

test.for(ERAS)("in the protocol of %s, each token sees and changes its own scope alone", async (era) => {
  const server = await startTeamServer({ settings: { agent: "server" } });
  const scopes = { root: undefined, acme: "acme", bolt: "acme/bolt" };
  const clients = {};
  for (const [name, scope] of Object.entries(scopes)) {
    clients[name] = await server.connect(await server.create(name, { scope }), era, "?agent=claimed&scope=acme");
    await fill(clients[name], `text of ${name}`);
  }
  for (const [name, scope] of Object.entries(scopes)) {
    const claim = JSON.stringify(await clients[name].call("tasks_claim"));
    for (const result of [...(await allThatItSees(clients[name])), claim])
      expect(new Set(result.match(/text of \w+/g))).toEqual(new Set([`text of ${name}`]));
    const history = await (scope ? server.admin.scope(scope) : server.admin).history();
    expect(history.map(({ agent }) => agent)).toEqual(Array(4).fill(name));
  }
});

test("a cursor that is another scope's, or was edited to point into one, shows nothing of that scope", async () => {
  const server = await startTeamServer();
  const root = await server.connect(await server.create("root"));
  const acme = await server.connect(await server.create("acme", { scope: "acme" }));
  for (const key of ["hidden-1", "hidden-2"]) await put(acme, key, "some text");
  for (const key of ["own-1", "own-2"]) await put(root, key, "some text");
  // The first search puts the keys in the text index, which on SQLite all scopes share.
  await acme.call("memory_search", { query: "text" });
  const { next_cursor } = await acme.data("memory_list", { limit: 1 });
  expect(await root.data("memory_list", { cursor: next_cursor })).toMatchObject({
    items: [{ key: "own-1" }, { key: "own-2" }],
  });

  // A cursor's checksum has no secret, so a client can write any position into one.
  const searchFrom = (position) => {
    const body = Buffer.from(JSON.stringify([2, position])).toString("base64url");
    const question = ["text", "", "substring", null];
    const checksum = createHash("sha256")
      .update(JSON.stringify([question, body]))
      .digest("base64url");
    const cursor = `m1.${body}.${checksum.slice(0, 12)}`;
    return root.call("memory_search", { query: "text", mode: "substring", limit: 1, cursor });
  };
  expect((await searchFrom("own-1")).structuredContent.hits).toMatchObject([{ key: "own-2" }]);
  for (const position of ["\x01acme\x01\x01", ["\x01acme\x01\x01"], "", null])
    expect(await searchFrom(position)).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining("The cursor is malformed") }],
    });
});

test.for(ERAS)("in the protocol of %s, a subscriber hears of its own scope alone", async (era) => {
  const server = await startTeamServer();
  const subscriber = async (scope) => {
    const client = await server.connect(await server.create(scope, { scope }), era);
    const heard = Object.assign(signalled(), { count: 0 });
    client.setNotificationHandler("notifications/resources/updated", () => heard.fire(++heard.count));
    await (era === "2026"
      ? client.listen({ resourceSubscriptions: [GRAPH] })
      : client.subscribeResource({ uri: GRAPH }));
    return { client, heard };
  };
  const acme = await subscriber("acme");
  const bolt = await subscriber("bolt");
  await server.admin.put("graph/entity/Cy", entity("Cy"));
  await acme.client.call("create_entities", { entities: [entity("Cy")] });
  await acme.heard;
  await bolt.client.call("read_graph");
  expect(bolt.heard.count).toBe(0);
  await server.admin.scope("bolt").put("graph/entity/Di", entity("Di"));
  await bolt.heard;
  await acme.client.call("read_graph");
  expect([acme.heard.count, bolt.heard.count]).toEqual([1, 1]);
});

test("in the protocol of 2026, reads are remembered for each token, and for each name under it", async () => {
  const server = await startTeamServer();
  const token = await server.create("reader");
  const reader = await server.connect(token, "2026");
  const sibling = await server.connect(token, "2026", "?agent=second");
  const namesake = await server.connect(await server.create("reader"), "2026");
  await server.admin.put("plan", "first");
  await namesake.call("create_entities", { entities: [entity("Cy")] });
  await reader.call("open_nodes", { names: ["Cy"] });
  await reader.call("memory_get", { key: "plan" });
  for (const other of [sibling, namesake]) expect((await put(other, "plan", "unread")).isError).toBe(true);
  expect((await put(reader, "plan", "read")).structuredContent).toMatchObject({ committed: true });
  await add(namesake, "Cy", "is new");
  expect(noticeOf(await add(reader, "Cy", "mine"))).toContain("is new");
});

test("in the protocol of 2026, one client's read does not let another client of the same token overwrite", async () => {
  const server = await startTeamServer();
  const token = await server.create("planner");
  const commits = async (client) => (await put(client, "plan", "mine")).structuredContent.committed;
  const read = (client) => client.data("memory_get", { key: "plan" });
  await server.admin.put("plan", "first");

  const first = await server.connect(token, "2026");
  await first.listen({ resourceSubscriptions: [GRAPH] });
  await read(first);
  expect(await commits(first)).toBe(true);
  await read(first);
  const second = await server.connect(token, "2026");
  expect(await commits(second)).toBe(false);

  const stream = await second.listen({ resourceSubscriptions: [GRAPH] });
  const { version } = await read(second);
  expect(noticeOf(await put(first, "plan", "mine"))).toContain("Several clients use this token");
  const changes = [{ key: "plan", value: "theirs", version }];
  expect(await second.data("memory_commit", { changes })).toMatchObject({ committed: true });

  await read(second);
  await stream.close();
  // An absent key's version is never 99, so this writes nothing. Its notice stops once the server has seen the stream end.
  const probe = () => first.call("memory_commit", { changes: [{ key: "absent", value: 1, version: 99 }] });
  while (noticeOf(await probe())?.includes("Several clients"));
  expect(await commits(first)).toBe(false);
  await read(first);
  expect(await commits(first)).toBe(true);
});

test("a client whose reads cannot be remembered is told to give the version", async () => {
  const server = await startTeamServer();
  await server.admin.put("plan", "first");
  const client = await server.connect(null, "2026");
  await client.call("memory_get", { key: "plan" });
  expect(noticeOf(await put(client, "plan", "mine"))).toContain('Give each put and delete the "version"');
});

test("a session belongs to the token that started it", async () => {
  const server = await startTeamServer();
  const owner = await server.create("planner");
  const { headers } = await send(server.url, bearer(owner));
  const statusWith = async (token) => {
    const session = { "mcp-session-id": headers["mcp-session-id"], ...bearer(token) };
    return (await send(server.url, session, { id: 2, method: "tools/list" })).status;
  };
  const tokens = [await server.create("planner"), null, owner];
  expect(await Promise.all(tokens.map(statusWith))).toEqual([404, 401, 200]);
});

test("a token that starts too many sessions loses only its own", async () => {
  const server = await startTeamServer({ settings: { tools: ["tasks"] } });
  const start = async (token) => ({
    ...bearer(token),
    "mcp-session-id": (await send(server.url, bearer(token))).headers["mcp-session-id"],
  });
  const busy = await server.create("busy");
  const sessions = [await start(await server.create("quiet")), await start(busy)];
  for (let batch = 0; batch < 2; batch++) await Promise.all(Array.from({ length: 50 }, () => start(busy)));
  const statusIn = async (session) => (await send(server.url, session, { id: 2, method: "ping" })).status;
  expect(await Promise.all(sessions.map(statusIn))).toEqual([200, 404]);
});

test.for(ERAS)("in the protocol of %s, a read-only token reads all and writes nothing", async (era) => {
  const server = await startTeamServer();
  const writer = await server.connect(await server.create("writer"), era);
  await fill(writer, "text of writer");
  await server.startup.queueNotice("Line 3 is damaged.");
  const writing = (await writer.listTools()).tools.filter(({ annotations }) => !annotations.readOnlyHint);
  const before = await server.admin.history();

  const reader = await server.connect(await server.create("reader", { readOnly: true }), era);
  expect(new Set((await reader.listTools()).tools.map(({ name }) => name))).toEqual(
    new Set(READS.map(([name]) => name)),
  );
  expect(reader.getInstructions()).toMatch(/only read/);
  for (const result of await allThatItSees(reader)) expect(result).toContain("text of writer");
  expect(writing).toHaveLength(10);
  for (const { name } of writing) await expect(reader.call(name)).rejects.toThrow(/not found/);
  expect(await server.admin.history()).toEqual(before);
  expect(noticeOf(await writer.call("read_graph"))).toContain("Line 3 is damaged.");
});

test("the notices of the server's start go only to the scope that they are about", async () => {
  const server = await startTeamServer();
  await server.startup.queueNotice("Line 3 is damaged.");
  const acme = await server.connect(await server.create("acme", { scope: "acme" }));
  expect(noticeOf(await acme.call("read_graph"))).toBeUndefined();
  const root = await server.connect(await server.create("root"));
  expect(noticeOf(await root.call("read_graph"))).toContain("Line 3 is damaged.");
});

test("a server with a scope takes only that scope's tokens, and its namespace applies inside the scope", async () => {
  const server = await startTeamServer({ scope: "acme", settings: { namespace: "work" } });
  for (const scope of [undefined, "bolt"])
    expect((await send(server.url, bearer(await server.create("other", { scope })))).status).toBe(403);
  await put(await server.connect(await server.create("planner", { scope: "acme" })), "plan", "ship");
  expect(await server.admin.scope("acme").get("work/plan")).toBe("ship");
});
