import { pluralize, quote, truncate } from "@noclobber/text";
import type { Span } from "../op.js";
import { compareTimes } from "../time.js";
import type { Model } from "../trace.js";
import type { Clash, Conflict, Ties } from "./clash.js";
import type { OpWindow } from "./report.js";

/** The edges of a cycle that its explanation spells out. All are in the data. */
const MAX_EXPLAINED_EDGES = 6;

/** An op as a sentence names it: "planner (op3)". */
export function nameOf({ id, agent }: Pick<Span, "id" | "agent">): string {
  return !agent || agent === id ? truncate(id) : `${truncate(agent)} (${truncate(id)})`;
}

/** An op with its times, as a picture labels it. */
export function describeWindow(op: OpWindow): string {
  return `${nameOf(op)}: read at ${truncate(String(op.read_at))}, committed at ${truncate(String(op.commit_at))}`;
}

/** One or two sentences that say what happened. */
export function explainClash(clash: Clash, model: Model): string {
  const [op, key] = [nameOf(clash.op), quote(clash.key)];
  if (clash.other === null) return explainSingleOp(clash, op, key);
  const other = nameOf(clash.other);
  switch (clash.anomaly) {
    case "stale_generation":
      return clash.overwrote
        ? `The write to ${key} by ${other} was lost to ${op}, which read it before that write and wrote over it afterwards.`
        : `${op} acted on a stale ${key}: ${other} changed it after that read and before the op finished.`;
    case "causal_cascade":
      return model === "paper"
        ? `${op} built on ${other}, which was aborted, yet its own work was kept.`
        : `${op} committed before ${other}, which it depends on, so its effect appeared before its cause.`;
    case "phantom_tool":
      return `${op} planned with the tool ${key}, which ${other} changed before the op finished.`;
    case "tool_effect_reorder": {
      const [first, second] = compareTimes(clash.op.commitAt, clash.other.commitAt) <= 0 ? [op, other] : [other, op];
      return `${first} and ${second} wrote ${key} while both were running, and nothing orders them, so timing decided whose write stayed.`;
    }
  }
}

function explainSingleOp({ anomaly }: Clash, op: string, key: string): string {
  if (anomaly === "phantom_tool")
    return `${op} planned to use the tool ${key}, which it saw when it read, but never used it.`;
  if (anomaly === "tool_effect_reorder")
    return `The effects of ${op} were committed in another order than it issued them, starting at ${key}.`;
  return `${op} read a value of ${key} that no other op had written by then. This is only a suspicion: the value may have been seeded, or be a tool's output.`;
}

function explainConflict({ from, to, kind, key }: Conflict): string {
  if (kind === "rw") return `${nameOf(from)} read ${quote(key)} before ${nameOf(to)} wrote it`;
  return `${nameOf(from)} wrote ${quote(key)} before ${nameOf(to)} ${kind === "wr" ? "read" : "wrote"} it`;
}

export function explainCycle(conflicts: readonly Conflict[]): string {
  const steps = conflicts.slice(0, MAX_EXPLAINED_EDGES).map(explainConflict);
  if (conflicts.length > steps.length)
    steps.push(`and so on for ${pluralize(conflicts.length - steps.length, "more step")}`);
  return `No serial order explains these ${conflicts.length} ops, since each must come before the next and the last before the first: ${steps.join("; ")}.`;
}

export function explainTies({ count: total, key, ops }: Ties): string {
  const others = total > 1 ? `, and of at least ${pluralize(total - 1, "more pair")}` : "";
  return `Equal times hide the order of ${nameOf(ops[0])} and ${nameOf(ops[1])} on ${quote(key)}${others}. An anomaly may go unseen: record with a finer clock.`;
}

export const SKIPPED_RANGES =
  "The listed ranges hold so many contended keys that not all were followed, so a phantom may go unseen. Split the trace by time.";

export function explainPastHorizon(total: number, horizon: number): string {
  return `${pluralize(total, "op")} reached past the horizon of ${pluralize(horizon, "op")}, so findings may be missing or wrong. Raise the horizon, or analyse the whole trace.`;
}
