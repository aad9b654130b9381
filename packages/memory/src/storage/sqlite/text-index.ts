// The text index is one generation of an epoch index, inside the store's own file. All scopes share it.
// Beside it, the table `keywords` has each document's terms, under that document's id.
import {
  Catalog,
  type CheckedEntry,
  countCandidates,
  findMatches,
  type Generation,
  type Query,
} from "@noclobber/epoch-index/internal";
import { compareCodePoints } from "@noclobber/text";
import type { Database } from "better-sqlite3";
import { NoclobberError } from "../../errors.js";
import { keyBounds, MAX_KEY_SUFFIX, type Range } from "../../keys.js";
import { extractKeywords } from "../../model/keywords.js";
import { DEFAULT_SCOPE, scopeTag } from "../../scopes.js";
import { rankByScan } from "../../search/scan.js";
import { countEntries, entriesByKey, SMALL_RANGE_KEYS } from "../entries.js";
import type { Document, Ranked, Session } from "../port.js";
import type { Program } from "../program.js";
import { countRows } from "../sql.js";

const TEXT_TABLES = "text";
/** Reading and matching a key costs about as much as this many candidates from the index. */
const CANDIDATES_PER_KEY = 8;
/** The index is always quick with no more candidates than this. */
const FEW_CANDIDATES = 256;
/** A scan in the order of keys reads this many at a time. */
const KEYS_PER_SCAN_STEP = 48;

/** Sorts after the index's keys of all other scopes, and before those of the default scope. */
const PAST_OTHER_SCOPES = `\x01${MAX_KEY_SUFFIX}`;

/**
 * The prefix of a scope's keys in the index. It sorts below every key of the default scope. It ends in two separators,
 * which no scope's name has, so it is no prefix of an inner scope's keys.
 */
function keyPrefix(scope: string): string {
  return scope === DEFAULT_SCOPE ? "" : `\x01${scope}\x01\x01`;
}

/** The bounds of a scope's range, as keys of the index. */
function indexBounds(scope: string, range: Range): [from: string, to: string] {
  const [from, to] = keyBounds(range);
  return [keyPrefix(scope) + from, keyPrefix(scope) + to];
}

/** An FTS5 query for any of the terms. Terms hold no quotes, so quoting makes each a literal. */
function anyTermQuery(scope: string, terms: readonly string[]): string {
  const tag = scopeTag(scope);
  return terms.map((term) => `"${tag}${term}"`).join(" OR ");
}

/** Searches a range of few keys with no index. In the order of keys, the first of them often fill the page. */
function* scan(session: Session, query: Query, range: Range, count: number): Program<Ranked[]> {
  if (query.mode === "ranked")
    return rankByScan(query, yield* entriesByKey(session, range, 0, SMALL_RANGE_KEYS)).slice(0, count);
  const found: Ranked[] = [];
  for (let remaining = range; found.length < count; ) {
    const entries = yield* entriesByKey(session, remaining, 0, KEYS_PER_SCAN_STEP);
    found.push(...rankByScan(query, entries));
    const last = entries[KEYS_PER_SCAN_STEP - 1];
    if (last === undefined) break;
    remaining = { ...range, after: last.key };
  }
  return found.slice(0, count);
}

export class TextIndex {
  readonly #catalog: Catalog;
  readonly #database: Database;
  #generation: Generation | undefined;

  constructor(database: Database) {
    this.#database = database;
    this.#catalog = new Catalog(database, TEXT_TABLES);
  }

  create(): void {
    const id = this.#catalog.begin("null");
    this.#catalog.finish(id);
    this.#catalog.swapTo(id, "promotion", new Date().toISOString());
  }

