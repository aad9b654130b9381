// Finds a query's matches in a generation. The user's text reaches FTS5 only as quoted strings.
import { NoclobberError } from "../errors.js";
import { type Match, matchDocument, termsInName } from "../query/hit.js";
import type { Passage } from "../query/lines.js";
import type { Query } from "../query/query.js";
import { foldCase, spaceWords, tagWords } from "../query/words.js";
import { trigramLookupFor } from "./chunks.js";
import type { StoredDocument } from "./generation.js";
import type { Tables } from "./sql.js";

/**
 * A term of one or two characters is looked up as a prefix of trigrams. With this many occurrences, it is so common
 * that reading documents in order soon fills a page.
 */
const MAX_PREFIX_INSTANCES = 20_000;
/** With at least one candidate in this many chunks, walking the keys costs less than sorting the candidates. */
const DENSE_CHUNKS_PER_CANDIDATE = 16;
/** Up to this many candidates are sorted, however dense they are. */
const MAX_ALWAYS_SORTED = 200;

/** A document that may match, and the chunks in which a match may start, if that is known. */
interface Candidate {
  readonly document: StoredDocument & { readonly score?: number };
  readonly chunks?: readonly number[];
}

function ftsString(text: string): string {
  return `"${text.replaceAll('"', '""')}"`;
}

/** The FTS5 expression that a match must satisfy in the words index. It is empty if the terms are all punctuation. */
function wordsExpression({ terms }: Query, wordTag: string): string {
  const expression = terms.flatMap(({ text, takesParticles }) => {
    const words = spaceWords(foldCase(text));
    return /[A-Z\d\u0080-\uffff]/.test(words)
      ? [ftsString(tagWords(words, wordTag)) + (takesParticles ? "*" : "")]
      : [];
  });
  return expression.join(" ");
}

/** The ids that a query selects, sorted. One JSON array crosses into JavaScript much faster than as many rows. */
function selectSortedIds(tables: Tables, select: string, ...values: unknown[]): Float64Array {
  const json = tables.sql<string>(`SELECT json_group_array(id) FROM (${select})`).pluck();
  return new Float64Array(JSON.parse(json.get(...values) as string)).sort();
}

/** The sorted ids of the chunks in which a term may start. Null means that it may start in any. */
function chunksWith(tables: Tables, term: string): Float64Array | null {
  const lookup = trigramLookupFor(term);
  if ("trigrams" in lookup) {
    return selectSortedIds(
      tables,
      "SELECT rowid AS id FROM $_trigrams WHERE $_trigrams MATCH ?",
      lookup.trigrams.map(ftsString).join(" "),
    );
  }
  const select = `SELECT doc AS id FROM $_vocabulary WHERE term >= ? AND term <= ? LIMIT ${MAX_PREFIX_INSTANCES}`;
  const ids = selectSortedIds(tables, select, lookup.prefix, `${lookup.prefix}\u{10ffff}\u{10ffff}`);
  return ids.length < MAX_PREFIX_INSTANCES ? ids.filter((id, at) => id !== ids[at - 1]) : null;
}

/** Picks a document's chunks out of the sorted `ids`, by binary search. */
function chunkIdsOf(ids: Float64Array, { id, chunks }: StoredDocument): number[] {
  let low = 0;
  let high = ids.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((ids[middle] as number) < id) low = middle + 1;
    else high = middle;
  }
  while ((ids[high] ?? Infinity) < id + chunks) high++;
  return [...ids.subarray(low, high)];
}

/** The documents after a key, in order: all of them, or at least those that hold one of `ids`. */
function documentsAfter(tables: Tables, after: string, ids: Float64Array | null): Iterable<StoredDocument> {
  const lastId = (): number => tables.sql<number>("SELECT max(id) FROM $_documents").pluck().get() as number;
  if (ids === null || (ids.length > MAX_ALWAYS_SORTED && ids.length * DENSE_CHUNKS_PER_CANDIDATE > lastId())) {
    return tables.sql<StoredDocument>("SELECT * FROM $_documents WHERE key > ? ORDER BY key").iterate(after);
  }
  return tables
    .sql<StoredDocument>(`
      SELECT * FROM $_documents
      WHERE id IN (SELECT (SELECT max(id) FROM $_documents WHERE id <= value) FROM json_each(?)) AND +key > ?
      ORDER BY +key
    `)
    .iterate(`[${ids.join()}]`, after);
}

