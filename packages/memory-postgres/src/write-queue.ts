// The server runs a scope's writes one at a time anyway. Waiting here keeps their order, and leaves connections for others.
import { unlessSilent } from "./timeouts.js";

/** One scope's writes that take the lock. */
export class WriteQueue {
  #last: Promise<unknown> = Promise.resolve();
  #length = 0;
  #successes = 0;
  #lastError: unknown;

  get isEmpty(): boolean {
    return this.#length === 0;
  }

  /** Resolves once every write so far has ended. */
  get drained(): Promise<unknown> {
    return this.#last;
  }

  /**
   * Runs `write` after those before it. If none of them succeeds for `timeoutMs`, it throws what `timedOut` makes of
   * the last one's error, which is undefined if none has failed.
   */
  run<Value>(write: () => Promise<Value>, timeoutMs: number, timedOut: (error: unknown) => Error): Promise<Value> {
    const earlier = this.#last;
    const result = unlessSilent(earlier, timeoutMs, () => this.#successes).then(write, () => {
      throw timedOut(this.#lastError);
    });
    this.#length++;
    const counted = result.then(
      () => this.#successes++,
      (error) => (this.#lastError = error),
    );
    this.#last = Promise.all([earlier, counted.finally(() => this.#length--)]).then(() => {});
    return result;
  }
}
