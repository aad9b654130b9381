// The driver for SQLite. It runs each program in a transaction on one connection, and retries while the file is locked.
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { setImmediate, setTimeout } from "node:timers/promises";
import { errorCode } from "@noclobber/errors";
import Sqlite from "better-sqlite3";
import { storeLocked, storeMissing } from "../../errors.js";
import type { Head } from "../../model/head.js";
import { DEFAULT_SCOPE } from "../../scopes.js";
import { ADD_SCOPE, type HeadRow, headFromRow, readHead, SELECT_HEAD } from "../head.js";
import type { ConnectOptions, Driver, LongOptions, RunOptions, Session } from "../port.js";
import { done, type Program, runProgram, waitFor } from "../program.js";
import { createStore, FORMAT, migrate, notMigrated, readFormat } from "../schema.js";
import { checkpointFiles } from "./checkpoint.js";
import { Connection, type Handle } from "./connection.js";
import { isBusy, lostLocks, notAStore, translateError } from "./failures.js";
import { canCatchUp, type Graph, type GraphCache, type SaveThreshold } from "./graph.js";
import { warnIfOnNetwork } from "./network.js";
import { SqliteSession } from "./session.js";

/** "NCLM", in the file's header. */
const APPLICATION_ID = 0x4e434c4d;
const MAX_RETRY_DELAY_MS = 8;
/** While the store is open, a graph is saved only after many changes. At its close, a few are enough. */
const SAVE_WHILE_OPEN: SaveThreshold = { changes: 1000, share: 0.1 };
const SAVE_AT_CLOSE: SaveThreshold = { changes: 100, share: 0 };
const BACKUP_PAGES_PER_STEP = 1000;

interface TransactionPlan extends RunOptions {
  /** The statement that opens the transaction. Null for none. */
  readonly begin: "BEGIN" | "BEGIN IMMEDIATE" | null;
}

type SqliteSection<Value> = (session: SqliteSession, head: Head) => Program<Value>;
type Body<Value> = (handle: Handle) => Program<Value>;

/** Thrown to end a transaction during which the process lost its locks, or the log. */
class LocksLost {
  readonly mayHaveCommitted: boolean;

  constructor(mayHaveCommitted: boolean) {
    this.mayHaveCommitted = mayHaveCommitted;
  }
}

class SqliteDriver implements Driver {
  readonly location: string;
  readonly file: string | undefined;
  readonly #connection: Connection;
  readonly #lockTimeoutMs: number;
  /** The store's format. It is older than `FORMAT` only if the file is read-only. */
  #format = FORMAT;
  /** Set by the first search by meaning. */
  #graphs: GraphCache | undefined;
  /** The last write that was asked for. Writes keep their order while they wait for the lock. */
  #lastWrite: Promise<unknown> = Promise.resolve();

  constructor(location: string, lockTimeoutMs: number) {
    this.location = location;
    this.file = location === ":memory:" ? undefined : location;
    this.#connection = new Connection(location);
    this.#lockTimeoutMs = lockTimeoutMs;
  }

