// Runs a search: ranks the keys, cuts out one page, and says what a transaction must add to its read set for it.
import { truncate } from "@noclobber/text";
import { activeVectors } from "../model/head.js";
import type { KeywordWeights } from "../model/keywords.js";
import { matchingLine } from "../model/matching.js";
import type { SearchRead } from "../model/read-set.js";
import { type Item, searchedText, toItem, type Version } from "../model/version.js";
import { cursorDigest, encodeCursor, invalidCursor, type Position } from "../read/cursor.js";
import { lookUpInView } from "../read/snapshot.js";
import type { Ranked } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import type { Store } from "../store.js";
import type { Json } from "../values.js";
import { type EmbeddingCache, withEmbeddings } from "./embedder.js";
import { withIndexCaughtUp } from "./indexing.js";
import { bestPassage } from "./keywords.js";
import { rank, type SearchContext } from "./ranking.js";
import type { SearchRequest } from "./request.js";

/** An item that a search found. */
export interface Hit<Value = Json> extends Item<Value> {
  /** Higher is better. In `vector` mode it is the cosine; otherwise it means something only within one search. */
  score: number;
  /** The line of its text with the first match, or else the start of the text. */
  snippet: string;
}

/** A page of a search. */
export interface SearchPage<Value = Json> {
  hits: Hit<Value>[];
  /** Null on the last page. */
  next_cursor: string | null;
}

/** A page, and what a transaction must add to its read set for it. */
export interface SearchResult<Value> {
  readonly page: SearchPage<Value>;
  readonly search: SearchRead;
  readonly keys: readonly Version[];
  /** The hits of earlier pages, which decide where this one starts, and the hit that shows that there are more. */
  readonly neighbours: readonly string[];
}

const SNIPPET_LENGTH = 200;

function toHit<Value>(
  { text }: SearchRequest,
  weights: KeywordWeights | null,
  row: Version,
  score: number,
): Hit<Value> {
  const searched = searchedText(row.key, row);
  const match = weights ? bestPassage(weights, searched ?? "", SNIPPET_LENGTH) : text && matchingLine(text, searched);
  const snippet = match ?? truncate(searched?.split("\n", 1)[0] ?? "", SNIPPET_LENGTH);
  return { ...toItem<Value>(row), score, snippet };
}

function lowestScore(hits: readonly Ranked[]): number {
  return hits.reduce((lowest, { score }) => Math.min(lowest, score), Infinity);
}

function digestOfKeys(hits: readonly Ranked[]): string {
  return cursorDigest(hits.map(({ key }) => key));
}

export function* search<Value>(
  context: Omit<SearchContext, "range">,
  request: SearchRequest,
): Program<SearchResult<Value>> {
  const { query, prefix, limit, cursor, vector } = request;
  const isByKey = request.mode === "substring";
  const range = { prefix, after: isByKey ? (cursor?.position as string | undefined) : undefined };
  // A ranked search goes on after a number of hits. Their digest shows whether they are still the ones that were
  // served.
  const [offset, digest] = isByKey || cursor === null ? [0, digestOfKeys([])] : (cursor.position as [number, string]);
  const end = offset + limit;

  const { ranked, nearest, weights } = yield* rank({ ...context, range }, request, end + 1);
  if (digestOfKeys(ranked.slice(0, offset)) !== digest)
    throw invalidCursor("A write has changed the ranking of the hits that were already served.");
  const pageHits = ranked.slice(offset, end);
  const pageKeys = pageHits.map(({ key }) => key);
  const { visible, stored } = yield* lookUpInView(context.session, context.view, pageKeys);

  const nextCursor = (): string => {
    const position: Position = isByKey ? (pageHits.at(-1) as Ranked).key : [end, digestOfKeys(ranked.slice(0, end))];
    return encodeCursor(request.identity, context.head, context.view, position);
  };
  const hasMore = ranked.length > end;
  // The last page tells the reader that there is no other hit, however dissimilar.
  const minCosine = (hasMore ? nearest[end - 1]?.score : undefined) ?? request.minSimilarity;
  return {
    page: {
      hits: pageHits.map(({ key, score }) => toHit(request, weights, visible.get(key) as Version, score)),
      next_cursor: hasMore ? nextCursor() : null,
    },
    search: {
      query,
      mode: request.mode,
      range,
      near: vector && {
        vector: [...vector],
        generation: activeVectors(context.head)?.generation ?? 0,
        least: Math.max(minCosine, -1),
      },
      keywords: weights && { ...weights, least: hasMore ? lowestScore(ranked.slice(0, end)) : 0 },
    },
    keys: pageHits.map(({ key }) => (stored.get(key) ?? visible.get(key)) as Version),
    neighbours: [...ranked.slice(0, offset), ...ranked.slice(end, end + 1)].map(({ key }) => key),
  };
}

/** Gets the indexes and the vectors ready, and runs a search in a read transaction. */
export async function prepareAndSearch<Value>(
  store: Store,
  { vector, signal }: SearchRequest,
  embeddings: EmbeddingCache,
  run: (context: Omit<SearchContext, "range" | "view">) => Program<Value>,
): Promise<Value> {
  if (vector !== null) await store.driver.warm(store.scope, signal);
  return withIndexCaughtUp(store, signal, (mayScanUnindexed) =>
    withEmbeddings(embeddings, signal, () =>
      store.read((session, head) => run({ session, head, embeddings, mayScanUnindexed })),
    ),
  );
}
