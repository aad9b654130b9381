import {
  Catalog,
  compareKeys,
  type Described,
  type Generation,
  matchesIn,
  type Query,
} from "@noclobber/epoch-index/internal";
import type { Database, Statement } from "better-sqlite3";
import { NoclobberError } from "../errors.js";
import { boundsOf, type Range } from "../keys.js";
import {
  type Document,
  done,
  type Head,
  type Program,
  type Ranked,
  type Row,
  type Session,
  type Space,
} from "../store/driver.js";
import { vectorTable } from "../store/schema.js";
import { Graph } from "./graph.js";

const TYPES: Record<string, string> = { integer: "INTEGER", real: "REAL", key: "TEXT" };
const TEXT_TABLES = "text";

function bound(value: unknown): unknown {
  if (value instanceof Float32Array) return Buffer.from(value.buffer, value.byteOffset, value.byteLength);
  return Array.isArray(value) ? JSON.stringify(value) : value;
}

/** The text index is one generation of an epoch index, written in the commit's own transaction. */
export class SqliteSession implements Session {
  readonly graph: Graph;
  readonly #database: Database;
  readonly #catalog: Catalog;
  readonly #statements = new Map<string, Statement>();
  #generation: Generation | undefined;

  constructor(database: Database, file: string | null) {
    this.#database = database;
    this.#catalog = new Catalog(database, TEXT_TABLES);
    this.graph = new Graph(this, file);
  }

  prepared(sql: string): Statement {
    let statement = this.#statements.get(sql);
    if (statement === undefined) {
      statement = this.#database.prepare(sql.replace(/\{(texts|numbers)\}/g, "(SELECT value FROM json_each(?))"));
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  all<Result>(sql: string, ...values: unknown[]): Program<Result[]> {
    const statement = this.prepared(sql);
    if (statement.reader) return done(statement.all(values.map(bound)) as Result[]);
    statement.run(values.map(bound));
    return done([]);
  }

  insert(table: string, rows: readonly Row[], clause = ""): Program<unknown> {
    if (rows[0] === undefined) return done(null);
    const columns = Object.keys(rows[0]);
    const statement = this.prepared(
      `INSERT INTO ${table} (${columns.join()}) VALUES (${"?,".repeat(columns.length - 1)}?) ${clause}`,
    );
    for (const row of rows) statement.run(Object.values(row).map(bound));
    return done(null);
  }

  together(writes: Program<unknown>): Program<unknown> {
    return writes;
  }

  define(script: string): Program<unknown> {
    return done(this.#database.exec(script.replace(/\{(\w+)\}/g, (_, type) => TYPES[type] as string)));
  }

  createTextIndex(): Program<unknown> {
    const id = this.#catalog.begin("null");
    this.#catalog.finish(id);
    return done(this.#catalog.swapTo(id, "promotion", new Date().toISOString()));
  }

  createVectorTable(space: Space): Program<unknown> {
    const table = vectorTable(space);
    return this.define(`
      CREATE TABLE IF NOT EXISTS ${table} (id INTEGER PRIMARY KEY, ended INTEGER, vector BLOB NOT NULL);
      CREATE INDEX IF NOT EXISTS ${table}_ended ON ${table} (ended) WHERE ended IS NOT NULL;
    `);
  }

  index(documents: readonly Document[], removed: readonly string[]): Program<unknown> {
    for (const key of removed) this.#text.remove(key);
    for (const { key, id, text } of documents)
      this.#text.put({ key, version: String(id), path: "", line: 1, lang: null, kind: null, category: null }, { text });
    return done(null);
  }

  findText(query: Query, range: Range, count: number): Program<Ranked[]> {
    const [from, to] = boundsOf(range);
    const isRanked = query.mode === "ranked";
    const isPast = (key: string): boolean => compareKeys(key, to) > 0;
    // In the order of keys, a match past the range is let through, to end the search.
    const admits = ({ key }: Described): boolean => compareKeys(key, from) >= 0 && !(isRanked && isPast(key));
    const after = isRanked ? null : (range.after ?? [...range.prefix].slice(0, -1).join(""));
    const found: Ranked[] = [];
    for (const { key, score = 0 } of matchesIn(this.#text.tables, { ...query, admits }, after))
      if (isPast(key) || found.push({ key, score }) === count) break;
    return done(found);
  }

  findNear(head: Head, space: Space, vector: Float32Array, range: Range, count: number): Program<Ranked[]> {
    return this.graph.findNear(head, space, vector, range, count);
  }

  unindexed(documents: readonly Document[]): Program<string[]> {
    const isHeld = ({ key, id, text }: Document): boolean => {
      const held = this.#text.get(key);
      return held?.version === String(id) && held.text === text;
    };
    return done(documents.filter((document) => !isHeld(document)).map(({ key }) => key));
  }

  inspect(): Program<{ documents: number; problems: string[] }> {
    const findings = this.prepared("PRAGMA integrity_check").pluck().all() as string[];
    const problems = findings.filter((finding) => finding !== "ok").map((finding) => `SQLite reports: ${finding}.`);
    return done({ documents: this.#text.contents().documents, problems });
  }

  compact(): Program<unknown> {
    return done(this.#text.rewrite());
  }

  get #text(): Generation {
    if (this.#generation === undefined) {
      const active = this.#catalog.head()?.active;
      if (!active)
        throw new NoclobberError("store_corrupt", "The store has lost its text index. Export it, and import that.");
      this.#generation = this.#catalog.generation(active);
    }
    return this.#generation;
  }
}
