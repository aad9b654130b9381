// The peer for building an index: plain inserts into SQLite's FTS5.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import type { TextFile } from "./tree.js";

/** The least that gives substrings, ranking and snippets: the text, trigrams with no positions, and words. */
const SCHEMA = `
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = NORMAL;
  CREATE VIRTUAL TABLE trigrams USING fts5(text, tokenize = trigram, detail = none);
  CREATE VIRTUAL TABLE words USING fts5(text, content = '');
`;

/** Reads each file, and inserts it whole, all in one transaction. */
export function insertBare(file: string, folder: string, files: readonly TextFile[]): void {
  const database = new Sqlite(file).exec(SCHEMA);
  const inserts = ["trigrams", "words"].map((table) => database.prepare(`INSERT INTO ${table} VALUES (?)`));
  database.transaction(() => {
    for (const { path } of files) {
      const text = readFileSync(join(folder, path), "utf8");
      for (const insert of inserts) insert.run(text);
    }
  })();
  database.close();
}
