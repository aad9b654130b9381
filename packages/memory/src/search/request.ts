// Checks a search's query and options, and embeds the query if the mode needs that.

import { parseQuery, type Query } from "@noclobber/epoch-index/internal";
import { checkOptions, type OptionRule, oneOfStrings, SIGNAL, wholeNumberBetween } from "@noclobber/errors";
import { NoclobberError } from "../errors.js";
import { checkPrefix } from "../keys.js";
import { SEARCH_MODES, type SearchMode } from "../model/matching.js";
import { CURSOR, PREFIX } from "../option-rules.js";
import { type Cursor, decodeCursor } from "../read/cursor.js";
import type { Embedder } from "./embedder.js";

/** Options of `search`. */
export interface SearchOptions {
  /** Only keys that start with it. */
  prefix?: string | undefined;
  /** Default: `hybrid` given an embedder, and else `text`. */
  mode?: SearchMode | undefined;
  /** The most hits on a page. Default 20. */
  limit?: number | undefined;
  /** A page's `next_cursor`. */
  cursor?: string | null | undefined;
  /** A hit by meaning needs at least this cosine, from -1 to 1. */
  minSimilarity?: number | undefined;
  signal?: AbortSignal | undefined;
}

export interface SearchRequest {
  readonly query: string;
  readonly prefix: string;
  readonly mode: SearchMode;
  readonly limit: number;
  readonly minSimilarity: number;
  readonly text: Query | null;
  readonly vector: Float32Array | null;
  /** What a cursor is tied to. It is equal for two requests exactly if they have the same pages. */
  readonly identity: unknown;
  readonly cursor: Cursor | null;
  readonly signal: AbortSignal | undefined;
}

export const DEFAULT_SEARCH_LIMIT = 20;
const MAX_LIMIT = 100_000;
const RULES: Record<keyof SearchOptions, OptionRule> = {
  prefix: PREFIX,
  mode: oneOfStrings(...SEARCH_MODES),
  limit: wholeNumberBetween(1, MAX_LIMIT),
  cursor: CURSOR,
  minSimilarity: {
    expected: "a number from -1 to 1",
    accepts: (value) => typeof value === "number" && Math.abs(value) <= 1,
  },
  signal: SIGNAL,
};

/**
 * Prepares a search. `outerSignal` is the transaction's signal, which stops the search just as the option `signal`
 * does.
 */
export async function prepareSearchRequest(
  query: string,
  options: SearchOptions,
  embedder: Embedder | null,
  outerSignal?: AbortSignal,
): Promise<SearchRequest> {
  checkOptions("search()", options, RULES);
  const {
    mode = embedder === null ? "text" : "hybrid",
    limit = DEFAULT_SEARCH_LIMIT,
    minSimilarity = -Infinity,
  } = options;
  const signal =
    options.signal && outerSignal ? AbortSignal.any([options.signal, outerSignal]) : (options.signal ?? outerSignal);
  const prefix = checkPrefix(options.prefix ?? "");
  const text = parseQuery(query, { ranked: mode !== "substring" });
  const identity = [query, prefix, mode, minSimilarity];
  const cursor = decodeCursor(identity, options.cursor);
  const isByMeaning = mode === "vector" || mode === "hybrid";
  if (isByMeaning && embedder === null)
    throw new NoclobberError("embedding_required", `A ${mode} search needs an embedder. Give one, or search by text.`);
  signal?.throwIfAborted();
  const vector = isByMeaning && embedder !== null ? await embedder.embedQuery(query, signal) : null;
  return {
    query,
    prefix,
    mode,
    limit,
    minSimilarity,
    text: mode === "vector" || mode === "keywords" ? null : text,
    vector,
    identity,
    cursor,
    signal,
  };
}
