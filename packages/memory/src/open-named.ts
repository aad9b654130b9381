// Opens the store that a command line names, with its scope and its embedder.
import { NoclobberError } from "./errors.js";
import type { Memory } from "./memory.js";
import { isUrl, type MemoryOptions, openMemory } from "./open.js";
import { DEFAULT_SCOPE, innerScope } from "./scopes.js";
import { endpointEmbedder } from "./search/endpoint.js";
import type { Backend } from "./storage/port.js";

export interface StoreFlags {
  store?: string | undefined;
  scope?: string | undefined;
  embedUrl?: string | undefined;
  embedModel?: string | undefined;
}

export interface NamedStore {
  /** The scope that was named, or else the whole store. */
  readonly memory: Memory;
  /** The whole store. This is the one to close, since closing a scope leaves its store open. */
  readonly whole: Memory;
}

/** An empty scope is refused: `--scope "$TENANT"` with no such variable must not reach the default scope's keys. */
export function checkScopeFlag({ scope }: StoreFlags): void {
  if (scope === "")
    throw new NoclobberError(
      "invalid_option",
      "The scope's name is empty. Give a name, or leave out --scope and NOCLOBBER_SCOPE.",
    );
  if (scope !== undefined) innerScope(DEFAULT_SCOPE, scope);
}

/**
 * Opens the store. The PostgreSQL driver comes in as an argument, since this package does not depend on it. An empty
 * flag, other than the scope, counts as absent.
 */
export async function openNamed(
  { store, scope, embedUrl, embedModel }: StoreFlags,
  options: MemoryOptions,
  loadPostgres: () => Promise<{ postgres(url: string): Backend }>,
): Promise<NamedStore> {
  checkScopeFlag({ scope });
  if (!store) throw new NoclobberError("invalid_option", "Name a store with --store, or in NOCLOBBER_STORE.");
  if (!embedUrl !== !embedModel)
    throw new NoclobberError("invalid_option", "Give both --embed-url and --embed-model, or neither.");
  let embedding: MemoryOptions = {};
  if (embedUrl && embedModel)
    embedding = { embed: endpointEmbedder(embedUrl, embedModel, process.env.NOCLOBBER_EMBED_KEY), model: embedModel };
  const location = isUrl(store) ? (await loadPostgres()).postgres(store) : store;
  const whole = await openMemory(location, { ...options, ...embedding });
  return { memory: scope === undefined ? whole : whole.scope(scope), whole };
}
