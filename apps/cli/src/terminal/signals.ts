/** What ends a command that follows or watches. */
export const STOP_SIGNALS = ["SIGINT", "SIGTERM"] as const;

export function untilStopped(): Promise<unknown> {
  return new Promise((resolve) => {
    for (const signal of STOP_SIGNALS) process.once(signal, resolve);
  });
}
