// The state of one pair of sides, in SQLite. Its main table is the base: each path as it was when the two sides last
// agreed. The planner compares both sides with the base to tell which of them changed.
import { openDatabase } from "@noclobber/sqlite";
import type { Database, Statement } from "better-sqlite3";
import { NoclobberError } from "./errors.js";
import { formatRecordInSql, type Manifest } from "./manifest.js";
import type { Modes } from "./modes.js";
import type { SideName } from "./plan/trees.js";
import type { Capabilities } from "./side.js";
import { TEXT_TABLES, type TextChanges, TextStore } from "./text/store.js";

const FORMAT = 3;
const SCHEMA = `
  CREATE TABLE pairing (location TEXT NOT NULL, marker TEXT NOT NULL, is_marked INTEGER NOT NULL, abilities TEXT NOT NULL);
  CREATE TABLE base (
    path TEXT PRIMARY KEY, hash TEXT, size INTEGER, executable INTEGER, local_token TEXT, remote_token TEXT,
    local_mode INTEGER, remote_mode INTEGER
  ) WITHOUT ROWID;
  ${TEXT_TABLES}
  PRAGMA user_version = ${FORMAT};
`;

/** Format 1 kept no permissions. They start as unknown, so the next pass keeps the more private of the two sides'. */
const FROM_FORMAT_1 = `
  ALTER TABLE base ADD COLUMN local_mode INTEGER;
  ALTER TABLE base ADD COLUMN remote_mode INTEGER;
  PRAGMA user_version = 2;
`;
/** Format 2 kept no texts. A pass that merges reads them from a side that is still unchanged. */
const FROM_FORMAT_2 = `${TEXT_TABLES} PRAGMA user_version = 3;`;
const TABLES = ["pairing", "base", "ancestors", "histories", "conflicts"];

/**
 * A file on which both sides agreed. `local` and `remote` are its tokens, each null if it cannot vouch for the hash.
 */
export type BaseFile = { kind: "file"; hash: string; size: number; executable: boolean; modes?: Modes } & Record<
  SideName,
  string | null
>;
export type BaseItem = BaseFile | { kind: "folder"; modes?: Modes };

/** One change to the base. A null item forgets the path. The empty path is the root. */
export type BaseChange = readonly [path: string, item: BaseItem | null, texts?: TextChanges];

/** What ties a local folder to one remote. */
export interface Pairing {
  /** The name of this local folder's marker on the remote. */
  readonly marker: string;
  /** Whether the remote is known to have been given the marker. */
  readonly isMarked: boolean;
  readonly capabilities: Record<SideName, Capabilities>;
}

type BaseRow = [
  path: string,
  hash: string | null,
  size: number,
  executable: number,
  local: string | null,
  remote: string | null,
  localMode?: number | null,
  remoteMode?: number | null,
];

function parseRows(rows: readonly BaseRow[]): Map<string, BaseItem> {
  const items = new Map<string, BaseItem>();
  for (const [path, hash, size, executable, local, remote, localMode, remoteMode] of rows) {
    const modes = { local: localMode ?? undefined, remote: remoteMode ?? undefined };
    items.set(
      path,
      hash === null
        ? { kind: "folder", modes }
        : { kind: "file", hash, size, executable: executable === 1, local, remote, modes },
    );
  }
  return items;
}

/**
 * The files that a round needs even if they are unchanged. A conflict copy takes up a name and is listed in every
 * report, and a SQLite sidecar file marks its database as in use.
 */
const ALWAYS_RELEVANT = "path LIKE '%(conflict%' OR path GLOB '*-wal' OR path GLOB '*-shm' OR path GLOB '*-journal'";

interface Manifests {
  /** Each side's files, as they were listed when the sides last agreed. */
  readonly manifests: Record<SideName, Manifest>;
  /** The files that matter to a round even if they have not changed. */
  readonly alwaysRelevant: string[];
}

/** Reads the base without making an object for each of its files. */
export interface BaseReader {
  outline(): { folders: string[]; fileCount: number };
  manifests(): Manifests;
  files(): string[];
  /** The base's items at these paths. A path that it lacks is left out. */
  items(paths: readonly string[]): Map<string, BaseItem>;
  /** The files that have the same bytes as any of these. */
  pathsWithSameContent(paths: readonly string[]): string[];
}

/** The base of a dry run that comes before any real pass. */
export const EMPTY_BASE: BaseReader = {
  outline: () => ({ folders: [], fileCount: 0 }),
  manifests: () => ({ manifests: { local: "", remote: "" }, alwaysRelevant: [] }),
  files: () => [],
  items: () => new Map(),
  pathsWithSameContent: () => [],
};