  /**
   * Checks the file, and creates or migrates the store. Nothing is set or written until the file is known to be empty,
   * or a store in a format that we read.
   */
  async prepare(mayCreate: boolean): Promise<void> {
    const { location } = this;
    /** The store's format, or null for an empty file. */
    function* formatOfFile(handle: Handle): Program<number | null> {
      const id = handle.database.pragma("application_id", { simple: true });
      if (id === APPLICATION_ID) return yield* readFormat(new SqliteSession(handle, DEFAULT_SCOPE, FORMAT));
      if (id !== 0 || handle.database.prepare("SELECT 1 FROM sqlite_schema").get() !== undefined)
        throw notAStore(location);
      return null;
    }
    const format = await this.#runWithRetries({ begin: "BEGIN" }, formatOfFile);
    if (format === null && !mayCreate) throw storeMissing(location);
    if (this.file !== undefined) warnIfOnNetwork(this.file);
    await this.#runWithRetries({ begin: null }, () => done(this.#connection.configure()));
    if (format === FORMAT) return;
    await this.#runWithRetries({ begin: "BEGIN IMMEDIATE" }, function* (handle) {
      const session = new SqliteSession(handle, DEFAULT_SCOPE, FORMAT);
      if ((yield* formatOfFile(handle)) !== null) return yield* migrate(session);
      handle.database.pragma(`application_id = ${APPLICATION_ID}`);
      yield* createStore(session);
    }).catch((error) => {
      // A file that is read-only, such as a backup, is read in the format that it has.
      if (format === null || !errorCode(error.cause).startsWith("SQLITE_READONLY")) throw error;
      this.#format = format;
    });
  }

  readCommitted<Value>(program: (session: Session) => Program<Value>, options: RunOptions = {}): Promise<Value> {
    return this.#runWithRetries({ ...options, begin: null }, (handle) => program(this.#sessionOn(handle, options)));
  }

  read<Value>(section: SqliteSection<Value>, options: RunOptions = {}): Promise<Value> {
    return this.#runWithRetries({ ...options, begin: "BEGIN" }, (handle) => {
      const session = this.#sessionOn(handle, options);
      return section(session, headFromRow(session, handle.statements.run<HeadRow>(SELECT_HEAD, session, [])[0]));
    });
  }

  write<Value>(section: SqliteSection<Value>, options: RunOptions = {}): Promise<Value> {
    if (this.#format < FORMAT) return Promise.reject(notMigrated(this.location));
    const plan: TransactionPlan = {
      deadline: performance.now() + this.#lockTimeoutMs,
      ...options,
      begin: "BEGIN IMMEDIATE",
    };
    const body: Body<Value> = (handle) => {
      const session = this.#sessionOn(handle, options);
      const [row] = handle.statements.run<HeadRow>(SELECT_HEAD, session, []);
      const head = headFromRow(session, row);
      if (row?.head_seq === null) handle.statements.run(ADD_SCOPE, session, []);
      return section(session, head);
    };
    const result = this.#lastWrite.then(() => this.#runWithRetries(plan, body));
    this.#lastWrite = result.catch(() => {});
    return result;
  }

  async warm(scope: string, signal?: AbortSignal): Promise<void> {
    const step: SqliteSection<boolean> = (session, head) => {
      this.#graphs = session.connection.graphs;
      return this.#graphs.forScope(scope).catchUp(session, head);
    };
    while (!(await this.read(step, { scope }))) await setImmediate(null, signal && { signal });
    await this.#saveGraph(this.#graphs?.forScope(scope), SAVE_WHILE_OPEN);
  }

  /**
   * Removes deleted text from the files. VACUUM rewrites every page, and the WAL checkpoint empties the log, which
   * holds old pages.
   */
  async scrub(): Promise<void> {
    await this.write(({ connection }) => {
      for (const path of this.file === undefined ? [] : checkpointFiles(this.file)) rmSync(path, { force: true });
      return done(connection.textIndex.compact());
    });
    await this.#runWithRetries({ begin: null }, ({ database }) => done(database.exec("VACUUM")));
    await this.#runWithRetries({ begin: null }, ({ database }) => {
      const [{ busy }] = database.pragma("wal_checkpoint(TRUNCATE)") as [{ busy: number }];
      if (busy) throw new Sqlite.SqliteError("A reader still uses the log", "SQLITE_BUSY");
      return done(null);
    });
  }

  get copyTo(): Driver["copyTo"] {
    return this.file === undefined ? undefined : (file, options) => this.#copyTo(file, options);
  }

  async close(): Promise<void> {
    await this.#lastWrite;
    for (const graph of this.#graphs?.all ?? []) await this.#saveGraph(graph, SAVE_AT_CLOSE);
    while (this.#connection.busy) await this.#connection.busy;
    this.#connection.close();
  }

  /**
   * Copies the store on a connection of its own, in a read transaction, so that writes neither wait for the copy nor
   * restart it.
   */
  async #copyTo(file: string, { signal, onProgress }: LongOptions): Promise<void> {
    const source = new SqliteDriver(this.location, this.#lockTimeoutMs);
    const progress = ({ totalPages, remainingPages }: Sqlite.BackupMetadata): number => {
      signal?.throwIfAborted();
      onProgress?.({ done: totalPages - remainingPages, total: totalPages });
      return BACKUP_PAGES_PER_STEP;
    };
    try {
      await source.prepare(false);
      await source.#runWithRetries({ begin: "BEGIN", isStreaming: true }, function* (handle) {
        // The snapshot is taken by the first read.
        yield* readHead(source.#sessionOn(handle, {}));
        yield* waitFor(handle.database.backup(file, { progress }));
      });
    } finally {
      await source.close();
    }
  }

  async #saveGraph(graph: Graph | undefined, threshold: SaveThreshold): Promise<void> {
    const unsaved = graph?.serializeIfDue(threshold);
    if (graph === undefined || !unsaved) return;
    await graph.checkpoint?.write(unsaved.mark, unsaved.bytes, (publish) =>
      this.write((_, head) => done(canCatchUp(unsaved.mark, head) ? publish() : undefined), { scope: graph.scope }),
    );
  }

  #sessionOn(handle: Handle, { scope = DEFAULT_SCOPE }: RunOptions): SqliteSession {
    // Another process may have migrated what this one could not.
    if (this.#format < FORMAT)
      this.#format = handle.statements.plain("SELECT format FROM head").pluck().get() as number;
    return new SqliteSession(handle, scope, this.#format);
  }

  /**
   * Runs a program, and tries again while the database is locked, which shows before the program has done anything. It
   * also runs a program again if the locks were lost under it. A commit then finds out by its token whether it has
   * landed.
   */
  async #runWithRetries<Value>(plan: TransactionPlan, body: Body<Value>): Promise<Value> {
    const { deadline = performance.now() + this.#lockTimeoutMs } = plan;
    let mayHaveCommitted = false;
    for (let tries = 1; ; tries++) {
      while (this.#connection.busy) await this.#connection.busy;
      try {
        return await this.#runOnce(plan, body);
      } catch (error) {
        const hasLostLocks = error instanceof LocksLost;
        mayHaveCommitted ||= hasLostLocks && error.mayHaveCommitted;
        const mayRetry = hasLostLocks ? !plan.isStreaming : isBusy(error);
        if (!mayRetry || performance.now() >= deadline) {
          if (hasLostLocks || (mayHaveCommitted && mayRetry)) throw lostLocks(this.location, mayHaveCommitted);
          throw isBusy(error) ? storeLocked(this.location, this.#lockTimeoutMs) : translateError(error, this.location);
        }
      }
      await setTimeout(1 + Math.random() * Math.min(tries, MAX_RETRY_DELAY_MS));
    }
  }

  async #runOnce<Value>({ begin, isDisposable }: TransactionPlan, body: Body<Value>): Promise<Value> {
    const connection = this.#connection;
    const isWrite = begin === "BEGIN IMMEDIATE";
    const handle = connection.acquire(isWrite);
    const { database, statements } = handle;
    let release: (() => void) | undefined;
    if (isDisposable) database.exec("PRAGMA synchronous = NORMAL");
    try {
      if (begin !== null) statements.plain(begin).run();
      const outcome = runProgram(body(handle));
      if (outcome instanceof Promise) connection.busy = new Promise<void>((resolve) => (release = resolve));
      const value = outcome instanceof Promise ? await outcome : outcome.value;
      if (begin === null) return value;
      if (!connection.isIntact(false)) throw new LocksLost(false);
      statements.plain("COMMIT").run();
      if (isWrite && !connection.isIntact(true)) throw new LocksLost(true);
      return value;
    } finally {
      if (release !== undefined) connection.busy = null;
      release?.();
      if (database.inTransaction) statements.plain("ROLLBACK").run();
      if (isDisposable) database.exec("PRAGMA synchronous = FULL");
    }
  }
}

export async function openSqlite(file: string, { create, lockTimeout }: ConnectOptions): Promise<Driver> {
  const location = file === ":memory:" ? file : resolve(file);
  let driver: SqliteDriver | undefined;
  try {
    if (location !== ":memory:" && !existsSync(location)) {
      if (!create) throw storeMissing(location);
      mkdirSync(dirname(location), { recursive: true });
    }
    driver = new SqliteDriver(location, lockTimeout);
    await driver.prepare(create);
    return driver;
  } catch (error) {
    await driver?.close();
    throw translateError(error, location);
  }
}