function* candidatesByKey(tables: Tables, query: Query, after: string, wordTag: string): Generator<Candidate> {
  if (query.foldsAccents) {
    for (const document of documentsAfter(tables, after, null)) yield { document };
    return;
  }
  const expression = query.mode === "substring" ? "" : wordsExpression(query, wordTag);
  const ids =
    expression === ""
      ? chunksWith(tables, query.terms[0]?.text as string)
      : selectSortedIds(tables, "SELECT rowid AS id FROM $_words WHERE $_words MATCH ?", expression);
  // Only the trigram index says in which chunks a match starts, and only for the one term that was looked up.
  const knowsChunks = expression === "" && query.terms.length === 1;
  for (const document of documentsAfter(tables, after, query.matchesNames ? null : ids)) {
    const chunks = ids === null || termsInName(query, document).length > 0 ? undefined : chunkIdsOf(ids, document);
    if (chunks?.length !== 0) yield knowsChunks && chunks ? { document, chunks } : { document };
  }
}

/**
 * Candidates, best first by BM25. Those that the words index cannot score come last: matches of punctuation, by name,
 * or with other accents.
 */
function* candidatesByScore(tables: Tables, query: Query, wordTag: string): Generator<Candidate> {
  const expression = wordsExpression(query, wordTag);
  const scored = new Set<number>();
  if (expression !== "") {
    const ranked = tables.sql<StoredDocument>(`
      SELECT documents.*, -bm25($_words) AS score
      FROM $_words CROSS JOIN $_documents AS documents ON documents.id = $_words.rowid
      WHERE $_words MATCH ? ORDER BY score DESC, key
    `);
    for (const document of ranked.iterate(expression)) {
      scored.add(document.id);
      yield { document };
    }
    if (!query.foldsAccents && !query.matchesNames) return;
  }
  for (const { document } of candidatesByKey(tables, query, "", wordTag)) {
    if (!scored.has(document.id)) yield { document: { ...document, score: 0 } };
  }
}

/** About how many candidates the index would propose for a query, counted up to `limit`. */
export function countCandidates(tables: Tables, query: Query, limit: number, wordTag: string): number {
  const count = (select: string, ...values: unknown[]): number =>
    tables
      .sql<number>(`SELECT count(*) FROM (${select} LIMIT ?)`)
      .pluck()
      .get(...values, limit) as number;
  const expression = query.mode === "substring" ? "" : wordsExpression(query, wordTag);
  if (expression !== "") return count("SELECT 1 FROM $_words WHERE $_words MATCH ?", expression);
  const lookup = trigramLookupFor(query.terms[0]?.text as string);
  if (!("trigrams" in lookup)) return count("SELECT 1 FROM $_documents");
  return count("SELECT 1 FROM $_trigrams WHERE $_trigrams MATCH ?", lookup.trigrams.map(ftsString).join(" "));
}

interface ChunkRow {
  readonly line: number;
  readonly is_mid_line: number;
  readonly text: string;
}

function readChunk(tables: Tables, id: number): ChunkRow {
  const row = tables.sql<ChunkRow>("SELECT line, is_mid_line, text FROM $_chunks WHERE id = ?").get(id);
  if (row !== undefined) return row;
  throw new NoclobberError("index_corrupt", "The index has lost a part of a document. Build it again.");
}

/**
 * Reads a candidate's chunks. A chunk comes with a neighbour as context only where a line, or a term, runs on into it.
 */
function* readPassages(tables: Tables, { document, chunks }: Candidate, spansLines: boolean): Generator<Passage> {
  const end = document.id + document.chunks;
  for (const id of chunks ?? Array.from({ length: document.chunks }, (_, index) => document.id + index)) {
    const { line, is_mid_line: isMidLine, text } = readChunk(tables, id);
    const before = isMidLine ? readChunk(tables, id - 1).text : "";
    const after = id + 1 < end && (spansLines || !text.endsWith("\n")) ? readChunk(tables, id + 1).text : "";
    yield { text: before + text + after, from: before.length, to: before.length + text.length, line };
  }
}

/**
 * The matches after a key, in the order of keys. If `after` is null, all matches, best first. Finish or close the
 * generator within one snapshot.
 */
export function* findMatches(tables: Tables, query: Query, after: string | null, wordTag = ""): Generator<Match> {
  const spansLines = query.terms.some(({ text }) => text.includes("\n"));
  const candidates =
    after === null ? candidatesByScore(tables, query, wordTag) : candidatesByKey(tables, query, after, wordTag);
  for (const candidate of candidates) {
    const { document } = candidate;
    const match = query.admits(document)
      ? matchDocument(query, document, readPassages(tables, candidate, spansLines))
      : null;
    if (match !== null) yield document.score === undefined ? match : { ...match, score: document.score };
  }
}