export class State implements BaseReader {
  readonly #database: Database;
  readonly #statements = new Map<string, Statement>();
  /** Each statement is prepared once. */
  readonly #sql = (source: string): Statement => {
    const statement = this.#statements.get(source) ?? this.#database.prepare(source);
    this.#statements.set(source, statement);
    return statement;
  };

  constructor(file: string) {
    this.#database = openDatabase(file);
  }

  pairing(): Pairing | null {
    const format = this.#format();
    if (format > FORMAT) {
      throw new NoclobberError(
        "unsupported_version",
        `The sync state is in format ${format}, and this release reads up to ${FORMAT}. Upgrade.`,
      );
    }
    if (format === 0) return null;
    const query = this.#sql("SELECT marker, is_marked, abilities FROM pairing");
    const row = query.get() as { marker: string; is_marked: number; abilities: string };
    return { marker: row.marker, isMarked: row.is_marked === 1, capabilities: JSON.parse(row.abilities) };
  }

  /** Stores a new pairing, and starts again with an empty base. */
  pair(location: string, { marker, capabilities }: Omit<Pairing, "isMarked">): void {
    this.#database.transaction(() => {
      this.#database.exec(TABLES.map((table) => `DROP TABLE IF EXISTS ${table};`).join("") + SCHEMA);
      this.#sql("INSERT INTO pairing VALUES (?, ?, 0, ?)").run(location, marker, JSON.stringify(capabilities));
    })();
  }

  recordMarkerWritten(): void {
    this.#database.exec("UPDATE pairing SET is_marked = 1");
  }

  /** The whole base, with the roots under the empty path. */
  base(): Map<string, BaseItem> {
    return parseRows(this.#sql("SELECT * FROM base").raw().all() as BaseRow[]);
  }

  items(paths: readonly string[]): Map<string, BaseItem> {
    const query = this.#sql("SELECT * FROM base WHERE path IN (SELECT value FROM json_each(?))");
    return parseRows(query.raw().all(JSON.stringify(paths)) as BaseRow[]);
  }

  outline(): { folders: string[]; fileCount: number } {
    const query = "SELECT json_group_array(path) FILTER (WHERE hash IS NULL AND path <> ''), count(hash) FROM base";
    const [folders, fileCount] = this.#sql(query).raw().get() as [string, number];
    return { folders: JSON.parse(folders), fileCount };
  }

  manifests(): Manifests {
    const manifestOf = (side: SideName): string =>
      `ifnull(group_concat(${formatRecordInSql(`${side}_token`, this.#format() === 1 ? "NULL" : `${side}_mode`)}, ''), '')`;
    const relevant = `json_group_array(path) FILTER (WHERE ${ALWAYS_RELEVANT})`;
    const query = `SELECT ${manifestOf("local")}, ${manifestOf("remote")}, ${relevant} FROM base WHERE hash IS NOT NULL`;
    const [local, remote, paths] = this.#sql(query).raw().get() as [string, string, string];
    return { manifests: { local, remote }, alwaysRelevant: JSON.parse(paths) };
  }

  files(): string[] {
    const query = this.#sql("SELECT json_group_array(path) FROM base WHERE hash IS NOT NULL");
    return JSON.parse(query.pluck().get() as string);
  }

  pathsWithSameContent(paths: readonly string[]): string[] {
    const hashes = "SELECT hash FROM base WHERE path IN (SELECT value FROM json_each(?))";
    const query = this.#sql(`SELECT path FROM base WHERE hash IN (${hashes})`);
    return query.pluck().all(JSON.stringify(paths)) as string[];
  }

  /** Brings an older format up to date, in one transaction. A dry run does not call it, and so leaves the file as it is. */
  migrate(): void {
    if (this.#format() === FORMAT) return;
    this.#database.transaction(() => {
      if (this.#format() === 1) this.#database.exec(FROM_FORMAT_1);
      if (this.#format() === 2) this.#database.exec(FROM_FORMAT_2);
    })();
  }

  /** Returns null for an older format, which stores no texts. */
  texts(): TextStore | null {
    return this.#format() === FORMAT ? new TextStore(this.#sql) : null;
  }

  commit(changes: readonly BaseChange[]): void {
    const texts = new TextStore(this.#sql);
    const put = this.#sql("INSERT OR REPLACE INTO base VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
    const forget = this.#sql("DELETE FROM base WHERE path = ?");
    this.#database.transaction(() => {
      for (const [path, item, textChanges] of changes) {
        texts.apply(path, item?.kind === "file" ? item.hash : null, textChanges);
        const modes = [item?.modes?.local ?? null, item?.modes?.remote ?? null];
        if (item === null) forget.run(path);
        else if (item.kind === "folder") put.run(path, null, null, null, null, null, ...modes);
        else put.run(path, item.hash, item.size, Number(item.executable), item.local, item.remote, ...modes);
      }
    })();
  }

  close(): void {
    this.#database.close();
  }

  #format(): number {
    return this.#database.pragma("user_version", { simple: true }) as number;
  }
}
