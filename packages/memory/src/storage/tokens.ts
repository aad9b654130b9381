// The bearer tokens of the MCP server. They belong to the whole store, and no query of a scope's data names their table.
import type { Row, Session } from "./port.js";
import type { Program } from "./program.js";

export interface TokenRow {
  readonly id: string;
  /** The SHA-256 of the secret, in hex. */
  readonly hash: string;
  readonly agent: string;
  /** The full name of the one scope that the token reaches. */
  readonly scope: string;
  readonly read_only: number;
  readonly created_at: number;
  readonly revoked_at: number | null;
}

/** A store of format 1 has no table of tokens, and has never had one. */
function* tokensWhere(session: Session, condition: string, ...values: unknown[]): Program<TokenRow[]> {
  if (session.format === 1) return [];
  const sql = `SELECT * FROM {table tokens} WHERE ${condition} ORDER BY created_at, id`;
  return yield* session.all<TokenRow>(sql, ...values);
}

export function allTokens(session: Session): Program<TokenRow[]> {
  return tokensWhere(session, "TRUE");
}

export function* findTokenRow(session: Session, column: "id" | "hash", value: string): Program<TokenRow | undefined> {
  return (yield* tokensWhere(session, `${column} = ?`, value))[0];
}

export function unrevokedAmong(session: Session, ids: readonly string[]): Program<TokenRow[]> {
  return tokensWhere(session, "id IN {texts} AND revoked_at IS NULL", ids);
}

/** Adds a token. If the store already has it, it stays as it is, except that a revocation on either side holds. */
export function insertToken(session: Session, row: TokenRow | Row): Program<unknown> {
  return session.all(
    `INSERT INTO {table tokens} AS present (id, hash, agent, scope, read_only, created_at, revoked_at)
     VALUES (?, ?, ?, ?, ?, ?, ?)
     ON CONFLICT (hash) DO UPDATE SET revoked_at = coalesce(present.revoked_at, excluded.revoked_at)`,
    ...[row.id, row.hash, row.agent, row.scope, row.read_only, row.created_at, row.revoked_at],
  );
}

export function markRevoked(session: Session, id: string, time: number): Program<unknown> {
  return session.all("UPDATE {table tokens} SET revoked_at = ? WHERE id = ? AND revoked_at IS NULL", time, id);
}

/** Whether this store, or one that was imported into it, has ever had a token. */
export function* readRequiresToken(session: Session): Program<boolean> {
  if (session.format === 1) return false;
  const [head] = yield* session.all<{ requires_token: number }>("SELECT requires_token FROM {table head}");
  return head?.requires_token !== 0;
}

/**
 * Makes the store require a token. Nothing ever clears this flag, so revoking the last token does not open the store.
 */
export function setRequiresToken(session: Session): Program<unknown> {
  return session.all("UPDATE {table head} SET requires_token = 1 WHERE requires_token = 0");
}
