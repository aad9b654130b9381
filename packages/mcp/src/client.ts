// What the server does differently for the coding agents that it knows by name.
import { CLIENT_INFO_META_KEY, type McpServer, type ServerContext } from "@modelcontextprotocol/server";
import { truncate } from "@noclobber/text";

export interface Client {
  readonly name: string | undefined;
  /** Whether it is Claude Code, Codex, Gemini CLI or opencode. These pass a reply to a model, and cut a long one. */
  readonly isCodingAgent: boolean;
  /** Whether the agent's name in history gets a random tag, to tell this process from others of the same client. */
  readonly needsProcessTag: boolean;
}

const CODING_AGENT = /^(claude-code|codex|gemini-cli|opencode)(-mcp-client)?$/;

/**
 * Works out which client sent a request. The 2026 protocol names the client in each request, and the older one in the
 * handshake.
 */
export function identifyClient(server: McpServer, { mcpReq }: ServerContext): Client {
  const nameInRequest: unknown = Object(mcpReq.envelope)[CLIENT_INFO_META_KEY]?.name;
  const nameInHandshake = server.server.getClientVersion()?.name;
  const reportedName = typeof nameInRequest === "string" ? nameInRequest : (nameInHandshake ?? "");
  const codingAgent = CODING_AGENT.exec(reportedName)?.[1];
  return {
    name: codingAgent ?? (truncate(reportedName.replace(/[\p{Cc}\p{Cs}]/gu, "")) || undefined),
    isCodingAgent: codingAgent !== undefined,
    // Programs compare the `agent` of a write with the name that they gave in the handshake, so that name stays bare.
    needsProcessTag: codingAgent !== undefined || nameInHandshake === undefined,
  };
}