  createKeywords(): void {
    this.#database.exec(
      "CREATE VIRTUAL TABLE keywords USING fts5(terms, tokenize = ascii, content = '', contentless_delete = 1)",
    );
  }

  /** FTS5 writes a segment whenever a row's id is lower than the last. So all deletes come first, and in order. */
  update(scope: string, documents: readonly Document[], removed: readonly string[]): void {
    const prefix = keyPrefix(scope);
    const tag = scopeTag(scope);
    const { tables } = this.#text;
    const keys = [...removed, ...documents.map(({ key }) => key)].map((key) => prefix + key);
    const old = tables
      .sql<{ id: number; key: string }>(
        "SELECT id, key FROM $_documents WHERE key IN (SELECT value FROM json_each(?)) ORDER BY +id",
      )
      .all(JSON.stringify(keys));
    for (const { id, key } of old) {
      tables.sql("DELETE FROM keywords WHERE rowid = ?").run(BigInt(id));
      this.#text.remove(key);
    }
    const idOf = tables.sql<number>("SELECT id FROM $_documents WHERE key = ?").pluck();
    for (const { key, id, text } of documents) {
      const described = { key: prefix + key, version: String(id), path: "", line: 1, lang: null, kind: null };
      this.#text.put({ ...described, category: null }, { text }, tag);
      const terms = extractKeywords(text).map((term) => tag + term);
      tables
        .sql("INSERT INTO keywords (rowid, terms) VALUES (?, ?)")
        .run(BigInt(idOf.get(prefix + key) as number), terms.join(" "));
    }
  }

  *find(session: Session, query: Query, range: Range, count: number): Program<Ranked[]> {
    if (yield* this.#isQuickerToScan(session, query, range)) return yield* scan(session, query, range, count);
    const prefix = keyPrefix(session.scope);
    const [from, to] = indexBounds(session.scope, range);
    const isRanked = query.mode === "ranked";
    const isPast = (key: string): boolean => compareCodePoints(key, to) > 0;
    // In the order of keys, a match past the range is let through, to end the search.
    const admits = ({ key }: CheckedEntry): boolean => compareCodePoints(key, from) >= 0 && !(isRanked && isPast(key));
    const before = prefix + (range.after ?? [...range.prefix].slice(0, -1).join(""));
    const after = isRanked ? null : before || PAST_OTHER_SCOPES;
    const found: Ranked[] = [];
    const matches = findMatches(this.#text.tables, { ...query, admits }, after, scopeTag(session.scope));
    for (const { key, score = 0 } of matches) {
      if (isPast(key)) break;
      found.push({ key: key.slice(prefix.length), score });
      if (found.length === count) break;
    }
    return found;
  }

  countKeywords(scope: string, terms: readonly string[]): number[] {
    const count = this.#text.tables.sql<number>("SELECT count(*) FROM keywords WHERE keywords MATCH ?").pluck();
    return terms.map((term) => count.get(anyTermQuery(scope, [term])) as number);
  }

  findKeywords(scope: string, terms: readonly string[], range: Range, count: number): string[] {
    const prefix = keyPrefix(scope);
    const [from, to] = indexBounds(scope, range);
    // With no prefix, the tag has already chosen the documents, and only the best need their keys looked up.
    const sql =
      range.prefix === ""
        ? `SELECT key FROM (SELECT rowid AS found FROM keywords WHERE keywords MATCH @terms ORDER BY bm25(keywords) LIMIT @count)
           CROSS JOIN $_documents ON id = found WHERE key BETWEEN @from AND @to`
        : `SELECT key FROM keywords CROSS JOIN $_documents ON id = keywords.rowid
           WHERE keywords MATCH @terms AND key BETWEEN @from AND @to ORDER BY bm25(keywords) LIMIT @count`;
    const keys = this.#text.tables
      .sql<string>(sql)
      .pluck()
      .all({ terms: anyTermQuery(scope, terms), from, to, count });
    return keys.map((key) => key.slice(prefix.length));
  }

  hasDocument(scope: string, { key, id, text }: Document): boolean {
    const indexed = this.#text.get(keyPrefix(scope) + key);
    return indexed?.version === String(id) && indexed.text === text;
  }

  count(session: Session): Program<number> {
    const prefix = keyPrefix(session.scope);
    const bounds = indexBounds(session.scope, { prefix: "" });
    const documents = `${this.#text.tables.prefix}_documents d WHERE key BETWEEN ? AND ?`;
    if (session.format === 1) return countRows(session, documents, ...bounds);
    const isBehind = "EXISTS (SELECT 1 FROM {unindexed} u WHERE u.key = substr(d.key, length(?) + 1))";
    return countRows(session, `${documents} AND NOT ${isBehind}`, ...bounds, prefix);
  }

  /** Rewrites the index without what was deleted from it. */
  compact(): void {
    this.#text.rewrite();
    this.#database.exec("INSERT INTO keywords (keywords) VALUES ('optimize')");
  }

  /** The index knows nothing of prefixes, so it proposes every key that has a common word. */
  *#isQuickerToScan(session: Session, query: Query, range: Range): Program<boolean> {
    // Words carry their scope's tag, but the trigrams that find a substring do not.
    if (range.prefix === "" && (query.mode === "ranked" || session.scope === DEFAULT_SCOPE)) return false;
    const exceeds = (limit: number): boolean =>
      countCandidates(this.#text.tables, query, limit + 1, scopeTag(session.scope)) > limit;
    if (!exceeds(FEW_CANDIDATES)) return false;
    const keys = yield* countEntries(session, range, SMALL_RANGE_KEYS + 1);
    return keys <= SMALL_RANGE_KEYS && exceeds(CANDIDATES_PER_KEY * keys);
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
