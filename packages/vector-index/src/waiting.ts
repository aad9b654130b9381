import { NoclobberError } from "./errors.js";
import type { Seats } from "./seats.js";

/** A publication takes microseconds, which is less than it takes to sleep and wake. */
const SPINS = 2000;
/** How often a waiter looks whether the thread in its way has died. */
const SLICE_MS = 10;

/** One attempt to get a lock, with a deadline. */
export class Wait {
  readonly #seats: Seats;
  readonly #timeout: number;
  readonly #startedAt = performance.now();

  constructor(seats: Seats, timeout: number) {
    this.#seats = seats;
    this.#timeout = timeout;
  }

  /** Waits a little for a word to change. Returns false if it did not, because the thread at `seat` is dead. */
  pause(word: number, value: number, seat: number, obstacle: string): boolean {
    const { words } = this.#seats.heap;
    for (let spin = 0; spin < SPINS; spin++) if (Atomics.load(words, word) !== value) return true;
    const left = this.#timeout - (performance.now() - this.#startedAt);
    if (Atomics.wait(words, word, value, Math.min(left, SLICE_MS)) !== "timed-out") return true;
    if (seat > 0 && this.#seats.feelForDeath(seat)) return false;
    if (left > 0) return true;
    throw new NoclobberError(
      "lock_timeout",
      `After ${this.#timeout} ms, another thread was still ${obstacle}. Nothing was changed. Keep callbacks short, or raise lockTimeout.`,
    );
  }

  /** Returns once no live thread has a word of its seat at anything but 0 or `harmless`. */
  outlast(field: number, harmless: number, obstacle: string): void {
    const seats = this.#seats;
    for (let place = 0, seat = seats.at(0); seat !== 0; seat = seats.at(++place)) {
      for (;;) {
        const value = Atomics.load(seats.heap.words, seat + field);
        if (value === 0 || value === harmless || seats.isKnownDead(seat)) break;
        this.pause(seat + field, value, seat, obstacle);
      }
    }
  }
}
