import type { Query } from "@noclobber/epoch-index/internal";
import type { Range } from "../../keys.js";
import type { Head, VectorGeneration } from "../../model/head.js";
import type { Document, Ranked, Row, Session } from "../port.js";
import { done, type Program } from "../program.js";
import { vectorTable } from "../vectors.js";
import type { GraphCache } from "./graph.js";
import type { Statements } from "./statements.js";
import type { TextIndex } from "./text-index.js";

const TYPES: Record<string, string> = { integer: "INTEGER", real: "REAL", key: "TEXT", clustered: "WITHOUT ROWID" };

/**
 * With no statistics, SQLite takes the first column of any index to single out ten rows, and so would read a whole
 * scope to save a few lookups. Each line gives a table's size, and how many rows share each prefix of an index.
 */
const STATISTICS = `
  ANALYZE sqlite_schema;
  INSERT INTO sqlite_stat1 VALUES
    ('scoped_ops', 'scoped_ops', '1000000 10000 1'),
    ('scoped_ops', 'ops_by_idempotency_key', '1000000 10000 1'),
    ('scoped_versions', 'sqlite_autoindex_scoped_versions_1', '1000000 10000 1'),
    ('scoped_versions', 'versions_by_key', '1000000 10000 4 1'),
    ('scoped_versions', 'versions_by_seq', '1000000 10000 2'),
    ('scoped_entries', 'scoped_entries', '1000000 10000 1'),
    ('scoped_entries', 'entries_by_ordinal', '1000000 10000 1'),
    ('scoped_entries', 'entries_by_expiry', '1000000 10000 1'),
    ('scoped_effects', 'sqlite_autoindex_scoped_effects_1', '1000000 10000 2 1'),
    ('scoped_effects', 'effects_pending', '100000 1000 100 2 1'),
    ('unindexed', 'unindexed', '1000000 10000 1');
  ANALYZE sqlite_schema;
`;

/** What the sessions of one connection share. */
export interface ConnectionState {
  readonly location: string;
  readonly statements: Statements;
  readonly textIndex: TextIndex;
  readonly graphs: GraphCache;
}

export class SqliteSession implements Session {
  readonly scope: string;
  readonly format: number;
  readonly connection: ConnectionState;

  constructor(connection: ConnectionState, scope: string, format: number) {
    this.connection = connection;
    this.scope = scope;
    this.format = format;
  }

  get location(): string {
    return this.connection.location;
  }

  inScope(scope: string): Session {
    return new SqliteSession(this.connection, scope, this.format);
  }

  all<Result>(sql: string, ...values: unknown[]): Program<Result[]> {
    return done(this.connection.statements.run<Result>(sql, this, values));
  }

  insert(table: string, rows: readonly Row[], clause = ""): Program<unknown> {
    return done(this.connection.statements.insert(table, rows, clause, this.scope));
  }

  define(script: string): Program<unknown> {
    return done(
      this.connection.statements.database.exec(script.replace(/\{(\w+)\}/g, (_, type) => TYPES[type] as string)),
    );
  }

  appendAtOnce(): Program<boolean> {
    return done(false);
  }

  createTextIndex(): Program<unknown> {
    return done(this.connection.textIndex.create());
  }

  *migrateToScopes(vectors: VectorGeneration | null): Program<void> {
    yield* this.define(STATISTICS);
    this.connection.textIndex.createKeywords();
    if (vectors === null) return;
    const generation = Math.trunc(vectors.generation);
    yield* this.createVectorTable(vectors.dimensions);
    yield* this.define(`
      INSERT INTO ${vectorTable(vectors.dimensions)} SELECT '', ${generation}, id, ended, NULL, NULL, vector FROM vectors_${generation};
      DROP TABLE vectors_${generation};
    `);
  }

  createVectorTable(dimensions: number): Program<unknown> {
    const table = vectorTable(dimensions);
    return this.define(`
      CREATE TABLE IF NOT EXISTS ${table} (
        scope TEXT NOT NULL, generation INTEGER NOT NULL, id INTEGER NOT NULL, ended INTEGER, revised INTEGER,
        weight REAL, vector BLOB NOT NULL, PRIMARY KEY (scope, generation, id)
      );
      CREATE INDEX IF NOT EXISTS ${table}_ended ON ${table} (scope, generation, ended) WHERE ended IS NOT NULL;
      CREATE INDEX IF NOT EXISTS ${table}_revised ON ${table} (scope, generation, revised) WHERE revised IS NOT NULL;
    `);
  }

  index(documents: readonly Document[], removed: readonly string[]): Program<unknown> {
    return done(this.connection.textIndex.update(this.scope, documents, removed));
  }

  findText(query: Query, range: Range, count: number): Program<Ranked[]> {
    return this.connection.textIndex.find(this, query, range, count);
  }

  countKeywords(terms: readonly string[]): Program<number[]> {
    return done(this.connection.textIndex.countKeywords(this.scope, terms));
  }

  findKeywords(terms: readonly string[], range: Range, count: number): Program<string[]> {
    return done(this.connection.textIndex.findKeywords(this.scope, terms, range, count));
  }

  findNear(head: Head, _: VectorGeneration, vector: Float32Array, range: Range, count: number): Program<Ranked[]> {
    return this.connection.graphs.forScope(this.scope).findNear(this, head, vector, range, count);
  }

  misindexed(documents: readonly Document[]): Program<string[]> {
    return done(
      documents
        .filter((document) => !this.connection.textIndex.hasDocument(this.scope, document))
        .map(({ key }) => key),
    );
  }

  countDocuments(): Program<number> {
    return this.connection.textIndex.count(this);
  }

  *checkIntegrity(): Program<string[]> {
    const rows = yield* this.all<{ integrity_check: string }>("PRAGMA integrity_check");
    return rows.flatMap(({ integrity_check: finding }) => (finding === "ok" ? [] : [`SQLite reports: ${finding}.`]));
  }
}
