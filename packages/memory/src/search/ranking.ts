// Ranks the keys for a search, as of a view. The indexes answer only for the present, so the keys that differ in the
// view are hidden from their answers and scored here.
import type { Query } from "@noclobber/epoch-index/internal";
import type { Range } from "../keys.js";
import { conflictError, restart } from "../model/conflict.js";
import { type Head, mayHaveExpired, vectorGenerationOf } from "../model/head.js";
import type { KeywordWeights } from "../model/keywords.js";
import { cosine, hasDirection, snippetIn } from "../model/matching.js";
import { bestFirst } from "../model/scoring.js";
import { batchesOf, embeddedText, searchedText, VALUES_AT_ONCE, type Version } from "../model/version.js";
import { divergentKeys, lookUp, type View } from "../read/snapshot.js";
import { NO_LIMIT } from "../rules.js";
import { expiredKeys, hasEmbeddable } from "../storage/entries.js";
import type { Ranked, Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import { unindexedIn } from "../storage/unindexed.js";
import { vectorsOf } from "../storage/vectors.js";
import type { Embeddings } from "./embedder.js";
import { IndexBehind } from "./indexing.js";
import { byKeywords } from "./keywords.js";
import type { Question } from "./question.js";
import { checkEmbedder, lacksVectors } from "./vectors.js";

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

export interface Context {
  readonly session: Session;
  readonly head: Head;
  readonly view: View;
  readonly range: Range;
  readonly embeddings: Embeddings;
  /** With false, the search throws `IndexBehind` rather than read the keys that the text index is behind on. */
  readonly mustMakeDo: boolean;
}

/** The keys that the indexes are wrong about, and what the view has for them. */
export interface Corrections {
  readonly hidden: ReadonlySet<string>;
  readonly rows: readonly Version[];
}

/** Gives the best `count` keys, best first. */
export type Ranker = (count: number) => Program<Ranked[]>;

/** The keys that the text index is behind on, other than those that are hidden already. */
function* keysBehind({ session, range, mustMakeDo }: Context, { hidden }: Corrections): Program<string[]> {
  const behind = (yield* unindexedIn(session, range)).filter((key) => !hidden.has(key));
  if (behind.length > 0 && !mustMakeDo) throw new IndexBehind(behind);
  return behind;
}

function* byText(context: Context, corrections: Corrections, query: Query): Program<Ranker> {
  const { session, view, range } = context;
  const behind = yield* keysBehind(context, corrections);
  const hidden = new Set([...corrections.hidden, ...behind]);
  const isMatch = (row: Version): boolean => snippetIn(query, searchedText(row.key, row)) !== null;
  // Only the index can score a match. Of the matches that it lacks, new writes go first, and replaced versions go last.
  const others = corrections.rows.filter(isMatch).map(({ key, seq }) => ({ key, isNew: seq === 0 }));
  for (const keys of batchesOf(behind, VALUES_AT_ONCE)) {
    const { shown } = yield* lookUp(session, view, keys);
    others.push(...[...shown.values()].filter(isMatch).map(({ key }) => ({ key, isNew: true })));
  }
  return function* (count) {
    const found = (yield* session.findText(query, range, count + hidden.size)).filter(({ key }) => !hidden.has(key));
    const top = query.mode === "ranked" ? (found[0]?.score ?? 0) + 1 : 0;
    return [...found, ...others.map(({ key, isNew }) => ({ key, score: isNew ? top : 0 }))]
      .sort(bestFirst)
      .slice(0, count);
  };
}

function* byMeaning(context: Context, { hidden, rows }: Corrections, question: Question): Program<Ranker> {
  const { session, head, view, range, embeddings } = context;
  const vector = question.vector as Float32Array;
  const vectors = vectorGenerationOf(head);
  if (vectors !== null) checkEmbedder(vectors, embeddings.embedder);
  else if (yield* hasEmbeddable(session)) throw lacksVectors();
  if (vectors !== null && vectors.since > view.seq && rows.some(({ embeddable }) => embeddable === 1))
    throw conflictError(restart("The store's vectors were replaced after the snapshot was taken."));

  const ids = rows.map(({ id }) => id);
  const stored = yield* vectorsOf(session, vectors, ids);
  const own = rows.flatMap((row) => {
    const text = row.seq === 0 ? embeddedText(row.key, row) : null;
    return text === null ? [] : [{ key: row.key, text }];
  });
  const ownVectors = embeddings.of(own.map(({ text }) => text));
  const candidates = [
    ...own.map(({ key }, index) => ({ key, candidate: ownVectors[index] })),
    ...rows.map(({ key, id }) => ({ key, candidate: stored.get(id)?.vector })),
  ];
  const others = candidates.flatMap(({ key, candidate }) =>
    candidate && hasDirection(candidate) ? [{ key, score: cosine(vector, candidate) }] : [],
  );

  return function* (count) {
    if (!hasDirection(vector)) return [];
    const found = vectors === null ? [] : yield* session.findNear(head, vectors, vector, range, count + hidden.size);
    return [...found.filter(({ key }) => !hidden.has(key)), ...others]
      .filter(({ score }) => score >= question.minSimilarity)
      .sort(bestFirst)
      .slice(0, count);
  };
}

function* correctionsFor({ session, head, view, range }: Context): Program<Corrections> {
  const divergent = yield* divergentKeys(session, head, view, range);
  const rows = [...(yield* lookUp(session, view, [...divergent])).shown.values()];
  const expired = mayHaveExpired(head, view.time) ? yield* expiredKeys(session, range, view.time, NO_LIMIT) : [];
  return { hidden: new Set([...divergent, ...expired]), rows };
}

/** Merges rankings by reciprocal rank fusion. */
function fused(lists: readonly Ranked[][]): Ranked[] {
  const scores = new Map<string, number>();
  for (const list of lists)
    for (const [at, { key }] of list.entries()) scores.set(key, (scores.get(key) ?? 0) + 1 / (FUSION_OFFSET + at + 1));
  return Array.from(scores, ([key, score]) => ({ key, score })).sort(bestFirst);
}

/**
 * Asks the rankers for more and more hits, until there are `count`. A deeper search can reorder what a shallower one
 * found, which would shift a page that was already served. So the depths are fixed, and each only adds to the end of
 * the order. `byFirst` is the first ranker's own last answer.
 */
function* deepened(rankers: readonly Ranker[], count: number): Program<{ ranked: Ranked[]; byFirst: Ranked[] }> {
  const ranked = new Map<string, Ranked>();
  for (let depth = FIRST_DEPTH; ; depth *= DEPTH_GROWTH) {
    const lists: Ranked[][] = [];
    for (const ranker of rankers) lists.push(yield* ranker(depth));
    const byFirst = lists[0] as Ranked[];
    const isAll = lists.every(({ length }) => length < depth);
    for (const hit of lists.length > 1 ? fused(lists) : byFirst) {
      if ((isAll || ranked.size < depth) && !ranked.has(hit.key)) ranked.set(hit.key, hit);
    }
    if (isAll || ranked.size >= count) return { ranked: [...ranked.values()], byFirst };
  }
}

/** Ranks at least the first `count` keys, or all that there are. */
export function* rank(context: Context, question: Question, count: number): Program<Ranking> {
  const corrections = yield* correctionsFor(context);
  if (question.mode === "keywords") {
    const behind = yield* keysBehind(context, corrections);
    const { ranker, weights } = yield* byKeywords(context, corrections, behind, question.query, FIRST_DEPTH);
    return { ranked: (yield* deepened([ranker], count)).ranked, nearest: [], weights };
  }
  const text = question.text && (yield* byText(context, corrections, question.text));
  if (question.vector === null) return { ranked: yield* (text as Ranker)(count), nearest: [], weights: null };
  const meaning = yield* byMeaning(context, corrections, question);
  const { ranked, byFirst } = yield* deepened(text ? [meaning, text] : [meaning], count);
  return { ranked, nearest: byFirst, weights: null };
}
