/** Gives the present time, as a trace holds it. */
export type Clock = () => number | bigint | string;

interface Host {
  process?: { hrtime?: { bigint?: () => bigint } };
}

function nanoseconds(): bigint {
  // Node's monotonic clock is the system's, the same for all processes. A browser has nothing better than its origin.
  return (
    (globalThis as Host).process?.hrtime?.bigint?.() ??
    BigInt(Math.round((performance.timeOrigin + performance.now()) * 1e3)) * 1000n
  );
}

let last = 0n;

/** The host's time in nanoseconds. It never repeats within a thread, since a tie would hide the order of two calls. */
export function hostClock(): bigint {
  const now = nanoseconds();
  last = now > last ? now : last + 1n;
  return last;
}

/** A time that `JSON.stringify` can write without loss. */
export function toJsonTime(time: ReturnType<Clock>): number | string {
  if (typeof time !== "bigint") return time;
  return time <= Number.MAX_SAFE_INTEGER ? Number(time) : String(time);
}
