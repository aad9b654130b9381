// Puts keys in order for a search, as of a view. The indexes answer for the present, and the keys that differ in the
// view are judged here.
import { compareKeys, type Query } from "@noclobber/epoch-index/internal";
import { conflictError, restart } from "../commit/conflict.js";
import type { Range } from "../keys.js";
import { divergentKeys, lookUp, type View } from "../read/snapshot.js";
import type { Head, Program, Ranked, Session, Space } from "../store/driver.js";
import { spaceOf } from "../store/schema.js";
import { textsOf, type Version } from "../store/versions.js";
import type { Embeddings } from "./embedder.js";
import { type Question, snippetIn } from "./question.js";
import { checkEmbedder, checkNothingToEmbed, cosine, hasDirection, vectorsOf } from "./vectors.js";

/** Reciprocal rank fusion's usual constant. */
const FUSION_OFFSET = 60;
const FIRST_DEPTH = 64;

export interface Ranking {
  readonly ranked: Ranked[];
  /** By meaning alone, where the search goes by it. */
  readonly nearest: Ranked[];
  readonly space: Space | null;
}

export interface Context {
  readonly session: Session;
  readonly head: Head;
  readonly view: View;
  readonly range: Range;
  readonly embeddings: Embeddings;
}

/** The keys that the indexes are wrong about, and what the view has for them. */
interface Overlay {
  readonly hidden: ReadonlySet<string>;
  readonly rows: readonly Version[];
}

type Ranker = (count: number) => Program<Ranked[]>;

function bestFirst(a: Ranked, b: Ranked): number {
  return b.score - a.score || compareKeys(a.key, b.key);
}

function byText({ session, range }: Context, { hidden, rows }: Overlay, query: Query): Ranker {
  const matching = rows.filter((row) => snippetIn(query, textsOf(row.key, row).searched) !== null);
  return function* (count) {
    const found = (yield* session.findText(query, range, count + hidden.size)).filter(({ key }) => !hidden.has(key));
    // Only the index can score. A transaction's own writes go first, and replaced versions last.
    const top = (found[0]?.score ?? 0) + 1;
    const others = matching.map(({ key, seq }) => ({ key, score: seq === 0 && query.mode === "ranked" ? top : 0 }));
    return [...found, ...others].sort(bestFirst).slice(0, count);
  };
}

function* byMeaning(context: Context, overlay: Overlay, question: Question, space: Space | null): Program<Ranker> {
  const { session, head, view, range, embeddings } = context;
  const vector = question.vector as Float32Array;
  if (space === null) yield* checkNothingToEmbed(session);
  else checkEmbedder(space, embeddings.embedder);
  if (space !== null && space.since > view.seq && overlay.rows.some(({ embeddable }) => embeddable === 1))
    throw conflictError(restart("The store's vectors were replaced after the snapshot was taken."));

  const stored =
    space === null
      ? null
      : yield* vectorsOf(
          session,
          space,
          overlay.rows.map(({ id }) => id),
        );
  const own = overlay.rows.flatMap((row) => {
    const text = row.seq === 0 ? textsOf(row.key, row).embedded : null;
    return text === null ? [] : [{ key: row.key, text }];
  });
  const others = [
    ...embeddings.of(own.map(({ text }) => text)).map((other, at) => ({ key: own[at]?.key as string, other })),
    ...overlay.rows.map(({ key, id }) => ({ key, other: stored?.get(id) })),
  ].flatMap(({ key, other }) => (other && hasDirection(other) ? [{ key, score: cosine(vector, other) }] : []));

  return function* (count) {
    if (!hasDirection(vector)) return [];
    const found =
      space === null ? [] : yield* session.findNear(head, space, vector, range, count + overlay.hidden.size);
    return [...found.filter(({ key }) => !overlay.hidden.has(key)), ...others]
      .filter(({ score }) => score >= question.minSimilarity)
      .sort(bestFirst)
      .slice(0, count);
  };
}

function fused(lists: readonly Ranked[][]): Ranked[] {
  const scores = new Map<string, number>();
  for (const list of lists)
    for (const [at, { key }] of list.entries()) scores.set(key, (scores.get(key) ?? 0) + 1 / (FUSION_OFFSET + at + 1));
  return Array.from(scores, ([key, score]) => ({ key, score })).sort(bestFirst);
}

/** At least the first `count` keys, or all that there are. */
export function* rank(context: Context, question: Question, count: number): Program<Ranking> {
  const { session, head, view, range } = context;
  const hidden = yield* divergentKeys(session, head, view, range);
  const overlay = { hidden, rows: [...(yield* lookUp(session, view, [...hidden])).shown.values()] };
  const text = question.text && byText(context, overlay, question.text);
  if (question.vector === null) return { ranked: yield* (text as Ranker)(count), nearest: [], space: null };

  // A deeper search can reorder what a shallower one found. So the depths are fixed, and each only adds to the order.
  const space = spaceOf(head);
  const meaning = yield* byMeaning(context, overlay, question, space);
  const ranked = new Map<string, Ranked>();
  for (let depth = FIRST_DEPTH; ; depth *= 4) {
    const lists = [yield* meaning(depth), ...(text ? [yield* text(depth)] : [])];
    const nearest = lists[0] as Ranked[];
    const isAll = lists.every(({ length }) => length < depth);
    for (const hit of text ? fused(lists) : nearest) {
      if ((isAll || ranked.size < depth) && !ranked.has(hit.key)) ranked.set(hit.key, hit);
    }
    if (isAll || ranked.size >= count) return { ranked: [...ranked.values()], nearest, space };
  }
}
