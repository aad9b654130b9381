// Tells a dead thread from a slow one, without its help: no handler runs in a worker that is terminated.
//
// A thread leaves `Atomics.waitAsync` waiters, its beats, on a word. The engine drops them when the thread ends, and
// `Atomics.notify` says whether it found one. So a thread whose counted beat is missing is dead, for certain.

/** The words of a pulse, from its first. */
const [WAITERS, BEATS, FELT_AT, IS_DEAD] = [0, 1, 2, 3];
export const PULSE_WORDS = 4;

const FULL = 48;
/** Each beat that a busy thread has not replaced lengthens the gap before the next is spent, so they last a day. */
const FIRST_GAP_MS = 5;
const GAP_GROWTH = 1.4;

/** Replaces the calling thread's spent beats. `onSpent` runs, from the event loop, when another goes. */
export function keepPulse(words: Int32Array, pulse: number, onSpent: () => void): void {
  while (Atomics.load(words, pulse + BEATS) < FULL) {
    void Promise.resolve(Atomics.waitAsync(words, pulse + WAITERS, 0).value).then(onSpent);
    Atomics.add(words, pulse + BEATS, 1);
  }
}

export function stopPulse(words: Int32Array, pulse: number): void {
  Atomics.store(words, pulse + IS_DEAD, 1);
  Atomics.notify(words, pulse + WAITERS);
}

export function isKnownDead(words: Int32Array, pulse: number): boolean {
  return Atomics.load(words, pulse + IS_DEAD) === 1;
}

/** Spends a beat, if one is due. True is certain; false means alive, or not known yet. */
export function feelForDeath(words: Int32Array, pulse: number): boolean {
  if (isKnownDead(words, pulse)) return true;
  const beats = Atomics.load(words, pulse + BEATS);
  const now = Date.now() | 0;
  const gap = Math.abs((now - Atomics.load(words, pulse + FELT_AT)) | 0);
  if (beats === 0 || (beats < FULL && gap < FIRST_GAP_MS * GAP_GROWTH ** (FULL - beats))) return false;
  if (Atomics.compareExchange(words, pulse + BEATS, beats, beats - 1) !== beats) return false;
  Atomics.store(words, pulse + FELT_AT, now);
  if (Atomics.notify(words, pulse + WAITERS, 1) === 0) Atomics.store(words, pulse + IS_DEAD, 1);
  return isKnownDead(words, pulse);
}
