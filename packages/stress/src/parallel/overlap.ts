import { openSync, readFileSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";

/**
 * Where each role marks the start and the end of its work, so that overlaps can be counted. Threads share two counters.
 * Processes append one byte for each mark to a file, and the system keeps those in order.
 */
export type OverlapLog = { counters: Int32Array } | { file: string };

// The indices of the two counters.
const BUSY = 0;
const OVERLAPS = 1;

export function createOverlapLog(folder: string | null): OverlapLog {
  if (folder === null) return { counters: new Int32Array(new SharedArrayBuffer(2 * Int32Array.BYTES_PER_ELEMENT)) };
  const file = join(folder, "clock");
  writeFileSync(file, "");
  return { file };
}

/** Returns the function with which a role marks that it has become busy, or idle. */
export function createBusyMarker(log: OverlapLog): (isBusy: boolean) => void {
  if ("file" in log) {
    const file = openSync(log.file, "a");
    return (isBusy) => void writeSync(file, Uint8Array.of(Number(isBusy)));
  }
  // Taken now, because the race detector replaces a watched thread's Atomics functions.
  const { add } = Atomics;
  return (isBusy) => {
    const others = add(log.counters, BUSY, isBusy ? 1 : -1);
    if (isBusy && others > 0) add(log.counters, OVERLAPS, 1);
  };
}

/** How many times a role began work while another was at work. */
export function countOverlaps(log: OverlapLog): number {
  if ("counters" in log) return Atomics.load(log.counters, OVERLAPS);
  let busy = 0;
  let overlaps = 0;
  for (const mark of readFileSync(log.file)) {
    if (mark === 1 && busy > 0) overlaps++;
    busy += mark === 1 ? 1 : -1;
  }
  return overlaps;
}
