import type { OpWindow } from "../report/report.js";
import { compareFormattedTimes } from "../time.js";

/** The distinct times of some ops, as evenly spaced steps: only their order matters, and a gap of 1 ns must show. */
export interface Axis {
  readonly times: readonly (number | string)[];
  stepOf(time: number | string): number;
}

export function axisOf(ops: readonly OpWindow[]): Axis {
  const times = [...new Set(ops.flatMap((op) => [op.read_at, op.commit_at]))].sort(compareFormattedTimes);
  const steps = new Map(times.map((time, step) => [time, step]));
  return { times, stepOf: (time) => steps.get(time) ?? 0 };
}
