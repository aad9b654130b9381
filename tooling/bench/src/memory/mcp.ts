// The MCP server beside the reference memory server: how long a call takes, and how many parallel writes are kept.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { withTempFolder } from "@noclobber/stress/internal";
import { type BarPair, plotPairs } from "../bars.js";
import { type Benchmark, formatNumber, median, printHeader, printRow, runCases, timeInRounds } from "../report.js";
import { sized } from "../size.js";
import { makeNote, uniqueWord } from "./backends.js";

const SERVERS = {
  reference: fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-memory/dist/index.js")),
  noclobber: fileURLToPath(new URL("../bin.js", import.meta.resolve("@noclobber/mcp"))),
};

/** A tool's name and its arguments. */
type Call = [name: string, args: Record<string, unknown>];

/** The entities in a tool's result. A result that has none counts as an empty list. */
interface ToolResult {
  readonly entities: { observations: string[] }[];
}

interface Server {
  call(...call: Call): Promise<ToolResult>;
  close(): Promise<void>;
}

async function startServer(program: string, file: string): Promise<Server> {
  const client = new Client({ name: "benchmark", version: "1" });
  const env = { MEMORY_FILE_PATH: file };
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [program], env, stderr: "ignore" }));
  return {
    async call(name, args) {
      const { isError, content, structuredContent } = await client.callTool({ name, arguments: args });
      if (isError) throw new Error(`${name} failed: ${JSON.stringify(content)}`);
      const { entities = [] } = structuredContent as Partial<ToolResult>;
      return { entities };
    },
    close: () => client.close(),
  };
}

function makeEntity(number: number): object {
  return { name: `entity ${number}`, entityType: "note", observations: [makeNote(number), "was seen on Monday"] };
}

/** Each entity has one relation. */
function writeGraph(file: string, size: number): string {
  const numbers = [...Array(size).keys()];
  const makeRelation = (number: number): object => ({
    type: "relation",
    from: `entity ${number}`,
    to: `entity ${(7 * number + 1) % size}`,
    relationType: "cites",
  });
  const records = [
    ...numbers.map((number) => ({ type: "entity", ...makeEntity(number) })),
    ...numbers.map(makeRelation),
  ];
  writeFileSync(file, records.map((record) => JSON.stringify(record)).join("\n"));
  return file;
}

interface TimedCall {
  /** Builds a call that gives back one entity. `index` counts the calls, so that each asks for another. */
  build(size: number, index: number): Call;
  /** How many times as fast as the reference it must be at 50,000 entities. */
  readonly minSpeedup: number;
}

const CALLS: Record<string, TimedCall> = {
  create: { build: (size, index) => ["create_entities", { entities: [makeEntity(size + index)] }], minSpeedup: 20 },
  search: {
    build: (size, index) => ["search_nodes", { query: `${uniqueWord((997 * index + 1) % size)} ` }],
    minSpeedup: 10,
  },
  open: { build: (size, index) => ["open_nodes", { names: [`entity ${(997 * index) % size}`] }], minSpeedup: 20 },
};

async function latency(folder: string): Promise<string[]> {
  const misses: string[] = [];
  const pairs: BarPair[] = [];
  printHeader(["Entities", "Call", "Reference, ms", "noclobber, ms", "Times faster"]);
  for (const size of sized([1000, 10_000], [1000, 10_000, 50_000])) {
    const servers: Server[] = [];
    for (const [name, program] of Object.entries(SERVERS))
      servers.push(await startServer(program, writeGraph(join(folder, `${name}-${size}.jsonl`), size)));
    for (const [name, { build, minSpeedup }] of Object.entries(CALLS)) {
      const calls = servers.map(
        (server) => async (index: number) =>
          assert.equal((await server.call(...build(size, index))).entities.length, 1),
      );
      const [theirs = 0, ours = 0] = await timeInRounds(calls, 9, 8);
      printRow([size.toLocaleString("en-US"), name, ...[1000 * theirs, 1000 * ours, theirs / ours].map(formatNumber)]);
      pairs.push({
        label: `${name}, ${size.toLocaleString("en-US")} entities`,
        theirs: 1000 * theirs,
        ours: 1000 * ours,
      });
      if (theirs / ours < (size === 50_000 ? minSpeedup : 1))
        misses.push(`${name} at ${size} entities is ${formatNumber(theirs / ours)} times as fast`);
    }
    await Promise.all(servers.map((server) => server.close()));
  }
  plotPairs("mcp-latency", "Milliseconds a call", "the reference server", pairs);
  return misses;
}

const CLIENTS = 4;
const WRITES = 400;
const KEPT_RUNS = sized(1, 5);

type Sender = (server: Server, calls: Call[]) => Promise<unknown>;

const SENDERS: Record<string, Sender> = {
  "All at once": (server, calls) => Promise.all(calls.map((call) => server.call(...call))),
  async "Each client awaits its calls"(server, calls) {
    for (const call of calls) await server.call(...call);
  },
};

/** A client's share of the writes: by turns a new entity, and a new observation of the entity that all share. */
function writesForClient(client: number): Call[] {
  const pairs = WRITES / CLIENTS / 2;
  return Array.from({ length: pairs }, (_, pair) => client * pairs + pair + 1).flatMap((number): Call[] => [
    ["create_entities", { entities: [makeEntity(number)] }],
    ["add_observations", { observations: [{ entityName: "entity 0", contents: [`fact ${number}`] }] }],
  ]);
}

/** How many of the writes a new server finds afterwards. Every one of them must have been acknowledged. */
async function countKept(program: string, file: string, send: Sender): Promise<number> {
  writeGraph(file, 1);
  const servers = await Promise.all(Array.from({ length: CLIENTS }, () => startServer(program, file)));
  await Promise.all(servers.map((server, client) => send(server, writesForClient(client))));
  await Promise.all(servers.map((server) => server.close()));
  const reader = await startServer(program, file);
  const [shared, ...created] = (await reader.call("read_graph", {})).entities;
  await reader.close();
  return created.length + (shared?.observations.filter((text) => text.startsWith("fact ")).length ?? 0);
}

async function kept(folder: string): Promise<string[]> {
  const misses: string[] = [];
  printHeader(["Calls", "Server", `Writes kept of ${WRITES}, median`, "Least", "Most"]);
  for (const [way, send] of Object.entries(SENDERS)) {
    for (const [name, program] of Object.entries(SERVERS)) {
      const counts: number[] = [];
      for (let run = 0; run < KEPT_RUNS; run++)
        counts.push(await countKept(program, join(folder, `${name} ${way} ${run}.jsonl`), send));
      printRow([way, name, median(counts), Math.min(...counts), Math.max(...counts)]);
      if (name === "noclobber" && Math.min(...counts) < WRITES) misses.push(`noclobber lost writes: ${way}`);
    }
  }
  return misses;
}

export const run: Benchmark = (cases) => withTempFolder((folder) => runCases({ latency, kept }, cases, folder));
