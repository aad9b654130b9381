/** The signals that end a command that follows or watches. */
export const STOP_SIGNALS = ["SIGINT", "SIGTERM"] as const;

/** Resolves at the first of those signals. */
export function untilStopped(): Promise<unknown> {
  return new Promise((resolve) => {
    for (const signal of STOP_SIGNALS) process.once(signal, resolve);
  });
}
