// What the server does differently for the coding agents that it knows by name.
import { CLIENT_INFO_META_KEY, type McpServer, type ServerContext } from "@modelcontextprotocol/server";
import { truncate } from "@noclobber/text";

export interface Client {
  readonly name: string | undefined;
  /** Whether it is Claude Code, Codex, Gemini CLI or opencode. These pass a reply to a model, and cut a long one. */
  readonly isCodingAgent: boolean;
  /** Whether its name in history has a tag that tells it from other processes of the same client. */
  readonly isTagged: boolean;
}

const CODING_AGENT = /^(claude-code|codex|gemini-cli|opencode)(-mcp-client)?$/;

/** The protocol of 2026 names the client in each request, and the older one in the handshake. */
export function clientOf(server: McpServer, { mcpReq }: ServerContext): Client {
  const inRequest: unknown = Object(mcpReq.envelope)[CLIENT_INFO_META_KEY]?.name;
  const inHandshake = server.server.getClientVersion()?.name;
  const given = typeof inRequest === "string" ? inRequest : (inHandshake ?? "");
  const codingAgent = CODING_AGENT.exec(given)?.[1];
  return {
    name: codingAgent ?? (truncate(given.replace(/[\p{Cc}\p{Cs}]/gu, "")) || undefined),
    isCodingAgent: codingAgent !== undefined,
    // Programs compare the `agent` of a write with the name that they gave in the handshake, so that name stays bare.
    isTagged: codingAgent !== undefined || inHandshake === undefined,
  };
}
