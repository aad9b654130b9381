// Notices that an attempt can no longer commit while its callback still runs, so that its model call can stop.
import { validateReadsSoFar } from "../commit/validate.js";
import { isUnavailable } from "../errors.js";
import type { Conflict } from "../model/conflict.js";
import { type Head, mayHaveExpired } from "../model/head.js";
import type { Store, WaitOptions } from "../store.js";
import type { Reader } from "./reader.js";

const POLL_MS = 25;

/**
 * Resolves with the conflict once something that was read has changed. It rejects when `signal` aborts, or the store is
 * closed.
 */
export async function waitForConflict(
  store: Store,
  reader: Reader,
  options: Omit<WaitOptions, "interval">,
): Promise<Conflict> {
  // Up to this commit, the first `size` reads are known to hold.
  let checked = { seq: 0, size: 0 };
  const isDue = (head: Head): boolean =>
    reader.reads.size > 0 &&
    (head.seq !== checked.seq || reader.reads.size !== checked.size || mayHaveExpired(head, head.now));
  for (;;) {
    await store.waitUntil(isDue, { ...options, interval: POLL_MS });
    const { snapshot } = reader;
    if (snapshot === null) continue;
    const { size } = reader.reads;
    const readSet = reader.reads.build();
    const checkedThrough = size === checked.size ? Math.max(checked.seq, snapshot.seq) : snapshot.seq;
    try {
      const { seq, conflict } = await store.read(function* (session, head) {
        return { seq: head.seq, conflict: yield* validateReadsSoFar(session, head, readSet, snapshot, checkedThrough) };
      });
      if (conflict !== null) return conflict;
      checked = { seq, size };
    } catch (error) {
      if (!isUnavailable(error)) throw error;
    }
  }
}
