import { spawn, spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client, InMemoryTransport, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { createMemoryServer } from "@noclobber/mcp";
import { openMemory } from "@noclobber/memory";
import { ROOT, scratchFolder, signalled } from "@noclobber-tooling/testing";
import { newStoreName, toMemoryTarget } from "@noclobber-tooling/testing/stores";
import { onTestFinished } from "vitest";

const BIN = join(ROOT, "packages/mcp/bin.js");
export const REFERENCE = fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-memory/dist/index.js"));
export const MODERN = { versionNegotiation: { mode: { pin: "2026-07-28" } } };

/** The SDK's default of a minute includes the wait behind earlier calls, and some tests send hundreds at once. */
const CALL_TIMEOUT_MS = 300_000;

export const entity = (name, ...observations) => ({ name, entityType: "person", observations });
export const relation = (from, to, relationType = "knows") => ({ from, to, relationType });
export const add = (client, entityName, ...contents) =>
  client.call("add_observations", { observations: [{ entityName, contents }] });
export const noticeOf = ({ content }) => content[1]?.text;

/** The official client. Listing the tools makes it check each result against its output schema. */
export async function clientOn(transport, options, name = "tester") {
  const client = new Client({ name, version: "1" }, options);
  await client.connect(transport);
  onTestFinished(() => client.close());
  await client.listTools();
  const call = (tool, args = {}) => client.callTool({ name: tool, arguments: args }, { timeout: CALL_TIMEOUT_MS });
  return Object.assign(client, { call, data: async (...args) => (await call(...args)).structuredContent });
}

export async function overStdio({ args = [], env = {}, bin = BIN, options, name, cwd } = {}) {
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [bin, ...args],
    env: { HOME: scratchFolder(), ...env },
    cwd,
    stderr: "ignore",
  });
  return clientOn(transport, options, name);
}

export async function openStore(options) {
  const memory = await openMemory(toMemoryTarget(newStoreName()), options);
  onTestFinished(() => memory.close());
  return memory;
}

export async function inProcess(memory, settings, name) {
  const [ours, theirs] = InMemoryTransport.createLinkedPair();
  await createMemoryServer(memory, settings).connect(ours);
  return clientOn(theirs, undefined, name);
}

export async function startHttp() {
  const child = spawn(process.execPath, [BIN, "--http", "0", "--store", newStoreName()]);
  onTestFinished(() => child.kill("SIGKILL"));
  const serving = signalled();
  child.stderr.on("data", (text) => /http:\S+/.test(text) && serving.fire(/http:\S+/.exec(text)[0]));
  const url = await serving;
  return {
    child,
    url,
    connect: (query, options) => clientOn(new StreamableHTTPClientTransport(new URL(url + query)), options),
  };
}

export function runBin(args, env, input = "", cwd = undefined) {
  return spawnSync(process.execPath, [BIN, ...args], {
    encoding: "utf8",
    env: { HOME: scratchFolder(), ...env },
    input,
    cwd,
  });
}

export function fileOf(content) {
  const path = join(scratchFolder(), "memory.jsonl");
  writeFileSync(path, content);
  return path;
}

export const numbered = (length, make) => Array.from({ length }, (_, index) => make(index));
export const bytesOf = (result) => Buffer.byteLength(JSON.stringify(result));

/** The results of a call and of those that follow its cursor. */
export async function pagesOf(client, tool, args = {}) {
  const results = [await client.call(tool, args)];
  while (results.at(-1).structuredContent.next_cursor)
    results.push(await client.call(tool, { ...args, cursor: results.at(-1).structuredContent.next_cursor }));
  return results;
}
