import { once } from "node:events";
import { request as plainRequest } from "node:http";
import { request as tlsRequest } from "node:https";
import { signalled } from "@noclobber-tooling/testing";
import { startCli } from "./cli.js";

/** Starts `noclobber mcp --http` on a free port. */
export async function startHttp(args, env) {
  const server = startCli(["mcp", "--http", "0", ...args], { env });
  const serving = signalled();
  server.child.stderr.on("data", (text) => /:\d+\/mcp/.test(text) && serving.fire(/:(\d+)\/mcp/.exec(text)[1]));
  const failed = server.ended.then(({ stderr }) => Promise.reject(new Error(`It did not start: ${stderr}`)));
  return { ...server, port: await Promise.race([serving, failed]) };
}

/** The status with which a server answers a client's first message. `options` are those of Node's `request`. */
export async function initializeStatus(url, token, options = {}) {
  const params = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "raw", version: "1" } };
  const headers = {
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
    ...(token && { authorization: `Bearer ${token}` }),
    ...options.headers,
  };
  const request = url.startsWith("https:") ? tlsRequest : plainRequest;
  const outgoing = request(url, { ...options, method: "POST", agent: false, headers });
  outgoing.end(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params }));
  const [response] = await once(outgoing, "response");
  return response.resume().statusCode;
}
