// Long work is a generator of write transactions. So one description of it runs both with and without blocking.
import { setImmediate } from "node:timers/promises";
import type { Catalog } from "./store/catalog.js";
import { patiently, patientlyNow, type Store } from "./store/store.js";

export type Work<T> = Generator<(catalog: Catalog) => unknown, T, unknown>;

/** One write transaction. */
export function* step<T>(section: (catalog: Catalog) => T): Work<T> {
  return (yield section) as T;
}

/** Lets the event loop run between the steps. */
export async function perform<T>(
  work: Work<T>,
  store: Store,
  timeout: number,
  signal: AbortSignal | undefined,
): Promise<T> {
  let next = work.next();
  while (!next.done) {
    const section = next.value;
    const result = await patiently(timeout, signal, () => store.write(section));
    await setImmediate();
    next = work.next(result);
  }
  return next.value;
}

/** Runs each step through `write`. */
export function performNow<T>(work: Work<T>, write: (section: (catalog: Catalog) => unknown) => unknown): T {
  let next = work.next();
  while (!next.done) next = work.next(write(next.value));
  return next.value;
}

export function performBlocking<T>(work: Work<T>, store: Store, timeout: number): T {
  return performNow(work, (section) => patientlyNow(timeout, () => store.write(section)));
}
