// A connection can go silent with no reset, and then only a timer ends the wait for it.
import { Failure } from "./failures.js";

const MAX_TIMER_MS = 2 ** 31 - 1;
/** A rate below that at which even a busy server takes rows in, with their trigrams and vectors to index. */
const CHARACTERS_PER_MS = 50;

export function millisecondsUntil(deadline: number): number {
  return Math.max(1, Math.ceil(deadline - performance.now()));
}

/** How long a healthy server may stay silent while it receives and stores a statement's values. */
export function millisecondsToWrite(values: readonly unknown[]): number {
  const lengths = values.map((value) => (typeof value === "string" ? value.length : 0));
  return lengths.reduce((sum, length) => sum + length, 0) / CHARACTERS_PER_MS;
}

/** Rejects if `work` has not settled after `milliseconds`. If `progress` has changed meanwhile, it waits that long again. */
export function unlessSilent<Value>(
  work: Promise<Value>,
  milliseconds: number,
  progress = (): unknown => null,
): Promise<Value> {
  if (milliseconds >= MAX_TIMER_MS) return work;
  return new Promise((resolve, reject) => {
    let lastProgress = progress();
    const giveUp = (): void => {
      if (progress() === lastProgress) reject(Failure.silence(milliseconds));
      else timer.refresh();
      lastProgress = progress();
    };
    // If this process was busy, the answer may be waiting to be read. That happens before an immediate runs.
    const timer = setTimeout(() => (check = setImmediate(giveUp)), milliseconds);
    let check: NodeJS.Immediate | undefined;
    work.then(resolve, reject).finally(() => {
      clearTimeout(timer);
      clearImmediate(check);
    });
  });
}
