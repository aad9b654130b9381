// Polls a scope's head on behalf of all in this process who wait for it to change: watchers, contenders and
// dispatchers.
import type { Head } from "../model/head.js";
import { readHead } from "../storage/head.js";
import type { Database } from "../store.js";

interface Waiter {
  isDue(head: Head): boolean;
  /** How many milliseconds may pass between two polls. */
  readonly interval: number;
  /** With true, this waiter does not keep the process alive. */
  readonly isBackground: boolean;
}

export class HeadPoller {
  readonly #database: Database;
  readonly #scope: string;
  /** Each waiter, and the function that ends its wait. */
  readonly #waiters = new Map<Waiter, () => void>();
  #timer: NodeJS.Timeout | undefined;
  /** When the next poll is due, by `performance.now()`. */
  #nextPollAt = Infinity;
  #isPolling = false;

  constructor(database: Database, scope: string) {
    this.#database = database;
    this.#scope = scope;
    database.pollers.set(scope, this);
  }

  /** Resolves once the waiter is due, the head cannot be read, or `signal` aborts. */
  waitUntil(waiter: Waiter, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      this.#waiters.set(waiter, resolve);
      signal.addEventListener("abort", () => this.#release(waiter));
      this.#pollWithin(waiter.interval);
    });
  }

  /** Polls at once. Call it when this process has written, so that its own waiters need not wait for the timer. */
  wake(): void {
    this.#pollWithin(0);
  }

  #pollWithin(milliseconds: number): void {
    const pollAt = performance.now() + milliseconds;
    if (pollAt < this.#nextPollAt) {
      this.#nextPollAt = pollAt;
      if (!this.#isPolling) this.#setTimer();
    } else if (this.#hasForegroundWaiter) {
      this.#timer?.ref();
    }
  }

  #setTimer(): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.#poll(), Math.max(0, this.#nextPollAt - performance.now()));
    if (!this.#hasForegroundWaiter) this.#timer.unref();
  }

  get #hasForegroundWaiter(): boolean {
    return [...this.#waiters.keys()].some(({ isBackground }) => !isBackground);
  }

  async #poll(): Promise<void> {
    this.#isPolling = true;
    this.#nextPollAt = Infinity;
    // A waiter that is added during the read may already know a later head, so this poll is not for it.
    const waiting = [...this.#waiters.keys()];
    const options = { scope: this.#scope, isBrief: true };
    const head = await this.#database.driver.readCommitted(readHead, options).catch(() => null);
    for (const waiter of waiting) if (head === null || waiter.isDue(head)) this.#release(waiter);
    this.#isPolling = false;
    for (const { interval } of this.#waiters.keys())
      this.#nextPollAt = Math.min(this.#nextPollAt, performance.now() + interval);
    if (this.#waiters.size > 0) this.#setTimer();
  }

  #release(waiter: Waiter): void {
    this.#waiters.get(waiter)?.();
    const wasWaiting = this.#waiters.delete(waiter);
    if (!wasWaiting || this.#waiters.size > 0) return;
    clearTimeout(this.#timer);
    this.#database.pollers.delete(this.#scope);
  }
}
