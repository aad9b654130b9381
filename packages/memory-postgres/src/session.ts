import {
  batchesOf,
  boundsOf,
  type Document,
  done,
  fold,
  type Head,
  isSmall,
  type Program,
  type Query,
  type Range,
  type Ranked,
  type Row,
  type Session,
  type Space,
  selectVersions,
  snippetIn,
  textsOf,
  vectorTable,
  waitFor,
} from "@noclobber/memory/internal";
import type pg from "pg";
import { Failure } from "./failures.js";
import { likePattern, wordsQuery, wordsVector } from "./text.js";

const TYPES: Record<string, string> = { integer: "bigint", real: "double precision", key: 'text COLLATE "C"' };
const PARAMETERS: Record<string, (place: string) => string> = {
  "?": (place) => place,
  "{texts}": (place) => `(SELECT unnest(${place}::text[]) COLLATE "C" AS value)`,
  "{numbers}": (place) => `(SELECT unnest(${place}::bigint[]) AS value)`,
};
/** pgvector's HNSW takes no more. Longer vectors are compared one by one. */
const MAX_INDEXED_DIMENSIONS = 2000;
const MAX_BEAM = 1000;
/** Bounds one statement's parameter, at the largest values. */
const ROWS_PER_INSERT = 64;
const CANDIDATES_AT_ONCE = 256;

/** Each statement is translated once, and has the same name on every connection. */
const statements = new Map<string, { name: string; text: string }>();

function translated(sql: string): { name: string; text: string } {
  let statement = statements.get(sql);
  if (statement === undefined) {
    let places = 0;
    const text = sql.replace(/\?|\{texts\}|\{numbers\}/g, (mark) => PARAMETERS[mark]?.(`$${++places}`) as string);
    statement = { name: `noclobber_${statements.size}`, text };
    statements.set(sql, statement);
  }
  return statement;
}

function literal<Value>(value: Value | Float32Array): Value | string {
  return value instanceof Float32Array ? `[${value.join()}]` : value;
}

export class PostgresSession implements Session {
  readonly #client: pg.PoolClient;
  readonly #schema: string;
  /** Inside `together`, the statements that are yet to be sent, with their values. */
  #held: Map<string, unknown[]> | null = null;

  constructor(client: pg.PoolClient, schema: string) {
    this.#client = client;
    this.#schema = schema;
  }

  *all<Result>(sql: string, ...values: unknown[]): Program<Result[]> {
    if (this.#held !== null) {
      // A statement comes again when a large write is split.
      if (this.#held.has(sql)) yield* this.#send(this.#held);
      this.#held.set(sql, values);
      return [];
    }
    return yield* this.#query(sql, values);
  }

  *together(writes: Program<unknown>): Program<void> {
    this.#held = new Map();
    try {
      yield* writes;
      yield* this.#send(this.#held);
    } finally {
      this.#held = null;
    }
  }

  *#send(held: Map<string, unknown[]>): Program<void> {
    const parts = [...held.keys()].map((sql, at) => `write_${at} AS (${sql})`);
    yield* this.#query(`WITH ${parts.join()} SELECT`, [...held.values()].flat());
    held.clear();
  }

