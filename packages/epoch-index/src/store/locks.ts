import { openDatabase } from "@noclobber/sqlite";
import type Sqlite from "better-sqlite3";
import { NoclobberError } from "../errors.js";
import type { Catalog } from "./catalog.js";
import type { Connection, OpenDatabase } from "./connection.js";
import { createEmpty, sidecarMode } from "./files.js";

/** The locks, in the only order in which they may be taken. */
export const LOCK_ORDER = ["build", "write", "snapshot"] as const;
type LockName = (typeof LOCK_ORDER)[number];

/** None of these waits. A lock that is taken throws, which `Store` reports as `index_locked`. The caller may retry. */
export interface Locks {
  /** Takes the right to add, swap and drop generations. Returns the function that releases it. */
  build(): () => void;
  /** SQLite's write lock, for one transaction. */
  write<T>(section: (catalog: Catalog) => T): T;
  /** A read transaction, which sees one state. */
  snapshot<T>(section: (catalog: Catalog) => T): T;
}

/** An empty SQLite database serves as the build lock, since the system releases that when its holder dies. */
function lockFile(path: string, mode: number): () => void {
  createEmpty(path, mode);
  const database = openDatabase(path, { timeout: 0 });
  try {
    database.exec("PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE");
  } catch (error) {
    database.close();
    throw error;
  }
  return () => database.close();
}

/** A database in memory has no file to lock, so its build lock is its membership of this set. */
const databasesBeingBuilt = new WeakSet<object>();

function lockInMemory(database: object): () => void {
  if (databasesBeingBuilt.has(database))
    throw new NoclobberError("index_locked", "A build is running. Try again when it is done.");
  databasesBeingBuilt.add(database);
  return () => databasesBeingBuilt.delete(database);
}

type SectionRunner = Sqlite.Transaction<(section: (catalog: Catalog) => unknown) => unknown>;

/** The real locks of a connection. Inside a caller's transaction, `write` and `snapshot` are savepoints. */
export function createLocks(connection: Connection): Locks {
  const transactions = new WeakMap<OpenDatabase, SectionRunner>();
  const transactionOn = (opened: OpenDatabase): SectionRunner => {
    const transaction =
      transactions.get(opened) ??
      opened.database.transaction((section: (catalog: Catalog) => unknown) => section(opened.catalog));
    transactions.set(opened, transaction);
    return transaction;
  };
  const { sidecarPrefix } = connection;
  return {
    build: () =>
      sidecarPrefix === null
        ? lockInMemory(connection.forReading().database)
        : lockFile(`${sidecarPrefix}-build`, sidecarMode(connection.file)),
    write: <T>(section: (catalog: Catalog) => T) => transactionOn(connection.forWriting()).immediate(section) as T,
    snapshot: <T>(section: (catalog: Catalog) => T) => transactionOn(connection.forReading()).deferred(section) as T,
  };
}

/**
 * Wraps locks so that one taken out of order throws. The build lock comes first, so holding it rules out nothing and is
 * not tracked.
 */
export function enforceLockOrder(locks: Locks, connection: Connection): Locks {
  const heldLocks: LockName[] = [];
  const check = (lock: LockName): void => {
    // A caller's own transaction may hold the write lock.
    const holding = heldLocks.at(-1) ?? (connection.database?.inTransaction ? "write" : "build");
    if (LOCK_ORDER.indexOf(lock) >= LOCK_ORDER.indexOf(holding)) return;
    throw new NoclobberError(
      "lock_order",
      `The ${lock} lock cannot be taken while the ${holding} lock is held, as that can deadlock. Make this call outside any transaction.`,
    );
  };
  const checked =
    (lock: "write" | "snapshot") =>
    <T>(section: (catalog: Catalog) => T): T => {
      check(lock);
      heldLocks.push(lock);
      try {
        return locks[lock](section);
      } finally {
        heldLocks.pop();
      }
    };
  return {
    build() {
      check("build");
      return locks.build();
    },
    write: checked("write"),
    snapshot: checked("snapshot"),
  };
}
