import { type Problem, problem, problemOf } from "../result.js";
import { startTimer, stopTimer } from "../scheduler/host.js";

/** Waits for `work`, or gives `onLate()` after `timeout` milliseconds. Rejects if `signal` aborts. */
export async function withDeadline<T>(
  work: Promise<T>,
  timeout: number,
  signal: AbortSignal | undefined,
  onLate: () => T,
): Promise<T> {
  signal?.throwIfAborted();
  const finished = new AbortController();
  let timer: ReturnType<typeof startTimer> | undefined;
  const interruption = new Promise<T>((resolve, reject) => {
    timer = startTimer(() => resolve(onLate()), timeout);
    signal?.addEventListener("abort", () => reject(signal.reason), { signal: finished.signal });
  });
  try {
    return await Promise.race([work, interruption]);
  } finally {
    stopTimer(timer);
    finished.abort();
  }
}

/** Runs an oracle, and returns what it found wrong, which may be that it never ends. */
export function consult(
  oracle: () => unknown,
  timeout: number,
  signal: AbortSignal | undefined,
): Promise<Problem | null> {
  const checked = (async () => oracle())().then(() => null, problemOf);
  return withDeadline(checked, timeout, signal, () =>
    problem("hang", `The oracle was still running after ${timeout} ms.`),
  );
}
