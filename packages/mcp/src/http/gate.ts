// Decides which endpoint a request may use, and closes the endpoints whose tokens have been revoked.
import { setImmediate, setTimeout } from "node:timers/promises";
import type { Memory } from "@noclobber/memory";
import { findToken, looksLikeToken, requiresToken, type Token, validTokenIds } from "@noclobber/memory/internal";
import type { Settings } from "../session.js";
import type { Startup } from "../startup.js";
import { Endpoint } from "./endpoint.js";
import { INVALID_TOKEN, MISSING_TOKEN, OTHER_SCOPE, type Refusal } from "./refusals.js";

export interface ServeOptions {
  /** The whole store, with all of its scopes. */
  readonly whole: Memory;
  /** The server's own `--scope`. If it is given, no other scope is served. */
  readonly scope: string | undefined;
  readonly settings: Settings;
  /** The import and the notices of the server's own scope. */
  readonly startup: Startup;
}

/**
 * How often the store is polled for revoked tokens. Every request, call, commit and notification checks its own token,
 * so the poll only has to end the sessions that are idle or waiting.
 */
const REVOCATION_INTERVAL_MS = 200;

function parseBearerToken(authorization: string | undefined): string | undefined {
  return /^Bearer +(\S+)$/i.exec(authorization ?? "")?.[1];
}

export class Gate {
  readonly #options: ServeOptions;
  readonly #endpointsByToken = new Map<string, Endpoint>();
  /** The endpoint for clients with no token. It ends for good once the store has had a token. */
  readonly #anonymous: Endpoint;
  /** The token lookups that are in flight, for requests that have arrived and are not yet admitted. */
  readonly #pendingLookups = new Set<Promise<unknown>>();
  readonly #closing = new AbortController();

  private constructor(options: ServeOptions) {
    this.#options = options;
    this.#anonymous = this.#newEndpoint(null, async () => !(await requiresToken(options.whole)));
  }

  static async open(options: ServeOptions): Promise<Gate> {
    const isRequired = await requiresToken(options.whole);
    const gate = new Gate(options);
    if (isRequired) gate.#anonymous.permission.end();
    void gate.#pollRevocations();
    return gate;
  }

  async requiresToken(): Promise<boolean> {
    const { permission } = this.#anonymous;
    if (permission.hasEnded) return true;
    const isRequired = await this.#trackLookup(requiresToken(this.#options.whole));
    if (isRequired) permission.end();
    return permission.hasEnded;
  }

  /** Call `requiresToken` first, for each request. This throws if the store cannot be read. */
  async admit(authorization: string | undefined): Promise<Endpoint | Refusal> {
    const secret = parseBearerToken(authorization);
    if (!this.#anonymous.permission.hasEnded) {
      // A client that sends a token expects a scope and a name. This store has no tokens, so the server must be on the
      // wrong store.
      return secret !== undefined && looksLikeToken(secret) ? INVALID_TOKEN : this.#anonymous;
    }
    if (secret === undefined) return MISSING_TOKEN;
    const { whole, scope } = this.#options;
    const token = await this.#trackLookup(findToken(whole, secret));
    if (token === undefined) return INVALID_TOKEN;
    if (token.revoked_at !== null) {
      this.#endpointsByToken.get(token.id)?.permission.end();
      return INVALID_TOKEN;
    }
    return scope === undefined || token.scope === scope ? this.#endpointFor(token) : OTHER_SCOPE;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all([this.#anonymous, ...this.#endpointsByToken.values()].map((endpoint) => endpoint.close()));
  }

  #trackLookup<Value>(lookup: Promise<Value>): Promise<Value> {
    this.#pendingLookups.add(lookup);
    return lookup.finally(() => this.#pendingLookups.delete(lookup));
  }

  /**
   * Waits until the requests that have already arrived reach their tools. A commit may rely only on reads that ended
   * before it arrived, so a read must not overtake a commit whose token lookup is slow.
   */
  async #waitForArrivals(): Promise<void> {
    if (this.#pendingLookups.size === 0) return;
    await Promise.allSettled(this.#pendingLookups);
    // A request that has been let in reaches its tool within one turn of the event loop.
    await setImmediate();
  }

  #endpointFor(token: Token): Endpoint {
    const isValid = async (): Promise<boolean> => (await validTokenIds(this.#options.whole, [token.id])).has(token.id);
    const endpoint = this.#endpointsByToken.get(token.id) ?? this.#newEndpoint(token, isValid);
    this.#endpointsByToken.set(token.id, endpoint);
    return endpoint;
  }

  #newEndpoint(token: Token | null, askStore: () => Promise<boolean>): Endpoint {
    const { whole, scope: serverScope, settings, startup } = this.#options;
    const scope = token === null ? serverScope : (token.scope ?? undefined);
    const memory = scope === undefined ? whole : whole.scope(scope);
    const isValid = (): Promise<boolean> => this.#waitForArrivals().then(askStore);
    return new Endpoint({ memory, settings, startup: scope === serverScope ? startup : undefined, token, isValid });
  }

  async #pollRevocations(): Promise<void> {
    const { signal } = this.#closing;
    while (await setTimeout(REVOCATION_INTERVAL_MS, true, { signal }).catch(() => false)) {
      // While the store cannot be read, nothing is served either, so the sessions may wait for it to come back.
      await this.#endRevokedEndpoints().catch(() => {});
    }
  }

  async #endRevokedEndpoints(): Promise<void> {
    if (!(await this.requiresToken()) || this.#endpointsByToken.size === 0) return;
    const ids = [...this.#endpointsByToken.keys()];
    const validIds = await validTokenIds(this.#options.whole, ids);
    for (const id of ids.filter((tokenId) => !validIds.has(tokenId))) {
      this.#endpointsByToken.get(id)?.permission.end();
      this.#endpointsByToken.delete(id);
    }
  }
}
