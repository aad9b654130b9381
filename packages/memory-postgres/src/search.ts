// Searches on PostgreSQL: by text, by keywords and by meaning.
import {
  batchesOf,
  DEFAULT_SCOPE,
  isSmallRange,
  keyBounds,
  matchingLine,
  type Program,
  type Query,
  type Range,
  type Ranked,
  type Session,
  searchedText,
  type VectorGeneration,
  vectorRows,
  vectorTable,
  versionsById,
} from "@noclobber/memory/internal";
import { MAX_INDEXED_DIMENSIONS } from "./setup.js";
import { keywordArray, likePattern, toTsquery } from "./text.js";

/** The most that pgvector allows for `hnsw.ef_search`. */
const MAX_BEAM = 1000;
const CANDIDATES_PER_BATCH = 256;

/** The SQL for the scope of a row of `texts`. Format 1 has no such column: all of its rows are in the default scope. */
function scopeColumn({ format }: Session): string {
  return format === 1 ? "''" : "scope";
}

/** This scope's rows of the text index. It needs an alias. */
export function textRows(session: Session): string {
  return `(SELECT * FROM {table texts} WHERE ${scopeColumn(session)} = {scope})`;
}

/** The SQL by which each kind of text search scores a row, tests it, and casts its term. */
const SUBSTRING_SEARCH = { score: "0", test: "folded LIKE wanted", term: "?::text" };
const WORD_SEARCH = { score: "ts_rank(words, wanted, 1)", test: "words @@ wanted", term: "?::tsquery" };

/**
 * The condition on the rows of `texts`, worded so that the planner takes the right index. It has the range's two
 * bounds as parameters.
 */
function* textCondition(session: Session, test: string, range: Range, isByWords: boolean): Program<string> {
  const scope = scopeColumn(session);
  // Words carry their scope's tag, so their index finds a whole scope's matches by itself. The planner would still
  // read the scope's entire primary key to check it against them, so `|| ''` hides both columns from that index.
  if (isByWords && range.prefix === "") return `${test} AND ${scope} || '' = {scope} AND key || '' BETWEEN ? AND ?`;
  // The indexes of words and trigrams know nothing of prefixes. For a range of few keys, IS TRUE keeps the planner off them.
  const isNarrow = (range.prefix !== "" || session.scope !== DEFAULT_SCOPE) && (yield* isSmallRange(session, range));
  return `(${test}) ${isNarrow ? "IS TRUE" : ""} AND ${scope} = {scope} AND key BETWEEN ? AND ?`;
}

/** The server proposes candidates, and the matcher that SQLite's index uses has the last word. */
export function* findText(session: Session, query: Query, range: Range, count: number): Program<Ranked[]> {
  const words = query.mode === "ranked" ? toTsquery(session.scope, query) : null;
  const { score, test, term } = words === null ? SUBSTRING_SEARCH : WORD_SEARCH;
  const condition = yield* textCondition(session, test, range, words !== null);
  const sql = `SELECT key, id, ${score} AS score FROM {table texts} t, (SELECT ${term} AS wanted) AS query
    WHERE ${condition}
    ORDER BY ${words === null ? "" : "score DESC,"} key LIMIT ? OFFSET ?`;
  const found: Ranked[] = [];
  for (let offset = 0, size = count; found.length < count; offset += size, size *= 2) {
    const rows = yield* session.all<Ranked & { id: number }>(
      sql,
      words ?? likePattern(query),
      ...keyBounds(range),
      size,
      offset,
    );
    for (const batch of batchesOf(rows, CANDIDATES_PER_BATCH)) {
      const ids = batch.map(({ id }) => id);
      const versions = yield* versionsById(session, ids);
      const matching = versions.filter((row) => matchingLine(query, searchedText(row.key, row)) !== null);
      const keys = new Set(matching.map(({ key }) => key));
      found.push(...batch.filter(({ key }) => keys.has(key)));
    }
    if (rows.length < size) break;
  }
  return found.slice(0, count);
}

