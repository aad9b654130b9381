import type { TimedOp } from "../op.js";
import { formatTime, type TimeStyle } from "../time.js";
import type { Model } from "../trace.js";
import { explainCycle, explainViolation } from "./explain.js";
import { levelOf } from "./levels.js";
import type { Finding, HotKey, OpWindow, Report } from "./report.js";
import type { ConflictEdge, Violation, ViolationList } from "./violation.js";

/** Everything that a check found, before it is put into words. */
export interface Evidence {
  readonly model: Model;
  readonly timeStyle: TimeStyle;
  readonly opCount: number;
  readonly isCheckable: boolean;
  readonly violations: ViolationList;
  readonly cycle: readonly ConflictEdge[] | null;
  readonly hotKeys: HotKey[];
  readonly warnings: string[];
}

function opsOf({ op, other }: Violation): TimedOp[] {
  return other === null ? [op] : [op, other];
}

export function toFinding(violation: Violation, model: Model): Finding {
  return {
    anomaly: violation.anomaly,
    key: violation.key,
    ops: opsOf(violation).map(({ id }) => id),
    ...(model === "paper" && violation.anomaly === "causal_cascade" && { cause: violation.other?.id ?? null }),
    explanation: explainViolation(violation, model),
  };
}

export function toWindow({ id, agent, readAt, commitAt }: TimedOp, style: TimeStyle): OpWindow {
  return { id, agent, read_at: formatTime(readAt, style), commit_at: formatTime(commitAt, style) };
}

export function assembleReport({ model, cycle, ...evidence }: Evidence): Report {
  const { violations, truncated } = evidence.violations.list(model);
  const cited = [...violations.flatMap(opsOf), ...(cycle ?? []).map(({ from }) => from)];
  return {
    model,
    op_count: evidence.opCount,
    level: levelOf(violations[0]?.anomaly, model),
    serializable: violations.length === 0 && cycle === null,
    ...(!evidence.isCheckable && { nothing_checked: true }),
    anomalies: violations.map((violation) => toFinding(violation, model)),
    truncated,
    cycle: cycle && {
      edges: cycle.map(({ from, to, kind, key }) => ({ from: from.id, to: to.id, kind, key })),
      explanation: explainCycle(cycle),
    },
    hot_keys: evidence.hotKeys,
    cited_ops: [...new Map(cited.map((op) => [op.id, op])).values()].map((op) => toWindow(op, evidence.timeStyle)),
    warnings: evidence.warnings,
  };
}
