import { openSync, readFileSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";

/**
 * A logical clock that all roles share, on which each marks where its work begins and ends. Threads mark a shared
 * counter; processes append to one file, whose order the system keeps.
 */
export type SharedClock = { counters: Int32Array } | { file: string };

const [BUSY, OVERLAPS] = [0, 1];

export function createClock(folder: string | null): SharedClock {
  if (folder === null) return { counters: new Int32Array(new SharedArrayBuffer(8)) };
  const file = join(folder, "clock");
  writeFileSync(file, "");
  return { file };
}

/** Returns the function with which a role marks that it has become busy, or idle. */
export function markerOf(clock: SharedClock): (isBusy: boolean) => void {
  if ("file" in clock) {
    const file = openSync(clock.file, "a");
    return (isBusy) => void writeSync(file, Uint8Array.of(Number(isBusy)));
  }
  const { add } = Atomics;
  return (isBusy) => {
    const others = add(clock.counters, BUSY, isBusy ? 1 : -1);
    if (isBusy && others > 0) add(clock.counters, OVERLAPS, 1);
  };
}

/** How many times a role began work while another was at work. */
export function countOverlaps(clock: SharedClock): number {
  if ("counters" in clock) return Atomics.load(clock.counters, OVERLAPS);
  let busy = 0;
  let overlaps = 0;
  for (const mark of readFileSync(clock.file)) {
    if (mark === 1 && busy > 0) overlaps++;
    busy += mark === 1 ? 1 : -1;
  }
  return overlaps;
}
