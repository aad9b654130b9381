// Long work, such as a build, is written as a generator that yields write transactions. The same generator can then be
// run asynchronously, or synchronously for `promote` and `rollback`.
import { setImmediate } from "node:timers/promises";
import type { Catalog } from "./store/catalog.js";
import { retryWhileLocked, retryWhileLockedSync, type Store } from "./store/store.js";

export type Work<T> = Generator<(catalog: Catalog) => unknown, T, unknown>;

/** Runs `section` in one write transaction, and gives its result. */
export function* inTransaction<T>(section: (catalog: Catalog) => T): Work<T> {
  return (yield section) as T;
}

/** Runs work asynchronously, and lets the event loop run between its transactions. */
export async function runWork<T>(
  work: Work<T>,
  store: Store,
  timeoutMs: number,
  signal: AbortSignal | undefined,
): Promise<T> {
  let next = work.next();
  while (!next.done) {
    const section = next.value;
    const result = await retryWhileLocked(timeoutMs, signal, () => store.write(section));
    await setImmediate();
    next = work.next(result);
  }
  return next.value;
}

/** Runs work synchronously, and hands each of its transactions to `write`. */
export function runWorkWith<T>(work: Work<T>, write: (section: (catalog: Catalog) => unknown) => unknown): T {
  let next = work.next();
  while (!next.done) next = work.next(write(next.value));
  return next.value;
}

export function runWorkBlocking<T>(work: Work<T>, store: Store, timeoutMs: number): T {
  return runWorkWith(work, (section) => retryWhileLockedSync(timeoutMs, () => store.write(section)));
}
