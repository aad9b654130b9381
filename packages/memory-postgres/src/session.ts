import {
  type Batch,
  batchesOf,
  countRows,
  type Document,
  deleteRows,
  done,
  foldCase,
  type Head,
  type Program,
  type Query,
  type Range,
  type Ranked,
  type Row,
  type Session,
  type VectorGeneration,
  waitFor,
} from "@noclobber/memory/internal";
import { batchAsJson, CALL_APPEND, fitsOneCall, vectorLiteral } from "./append.js";
import { countKeywords, findKeywords, findNear, findText, textRows } from "./search.js";
import { createTextIndex, createVectorTable, migrateToScopes } from "./setup.js";
import type { Statements } from "./statements.js";
import { textRow } from "./text.js";

const TYPES: Record<string, string> = {
  integer: "bigint",
  real: "double precision",
  key: 'text COLLATE "C"',
  clustered: "",
};
/** An insert sends its rows as one parameter. This bounds its size, even if every value is as large as can be. */
const ROWS_PER_INSERT = 64;

/** What the sessions of one program share. */
export interface ConnectionState {
  readonly location: string;
  readonly statements: Statements;
  query<Result>(text: string, values: readonly unknown[]): Promise<Result[]>;
}

function toParameter(value: unknown): unknown {
  return value instanceof Float32Array ? vectorLiteral(value) : value;
}

export class PostgresSession implements Session {
  readonly scope: string;
  readonly #connection: ConnectionState;

  constructor(connection: ConnectionState, scope: string) {
    this.#connection = connection;
    this.scope = scope;
  }

  get location(): string {
    return this.#connection.location;
  }

  get schema(): string {
    return this.#connection.statements.schema;
  }

  get format(): number {
    return this.#connection.statements.format;
  }

  inScope(scope: string): Session {
    return new PostgresSession(this.#connection, scope);
  }

  all<Result>(sql: string, ...values: unknown[]): Program<Result[]> {
    const { text, hasScope } = this.#connection.statements.expand(sql);
    const parameters = values.map(toParameter);
    return waitFor(this.#connection.query<Result>(text, hasScope ? [...parameters, this.scope] : parameters));
  }

  *insert(table: string, rows: readonly Row[], clause = ""): Program<void> {
    const columns = Object.keys(rows[0] ?? {}).join();
    const sql = `INSERT INTO {table ${table}} (scope, ${columns})
      SELECT {scope}, ${columns} FROM json_populate_recordset(NULL::{table ${table}}, ?) ${clause}`;
    for (const batch of batchesOf(rows, ROWS_PER_INSERT)) {
      const json = JSON.stringify(batch, (_, value) => toParameter(value));
      yield* this.all(sql, json);
    }
  }

  /** A transaction's search path is the store's schema alone, so the script's names need no schema. */
  define(script: string): Program<unknown> {
    const text = script.replace(/\{(\w+)\}/g, (_, type) => TYPES[type] as string);
    return waitFor(this.#connection.query(text, []));
  }

  *appendAtOnce(batch: Batch): Program<boolean> {
    if (!fitsOneCall(batch)) return false;
    const [row] = yield* this.all<{ after_seq: number | null }>(
      CALL_APPEND,
      this.schema,
      null,
      batchAsJson(this.scope, batch),
    );
    return typeof row?.after_seq === "number";
  }

  createTextIndex(): Program<void> {
    return createTextIndex(this);
  }

  migrateToScopes(vectors: VectorGeneration | null): Program<void> {
    return migrateToScopes(this, vectors);
  }

  createVectorTable(dimensions: number): Program<void> {
    return createVectorTable(this, dimensions);
  }

  *index(documents: readonly Document[], removed: readonly string[]): Program<void> {
    if (removed.length > 0) yield* deleteRows(this, "texts", "key IN {texts}", removed);
    const rows = documents.map((document) => textRow(this.scope, document));
    const replace =
      "ON CONFLICT (scope, key) DO UPDATE SET id = excluded.id, folded = excluded.folded, words = excluded.words, keywords = excluded.keywords";
    yield* this.insert("texts", rows, replace);
  }

  findText(query: Query, range: Range, count: number): Program<Ranked[]> {
    return findText(this, query, range, count);
  }

  countKeywords(terms: readonly string[]): Program<number[]> {
    return countKeywords(this, terms);
  }

  findKeywords(terms: readonly string[], range: Range, count: number): Program<string[]> {
    return findKeywords(this, terms, range, count);
  }

  findNear(
    _head: Head,
    vectors: VectorGeneration,
    vector: Float32Array,
    range: Range,
    count: number,
  ): Program<Ranked[]> {
    return findNear(this, vectors, vector, range, count);
  }

  *misindexed(documents: readonly Document[]): Program<string[]> {
    const keys = documents.map(({ key }) => key);
    const rows = yield* this.all<Document>(
      `SELECT key, id, folded AS text FROM ${textRows(this)} t WHERE key IN {texts}`,
      keys,
    );
    const indexed = new Map(rows.map((row) => [row.key, row]));
    return documents
      .filter(({ key, id, text }) => indexed.get(key)?.id !== id || indexed.get(key)?.text !== foldCase(text))
      .map(({ key }) => key);
  }

  countDocuments(): Program<number> {
    const isCurrent = this.format === 1 ? "TRUE" : "NOT EXISTS (SELECT 1 FROM {unindexed} u WHERE u.key = t.key)";
    return countRows(this, `${textRows(this)} t WHERE ${isCurrent}`);
  }

  checkIntegrity(): Program<string[]> {
    return done([]);
  }
}
