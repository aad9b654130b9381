import { setTimeout } from "node:timers/promises";
import { failedWith } from "@noclobber/errors";

const MAX_TRIES = 5;
const FIRST_DELAY_MS = 100;

export type Sleep = (milliseconds: number, signal: AbortSignal | undefined) => Promise<unknown>;

/** Sleeps for half to one and a half times as long as asked, so that clients which collided do not collide again. */
export const sleepWithJitter: Sleep = (milliseconds, signal) =>
  setTimeout(milliseconds * (0.5 + Math.random()), null, { signal });

const TRANSIENT_CODES = ["remote_unreachable", "remote_busy", "EBUSY", "EAGAIN", "EMFILE"];
const permanentErrors = new WeakSet<object>();

/** Marks an error as not worth a retry, although its code is one of the transient ones. */
export function markAsPermanent(error: Error): void {
  permanentErrors.add(error);
}

function isTransient(error: unknown): boolean {
  return failedWith(error, ...TRANSIENT_CODES) && !(error instanceof Error && permanentErrors.has(error));
}

/** Retries a transient error, with exponential back-off. Every change is conditional, so it is safe to repeat one. */
export async function withRetries<T>(
  action: () => Promise<T>,
  sleep: Sleep,
  signal: AbortSignal | undefined,
): Promise<T> {
  for (let tries = 1; ; tries++) {
    signal?.throwIfAborted();
    try {
      return await action();
    } catch (error) {
      if (tries === MAX_TRIES || !isTransient(error)) throw error;
    }
    await sleep(FIRST_DELAY_MS * 2 ** (tries - 1), signal);
  }
}
