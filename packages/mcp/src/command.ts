// The command line, which `noclobber mcp` and `noclobber-mcp` share. It loads the server only when it runs.
import { isIP } from "node:net";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { Flags } from "./run.js";
import { areToolSets, DEFAULT_TOOL_SETS, TOOL_SETS, type ToolSet } from "./tool-sets.js";

function wholeNumberParser(min: number, max: number): (value: string) => number {
  return (value) => {
    if (/^\d+$/.test(value) && Number(value) >= min && Number(value) <= max) return Number(value);
    throw new InvalidArgumentError(`Use a whole number from ${min} to ${max}.`);
  };
}

function parseToolSets(value: string): ToolSet[] {
  const names = value.split(",").map((name) => name.trim().toLowerCase());
  if (areToolSets(names)) return names;
  throw new InvalidArgumentError(`Use one or more of ${TOOL_SETS.join(", ")}, with commas between them.`);
}

/** A hostname is refused, because what it resolves to can change, and with that whether other machines can connect. */
function parseAddress(value: string): string {
  const bare = value.toLowerCase() === "localhost" ? "127.0.0.1" : value.replace(/^\[(.*)\]$/, "$1");
  if (isIP(bare) !== 0) return bare;
  throw new InvalidArgumentError("Use an IP address of this machine with no port, or 0.0.0.0 for all of them.");
}

function envOption(flags: string, description: string, variable: string): Option {
  return new Option(flags, description).env(variable);
}

export function defineMcp(command: Command): Command {
  return command
    .description("serve the memory over MCP, in place of @modelcontextprotocol/server-memory")
    .addOption(
      envOption(
        "--store <store>",
        "a file, or postgres://user@host/database (default: beside MEMORY_FILE_PATH)",
        "NOCLOBBER_STORE",
      ),
    )
    .addOption(envOption("--agent <name>", "who is writing (default: the client's name)", "NOCLOBBER_AGENT"))
    .addOption(envOption("--namespace <name>", "keep to a part of the store", "NOCLOBBER_NAMESPACE"))
    .addOption(envOption("--scope <name>", "serve this scope of the store, such as a tenant's", "NOCLOBBER_SCOPE"))
    .addOption(
      envOption(
        "--tools <list>",
        `any of ${TOOL_SETS.join(",")} (default: ${DEFAULT_TOOL_SETS.join(",")})`,
        "NOCLOBBER_TOOLS",
      ).argParser(parseToolSets),
    )
    .addOption(envOption("--embed-url <url>", "an OpenAI-compatible embedding endpoint", "NOCLOBBER_EMBED_URL"))
    .addOption(envOption("--embed-model <name>", "its model", "NOCLOBBER_EMBED_MODEL"))
    .option(
      "--http <port>",
      "serve Streamable HTTP in place of stdio; 0 takes a free port",
      wholeNumberParser(0, 65_535),
    )
    .option(
      "--host <address>",
      "listen on this address; any but loopback needs tokens (default: 127.0.0.1)",
      parseAddress,
    )
    .option(
      "--max-reply-bytes <n>",
      "page a reply that would be larger (default: 1000000)",
      wholeNumberParser(1000, 9_000_000),
    )
    .addOption(new Option("--import <file>", "add a reference server's file to the graph, and exit").conflicts("http"))
    .addOption(
      new Option("--export <file>", "write the graph as such a file, or with - to stdout, and exit").conflicts("http"),
    )
    .action(async (flags: Flags) => (await import("./run.js")).run(flags));
}
