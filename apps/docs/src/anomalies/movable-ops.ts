// Puts a small trace's ops on the scale of the sliders, and turns them back into a trace once they have been moved.
import type { ScheduleOp, TraceOp } from "@noclobber/anomaly";
import { axisOf, type OpWindow } from "@noclobber/anomaly/internal";
import { jsonLines } from "./examples.js";

/** The sliders run from 0 to this. */
export const LAST_STEP = 24;

/** An op, and its times as steps of the sliders. */
export interface MovableOp {
  readonly op: TraceOp;
  readonly read: number;
  readonly commit: number;
}

/** `parseTrace` gives every time as a number or a string. */
function toShownTime(time: ScheduleOp["read_at"]): number | string {
  return typeof time === "string" ? time : Number(time ?? 0);
}

function toWindow(op: TraceOp): OpWindow {
  const isPaper = "read_time" in op;
  return {
    id: String(op.id),
    agent: op.agent ?? null,
    read_at: toShownTime(isPaper ? op.read_time : op.read_at),
    commit_at: toShownTime(isPaper ? op.write_time : op.commit_at),
  };
}

/** Times that do not fit the sliders are spread over them in their order, which keeps every finding. */
export function toMovableOps(ops: readonly TraceOp[]): MovableOp[] {
  const { times, stepOf } = axisOf(ops.map(toWindow));
  const timesFit = times.every((time) => Number.isInteger(time) && Number(time) <= LAST_STEP);
  const spacing = Math.floor(LAST_STEP / (times.length + 1));
  const toStep = (time: number | string): number => (timesFit ? Number(time) : (stepOf(time) + 1) * spacing);
  return ops.map((op) => {
    const { read_at, commit_at } = toWindow(op);
    return { op, read: toStep(read_at), commit: toStep(commit_at) };
  });
}

function toTraceOp({ op, read, commit }: MovableOp): object {
  if ("read_time" in op) return { ...op, read_time: read, write_time: commit };
  const fields = Object.entries(op).filter(([, value]) => !Array.isArray(value) || value.length > 0);
  return { ...Object.fromEntries(fields), read_at: read, commit_at: commit };
}

export function toTraceText(ops: readonly MovableOp[]): string {
  return jsonLines(ops.map(toTraceOp));
}
