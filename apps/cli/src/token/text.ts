// What `noclobber token` prints on a terminal.
import type { Token } from "@noclobber/memory/internal";
import { escapeControls, quote } from "@noclobber/text";
import { table } from "../terminal/layout.js";

function describeToken({ id, agent, scope, read_only }: Token): string {
  const where = scope === null ? "the default scope" : `the scope ${quote(scope)}`;
  return `the token ${id}, for ${quote(agent)} to ${read_only ? "read" : "read and write"} ${where}`;
}

export function renderCreated(token: Token, storeName: string, isFirst: boolean): string[] {
  return [
    `Created ${describeToken(token)} of ${storeName}. Copy it now: it cannot be shown again.`,
    ...(isFirst ? ["From now on, every HTTP request to this store needs a token."] : []),
  ];
}

export function renderRevoked(token: Token): string {
  return escapeControls(`Revoked ${describeToken(token)}.`);
}

function dropMilliseconds(time: string): string {
  return time.replace(/\.\d+Z$/, "Z");
}

function toRow({ id, agent, scope, read_only, created_at, revoked_at }: Token): string[] {
  return [
    id,
    agent,
    scope ?? "(default)",
    read_only ? "read-only" : "read-write",
    dropMilliseconds(created_at),
    revoked_at === null ? "valid" : `revoked ${dropMilliseconds(revoked_at)}`,
  ];
}

export function renderTokens(tokens: readonly Token[], isRequired: boolean): string[] {
  if (!isRequired) return ["The store has never had a token, so mcp --http serves it on loopback without one."];
  const rows = [["ID", "AGENT", "SCOPE", "ACCESS", "CREATED", "STATE"], ...tokens.map(toRow)];
  const lines = tokens.length === 0 ? [] : table(rows, 0);
  if (tokens.some(({ revoked_at }) => revoked_at === null)) return lines;
  return [...lines, "No token is valid, so every HTTP request is refused. See noclobber token create."];
}
