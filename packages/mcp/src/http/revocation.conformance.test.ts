// Access ends when another connection revokes a token or, for clients with none, creates the store's first.
import { signalled } from "@noclobber-tooling/testing";
import { wordEmbedder } from "@noclobber-tooling/testing/stores";
import { expect, test } from "vitest";
import { entity } from "../testing/clients.js";
import { bearer, ERAS, GRAPH, send, startTeamServer } from "../testing/team.js";

const STOPPED = { isError: true, content: [{ text: expect.stringContaining("no valid token any more") }] };

/** Each gives the token that a client starts with, and a way to end its access. */
const ENDINGS = {
  "its token is revoked": async (server) => {
    const token = await server.create("planner");
    return { token, end: () => server.revoke(token) };
  },
  "the store gets its first token": async (server) => ({ token: null, end: () => server.create("planner") }),
};
const CASES = Object.keys(ENDINGS).flatMap((ending) => ERAS.map((era) => ({ ending, era })));

/** A server whose embedder stops at the word "held", until `release` fires. */
async function startHeldServer() {
  const reached = signalled();
  const release = signalled();
  const embed = async (texts) => {
    if (texts.some((text) => text.includes("held"))) {
      reached.fire();
      await release;
    }
    return wordEmbedder()(texts);
  };
  return { ...(await startTeamServer({ options: { embed } })), reached, release };
}

/** Opens a stream that is subscribed to the graph. Its `body` resolves when the server ends it. */
async function subscribe(url, token, era) {
  if (era === "2026") {
    const headers = { ...bearer(token), "mcp-protocol-version": "2026-07-28", "mcp-method": "subscriptions/listen" };
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientCapabilities": {},
    };
    const params = { _meta, notifications: { resourceSubscriptions: [GRAPH] } };
    return send(url, headers, { id: 1, method: "subscriptions/listen", params });
  }
  const session = { ...bearer(token), "mcp-session-id": (await send(url, bearer(token))).headers["mcp-session-id"] };
  await (await send(url, session, { id: 2, method: "resources/subscribe", params: { uri: GRAPH } })).body;
  return send(url, session, null);
}

test.for(CASES)(
  "once $ending, a client of $era is refused, and its stream ends with no notification",
  async ({ ending, era }) => {
    const server = await startTeamServer();
    const { token, end } = await ENDINGS[ending](server);
    const client = await server.connect(token, era);
    const stream = await subscribe(server.url, token, era);
    expect(stream.status).toBe(200);
    expect((await client.call("read_graph")).isError).toBeUndefined();

    await end();
    await server.admin.put("graph/entity/Cy", entity("Cy"));
    expect(await stream.body).not.toContain("resources/updated");
    await expect(client.call("read_graph")).rejects.toMatchObject({ data: { status: 401 } });
  },
);

test.for(Object.keys(ENDINGS))("once %s, the very next request is refused", async (ending) => {
  const server = await startTeamServer();
  const { token, end } = await ENDINGS[ending](server);
  expect((await send(server.url, bearer(token))).status).toBe(200);
  await end();
  expect((await send(server.url, bearer(token))).status).toBe(401);
});

/** Sends two writes in one session, so that the second waits for its turn while the first is being embedded. */
async function writeTwice(server, token) {
  const hello = await send(server.url, bearer(token));
  const session = { ...bearer(token), "mcp-session-id": hello.headers["mcp-session-id"] };
  const call = (id, name, args) =>
    send(server.url, session, { id, method: "tools/call", params: { name, arguments: args } });
  const running = await call(2, "memory_commit", { changes: [{ key: "plan", value: "held" }] });
  await server.reached;
  const waiting = await call(3, "tasks_add", { task: "next" });
  return [running, waiting];
}

const resultIn = async ({ body }) => JSON.parse(/^data: (.+)/m.exec(await body)[1]).result;

test.for(Object.keys(ENDINGS))(
  "once %s, a running call and a waiting one write nothing, and say why",
  async (ending) => {
    const server = await startHeldServer();
    const { token, end } = await ENDINGS[ending](server);
    const replies = await writeTwice(server, token);
    await end();
    server.release.fire();
    expect(await Promise.all(replies.map(resultIn))).toMatchObject([STOPPED, STOPPED]);
    expect(await server.admin.history()).toEqual([]);
  },
);

test("control: when another token is revoked, both of those calls write", async () => {
  const server = await startHeldServer();
  const replies = await writeTwice(server, await server.create("planner"));
  await server.revoke(await server.create("planner"));
  server.release.fire();
  await Promise.all(replies.map(resultIn));
  expect(await server.admin.history()).toHaveLength(2);
});

test.for(ERAS)("in the protocol of %s, a call that is stuck is stopped without waiting for it", async (era) => {
  const server = await startHeldServer();
  const token = await server.create("planner");
  const reply = (await server.connect(token, era)).call("memory_search", { query: "held" });
  await server.reached;
  await server.revoke(token);
  expect(await reply).toMatchObject(STOPPED);
});

test("a read that was under way shows nothing that was written after the revocation", async () => {
  const server = await startHeldServer();
  const token = await server.create("reader", { readOnly: true });
  const reply = (await server.connect(token)).call("memory_search", { query: "held" });
  await server.reached;
  await server.revoke(token);
  await server.admin.put("plan", "held back");
  server.release.fire();
  expect(await reply).toMatchObject(STOPPED);
});

test("a store whose tokens are all revoked stays closed", async () => {
  const server = await startTeamServer();
  await server.revoke(await server.create("planner"));
  expect((await send(server.url, {})).status).toBe(401);
});
