import { NoclobberError } from "../errors.js";

/** A promise, with the means to settle it. */
export interface Deferred<Value = unknown> {
  readonly promise: Promise<Value>;
  resolve(value: Value): void;
  reject(error: unknown): void;
}

export function deferred<Value = unknown>(): Deferred<Value> {
  let resolve!: Deferred<Value>["resolve"];
  let reject!: Deferred<Value>["reject"];
  const promise = new Promise<Value>((onValue, onError) => {
    resolve = onValue;
    reject = onError;
  });
  return { promise, resolve, reject };
}

/** Rejects a promise because its run has ended. If nobody awaits it, that is no unhandled rejection. */
export function abandon({ promise, reject }: Deferred): void {
  promise.catch(() => {});
  reject(new NoclobberError("run_ended", "This run has ended, so its tasks cannot go on."));
}
