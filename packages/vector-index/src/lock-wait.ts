import { NoclobberError } from "./errors.js";
import type { ThreadTable } from "./thread-table.js";

/**
 * A waiter spins this often before it sleeps. A publication takes microseconds, which is less than it takes to sleep
 * and wake.
 */
const SPINS = 2000;
/** How often a waiter looks whether the thread in its way has died. */
const PROBE_INTERVAL_MS = 10;

/** One attempt to get a lock, with a deadline. */
export class LockWait {
  readonly #threads: ThreadTable;
  readonly #timeout: number;
  readonly #startedAt = performance.now();

  constructor(threads: ThreadTable, timeout: number) {
    this.#threads = threads;
    this.#timeout = timeout;
  }

  /**
   * Waits a little for a word to stop being `value`. Returns false if `blocker`, the thread in the way, is found to be
   * dead. `activity` says what that thread is doing, for the error after the deadline.
   */
  waitForChange(word: number, value: number, blocker: number, activity: string): boolean {
    const { words } = this.#threads.heap;
    for (let spin = 0; spin < SPINS; spin++) if (Atomics.load(words, word) !== value) return true;
    const remainingMs = this.#timeout - (performance.now() - this.#startedAt);
    if (Atomics.wait(words, word, value, Math.min(remainingMs, PROBE_INTERVAL_MS)) !== "timed-out") return true;
    if (blocker > 0 && this.#threads.probeIsDead(blocker)) return false;
    if (remainingMs > 0) return true;
    throw new NoclobberError(
      "lock_timeout",
      `After ${this.#timeout} ms, another thread was still ${activity}. Nothing was changed. Keep callbacks short, or raise lockTimeout.`,
    );
  }

  /** Waits until each live thread has 0 or `ignoredValue` in the word at offset `field` of its own words. */
  waitForThreads(field: number, ignoredValue: number, activity: string): void {
    const threads = this.#threads;
    for (let entry = 0, thread = threads.threadAt(0); thread !== 0; thread = threads.threadAt(++entry)) {
      for (;;) {
        const value = Atomics.load(threads.heap.words, thread + field);
        if (value === 0 || value === ignoredValue || threads.isKnownDead(thread)) break;
        this.waitForChange(thread + field, value, thread, activity);
      }
    }
  }
}
