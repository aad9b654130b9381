import { NoclobberError } from "../errors.js";

/** A promise, with the means to settle it. */
export interface Deferred {
  readonly promise: Promise<unknown>;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

export function deferred(): Deferred {
  let resolve!: Deferred["resolve"];
  let reject!: Deferred["reject"];
  const promise = new Promise((onValue, onError) => {
    resolve = onValue;
    reject = onError;
  });
  return { promise, resolve, reject };
}

/** Rejects a promise whose run has ended. Nobody need be waiting for it. */
export function abandon({ promise, reject }: Deferred): void {
  promise.catch(() => {});
  reject(new NoclobberError("run_ended", "This run has ended, so its tasks cannot go on."));
}
