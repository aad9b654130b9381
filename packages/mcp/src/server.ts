// Builds the MCP server for one session: its instructions, its tools and the graph as a resource.
import { McpServer, type StandardSchemaWithJSON } from "@modelcontextprotocol/server";
import { checkOptions, type OptionRule, STRING } from "@noclobber/errors";
import type { Memory } from "@noclobber/memory";
import { invalidValue } from "@noclobber/memory/internal";
import { checkArguments, type JsonSchema, toParameterSchema } from "@noclobber/tools/internal";
import { z } from "zod";
import { callTool } from "./call.js";
import { identifyClient } from "./client.js";
import { addGraphResource } from "./graph/resource.js";
import { GRAPH_TOOLS } from "./graph/tools.js";
import { Session, type Settings } from "./session.js";
import { MEMORY_TOOLS, TASK_TOOLS } from "./shared-tools.js";
import type { Tool } from "./tool.js";
import { areToolSets, TOOL_SETS, type ToolSet } from "./tool-sets.js";
import { VERSION } from "./version.js";

/** Options of `createMemoryServer`. */
export type ServerOptions = Settings;

const TOOLS: Record<ToolSet, Record<string, Tool>> = { graph: GRAPH_TOOLS, memory: MEMORY_TOOLS, tasks: TASK_TOOLS };
/** A client puts these in every prompt, so they are short. */
const INTRODUCTION =
  'Other agents use this memory at the same time as you. Read the notices in a reply first. If a reply has a next_cursor, pass it as "cursor" for the rest.';
const INSTRUCTIONS: Record<ToolSet, string> = {
  graph: "Use search_nodes before you create an entity, and open_nodes before you delete one.",
  memory:
    "Use memory_search before you add a key, and memory_get before you replace one. If memory_commit is refused, do not repeat it: work your change into what is there now.",
  tasks: "Work on a task only once tasks_claim has given it to you, and end it with tasks_report.",
};
const READ_ONLY_INSTRUCTION = "You may only read this memory, so you have no tools that change it.";
const NOTICES = z.array(z.string()).optional().describe("Warnings about this call. Read them first");
const REPLY_BYTES: OptionRule = {
  expected: "a whole number from 1000",
  accepts: (value) => Number.isInteger(value) && Number(value) >= 1000,
};
const TOOL_SET_LIST: OptionRule = {
  expected: `a list of one or more of ${TOOL_SETS.join(", ")}`,
  accepts: areToolSets,
};

/** What the SDK takes as a tool's `inputSchema`. */
function argumentSchema(input: z.ZodObject): StandardSchemaWithJSON<unknown, Record<string, unknown>> {
  const advertised = (): JsonSchema => toParameterSchema(input);
  return {
    "~standard": {
      version: 1,
      vendor: "noclobber",
      jsonSchema: { input: advertised, output: advertised },
      validate: (args) => checkArguments(input, args),
    },
  };
}

/**
 * With `watchesFromStart`, the server reports the graph's changes before any client subscribes. That is for a transport
 * that handles subscriptions itself.
 */
export function buildServer(session: Session, watchesFromStart: boolean): McpServer {
  const sets = TOOL_SETS.filter((set) => session.toolSets.includes(set));
  const advice = session.isReadOnly ? [READ_ONLY_INSTRUCTION] : sets.map((set) => INSTRUCTIONS[set]);
  const instructions = [INTRODUCTION, ...advice].join(" ");
  const server = new McpServer({ name: "noclobber", version: VERSION }, { instructions });
  for (const [name, tool] of sets.flatMap((set) => Object.entries(TOOLS[set]))) {
    const { title, description, kind } = tool;
    if (session.isReadOnly && kind !== "reads") continue;
    const annotations = {
      readOnlyHint: kind === "reads",
      destructiveHint: kind === "deletes" || kind === "changes",
      idempotentHint: kind === "reads" || kind === "deletes",
      openWorldHint: false,
    };
    const inputSchema = argumentSchema(tool.input);
    const outputSchema = tool.output.extend({ notices: NOTICES });
    server.registerTool(name, { title, description, inputSchema, outputSchema, annotations }, (args, context) =>
      callTool(tool, args, { session, client: identifyClient(server, context), signal: context.mcpReq.signal }),
    );
  }
  if (sets.includes("graph")) addGraphResource(server, session, watchesFromStart);
  return server;
}

/** The server for one client, to connect to a transport of your own. Closing it leaves the memory open. */
export function createMemoryServer(memory: Memory, options: ServerOptions = {}): McpServer {
  if (typeof memory?.transact !== "function")
    throw invalidValue("invalid_option", "The memory", "what await openMemory() gives", memory);
  checkOptions("createMemoryServer()", options, {
    agent: STRING,
    namespace: STRING,
    maxReplyBytes: REPLY_BYTES,
    tools: TOOL_SET_LIST,
  });
  return buildServer(new Session(memory, options), false);
}
