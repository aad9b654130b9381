import { existsSync, renameSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { openDatabase } from "@noclobber/sqlite";
import type { Database } from "better-sqlite3";
import { NoclobberError } from "../errors.js";
import { Catalog } from "./catalog.js";
import { createEmpty, makePrivate, PRIVATE_FILE_MODE } from "./files.js";

/** A build makes the write-ahead log large. SQLite cuts it back to this size afterwards. */
const MAX_IDLE_LOG_BYTES = 2 ** 24;

/** An open database, and the index in it. */
export interface OpenDatabase {
  readonly database: Database;
  readonly catalog: Catalog;
}

/** An index's database: either a file that the index opens itself, or a connection that the caller lends it. */
export interface Connection {
  /** The database's file, or null if it is in memory. */
  readonly file: string | null;
  /**
   * The start of the path of each sidecar: the build lock and the settings file. It is null for a database in memory.
   */
  readonly sidecarPrefix: string | null;
  /** The database, if it is open now. */
  readonly database: Database | undefined;
  forReading(): OpenDatabase;
  forWriting(): OpenDatabase;
  /** Moves a damaged file out of the way, if it is ours to move, and returns whether it did. */
  moveDamagedFileAside(): boolean;
  close(): void;
}

export function indexMissingError(databaseName: string): NoclobberError {
  return new NoclobberError("index_missing", `There is no index in ${databaseName} yet. Build one.`);
}

/** Wraps a connection of the caller's. The index neither changes its settings nor closes it. */
export function borrowConnection(database: Database, tablePrefix: string): Connection {
  const opened = { database, catalog: new Catalog(database, tablePrefix) };
  const file = database.memory ? null : resolve(database.name);
  return {
    file,
    sidecarPrefix: file && `${file}-${tablePrefix}`,
    database,
    forReading: () => opened,
    forWriting: () => opened,
    moveDamagedFileAside: () => false,
    close: () => {},
  };
}

/** A file that the index opens itself. It is opened when first needed, and again if it has been replaced. */
export class FileConnection implements Connection {
  readonly file: string;
  readonly sidecarPrefix: string;
  readonly #tablePrefix: string;
  readonly #staysPrivate: boolean;
  #opened: (OpenDatabase & { inode: bigint | undefined; isReadyToWrite: boolean }) | undefined;

  constructor(file: string, tablePrefix: string, staysPrivate = false) {
    this.#staysPrivate = staysPrivate;
    this.file = resolve(file);
    this.sidecarPrefix = this.file;
    this.#tablePrefix = tablePrefix;
  }

  get database(): Database | undefined {
    return this.#opened?.database;
  }

  forReading(): OpenDatabase {
    return this.#open(false);
  }

  forWriting(): OpenDatabase {
    const opened = this.#open(true);
    if (!opened.isReadyToWrite) {
      // Reading the head refuses a newer format, before any setting is changed.
      opened.catalog.head();
      opened.database.pragma("journal_mode = WAL");
      // A power cut can then lose the last commits, which the source still has, but never half of one.
      opened.database.pragma("synchronous = NORMAL");
      opened.database.pragma(`journal_size_limit = ${MAX_IDLE_LOG_BYTES}`);
      opened.isReadyToWrite = true;
    }
    return opened;
  }

  moveDamagedFileAside(): boolean {
    this.close();
    if (this.#staysPrivate && existsSync(this.file)) makePrivate(this.file);
    const aside = `${this.file}-damaged-${Date.now()}`;
    for (const suffix of ["-shm", "-wal", ""])
      if (existsSync(this.file + suffix)) renameSync(this.file + suffix, aside + suffix);
    return true;
  }

  close(): void {
    this.#opened?.database.close();
    this.#opened = undefined;
  }

  #inode(): bigint | undefined {
    return statSync(this.file, { bigint: true, throwIfNoEntry: false })?.ino;
  }

  #open(mayCreate: boolean): OpenDatabase & { isReadyToWrite: boolean } {
    const inode = this.#inode();
    if (this.#opened !== undefined && (this.#opened.inode === inode || this.#opened.database.inTransaction))
      return this.#opened;
    this.close();
    if (inode === undefined && !mayCreate) throw indexMissingError(this.file);
    // SQLite gives its `-wal` and `-shm` the permissions of the database.
    if (inode === undefined) createEmpty(this.file, PRIVATE_FILE_MODE);
    // The timeout is 0, since SQLite's own waiting would block the event loop.
    const database = openDatabase(this.file, { timeout: 0, fileMustExist: !mayCreate });
    try {
      const catalog = new Catalog(database, this.#tablePrefix);
      database.transaction(() => this.#refuseForeign(database, catalog))();
      if (this.#staysPrivate) makePrivate(this.file);
      this.#opened = { database, catalog, inode: inode ?? this.#inode(), isReadyToWrite: false };
      return this.#opened;
    } catch (error) {
      database.close();
      throw error;
    }
  }

  #refuseForeign(database: Database, catalog: Catalog): void {
    if (database.prepare("SELECT 1 FROM sqlite_schema").get() === undefined || catalog.head() !== null) return;
    throw new NoclobberError(
      "not_an_index",
      `${this.file} is some other SQLite database. Choose another file, or pass an open connection to keep the index in it.`,
    );
  }
}
