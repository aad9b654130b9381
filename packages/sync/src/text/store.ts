// The part of the state that holds text: the ancestor of each file, which a three-way merge starts from, its history,
// which tells a stale edit from an intended one, and the origin of each conflict copy.
import type { Statement } from "better-sqlite3";
import { SIDES, type SideName } from "../plan/trees.js";
import type { History } from "./history.js";

export const TEXT_TABLES = `
  CREATE TABLE IF NOT EXISTS ancestors (path TEXT PRIMARY KEY, hash TEXT NOT NULL, text TEXT);
  CREATE TABLE IF NOT EXISTS histories (
    path TEXT NOT NULL, side TEXT NOT NULL, updated_at INTEGER NOT NULL, history TEXT NOT NULL, PRIMARY KEY (path, side)
  );
  CREATE INDEX IF NOT EXISTS histories_by_age ON histories (updated_at, path);
  CREATE TABLE IF NOT EXISTS conflicts (copy TEXT PRIMARY KEY, path TEXT NOT NULL, is_ours INTEGER NOT NULL, ancestor TEXT);
`;

/**
 * A program can hold an old text for long: an editor stays open overnight. An edit after this long is taken as
 * intended.
 */
const HISTORY_LIFETIME_MS = 86_400_000;

/** Where a conflict copy came from. */
export interface ConflictOrigin {
  readonly copy: string;
  readonly path: string;
  /** Whether the copy holds this machine's version. If not, it was downloaded. */
  readonly isLocalVersion: boolean;
  /** The text that both versions were made from, if it is known. */
  readonly ancestor: string | null;
}

/** What is saved beside one change to the base. */
export interface TextChanges {
  /** The text of the path's new base. Null says that it is not text, so that it is not read again. */
  readonly ancestor?: string | null | undefined;
  /** The new history of each side that has one. Null forgets it. */
  readonly histories?: Partial<Record<SideName, History | null>> | undefined;
  readonly conflict?: ConflictOrigin | undefined;
}

export class TextStore {
  readonly #sql: (source: string) => Statement;

  constructor(sql: (source: string) => Statement) {
    this.#sql = sql;
  }

  /** The size of the whole state, which is mostly these texts. */
  bytesUsed(): number {
    return this.#sql(
      "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
    )
      .pluck()
      .get() as number;
  }

  /** The text of one version of a file. It is undefined if that version was not kept, and null if it is not text. */
  ancestor(path: string, hash: string): string | null | undefined {
    const query = this.#sql("SELECT text FROM ancestors WHERE path = ? AND hash = ?");
    return query.pluck().get(path, hash) as string | null | undefined;
  }

  /** The files of the base, up to a size, whose text has not been looked at. */
  pathsWithoutAncestor(maxBytes: number): string[] {
    const query = this.#sql("SELECT path FROM base WHERE size <= ? AND path NOT IN (SELECT path FROM ancestors)");
    return query.pluck().all(maxBytes) as string[];
  }

  pathsWithHistory(): Set<string> {
    const query = this.#sql("SELECT path FROM histories WHERE updated_at > ?");
    return new Set(query.pluck().all(Date.now() - HISTORY_LIFETIME_MS) as string[]);
  }

  history(path: string, side: SideName): History | null {
    const query = this.#sql("SELECT history FROM histories WHERE path = ? AND side = ? AND updated_at > ?");
    const json = query.pluck().get(path, side, Date.now() - HISTORY_LIFETIME_MS) as string | undefined;
    return json === undefined ? null : JSON.parse(json);
  }

  conflict(copy: string): ConflictOrigin | null {
    const row = this.#sql("SELECT path, is_ours, ancestor FROM conflicts WHERE copy = ?").get(copy) as
      | { path: string; is_ours: number; ancestor: string | null }
      | undefined;
    return row === undefined
      ? null
      : { copy, path: row.path, isLocalVersion: row.is_ours === 1, ancestor: row.ancestor };
  }

  /**
   * Saves the texts that go with a change to the base. `hash` is that of the path's new base, or null if that is no
   * file.
   */
  apply(path: string, hash: string | null, { ancestor, histories, conflict }: TextChanges = {}): void {
    if (hash === null || ancestor === undefined)
      this.#sql("DELETE FROM ancestors WHERE path = ? AND hash IS NOT ?").run(path, hash);
    else this.#sql("INSERT OR REPLACE INTO ancestors VALUES (?, ?, ?)").run(path, hash, ancestor);
    if (hash === null) this.#sql("DELETE FROM conflicts WHERE copy = ?").run(path);
    if (conflict !== undefined) {
      const put = this.#sql("INSERT OR REPLACE INTO conflicts VALUES (?, ?, ?, ?)");
      put.run(conflict.copy, conflict.path, Number(conflict.isLocalVersion), conflict.ancestor);
    }
    for (const side of SIDES) {
      const history = histories?.[side];
      if (history !== undefined) this.setHistory(path, side, history);
    }
  }

  setHistory(path: string, side: SideName, history: History | null): void {
    if (history === null) this.#sql("DELETE FROM histories WHERE path = ? AND side = ?").run(path, side);
    else
      this.#sql("INSERT OR REPLACE INTO histories VALUES (?, ?, ?, ?)").run(
        path,
        side,
        Date.now(),
        JSON.stringify(history),
      );
  }

  expireHistories(): void {
    this.#sql("DELETE FROM histories WHERE updated_at <= ?").run(Date.now() - HISTORY_LIFETIME_MS);
  }
}