/** The rows of `texts` that have the term `wanted.term`. The expression keeps the planner on the index of keywords. */
const WITH_TERM = `{table texts} t WHERE t.keywords @> ARRAY[wanted.term] AND t.scope || '' = {scope}`;

export function* countKeywords(session: Session, terms: readonly string[]): Program<number[]> {
  const sql = `SELECT (SELECT count(*) FROM ${WITH_TERM}) AS total
    FROM unnest(?::text[]) WITH ORDINALITY AS wanted (term, place) ORDER BY place`;
  return (yield* session.all<{ total: number }>(sql, keywordArray(session.scope, terms))).map(({ total }) => total);
}

/** BM25, with each term counted once in a text. The number of writes stands in for the number of documents. */
const BEST_BY_KEYWORDS = `WITH matches AS (
    SELECT key, size, count(*) OVER (PARTITION BY term) AS frequency FROM unnest(?::text[]) AS wanted (term),
    LATERAL (SELECT key, cardinality(keywords) AS size FROM ${WITH_TERM} OFFSET 0) found
  ), totals AS MATERIALIZED (
    SELECT avg(size)::float8 AS mean, (SELECT writes FROM {scopes} s)::float8 AS documents FROM matches
  )
  SELECT key FROM matches, totals WHERE key BETWEEN ? AND ? GROUP BY key
  ORDER BY sum(ln(1 + documents / frequency) / (1.3 + 0.9 * size / mean)) DESC, key LIMIT ?`;

export function* findKeywords(
  session: Session,
  terms: readonly string[],
  range: Range,
  count: number,
): Program<string[]> {
  const rows = yield* session.all<{ key: string }>(
    BEST_BY_KEYWORDS,
    keywordArray(session.scope, terms),
    ...keyBounds(range),
    count,
  );
  return rows.map(({ key }) => key);
}

/** Puts pgvector's operators on the path. From version 0.8, a walk can go on past other scopes' vectors. */
const PREPARE_WALK = `SELECT set_config('search_path', extnamespace::regnamespace::text, true),
    set_config('hnsw.ef_search', ?, true),
    CASE WHEN extversion !~ '^0\\.[0-7]\\.' THEN set_config('hnsw.iterative_scan', 'strict_order', true) END
  FROM pg_extension WHERE extname = 'vector'`;

/**
 * Finds the nearest vectors by a walk of the HNSW graph. If that comes back short, or the range is small, it compares
 * all vectors.
 */
export function* findNear(
  session: Session,
  vectors: VectorGeneration,
  vector: Float32Array,
  range: Range,
  count: number,
): Program<Ranked[]> {
  const rows = vectorRows(session, vectors);
  const bounds = keyBounds(range);
  yield* session.all(PREPARE_WALK, String(Math.min(2 * count, MAX_BEAM)));
  if (count <= MAX_BEAM && vectors.dimensions <= MAX_INDEXED_DIMENSIONS && !(yield* isSmallRange(session, range))) {
    // The expressions keep the planner off the primary key, and so on the graph.
    const generationRows = `(SELECT * FROM {table ${vectorTable(vectors.dimensions)}}
      WHERE scope || '' = {scope} AND generation + 0 = ${Math.trunc(vectors.generation)})`;
    const walk = `SELECT key, 1 - distance AS score FROM (
        SELECT id, vector <=> ? AS distance FROM ${session.format === 1 ? rows : generationRows} stored
        WHERE ended IS NULL ORDER BY distance LIMIT ?
      ) near JOIN {versions} v USING (id) WHERE key || '' BETWEEN ? AND ? ORDER BY distance, key LIMIT ?`;
    const found = yield* session.all<Ranked>(walk, vector, 2 * count, ...bounds, count);
    if (found.length === count && found.every(({ score }) => !Number.isNaN(score))) return found;
  }
  const scan = `SELECT key, 1 - (vector <=> ?) AS score FROM {entries} e JOIN ${rows} stored USING (id)
    WHERE key BETWEEN ? AND ? AND vector_norm(vector) > 0 ORDER BY score DESC, key LIMIT ?`;
  return yield* session.all<Ranked>(scan, vector, ...bounds, count);
}
