import { setTimeout } from "node:timers/promises";
import { hasCode, NoclobberError } from "../errors.js";
import type { Catalog, Head } from "./catalog.js";
import { type Connection, indexMissingError } from "./connection.js";
import { toUserError } from "./failures.js";
import { enforceLockOrder, type Locks } from "./locks.js";

/** A build frees the write lock only for moments, so a waiter has to try often. */
const RETRY_MS = 2;
/** `Atomics.wait` on this is a sleep that blocks the thread. */
const NEVER_NOTIFIED = new Int32Array(new SharedArrayBuffer(4));

/** An index's database, behind its locks. It turns SQLite's errors into ones for the user. */
export class Store implements Locks {
  readonly connection: Connection;
  readonly #locks: Locks;
  #isClosed = false;

  constructor(connection: Connection, locks: Locks) {
    this.connection = connection;
    this.#locks = enforceLockOrder(locks, connection);
  }

  get #displayName(): string {
    return this.connection.file ?? "the database";
  }

  build(): () => void {
    return this.#translateErrors(() => this.#locks.build());
  }

  write<T>(section: (catalog: Catalog) => T): T {
    return this.#translateErrors(() => this.#locks.write(section));
  }

  snapshot<T>(section: (catalog: Catalog) => T): T {
    return this.#translateErrors(() => this.#locks.snapshot(section));
  }

  /** Returns the head, or throws `index_missing` if no generation is active. */
  activeHead(catalog: Catalog): Head & { active: number } {
    const head = catalog.head();
    if (head === null || head.active === null) throw indexMissingError(this.#displayName);
    return { ...head, active: head.active };
  }

  close(): void {
    this.#isClosed = true;
    this.connection.close();
  }

  #translateErrors<T>(action: () => T): T {
    if (this.#isClosed) throw new NoclobberError("closed", "The index has been closed. Open it again.");
    try {
      return action();
    } catch (error) {
      throw toUserError(error, this.#displayName);
    }
  }
}

function isWorthRetrying(error: unknown, deadline: number): boolean {
  return hasCode(error, "index_locked") && performance.now() < deadline;
}

/** Retries an action while the index is locked, for up to `timeoutMs`. The first try is made at once. */
export async function retryWhileLocked<T>(
  timeoutMs: number,
  signal: AbortSignal | undefined,
  action: () => T,
): Promise<T> {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    signal?.throwIfAborted();
    try {
      return action();
    } catch (error) {
      if (!isWorthRetrying(error, deadline)) throw error;
    }
    await setTimeout(RETRY_MS);
  }
}

/** As `retryWhileLocked`, but it blocks the thread. */
export function retryWhileLockedSync<T>(timeoutMs: number, action: () => T): T {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    try {
      return action();
    } catch (error) {
      if (!isWorthRetrying(error, deadline)) throw error;
    }
    Atomics.wait(NEVER_NOTIFIED, 0, 0, RETRY_MS);
  }
}