  *#query<Result>(sql: string, values: readonly unknown[]): Program<Result[]> {
    return (yield* waitFor(
      this.#client.query({ ...translated(sql), values: values.map(literal) }).catch(Failure.throw),
    )).rows;
  }

  *insert(table: string, rows: readonly Row[], clause = ""): Program<void> {
    const columns = Object.keys(rows[0] ?? {});
    const into = `INSERT INTO ${table} (${columns.join()})`;
    if (rows.length === 1) {
      yield* this.all(`${into} VALUES (${columns.map(() => "?").join()}) ${clause}`, ...Object.values(rows[0] as Row));
      return;
    }
    const sql = `${into} SELECT ${columns.join()} FROM json_populate_recordset(NULL::${table}, ?) ${clause}`;
    for (const batch of batchesOf(rows, ROWS_PER_INSERT))
      yield* this.all(
        sql,
        JSON.stringify(batch, (_, value) => literal(value)),
      );
  }

  define(script: string): Program<unknown> {
    // A name that our schema lacks must not be looked for further along the search path.
    const text = script
      .replace(/DROP TABLE (IF EXISTS )?/, `$&"${this.#schema}".`)
      .replace(/\{(\w+)\}/g, (_, type) => TYPES[type] as string);
    return waitFor(this.#client.query(text).catch(Failure.throw));
  }

  *createTextIndex(): Program<void> {
    yield* this.#need("pg_trgm");
    yield* this.define(`
      CREATE TABLE texts (key {key} PRIMARY KEY, id bigint NOT NULL, folded {key} NOT NULL, words tsvector NOT NULL);
      CREATE INDEX texts_by_trigram ON texts USING gin (folded gin_trgm_ops) WITH (gin_pending_list_limit = 256);
      CREATE INDEX texts_by_word ON texts USING gin (words) WITH (gin_pending_list_limit = 256);
    `);
  }

  *createVectorTable(space: Space): Program<void> {
    const table = vectorTable(space);
    if (
      (yield* this.all("SELECT 1 FROM pg_tables WHERE schemaname = ? AND tablename = ?", this.#schema, table)).length >
      0
    )
      return;
    yield* this.#need("vector");
    yield* this.define(
      `CREATE TABLE ${table} (id bigint PRIMARY KEY, ended bigint, vector vector(${space.dimensions}) NOT NULL)`,
    );
    if (space.dimensions <= MAX_INDEXED_DIMENSIONS)
      yield* this.define(`CREATE INDEX ON ${table} USING hnsw (vector vector_cosine_ops) WHERE ended IS NULL`);
  }

  *index(documents: readonly Document[], removed: readonly string[]): Program<void> {
    if (removed.length > 0) yield* this.all("DELETE FROM texts WHERE key IN {texts}", removed);
    const sql = `INSERT INTO texts SELECT * FROM unnest(?::text[], ?::bigint[], ?::text[], ?::tsvector[])
      ON CONFLICT (key) DO UPDATE SET id = excluded.id, folded = excluded.folded, words = excluded.words`;
    for (const batch of batchesOf(documents, ROWS_PER_INSERT)) {
      const folded = batch.map(({ text }) => fold(text));
      yield* this.all(
        sql,
        batch.map(({ key }) => key),
        batch.map(({ id }) => id),
        folded,
        folded.map(wordsVector),
      );
    }
  }

  /** The server proposes candidates, and the matcher that SQLite's index uses has the last word. */
  *findText(query: Query, range: Range, count: number): Program<Ranked[]> {
    const words = query.mode === "ranked" ? wordsQuery(query) : null;
    const [score, test, term] =
      words === null
        ? ["0", "folded LIKE wanted", "?::text"]
        : ["ts_rank(words, wanted, 1)", "words @@ wanted", "?::tsquery"];
    const sql = `SELECT key, id, ${score} AS score FROM texts, (SELECT ${term} AS wanted) AS query
      WHERE ${test} AND key BETWEEN ? AND ? ORDER BY ${words === null ? "" : "score DESC,"} key LIMIT ? OFFSET ?`;
    // A rare word and a common one need different plans.
    yield* this.define("SET LOCAL plan_cache_mode = force_custom_plan");
    const found: Ranked[] = [];
    for (let [offset, size] = [0, count]; found.length < count; [offset, size] = [offset + size, 2 * size]) {
      const values = [words ?? likePattern(query), ...boundsOf(range), size, offset];
      const rows = yield* this.all<Ranked & { id: number }>(sql, ...values);
      for (const batch of batchesOf(rows, CANDIDATES_AT_ONCE)) {
        const versions = yield* selectVersions(
          this,
          "FROM versions v WHERE v.id IN {numbers}",
          batch.map(({ id }) => id),
        );
        const matching = new Set(
          versions.filter((row) => snippetIn(query, textsOf(row.key, row).searched) !== null).map(({ id }) => id),
        );
        found.push(...batch.filter(({ id }) => matching.has(id)));
      }
      if (rows.length < size) break;
    }
    return found.slice(0, count);
  }

  /** HNSW applies a filter after its walk, and may come back short. Then, as for a small range, all are compared. */
  *findNear(_head: Head, space: Space, vector: Float32Array, range: Range, count: number): Program<Ranked[]> {
    const [table, bounds] = [vectorTable(space), boundsOf(range)];
    if (count <= MAX_BEAM && space.dimensions <= MAX_INDEXED_DIMENSIONS && !(yield* isSmall(this, range))) {
      yield* this.define(`SET LOCAL hnsw.ef_search = ${Math.min(2 * count, MAX_BEAM)}`);
      const walk = `SELECT key, 1 - distance AS score FROM (
          SELECT id, vector <=> ? AS distance FROM ${table} WHERE ended IS NULL ORDER BY distance LIMIT ?
        ) near JOIN versions USING (id) WHERE key || '' BETWEEN ? AND ? ORDER BY distance, key LIMIT ?`;
      const found = yield* this.all<Ranked>(walk, vector, 2 * count, ...bounds, count);
      if (found.length === count && found.every(({ score }) => !Number.isNaN(score))) return found;
    }
    const scan = `SELECT key, 1 - (vector <=> ?) AS score FROM entries JOIN ${table} USING (id)
      WHERE key BETWEEN ? AND ? AND vector_norm(vector) > 0 ORDER BY score DESC, key LIMIT ?`;
    return yield* this.all<Ranked>(scan, vector, ...bounds, count);
  }

  *unindexed(documents: readonly Document[]): Program<string[]> {
    const sql = "SELECT key, id, folded AS text FROM texts WHERE key IN {texts}";
    const held = new Map(
      (yield* this.all<Document>(
        sql,
        documents.map(({ key }) => key),
      )).map((row) => [row.key, row]),
    );
    return documents
      .filter(({ key, id, text }) => held.get(key)?.id !== id || held.get(key)?.text !== fold(text))
      .map(({ key }) => key);
  }

  *inspect(): Program<{ documents: number; problems: string[] }> {
    const [all] = yield* this.all<{ documents: number }>("SELECT count(*) AS documents FROM texts");
    return { documents: all?.documents as number, problems: [] };
  }

  /** `scrub` rebuilds every index. */
  compact(): Program<unknown> {
    return done(null);
  }

  /** In `public`, so that every store in the database can use it, and dropping one store does not drop it. */
  *#need(extension: string): Program<void> {
    if ((yield* this.all("SELECT 1 FROM pg_extension WHERE extname = ?", extension)).length > 0) return;
    yield* this.define(
      `SELECT pg_advisory_xact_lock(hashtext('noclobber extensions')); CREATE EXTENSION IF NOT EXISTS ${extension} SCHEMA public`,
    );
  }
}
