// Turns violations, cycles and ties into the sentences of a report.
import { pluralize, quote, truncate } from "@noclobber/text";
import type { TimedOp } from "../op.js";
import { compareTimes } from "../time.js";
import type { Model } from "../trace.js";
import type { OpWindow } from "./report.js";
import type { ConflictEdge, Ties, Violation } from "./violation.js";

/** How many edges of a cycle its explanation spells out. The report's data has all of them. */
const MAX_EXPLAINED_EDGES = 6;

/** An op as a sentence names it: "planner (op3)". */
export function describeOp({ id, agent }: Pick<TimedOp, "id" | "agent">): string {
  return !agent || agent === id ? truncate(id) : `${truncate(agent)} (${truncate(id)})`;
}

/** An op with its times, as a picture labels it. */
export function describeWindow(op: OpWindow): string {
  return `${describeOp(op)}: read at ${truncate(String(op.read_at))}, committed at ${truncate(String(op.commit_at))}`;
}

/** One or two sentences that say what happened. */
export function explainViolation(violation: Violation, model: Model): string {
  const op = describeOp(violation.op);
  const key = quote(violation.key);
  if (violation.other === null) return explainSingleOp(violation, op, key);
  const other = describeOp(violation.other);
  switch (violation.anomaly) {
    case "stale_generation":
      return violation.overwrote
        ? `The write to ${key} by ${other} was lost to ${op}, which read it before that write and wrote over it afterwards.`
        : `${op} acted on a stale ${key}: ${other} changed it after that read and before the op finished.`;
    case "causal_cascade":
      return model === "paper"
        ? `${op} built on ${other}, which was aborted, yet its own work was kept.`
        : `${op} committed before ${other}, which it depends on, so its effect appeared before its cause.`;
    case "phantom_tool":
      return `${op} planned with the tool ${key}, which ${other} changed before the op finished.`;
    case "tool_effect_reorder": {
      const [first, second] =
        compareTimes(violation.op.commitAt, violation.other.commitAt) <= 0 ? [op, other] : [other, op];
      return `${first} and ${second} wrote ${key} while both were running, and nothing orders them, so timing decided whose write stayed.`;
    }
  }
}

function explainSingleOp({ anomaly }: Violation, op: string, key: string): string {
  if (anomaly === "phantom_tool")
    return `${op} planned to use the tool ${key}, which it saw when it read, but never used it.`;
  if (anomaly === "tool_effect_reorder")
    return `The effects of ${op} were committed in another order than it issued them, starting at ${key}.`;
  return `${op} read a value of ${key} that no other op had written by then. This is only a suspicion: the value may have been seeded, or be a tool's output.`;
}

function explainConflict({ from, to, kind, key }: ConflictEdge): string {
  if (kind === "rw") return `${describeOp(from)} read ${quote(key)} before ${describeOp(to)} wrote it`;
  return `${describeOp(from)} wrote ${quote(key)} before ${describeOp(to)} ${kind === "wr" ? "read" : "wrote"} it`;
}

export function explainCycle(conflicts: readonly ConflictEdge[]): string {
  const steps = conflicts.slice(0, MAX_EXPLAINED_EDGES).map(explainConflict);
  if (conflicts.length > steps.length)
    steps.push(`and so on for ${pluralize(conflicts.length - steps.length, "more step")}`);
  return `No serial order explains these ${conflicts.length} ops, since each must come before the next and the last before the first: ${steps.join("; ")}.`;
}

export function explainTies({ count: total, key, ops }: Ties): string {
  const others = total > 1 ? `, and of at least ${pluralize(total - 1, "more pair")}` : "";
  return `Equal times hide the order of ${describeOp(ops[0])} and ${describeOp(ops[1])} on ${quote(key)}${others}. An anomaly may go unseen: record with a finer clock.`;
}

export const SKIPPED_RANGES_WARNING =
  "The listed ranges hold so many contended keys that not all were followed, so a phantom may go unseen. Split the trace by time.";

export function explainPastHorizon(total: number, horizon: number): string {
  return `${pluralize(total, "op")} reached past the horizon of ${pluralize(horizon, "op")}, so findings may be missing or wrong. Raise the horizon, or analyse the whole trace.`;
}
