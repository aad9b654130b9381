import type { ScheduleOp } from "@noclobber/anomaly";
import type { Trace } from "./trace.js";

export function jsonLines(ops: readonly object[]): string {
  return ops.map((op) => JSON.stringify(op)).join("\n");
}

const op = (id: string, agent: string, read_at: number, commit_at: number, more: Partial<ScheduleOp>): ScheduleOp => ({
  id,
  agent,
  read_at,
  commit_at,
  ...more,
});
const edits = (key: string): Partial<ScheduleOp> => ({ read_set: [key], write_set: [key] });

export const FIRST_EXAMPLE = jsonLines([
  op("op1", "planner", 2, 12, edits("plan")),
  op("op2", "critic", 5, 9, edits("plan")),
]);

export const EXAMPLES: Record<string, string> = {
  "Lost write": FIRST_EXAMPLE,
  "Effect before its cause": jsonLines([
    op("op1", "researcher", 2, 12, edits("facts")),
    op("op2", "writer", 5, 9, { ...edits("report"), depends_on: ["op1"] }),
  ]),
  "Tool changed in use": jsonLines([
    op("op1", "planner", 2, 12, { ...edits("plan"), tools_read: ["send_mail"] }),
    op("op2", "admin", 5, 9, { tools_written: ["send_mail"] }),
  ]),
  "Unordered writes": jsonLines([
    op("op1", "builder", 2, 10, { read_set: ["log"], write_set: ["log", "status"] }),
    op("op2", "tester", 6, 14, { write_set: ["status"] }),
  ]),
  "Write skew": jsonLines([
    op("op1", "ann", 2, 10, { read_set: ["ann_on_call", "bob_on_call"], write_set: ["ann_on_call"] }),
    op("op2", "bob", 5, 13, { read_set: ["ann_on_call", "bob_on_call"], write_set: ["bob_on_call"] }),
  ]),
  "Taking turns": jsonLines([op("op1", "planner", 2, 7, edits("plan")), op("op2", "critic", 10, 15, edits("plan"))]),
};

/** Undefined if the trace is the user's own, or an example that they have changed. */
export function findExampleName(trace: Trace): string | undefined {
  return Object.keys(EXAMPLES).find((name) => EXAMPLES[name] === trace);
}
