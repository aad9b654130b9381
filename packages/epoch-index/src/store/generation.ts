import { foldCase, spaceWords, tagWords } from "../query/words.js";
import type { CheckedEntry, Content } from "../source.js";
import { splitIntoChunks } from "./chunks.js";
import type { Tables } from "./sql.js";

// A document's id is that of its first chunk, and its other chunks have the ids that follow. The trigram index has a
// row for each chunk, and the words index one for each document.
const SCHEMA = `
  CREATE TABLE $_documents (
    id INTEGER PRIMARY KEY, chunks INTEGER NOT NULL, key TEXT NOT NULL UNIQUE, version TEXT NOT NULL, path TEXT NOT NULL,
    line INTEGER NOT NULL, lang TEXT, kind TEXT, category TEXT, skipped TEXT, warning TEXT
  );
  CREATE INDEX $_noted ON $_documents (key) WHERE skipped IS NOT NULL OR warning IS NOT NULL;
  CREATE TABLE $_chunks (id INTEGER PRIMARY KEY, line INTEGER NOT NULL, is_mid_line INTEGER NOT NULL, text TEXT NOT NULL);
  CREATE VIRTUAL TABLE $_trigrams USING fts5(
    text, tokenize = 'trigram case_sensitive 1', detail = none, content = '', contentless_delete = 1
  );
  CREATE VIRTUAL TABLE $_vocabulary USING fts5vocab($_trigrams, instance);
  CREATE VIRTUAL TABLE $_words USING fts5(text, tokenize = ascii, content = '', contentless_delete = 1);
`;
const TABLES = ["vocabulary", "trigrams", "words", "chunks", "documents"];
/** How many pages one step of merging writes, which bounds how long it holds the write lock. */
const MERGE_PAGES = 1000;

export interface StoredDocument extends CheckedEntry {
  readonly id: number;
  readonly chunks: number;
  readonly skipped: string | null;
  readonly warning: string | null;
}

/** A document, and what is wrong with it. */
export interface Note {
  path: string;
  reason: string;
}

/** What a generation holds. */
export interface Contents {
  /** How many documents can be found. */
  documents: number;
  /** Those that cannot. */
  skipped: Note[];
  /** Those whose text may be garbled. */
  warnings: Note[];
}

export type Change = "added" | "changed" | "removed" | "none";

/** One complete copy of the source, with its full-text indexes. Its writes need the write lock. */
export class Generation {
  readonly tables: Tables;

  constructor(tables: Tables) {
    this.tables = tables;
  }

  create(): void {
    this.tables.exec(SCHEMA);
  }

  drop(): void {
    this.tables.exec(TABLES.map((table) => `DROP TABLE IF EXISTS $_${table};`).join(""));
  }

  versions(): Map<string, string> {
    return new Map(this.tables.sql<[string, string]>("SELECT key, version FROM $_documents").raw().all());
  }

  contents(): Contents {
    const documentsWithNotes = this.tables
      .sql<StoredDocument>("SELECT * FROM $_documents WHERE skipped IS NOT NULL OR warning IS NOT NULL ORDER BY key")
      .all();
    const notes = (field: "skipped" | "warning"): Note[] =>
      documentsWithNotes.flatMap(({ path, [field]: reason }) => (reason === null ? [] : [{ path, reason }]));
    const skipped = notes("skipped");
    const total = this.tables.sql<number>("SELECT count(*) FROM $_documents").pluck().get() as number;
    return { documents: total - skipped.length, skipped, warnings: notes("warning") };
  }

  /** Adds or replaces a document. Only a search with the same `wordTag` finds it by its words. */
  put(document: CheckedEntry, content: Content, wordTag = ""): Change {
    const old = this.#find(document.key);
    if (old !== undefined && this.#isUnchanged(old, document, content)) {
      this.tables.sql("UPDATE $_documents SET version = ? WHERE key = ?").run(document.version, document.key);
      return "none";
    }
    if (old !== undefined) this.#erase(old);
    this.#insert(document, content, wordTag);
    return old === undefined ? "added" : "changed";
  }

