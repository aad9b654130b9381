// Creates, finds and revokes the bearer tokens of the MCP server. Each function takes the whole store.
import { createHash, randomBytes } from "node:crypto";
import { quote } from "@noclobber/text";
import { invalidValue, NoclobberError } from "../errors.js";
import { storeOf } from "../identity.js";
import { NAME } from "../keys.js";
import { Memory } from "../memory.js";
import { checkScopeFlag } from "../open-named.js";
import { DEFAULT_SCOPE } from "../scopes.js";
import {
  allTokens,
  findTokenRow,
  insertToken,
  markRevoked,
  readRequiresToken,
  setRequiresToken,
  type TokenRow,
  unrevokedAmong,
} from "../storage/tokens.js";

/** What a token allows. It holds neither the secret nor its hash. */
export interface Token {
  /** The token's name in lists. It is random, and says nothing of the secret. */
  readonly id: string;
  readonly agent: string;
  /** Null for the default scope. */
  readonly scope: string | null;
  readonly read_only: boolean;
  /** In ISO 8601, like `revoked_at`. */
  readonly created_at: string;
  readonly revoked_at: string | null;
}

export interface TokenOptions {
  agent: string;
  scope?: string | undefined;
  readOnly?: boolean | undefined;
}

/** Lets people and secret scanners recognise a token. */
const SECRET_PREFIX = "noclobber_";
const SECRET_BYTES = 32;
const ID_BYTES = 6;

/** A secret is random and too long to guess, so a slow or salted hash would add nothing. */
function hashOfSecret(secret: string): string {
  return createHash("sha256").update(secret).digest("hex");
}

function toToken({ id, agent, scope, read_only, created_at, revoked_at }: TokenRow): Token {
  return {
    id,
    agent,
    scope: scope === DEFAULT_SCOPE ? null : scope,
    read_only: read_only !== 0,
    created_at: new Date(created_at).toISOString(),
    revoked_at: revoked_at === null ? null : new Date(revoked_at).toISOString(),
  };
}

/** Whether a text starts as our tokens do. That does not show that any store has it. */
export function looksLikeToken(text: string): boolean {
  return text.startsWith(SECRET_PREFIX);
}

export function checkTokenOptions({ agent, scope }: TokenOptions): void {
  if (!NAME.accepts(agent)) throw invalidValue("invalid_option", "The agent's name", NAME.expected, agent);
  checkScopeFlag({ scope });
}

/** The result's `token` is the secret, which nothing can show again. From now on, the store requires a token. */
export async function createToken(whole: Memory, options: TokenOptions): Promise<Token & { token: string }> {
  checkTokenOptions(options);
  const { agent, scope, readOnly = false } = options;
  const secret = SECRET_PREFIX + randomBytes(SECRET_BYTES).toString("hex");
  const fields = {
    id: randomBytes(ID_BYTES).toString("hex"),
    hash: hashOfSecret(secret),
    agent,
    scope: scope ?? DEFAULT_SCOPE,
    read_only: Number(readOnly),
  };
  const stored = await storeOf(whole).write(function* (session, { now }) {
    const row: TokenRow = { ...fields, created_at: now, revoked_at: null };
    yield* insertToken(session, row);
    yield* setRequiresToken(session);
    return row;
  });
  return { ...toToken(stored), token: secret };
}

/** All of the store's tokens, oldest first, revoked ones too. */
export async function listTokens(whole: Memory): Promise<Token[]> {
  return (await storeOf(whole).readCommitted(allTokens)).map(toToken);
}

/**
 * Revokes a token by its id or its secret, since whoever finds a leaked token does not know its id. A second call
 * changes nothing.
 */
export async function revokeToken(whole: Memory, idOrSecret: string): Promise<Token> {
  const given = idOrSecret.trim();
  const revoked = await storeOf(whole).write(function* (session, { now }) {
    const row = yield* looksLikeToken(given)
      ? findTokenRow(session, "hash", hashOfSecret(given))
      : findTokenRow(session, "id", given.toLowerCase());
    if (row === undefined) return undefined;
    yield* markRevoked(session, row.id, now);
    return { ...row, revoked_at: row.revoked_at ?? now };
  });
  if (revoked !== undefined) return toToken(revoked);
  // Text that is longer than an id may be a secret, so it is not repeated.
  const what = given.length <= 2 * ID_BYTES ? `token with the id ${quote(given)}` : "such token";
  throw new NoclobberError("not_found", `${storeOf(whole).driver.location} has no ${what}. See noclobber token list.`);
}

/** The token that has this secret, revoked or not. Only hashes are compared, so the time taken gives no secret away. */
export async function findToken(whole: Memory, secret: string): Promise<Token | undefined> {
  const row = await storeOf(whole).readCommitted((session) => findTokenRow(session, "hash", hashOfSecret(secret)));
  return row && toToken(row);
}

/** Those of the ids whose tokens are in the store and not revoked. */
export async function validTokenIds(whole: Memory, ids: readonly string[]): Promise<Set<string>> {
  const rows = await storeOf(whole).readCommitted((session) => unrevokedAmong(session, ids));
  return new Set(rows.map(({ id }) => id));
}

/** Whether the store has ever had a token. */
export function requiresToken(whole: Memory): Promise<boolean> {
  return storeOf(whole).readCommitted(readRequiresToken);
}

/** The same scope as `memory`. Each of its commits first waits for `authorize`, and fails if that throws. */
export function withCommitCheck(memory: Memory, authorize: () => Promise<void>): Memory {
  return new Memory(storeOf(memory).withCommitCheck(authorize), {});
}
