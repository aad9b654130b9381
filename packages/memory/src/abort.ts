// Listening to an AbortSignal that many calls may share.

/** Node warns of a leak past ten listeners on a signal, so all of a signal's callbacks share one listener. */
const callbacksBySignal = new WeakMap<AbortSignal, Set<() => void>>();

function callbacksFor(signal: AbortSignal): Set<() => void> {
  const existing = callbacksBySignal.get(signal);
  if (existing !== undefined) return existing;
  const callbacks = new Set<() => void>();
  callbacksBySignal.set(signal, callbacks);
  signal.addEventListener("abort", () => {
    for (const callback of callbacks) callback();
  });
  return callbacks;
}

/** Calls `callback` when `signal` aborts. Returns a function that stops listening. */
export function onAbort(signal: AbortSignal, callback: () => void): () => void {
  const callbacks = callbacksFor(signal);
  callbacks.add(callback);
  return () => callbacks.delete(callback);
}

/** Settles as `work` does, or rejects as soon as `signal` aborts. The work itself goes on, so it must write nothing. */
export function unlessAborted<Value>(work: Promise<Value>, signal: AbortSignal | undefined): Promise<Value> {
  if (signal === undefined) return work;
  return new Promise((resolve, reject) => {
    if (signal.aborted) reject(signal.reason);
    const stopListening = onAbort(signal, () => reject(signal.reason));
    work.then(resolve, reject).finally(stopListening);
  });
}
