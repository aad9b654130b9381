import type { Token } from "@noclobber/memory/internal";
import { escapeControls, quote } from "@noclobber/text";
import { table } from "../terminal/layout.js";

function describe({ id, agent, scope, read_only }: Token): string {
  const where = scope === null ? "the default scope" : `the scope ${quote(scope)}`;
  return `the token ${id}, for ${quote(agent)} to ${read_only ? "read" : "read and write"} ${where}`;
}

export function createdNotes(token: Token, place: string, isFirst: boolean): string[] {
  return [
    `Created ${describe(token)} of ${place}. Copy it now: it cannot be shown again.`,
    ...(isFirst ? ["From now on, every HTTP request to this store needs a token."] : []),
  ];
}

export function revokedLine(token: Token): string {
  return escapeControls(`Revoked ${describe(token)}.`);
}

function toTheSecond(time: string): string {
  return time.replace(/\.\d+Z$/, "Z");
}

function rowOf({ id, agent, scope, read_only, created_at, revoked_at }: Token): string[] {
  return [
    id,
    agent,
    scope ?? "(default)",
    read_only ? "read-only" : "read-write",
    toTheSecond(created_at),
    revoked_at === null ? "valid" : `revoked ${toTheSecond(revoked_at)}`,
  ];
}

export function listLines(tokens: readonly Token[], isRequired: boolean): string[] {
  if (!isRequired) return ["The store has never had a token, so mcp --http serves it on loopback without one."];
  const rows = [["ID", "AGENT", "SCOPE", "ACCESS", "CREATED", "STATE"], ...tokens.map(rowOf)];
  const lines = tokens.length === 0 ? [] : table(rows, 0);
  if (tokens.some(({ revoked_at }) => revoked_at === null)) return lines;
  return [...lines, "No token is valid, so every HTTP request is refused. See noclobber token create."];
}
