/** Gives the present time, as a trace holds it. */
export type Clock = () => number | bigint | string;

interface Globals {
  process?: { hrtime?: { bigint?: () => bigint } };
}

function readNanoseconds(): bigint {
  // Node's monotonic clock is the system's, so all processes agree. A browser has only its time origin to go by.
  const systemTime = (globalThis as Globals).process?.hrtime?.bigint?.();
  if (systemTime !== undefined) return systemTime;
  const microseconds = Math.round((performance.timeOrigin + performance.now()) * 1000);
  return BigInt(microseconds) * 1000n;
}

let lastReading = 0n;

/** The host's time in nanoseconds. It never repeats within a thread, since a tie would hide the order of two calls. */
export function hostClock(): bigint {
  const now = readNanoseconds();
  lastReading = now > lastReading ? now : lastReading + 1n;
  return lastReading;
}

/** A time that `JSON.stringify` can write without loss. */
export function toJsonTime(time: ReturnType<Clock>): number | string {
  if (typeof time !== "bigint") return time;
  return time <= Number.MAX_SAFE_INTEGER ? Number(time) : String(time);
}
