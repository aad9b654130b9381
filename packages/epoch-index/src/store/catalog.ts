import { randomInt } from "node:crypto";
import { failedWith } from "@noclobber/errors";
import type { Database } from "better-sqlite3";
import { NoclobberError } from "../errors.js";
import { Generation } from "./generation.js";
import { Tables } from "./sql.js";

const FORMAT = 1;
/** The active, the previous and the staged generation. */
const MAX_LIVE_GENERATIONS = 3;
/**
 * A stamp is an epoch as cursors show it. Stamps run from 1 to this, in eight hex digits. Zero is for pages that come
 * from no index.
 */
const STAMP_COUNT = 2 ** 32 - 1;

// Every later format keeps the table `head` and its column `format`.
const SCHEMA = `
  CREATE TABLE $_head (
    format INTEGER NOT NULL, epoch INTEGER NOT NULL, revision INTEGER NOT NULL, active INTEGER, previous INTEGER,
    last_swap TEXT, indexed_at TEXT
  );
  CREATE TABLE $_generations (id INTEGER PRIMARY KEY AUTOINCREMENT, settings TEXT NOT NULL, built_at TEXT);
`;

export type Swap = "promotion" | "rollback";

/** The one row that every search reads, in the snapshot of its hits. */
export interface Head {
  readonly format: number;
  /**
   * The epoch goes up by one at each swap. It starts at random, so that a new index does not repeat a deleted one's.
   */
  readonly epoch: number;
  /**
   * The revision changes at each write in place. It is random, since a count would repeat after a caller's ROLLBACK.
   */
  readonly revision: number;
  readonly active: number | null;
  readonly previous: number | null;
  readonly last_swap: Swap | null;
  readonly indexed_at: string | null;
}

export interface GenerationRow {
  readonly id: number;
  /** The settings of the source that it was built from, as JSON. */
  readonly settings: string;
  /** Null until its build ends. */
  readonly built_at: string | null;
}

export function epochStamp({ epoch }: Head): string {
  return (1 + (epoch % STAMP_COUNT)).toString(16).padStart(8, "0");
}

/** Which generations an index has, and which is active. Its writes need the write lock. */
export class Catalog {
  readonly #tables: Tables;
  readonly #generations = new Map<number, Generation>();

  constructor(database: Database, name: string) {
    this.#tables = new Tables(database, name);
  }

  #exists(): boolean {
    return this.#tables.sql("SELECT 1 FROM sqlite_schema WHERE name = '$_head' COLLATE NOCASE").get() !== undefined;
  }

  /** Returns null if nothing was ever written. */
  head(): Head | null {
    let head: Head | undefined;
    try {
      head = this.#tables.sql<Head>("SELECT * FROM $_head").get();
    } catch (error) {
      if (failedWith(error, "SQLITE_ERROR") && !this.#exists()) return null;
      throw error;
    }
    if (head?.format === FORMAT) return head;
    if (head === undefined || !(head.format > FORMAT))
      throw new NoclobberError("index_corrupt", "The index has no valid head. Build it again.");
    throw new NoclobberError(
      "unsupported_version",
      `The index is in format ${head.format}, and this release reads up to ${FORMAT}. Upgrade, or delete the index and build it again.`,
    );
  }

  generation(id: number): Generation {
    let generation = this.#generations.get(id);
    if (generation === undefined) {
      // A reader outlives any number of generations, so the prepared statements of old ones must not pile up.
      if (this.#generations.size > MAX_LIVE_GENERATIONS) this.#generations.clear();
      generation = new Generation(new Tables(this.#tables.database, `${this.#tables.prefix}_g${id}`));
      this.#generations.set(id, generation);
    }
    return generation;
  }

  /** All the generations, oldest first. */
  rows(): GenerationRow[] {
    return this.#tables.sql<GenerationRow>("SELECT * FROM $_generations ORDER BY id").all();
  }

  settingsOf(id: number): string {
    return this.rows().find((row) => row.id === id)?.settings ?? "null";
  }

  /** The newest finished generation, if it is newer than the active one. */
  staged(): number | null {
    const active = this.head()?.active ?? 0;
    return this.rows().findLast(({ id, built_at }) => built_at !== null && id > active)?.id ?? null;
  }

  /** Adds an empty generation, and returns its id. */
  begin(settings: string): number {
    if (this.head() === null) {
      this.#tables.exec(SCHEMA);
      this.#tables
        .sql("INSERT INTO $_head (format, epoch, revision) VALUES (?, ?, 0)")
        .run(FORMAT, randomInt(STAMP_COUNT));
    }
    const id = Number(
      this.#tables.sql("INSERT INTO $_generations (settings) VALUES (?)").run(settings).lastInsertRowid,
    );
    this.generation(id).create();
    return id;
  }

  finish(id: number): void {
    this.#tables.sql("UPDATE $_generations SET built_at = ? WHERE id = ?").run(new Date().toISOString(), id);
  }

  swapTo(id: number, swap: Swap, indexedAt: string): void {
    this.#tables
      .sql("UPDATE $_head SET previous = active, active = ?, epoch = epoch + 1, last_swap = ?, indexed_at = ?")
      .run(id, swap, indexedAt);
  }

  /** Call this after any write in place, so that cached answers are not used again. */
  changeRevision(): void {
    // The shift makes the number small enough for JavaScript to hold exactly.
    this.#tables.sql("UPDATE $_head SET revision = random() >> 12").run();
  }

  markIndexed(at: string): void {
    this.#tables.sql("UPDATE $_head SET indexed_at = ?").run(at);
  }

  /** Drops all but the active, previous and staged generations. It needs the build lock, or would drop a live build's. */
  dropUnusedGenerations(): void {
    const head = this.head();
    if (head === null) return;
    const kept = [head.active, head.previous, this.staged()];
    for (const { id } of this.rows().filter((row) => !kept.includes(row.id))) {
      this.generation(id).drop();
      this.#tables.sql("DELETE FROM $_generations WHERE id = ?").run(id);
    }
  }
}
