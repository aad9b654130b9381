// Ranks by keywords. The index only proposes candidates. Their scores are worked out here, from weights that the read
// set keeps, so that validation can tell exactly whether a later write would have entered the page.
import { truncate } from "@noclobber/text";
import { NoclobberError } from "../errors.js";
import {
  countTerms,
  extractKeywords,
  inverseDocumentFrequency,
  type KeywordWeights,
  keywordScore,
  queryKeywords,
  type TermCounts,
} from "../model/keywords.js";
import { bestFirst } from "../model/scoring.js";
import { batchesOf, searchedText, VALUES_PER_BATCH, type Version } from "../model/version.js";
import { lookUpInView } from "../read/snapshot.js";
import { countEntries, keysInRange, SMALL_RANGE_KEYS } from "../storage/entries.js";
import type { Ranked } from "../storage/port.js";
import { done, type Program } from "../storage/program.js";
import type { IndexCorrections, Ranker, SearchContext } from "./ranking.js";

/**
 * BM25 needs the number of documents. Past this many they are not counted, and the scope's number of writes stands in.
 * That shifts the inverse document frequency of all terms alike.
 */
const MAX_COUNTED_DOCUMENTS = 5000;
/** Reading and scoring a key costs about as much as this many matches in the index. */
const MATCHES_PER_KEY = 32;

export function* keywordRanker(
  { session, head, view, range }: SearchContext,
  corrections: IndexCorrections,
  unindexed: readonly string[],
  query: string,
  firstDepth: number,
): Program<{ ranker: Ranker; weights: KeywordWeights }> {
  if (session.format === 1)
    throw new NoclobberError(
      "cannot_access",
      `${session.location} has no index of keywords until it is migrated. Search by text.`,
    );
  const terms = queryKeywords(query);
  if (terms.length === 0) return { ranker: () => done([]), weights: { terms: [], meanLength: 1 } };
  const frequencies = yield* session.countKeywords(terms);
  const counted = yield* countEntries(session, { prefix: "" }, MAX_COUNTED_DOCUMENTS);
  const documents = counted < MAX_COUNTED_DOCUMENTS ? counted : head.writes;

  const wanted = new Set(terms);
  const countsIn = (row: Version): TermCounts => countTerms(searchedText(row.key, row), wanted);
  const countsByKey = new Map(corrections.rows.map((row) => [row.key, countsIn(row)]));
  function* loadKeys(keys: readonly string[]): Program<void> {
    const unread = keys.filter((key) => !countsByKey.has(key) && !corrections.hidden.has(key));
    for (const batch of batchesOf(unread, VALUES_PER_BATCH))
      for (const row of (yield* lookUpInView(session, view, batch)).visible.values())
        countsByKey.set(row.key, countsIn(row));
  }
  yield* loadKeys(unindexed);

  // The index knows nothing of prefixes, so for a few keys among many matches it is quicker to read them all.
  const scanLimit = Math.min(
    SMALL_RANGE_KEYS,
    Math.floor(frequencies.reduce((sum, count) => sum + count, 0) / MATCHES_PER_KEY),
  );
  const isScanned = range.prefix !== "" && (yield* countEntries(session, range, scanLimit + 1)) <= scanLimit;
  if (isScanned) yield* loadKeys(yield* keysInRange(session, range));
  let loadedDepth = 0;
  function* loadCandidates(depth: number): Program<void> {
    if (isScanned || depth <= loadedDepth) return;
    loadedDepth = depth;
    yield* loadKeys(yield* session.findKeywords(terms, range, depth + corrections.hidden.size + unindexed.length));
  }
  yield* loadCandidates(firstDepth);

  const lengths = [...countsByKey.values()].filter(({ counts }) => counts.size > 0).map(({ length }) => length);
  const weights: KeywordWeights = {
    terms: terms.map((term, index) => [term, inverseDocumentFrequency(frequencies[index] ?? 0, documents)]),
    meanLength: lengths.reduce((sum, length) => sum + length, 0) / lengths.length || 1,
  };
  function* ranker(depth: number): Program<Ranked[]> {
    yield* loadCandidates(depth);
    const scored = Array.from(countsByKey, ([key, counts]) => ({ key, score: keywordScore(weights, counts) }));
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
    const terms = new Set(extractKeywords(passage));
    const score = weights.terms.reduce((sum, [term, idf]) => sum + (terms.has(term) ? idf : 0), 0);
    if (score > best.score) best = { passage, score };
  }
  return truncate(best.passage.trim(), length);
}
