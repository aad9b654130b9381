import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { withScratch } from "@noclobber/stress/internal";
import { type Pair, plotPairs } from "../bars.js";
import { type Benchmark, inRounds, printHeader, printRow, select, significant } from "../report.js";
import { noteOf, rareWordOf } from "./sites.js";

const SERVERS = {
  reference: fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-memory/dist/index.js")),
  noclobber: fileURLToPath(new URL("../bin.js", import.meta.resolve("@noclobber/mcp"))),
};

interface Server {
  call(name: string, args: Record<string, unknown>): Promise<{ entities: { observations: string[] }[] }>;
  close(): Promise<void>;
}

async function start(program: string, file: string): Promise<Server> {
  const client = new Client({ name: "benchmark", version: "1" });
  const env = { MEMORY_FILE_PATH: file };
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [program], env, stderr: "ignore" }));
  return {
    call: async (name, args) => (await client.callTool({ name, arguments: args })).structuredContent as never,
    close: () => client.close(),
  };
}

function entityOf(number: number): object {
  return { name: `entity ${number}`, entityType: "note", observations: [noteOf(number), "was seen on Monday"] };
}

/** Each entity has one relation. */
function writeGraph(file: string, size: number): string {
  const numbers = [...Array(size).keys()];
  const relationOf = (number: number): object => ({
    type: "relation",
    from: `entity ${number}`,
    to: `entity ${(7 * number + 1) % size}`,
    relationType: "cites",
  });
  const records = [...numbers.map((number) => ({ type: "entity", ...entityOf(number) })), ...numbers.map(relationOf)];
  writeFileSync(file, records.map((record) => JSON.stringify(record)).join("\n"));
  return file;
}

/** Each call gives back one entity. Then the least speed-up at 50,000 entities. */
const CALLS: Record<string, [(size: number, at: number) => [string, Record<string, unknown>], number]> = {
  create: [(size, at) => ["create_entities", { entities: [entityOf(size + at)] }], 20],
  search: [(size, at) => ["search_nodes", { query: `${rareWordOf((997 * at + 1) % size)} ` }], 10],
  open: [(size, at) => ["open_nodes", { names: [`entity ${(997 * at) % size}`] }], 20],
};

async function latency(folder: string): Promise<string[]> {
  const [misses, pairs] = [[] as string[], [] as Pair[]];
  printHeader(["Entities", "Call", "Reference, ms", "noclobber, ms", "Times faster"]);
  for (const size of [1000, 10_000, 50_000]) {
    const servers: Server[] = [];
    for (const [name, program] of Object.entries(SERVERS))
      servers.push(await start(program, writeGraph(join(folder, `${name}-${size}.jsonl`), size)));
    for (const [name, [callOf, least]] of Object.entries(CALLS)) {
      const calls = servers.map(
        (server) => async (at: number) => assert.equal((await server.call(...callOf(size, at))).entities.length, 1),
      );
      const [theirs, ours] = (await inRounds(calls, 9, 8)) as [number, number];
      printRow([size.toLocaleString("en-US"), name, ...[1000 * theirs, 1000 * ours, theirs / ours].map(significant)]);
      pairs.push([`${name}, ${size.toLocaleString("en-US")} entities`, 1000 * theirs, 1000 * ours]);
      if (theirs / ours < (size === 50_000 ? least : 1))
        misses.push(`${name} at ${size} entities is ${significant(theirs / ours)} times as fast`);
    }
    await Promise.all(servers.map((server) => server.close()));
  }
  plotPairs("mcp-latency", "Milliseconds a call", "the reference server", pairs);
  return misses;
}

async function kept(folder: string): Promise<string[]> {
  const misses: string[] = [];
  printHeader(["Server", "Entities kept, of 200", "Observations kept, of 200"]);
  for (const [name, program] of Object.entries(SERVERS)) {
    const file = writeGraph(join(folder, `${name}-shared.jsonl`), 1);
    const servers = await Promise.all([0, 1, 2, 3].map(() => start(program, file)));
    const calls = Array.from({ length: 200 }, (_, at) => [
      servers[at % 4]?.call("create_entities", { entities: [entityOf(at + 1)] }),
      servers[at % 4]?.call("add_observations", {
        observations: [{ entityName: "entity 0", contents: [`fact ${at}`] }],
      }),
    ]);
    await Promise.all(calls.flat());
    const { entities } = await (servers[0] as Server).call("read_graph", {});
    const counts = [entities.length - 1, (entities[0]?.observations.length as number) - 2];
    printRow([name, ...counts]);
    if (name === "noclobber" && counts.some((count) => count !== 200)) misses.push("noclobber lost writes");
    await Promise.all(servers.map((server) => server.close()));
  }
  return misses;
}

export const run: Benchmark = (cases) =>
  withScratch(async (folder) => {
    const misses: string[] = [];
    for (const [, measure] of select({ latency, kept }, cases)) {
      misses.push(...(await measure(folder)));
      console.log();
    }
    return misses;
  });
