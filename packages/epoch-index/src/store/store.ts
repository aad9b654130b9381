import { setTimeout } from "node:timers/promises";
import { hasCode, NoclobberError } from "../errors.js";
import type { Catalog, Head } from "./catalog.js";
import { type Connection, missing } from "./connection.js";
import { explained } from "./failures.js";
import { inOrder, type Locks } from "./locks.js";

/** A build frees the write lock only for moments, so a waiter has to look often. */
const RETRY_MS = 2;
const NEVER_NOTIFIED = new Int32Array(new SharedArrayBuffer(4));

/** An index's database, behind its locks. Its errors are worded for the user. */
export class Store implements Locks {
  readonly connection: Connection;
  readonly #locks: Locks;
  #isClosed = false;

  constructor(connection: Connection, locks: Locks) {
    this.connection = connection;
    this.#locks = inOrder(locks, connection);
  }

  get #place(): string {
    return this.connection.file ?? "the database";
  }

  build(): () => void {
    return this.#attempt(() => this.#locks.build());
  }

  write<T>(section: (catalog: Catalog) => T): T {
    return this.#attempt(() => this.#locks.write(section));
  }

  snapshot<T>(section: (catalog: Catalog) => T): T {
    return this.#attempt(() => this.#locks.snapshot(section));
  }

  /** The head of an index that has an active generation. */
  activeHead(catalog: Catalog): Head & { active: number } {
    const head = catalog.head();
    if (head === null || head.active === null) throw missing(this.#place);
    return head as Head & { active: number };
  }

  close(): void {
    this.#isClosed = true;
    this.connection.close();
  }

  #attempt<T>(action: () => T): T {
    if (this.#isClosed) throw new NoclobberError("closed", "The index has been closed. Open it again.");
    try {
      return action();
    } catch (error) {
      throw explained(error, this.#place);
    }
  }
}

function isWorthRetrying(error: unknown, deadline: number): boolean {
  return hasCode(error, "index_locked") && performance.now() < deadline;
}

/** Tries again while the index is locked, for up to `timeout` milliseconds. The first try is made at once. */
export async function patiently<T>(timeout: number, signal: AbortSignal | undefined, action: () => T): Promise<T> {
  for (const deadline = performance.now() + timeout; ; await setTimeout(RETRY_MS)) {
    signal?.throwIfAborted();
    try {
      return action();
    } catch (error) {
      if (!isWorthRetrying(error, deadline)) throw error;
    }
  }
}

/** The same, blocking the thread. */
export function patientlyNow<T>(timeout: number, action: () => T): T {
  for (const deadline = performance.now() + timeout; ; Atomics.wait(NEVER_NOTIFIED, 0, 0, RETRY_MS)) {
    try {
      return action();
    } catch (error) {
      if (!isWorthRetrying(error, deadline)) throw error;
    }
  }
}
