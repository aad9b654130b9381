import { createProblem, type Problem, problemFromThrown } from "../result.js";
import { startTimer, stopTimer } from "../scheduler/event-loop.js";

/** Waits for `work`, or resolves with `onTimeout()` after `timeoutMs` milliseconds. Rejects if `signal` aborts. */
export async function withDeadline<T>(
  work: Promise<T>,
  timeoutMs: number,
  signal: AbortSignal | undefined,
  onTimeout: () => T,
): Promise<T> {
  signal?.throwIfAborted();
  const finished = new AbortController();
  let timer: ReturnType<typeof startTimer> | undefined;
  const interruption = new Promise<T>((resolve, reject) => {
    timer = startTimer(() => resolve(onTimeout()), timeoutMs);
    signal?.addEventListener("abort", () => reject(signal.reason), { signal: finished.signal });
  });
  try {
    return await Promise.race([work, interruption]);
  } finally {
    stopTimer(timer);
    finished.abort();
  }
}

/** Runs the user's check. Returns what it threw, or a hang if it does not end in time, or null if it passed. */
export function runOracle(
  oracle: () => unknown,
  timeoutMs: number,
  signal: AbortSignal | undefined,
): Promise<Problem | null> {
  const checked = (async () => oracle())().then(() => null, problemFromThrown);
  return withDeadline(checked, timeoutMs, signal, () =>
    createProblem("hang", `The oracle was still running after ${timeoutMs} ms.`),
  );
}