  /** Removes a document. Given a `version`, it removes the document only if that is still its version. */
  remove(key: string, version?: string): Change {
    const old = this.#find(key);
    if (old === undefined || (version !== undefined && old.version !== version)) return "none";
    this.#erase(old);
    return "removed";
  }

  /** Merges a part of each full-text index towards one segment, the quickest to search. Returns whether there is more. */
  mergeSome(): boolean {
    const changes = this.tables.sql<number>("SELECT total_changes()").pluck();
    const before = changes.get() as number;
    this.tables.exec(`
      INSERT INTO $_trigrams ($_trigrams, rank) VALUES ('merge', -${MERGE_PAGES});
      INSERT INTO $_words ($_words, rank) VALUES ('merge', -${MERGE_PAGES});
    `);
    // Each command counts as one change even if it does nothing.
    return (changes.get() as number) - before > 2;
  }

  /** A document's version, and its text as it is searched. */
  get(key: string): { version: string; text: string } | undefined {
    const stored = this.#find(key);
    return stored && { version: stored.version, text: this.#readText(stored) };
  }

  /** Rewrites each full-text index as one segment. Until then, what was removed can still be read from its pages. */
  rewrite(): void {
    this.tables.exec(
      "INSERT INTO $_trigrams ($_trigrams) VALUES ('optimize'); INSERT INTO $_words ($_words) VALUES ('optimize');",
    );
  }

  #readText({ id, chunks }: StoredDocument): string {
    const texts = this.tables.sql<string>("SELECT text FROM $_chunks WHERE id >= ? AND id < ? ORDER BY id").pluck();
    return texts.all(id, id + chunks).join("");
  }

  #find(key: string): StoredDocument | undefined {
    return this.tables.sql<StoredDocument>("SELECT * FROM $_documents WHERE key = ?").get(key);
  }

  #isUnchanged(old: StoredDocument, document: CheckedEntry, content: Content): boolean {
    if ((["path", "line", "lang", "kind", "category"] as const).some((field) => old[field] !== document[field]))
      return false;
    if ("skipped" in content) return old.skipped === content.skipped;
    return old.skipped === null && old.warning === (content.warning ?? null) && this.#readText(old) === content.text;
  }

  // FTS5 recognises a rowid only if it is bound as an integer, which needs a BigInt.
  #erase({ id, chunks }: StoredDocument): void {
    const { tables } = this;
    for (let chunk = id; chunk < id + chunks; chunk++)
      tables.sql("DELETE FROM $_trigrams WHERE rowid = ?").run(BigInt(chunk));
    if (chunks > 0) tables.sql("DELETE FROM $_words WHERE rowid = ?").run(BigInt(id));
    tables.sql("DELETE FROM $_chunks WHERE id >= ? AND id < ?").run(id, id + chunks);
    tables.sql("DELETE FROM $_documents WHERE id = ?").run(id);
  }

  #insert({ key, version, path, line, lang, kind, category }: CheckedEntry, content: Content, wordTag: string): void {
    const { tables } = this;
    const id =
      tables.sql<number>("SELECT id + max(chunks, 1) FROM $_documents ORDER BY id DESC LIMIT 1").pluck().get() ?? 1;
    const skipped = "skipped" in content ? content.skipped : null;
    const text = "text" in content ? content.text : "";
    const warning = "text" in content ? (content.warning ?? null) : null;
    let chunks = 0;
    for (const chunk of splitIntoChunks(text)) {
      const chunkId = BigInt(id + chunks++);
      tables
        .sql("INSERT INTO $_chunks VALUES (?, ?, ?, ?)")
        .run(chunkId, chunk.line, Number(chunk.isMidLine), chunk.text);
      tables.sql("INSERT INTO $_trigrams (rowid, text) VALUES (?, ?)").run(chunkId, chunk.indexedText);
    }
    if (chunks > 0)
      tables
        .sql("INSERT INTO $_words (rowid, text) VALUES (?, ?)")
        .run(BigInt(id), tagWords(spaceWords(foldCase(text)), wordTag));
    tables
      .sql("INSERT INTO $_documents VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")
      .run(id, chunks, key, version, path, line, lang, kind, category, skipped, warning);
  }
}
