// A connection to a SQLite file. It reopens the file if the process loses its locks on it, or the write-ahead log is
// replaced. locks.ts says how that can happen.
import { realpathSync, statSync } from "node:fs";
import { openDatabase } from "@noclobber/sqlite";
import Sqlite, { type Database } from "better-sqlite3";
import { NoclobberError, storeClosed } from "../../errors.js";
import { restrictPermissionsTo } from "../../permissions.js";
import { checkpointFiles } from "./checkpoint.js";
import { GraphCache } from "./graph.js";
import { LockCheck } from "./locks.js";
import type { ConnectionState } from "./session.js";
import { Statements } from "./statements.js";
import { TextIndex } from "./text-index.js";

/** A log that a large commit has swollen is cut back to this. */
const MAX_IDLE_LOG_BYTES = 2 ** 24;
/** On macOS, only `fullfsync` makes a flush reach the disk. Elsewhere it changes nothing. */
const SETTINGS = `PRAGMA fullfsync = ON; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
  PRAGMA journal_size_limit = ${MAX_IDLE_LOG_BYTES}`;

export interface Handle extends ConnectionState {
  readonly database: Database;
}

/** SQLite keeps one set of locks for all of a process's connections to a file, so they have to reopen it together. */
interface SharedFile {
  readonly connections: Set<Connection>;
  /**
   * Set once the file is in WAL mode. The last connection to close deletes the log by its name, which may by then
   * belong to another process's log. A read-only connection never deletes it. So `lastToClose` is a read-only one,
   * which is closed last when the log is in doubt.
   */
  watch: { readonly check: LockCheck; readonly lastToClose: Database } | null;
}

const sharedFiles = new Map<string, SharedFile>();

function fileIdentity(file: string): string | undefined {
  const stats = statSync(file, { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.dev}:${stats.ino}`;
}

function stopWatching(file: SharedFile): void {
  file.watch?.check.close();
  file.watch?.lastToClose.close();
  file.watch = null;
}

/** Closes every connection in good order. Left to itself, Node closes databases in any order when it exits. */
function closeAll(): void {
  for (const { connections } of sharedFiles.values()) for (const connection of connections) connection.close();
}

export class Connection {
  readonly location: string;
  /** Set while a program that waits has the connection. It resolves when the connection is free. */
  busy: Promise<unknown> | null = null;
  #handle: Handle | undefined;
  /**
   * The file's device and inode. This and `#shared` are undefined until the file is first opened, and for a database in
   * memory.
   */
  #identity: string | undefined;
  #shared: SharedFile | undefined;
  #isConfigured = false;
  #isClosed = false;

  constructor(location: string) {
    this.location = location;
  }

  /** Gives the database, and opens it again if need be. It may throw SQLITE_BUSY, and can then be called again. */
  acquire(isWrite: boolean): Handle {
    if (this.#isClosed) throw storeClosed();
    const needsFullCheck = isWrite || this.#handle === undefined;
    if (needsFullCheck) this.#checkFileNotReplaced();
    const shared = this.#shared ?? sharedFiles.get(fileIdentity(this.location) ?? "");
    if (shared?.watch?.check.isIntact(needsFullCheck) === false) {
      this.#checkFileNotReplaced();
      if ([...shared.connections].some(({ busy }) => busy !== null))
        throw new Sqlite.SqliteError("Another connection has yet to finish", "SQLITE_BUSY");
      this.#abandon(shared);
    }
    this.#handle ??= this.#open();
    if (this.#isConfigured && this.#shared?.watch === null) this.#shared.watch = this.#startWatching();
    return this.#handle;
  }

  /** Whether all that was done since `acquire` was done under the locks, and in the log that others see. */
  isIntact(isWrite: boolean): boolean {
    return this.#shared?.watch?.check.isIntact(isWrite) ?? true;
  }

  /** Puts the file in WAL mode. Call it once the file is known to be a store, or empty. */
  configure(): void {
    this.acquire(false).database.exec(SETTINGS);
    this.#isConfigured = true;
    if (this.#shared === undefined) return;
    const file = realpathSync(this.location);
    restrictPermissionsTo(file, [`${file}-wal`, `${file}-shm`, ...checkpointFiles(file)]);
    // The watch starts now, while the locks are sure to be held.
    this.acquire(false);
  }

  close(): void {
    const shared = this.#shared;
    if (shared?.connections.size === 1) {
      try {
        // With its locks back, the last connection can move the log into the file.
        this.acquire(true);
      } catch {
        // The log stays, and the next to open the store reads it.
      }
      if (this.isIntact(true)) stopWatching(shared);
      else this.#abandon(shared);
      sharedFiles.delete(this.#identity as string);
      if (sharedFiles.size === 0) process.off("exit", closeAll);
    }
    shared?.connections.delete(this);
    this.#handle?.database.close();
    this.#shared = undefined;
    this.#isClosed = true;
  }

  #open(): Handle {
    // With no timeout: SQLite's own waiting would block the event loop.
    const database = openDatabase(this.location, { timeout: 0 });
    try {
      if (this.#isConfigured) database.exec(SETTINGS);
      if (!database.memory && this.#shared === undefined) this.#joinSharedFile();
      return {
        database,
        location: this.location,
        statements: new Statements(database),
        textIndex: new TextIndex(database),
        graphs: new GraphCache(database.memory ? null : this.location),
      };
    } catch (error) {
      database.close();
      throw error;
    }
  }

  #joinSharedFile(): void {
    this.#identity = fileIdentity(this.location) as string;
    if (sharedFiles.size === 0) process.on("exit", closeAll);
    this.#shared = sharedFiles.get(this.#identity) ?? { connections: new Set(), watch: null };
    this.#shared.connections.add(this);
    sharedFiles.set(this.#identity, this.#shared);
  }

  #startWatching(): SharedFile["watch"] {
    const file = realpathSync(this.location);
    const lastToClose = openDatabase(file, { timeout: 0, readonly: true });
    try {
      // Any read opens the log, and takes the locks that are kept until the connection closes.
      lastToClose.pragma("user_version");
      return { check: new LockCheck(file), lastToClose };
    } catch (error) {
      this.#closeHandle();
      lastToClose.close();
      throw error;
    }
  }

  /** Closes every connection to the file, and leaves alone whatever log now has its name. */
  #abandon(shared: SharedFile): void {
    // A log that someone deleted by hand has commits that are nowhere else. In one that SQLite deleted, none is left.
    const isWorthSaving = shared.watch?.check.hasLostLocks === false;
    for (const connection of shared.connections) {
      const database = connection.#handle?.database;
      if (isWorthSaving && database?.inTransaction === false) database.pragma("wal_checkpoint(FULL)");
      connection.#closeHandle();
    }
    stopWatching(shared);
  }

  #closeHandle(): void {
    this.#handle?.database.close();
    this.#handle = undefined;
  }

  /** A write to a file that has lost its name would be acknowledged, and never seen again. */
  #checkFileNotReplaced(): void {
    if (this.#identity === undefined || fileIdentity(this.location) === this.#identity) return;
    throw new NoclobberError(
      "store_missing",
      `${this.location} was deleted or replaced while it was open. Nothing was written; open it again.`,
    );
  }
}
