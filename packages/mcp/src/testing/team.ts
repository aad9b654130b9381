// An HTTP server in the test's own process, and an administrator who has another connection to its store.
import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { openMemory } from "@noclobber/memory";
import { createToken, openWithSeams, revokeToken } from "@noclobber/memory/internal";
import { newStoreName, toMemoryTarget } from "@noclobber-tooling/testing/stores";
import { onTestFinished } from "vitest";
import { Layout } from "../graph/layout.js";
import { serveHttp } from "../http/serve.js";
import { Startup } from "../startup.js";
import { clientOn, MODERN } from "./clients.js";

export const ERAS = ["2025", "2026"];
export const GRAPH = "memory://knowledge-graph";

export const HELLO = {
  id: 1,
  method: "initialize",
  params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "raw", version: "1" } },
};

export const bearer = (token) => (token ? { authorization: `Bearer ${token.token}` } : {});

/** Sends one message, or with null opens a stream. It resolves with the response's head, and `body` with the rest. */
export async function send(url, headers, message = HELLO) {
  const usual = { "content-type": "application/json", accept: "application/json, text/event-stream" };
  const outgoing = request(url, { method: message ? "POST" : "GET", headers: { ...usual, ...headers } });
  const [response] = await once(outgoing.end(message && JSON.stringify({ jsonrpc: "2.0", ...message })), "response");
  return { status: response.statusCode, headers: response.headers, body: text(response).catch(() => "") };
}

export async function startTeamServer({ scope, settings, options = {}, seams = {} } = {}) {
  const name = newStoreName();
  const whole = await openWithSeams(toMemoryTarget(name), options, seams);
  const admin = await openMemory(toMemoryTarget(name));
  const startup = new Startup(scope === undefined ? whole : whole.scope(scope), new Layout(settings?.namespace));
  const served = { whole, scope, startup, settings: { tools: ["graph", "memory", "tasks"], ...settings } };
  const server = await serveHttp(served, "127.0.0.1", 0);
  onTestFinished(async () => {
    await server.close();
    await Promise.all([whole.close(), admin.close()]);
  });
  return {
    url: server.url,
    admin,
    startup,
    create: (agent, more) => createToken(admin, { agent, ...more }),
    revoke: ({ id }) => revokeToken(admin, id),
    connect(token, era = "2025", query = "") {
      const requestInit = { headers: bearer(token) };
      const transport = new StreamableHTTPClientTransport(new URL(server.url + query), { requestInit });
      return clientOn(transport, era === "2026" ? MODERN : undefined);
    },
  };
}
