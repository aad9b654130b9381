import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { ROOT, scratchFolder, write } from "@noclobber-tooling/testing";
import { expect, onTestFinished, test } from "vitest";
import { blocksOf } from "./testing/blocks.ts";

const PACKAGE = join(ROOT, "packages/mcp");

test("the client config in the MCP package's README starts a server that has the reader's facts", async () => {
  const entity = { name: "auth", entityType: "service", observations: ["Uses cookies"] };
  const home = write(scratchFolder(), { "memory.jsonl": JSON.stringify({ type: "entity", ...entity }) });
  const config = blocksOf("packages/mcp/README.md").find(({ language }) => language === "json");
  const { command, env } = JSON.parse(config.code).mcpServers.memory;
  const { bin } = JSON.parse(readFileSync(join(PACKAGE, "package.json"), "utf8"));

  const server = spawn(process.execPath, [join(PACKAGE, bin[command])], { env: { ...env, HOME: home } });
  const closed = once(server, "close");
  onTestFinished(() => {
    server.kill();
    return closed;
  });
  const replies = createInterface(server.stdout)[Symbol.asyncIterator]();
  async function request(id, method, params) {
    server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
    return JSON.parse((await replies.next()).value).result;
  }

  const clientInfo = { name: "reader", version: "1" };
  await request(1, "initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
  const graph = await request(2, "tools/call", { name: "read_graph", arguments: {} });
  expect(graph.structuredContent.entities).toEqual([entity]);
});
