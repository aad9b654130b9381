// Tells a dead thread from a slow one without its help, since no handler runs in a worker that is terminated.
//
// Each thread keeps a stock of `Atomics.waitAsync` waiters on a word of its own, and a count of them. The engine drops
// those waiters when the thread ends. Another thread probes it by waking one: `Atomics.notify` says whether there was a
// waiter. If the count says that there should be one and there is none, the thread is dead for certain.

// The offsets of a thread's liveness words, which start at `base`.
const WAIT_WORD = 0;
const WAITER_COUNT = 1;
const LAST_PROBE_TIME = 2;
const IS_DEAD = 3;
export const LIVENESS_WORDS = 4;

const MAX_WAITERS = 48;
/**
 * Each probe uses up a waiter, and a busy thread cannot replace it. So each missing waiter lengthens the gap before the
 * next probe, which makes the stock last for about a day.
 */
const FIRST_GAP_MS = 5;
const GAP_GROWTH = 1.4;

/** Tops up the calling thread's waiters. `onProbed` runs, from the event loop, whenever one of them is used up. */
export function refillWaiters(words: Int32Array, base: number, onProbed: () => void): void {
  while (Atomics.load(words, base + WAITER_COUNT) < MAX_WAITERS) {
    void Promise.resolve(Atomics.waitAsync(words, base + WAIT_WORD, 0).value).then(onProbed);
    Atomics.add(words, base + WAITER_COUNT, 1);
  }
}

export function markDead(words: Int32Array, base: number): void {
  Atomics.store(words, base + IS_DEAD, 1);
  Atomics.notify(words, base + WAIT_WORD);
}

export function isKnownDead(words: Int32Array, base: number): boolean {
  return Atomics.load(words, base + IS_DEAD) === 1;
}

/** Probes a thread, if a probe is due. True means dead for certain. False means alive, or not known yet. */
export function probeIsDead(words: Int32Array, base: number): boolean {
  if (isKnownDead(words, base)) return true;
  const waiters = Atomics.load(words, base + WAITER_COUNT);
  // The time is kept in 32 bits, so the subtraction wraps around too.
  const now = Date.now() | 0;
  const gap = Math.abs((now - Atomics.load(words, base + LAST_PROBE_TIME)) | 0);
  const isTooSoon = waiters < MAX_WAITERS && gap < FIRST_GAP_MS * GAP_GROWTH ** (MAX_WAITERS - waiters);
  if (waiters === 0 || isTooSoon) return false;
  if (Atomics.compareExchange(words, base + WAITER_COUNT, waiters, waiters - 1) !== waiters) return false;
  Atomics.store(words, base + LAST_PROBE_TIME, now);
  if (Atomics.notify(words, base + WAIT_WORD, 1) === 0) Atomics.store(words, base + IS_DEAD, 1);
  return isKnownDead(words, base);
}
