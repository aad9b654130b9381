// Ranks the keys for a search, as of a view. The indexes answer only for the present, so the keys that differ in the
// view are hidden from their answers and scored here.
import type { Query } from "@noclobber/epoch-index/internal";
import type { Range } from "../keys.js";
import { conflictError, restartConflict } from "../model/conflict.js";
import { activeVectors, type Head, mayHaveExpired } from "../model/head.js";
import type { KeywordWeights } from "../model/keywords.js";
import { cosine, hasDirection, matchingLine } from "../model/matching.js";
import { bestFirst } from "../model/scoring.js";
import { batchesOf, embeddedText, searchedText, VALUES_PER_BATCH, type Version } from "../model/version.js";
import { NO_LIMIT } from "../option-rules.js";
import { divergentKeys, lookUpInView, type View } from "../read/snapshot.js";
import { expiredKeys, hasEmbeddable } from "../storage/entries.js";
import type { Ranked, Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import { unindexedInRange } from "../storage/unindexed.js";
import { vectorsById } from "../storage/vectors.js";
import type { EmbeddingCache } from "./embedder.js";
import { IndexBehind } from "./indexing.js";
import { keywordRanker } from "./keywords.js";
import type { SearchRequest } from "./request.js";
import { checkEmbedder, unembeddedTextError } from "./vectors.js";

/** Reciprocal rank fusion's usual constant. */
const FUSION_OFFSET = 60;
/** A ranker is first asked for this many hits, and then for this many times more each round. */
const FIRST_DEPTH = 64;
const DEPTH_GROWTH = 4;

export interface Ranking {
  readonly ranked: Ranked[];
  /** The ranking by meaning alone, in a vector or hybrid search. */
  readonly nearest: Ranked[];
  /** What scored the hits, in a search by keywords. */
  readonly weights: KeywordWeights | null;
}

export interface SearchContext {
  readonly session: Session;
  readonly head: Head;
  readonly view: View;
  readonly range: Range;
  readonly embeddings: EmbeddingCache;
  /** With false, the search throws `IndexBehind` rather than read the keys that the text index is behind on. */
  readonly mayScanUnindexed: boolean;
}

/** The keys that the indexes are wrong about, and what the view has for them. */
export interface IndexCorrections {
  readonly hidden: ReadonlySet<string>;
  readonly rows: readonly Version[];
}

/** Gives the best `count` keys, best first. */
export type Ranker = (count: number) => Program<Ranked[]>;

/** The keys that the text index is behind on, other than those that are hidden already. */
function* unindexedKeys(
  { session, range, mayScanUnindexed }: SearchContext,
  { hidden }: IndexCorrections,
): Program<string[]> {
  const unindexed = (yield* unindexedInRange(session, range)).filter((key) => !hidden.has(key));
  if (unindexed.length > 0 && !mayScanUnindexed) throw new IndexBehind(unindexed);
  return unindexed;
}

function* textRanker(context: SearchContext, corrections: IndexCorrections, query: Query): Program<Ranker> {
  const { session, view, range } = context;
  const unindexed = yield* unindexedKeys(context, corrections);
  const hidden = new Set([...corrections.hidden, ...unindexed]);
  const isMatch = (row: Version): boolean => matchingLine(query, searchedText(row.key, row)) !== null;
  // Only the index can score a match. Of the matches that it lacks, new writes go first, and replaced versions go last.
  const outsideIndex = corrections.rows.filter(isMatch).map(({ key, seq }) => ({ key, isNew: seq === 0 }));
  for (const keys of batchesOf(unindexed, VALUES_PER_BATCH)) {
    const { visible } = yield* lookUpInView(session, view, keys);
    outsideIndex.push(...[...visible.values()].filter(isMatch).map(({ key }) => ({ key, isNew: true })));
  }
  return function* (count) {
    const found = (yield* session.findText(query, range, count + hidden.size)).filter(({ key }) => !hidden.has(key));
    const top = query.mode === "ranked" ? (found[0]?.score ?? 0) + 1 : 0;
    return [...found, ...outsideIndex.map(({ key, isNew }) => ({ key, score: isNew ? top : 0 }))]
      .sort(bestFirst)
      .slice(0, count);
  };
}

function* vectorRanker(
  context: SearchContext,
  { hidden, rows }: IndexCorrections,
  request: SearchRequest,
): Program<Ranker> {
  const { session, head, view, range, embeddings } = context;
  const vector = request.vector as Float32Array;
  const vectors = activeVectors(head);
  if (vectors !== null) checkEmbedder(vectors, embeddings.embedder);
  else if (yield* hasEmbeddable(session, head)) throw unembeddedTextError();
  if (vectors !== null && vectors.since > view.seq && rows.some(({ embeddable }) => embeddable === 1))
    throw conflictError(restartConflict("The store's vectors were replaced after the snapshot was taken."));

  const ids = rows.map(({ id }) => id);
  const stored = yield* vectorsById(session, vectors, ids);
  const ownTexts = rows.flatMap((row) => {
    const text = row.seq === 0 ? embeddedText(row.key, row) : null;
    return text === null ? [] : [{ key: row.key, text }];
  });
  const ownVectors = embeddings.get(ownTexts.map(({ text }) => text));
  const candidates = [
    ...ownTexts.map(({ key }, index) => ({ key, candidate: ownVectors[index] })),
    ...rows.map(({ key, id }) => ({ key, candidate: stored.get(id)?.vector })),
  ];
  const outsideIndex = candidates.flatMap(({ key, candidate }) =>
    candidate && hasDirection(candidate) ? [{ key, score: cosine(vector, candidate) }] : [],
  );

  return function* (count) {
    if (!hasDirection(vector)) return [];
    const found = vectors === null ? [] : yield* session.findNear(head, vectors, vector, range, count + hidden.size);
    return [...found.filter(({ key }) => !hidden.has(key)), ...outsideIndex]
      .filter(({ score }) => score >= request.minSimilarity)
      .sort(bestFirst)
      .slice(0, count);
  };
}

function* findCorrections({ session, head, view, range }: SearchContext): Program<IndexCorrections> {
  const divergent = yield* divergentKeys(session, head, view, range);
  const rows = [...(yield* lookUpInView(session, view, [...divergent])).visible.values()];
  const expired = mayHaveExpired(head, view.time) ? yield* expiredKeys(session, range, view.time, NO_LIMIT) : [];
  return { hidden: new Set([...divergent, ...expired]), rows };
}

/** Merges rankings by reciprocal rank fusion. */
function fuseRankings(lists: readonly Ranked[][]): Ranked[] {
  const scores = new Map<string, number>();
  for (const list of lists)
    for (const [position, { key }] of list.entries())
      scores.set(key, (scores.get(key) ?? 0) + 1 / (FUSION_OFFSET + position + 1));
  return Array.from(scores, ([key, score]) => ({ key, score })).sort(bestFirst);
}

/**
 * Asks the rankers for more and more hits, until there are `count`. A deeper search can reorder what a shallower one
 * found, which would shift a page that was already served. So the depths are fixed, and each only adds to the end of
 * the order. `byFirst` is the first ranker's own last answer.
 */
function* rankByDeepening(rankers: readonly Ranker[], count: number): Program<{ ranked: Ranked[]; byFirst: Ranked[] }> {
  const ranked = new Map<string, Ranked>();
  for (let depth = FIRST_DEPTH; ; depth *= DEPTH_GROWTH) {
    const lists: Ranked[][] = [];
    for (const ranker of rankers) lists.push(yield* ranker(depth));
    const byFirst = lists[0] as Ranked[];
    const isExhausted = lists.every(({ length }) => length < depth);
    for (const hit of lists.length > 1 ? fuseRankings(lists) : byFirst) {
      if ((isExhausted || ranked.size < depth) && !ranked.has(hit.key)) ranked.set(hit.key, hit);
    }
    if (isExhausted || ranked.size >= count) return { ranked: [...ranked.values()], byFirst };
  }
}

/** Ranks at least the first `count` keys, or all that there are. */
export function* rank(context: SearchContext, request: SearchRequest, count: number): Program<Ranking> {
  const corrections = yield* findCorrections(context);
  if (request.mode === "keywords") {
    const unindexed = yield* unindexedKeys(context, corrections);
    const { ranker, weights } = yield* keywordRanker(context, corrections, unindexed, request.query, FIRST_DEPTH);
    return { ranked: (yield* rankByDeepening([ranker], count)).ranked, nearest: [], weights };
  }
  const text = request.text && (yield* textRanker(context, corrections, request.text));
  if (request.vector === null) return { ranked: yield* (text as Ranker)(count), nearest: [], weights: null };
  const meaning = yield* vectorRanker(context, corrections, request);
  const { ranked, byFirst } = yield* rankByDeepening(text ? [meaning, text] : [meaning], count);
  return { ranked, nearest: byFirst, weights: null };
}
