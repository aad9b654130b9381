// Ranks by keywords. The index only proposes candidates. Their scores are worked out here, from weights that the read
// set keeps, so that validation can tell exactly whether a later write would have entered the page.
import { truncate } from "@noclobber/text";
import { NoclobberError } from "../errors.js";
import {
  countTerms,
  type KeywordWeights,
  keywordScore,
  keywordsOf,
  queryKeywords,
  rarityOf,
  type TermCounts,
} from "../model/keywords.js";
import { bestFirst } from "../model/scoring.js";
import { batchesOf, searchedText, VALUES_AT_ONCE, type Version } from "../model/version.js";
import { lookUp } from "../read/snapshot.js";
import { countEntries, FEW_KEYS, keysIn } from "../storage/entries.js";
import type { Ranked } from "../storage/port.js";
import { done, type Program } from "../storage/program.js";
import type { Context, Corrections, Ranker } from "./ranking.js";

/**
 * BM25 needs the number of documents. Past this many they are not counted, and the scope's number of writes stands in.
 * That shifts the inverse document frequency of all terms alike.
 */
const MOST_COUNTED = 5000;
/** Reading and scoring a key costs about as much as this many matches in the index. */
const MATCHES_PER_KEY = 32;

export function* byKeywords(
  { session, head, view, range }: Context,
  corrections: Corrections,
  behind: readonly string[],
  query: string,
  firstDepth: number,
): Program<{ ranker: Ranker; weights: KeywordWeights }> {
  if (session.format === 1)
    throw new NoclobberError(
      "cannot_access",
      `${session.place} has no index of keywords until it is migrated. Search by text.`,
    );
  const terms = queryKeywords(query);
  if (terms.length === 0) return { ranker: () => done([]), weights: { terms: [], meanLength: 1 } };
  const frequencies = yield* session.countKeywords(terms);
  const counted = yield* countEntries(session, { prefix: "" }, MOST_COUNTED);
  const documents = counted < MOST_COUNTED ? counted : head.writes;

  const wanted = new Set(terms);
  const countsIn = (row: Version): TermCounts => countTerms(searchedText(row.key, row), wanted);
  const texts = new Map(corrections.rows.map((row) => [row.key, countsIn(row)]));
  function* read(keys: readonly string[]): Program<void> {
    const unread = keys.filter((key) => !texts.has(key) && !corrections.hidden.has(key));
    for (const some of batchesOf(unread, VALUES_AT_ONCE))
      for (const row of (yield* lookUp(session, view, some)).shown.values()) texts.set(row.key, countsIn(row));
  }
  yield* read(behind);

  // The index knows nothing of prefixes, so for a few keys among many matches it is quicker to read them all.
  const fewKeys = Math.min(FEW_KEYS, Math.floor(frequencies.reduce((sum, count) => sum + count, 0) / MATCHES_PER_KEY));
  const isScanned = range.prefix !== "" && (yield* countEntries(session, range, fewKeys + 1)) <= fewKeys;
  if (isScanned) yield* read(yield* keysIn(session, range));
  let readDepth = 0;
  function* readTo(depth: number): Program<void> {
    if (isScanned || depth <= readDepth) return;
    readDepth = depth;
    yield* read(yield* session.findKeywords(terms, range, depth + corrections.hidden.size + behind.length));
  }
  yield* readTo(firstDepth);

  const lengths = [...texts.values()].filter(({ counts }) => counts.size > 0).map(({ length }) => length);
  const weights: KeywordWeights = {
    terms: terms.map((term, at) => [term, rarityOf(frequencies[at] ?? 0, documents)]),
    meanLength: lengths.reduce((sum, length) => sum + length, 0) / lengths.length || 1,
  };
  function* ranker(depth: number): Program<Ranked[]> {
    yield* readTo(depth);
    const scored = Array.from(texts, ([key, counts]) => ({ key, score: keywordScore(weights, counts) }));
    return scored
      .filter(({ score }) => score > 0)
      .sort(bestFirst)
      .slice(0, depth);
  }
  return { ranker, weights };
}

/** The line or sentence of a text that has most of what was asked for. */
export function bestPassage(weights: KeywordWeights, text: string, length: number): string {
  let best = { passage: "", score: -1 };
  for (const passage of text.split(/\n|(?<=[.!?] |[。！？])/)) {
    const terms = new Set(keywordsOf(passage));
    const score = weights.terms.reduce((sum, [term, rarity]) => sum + (terms.has(term) ? rarity : 0), 0);
    if (score > best.score) best = { passage, score };
  }
  return truncate(best.passage.trim(), length);
}
