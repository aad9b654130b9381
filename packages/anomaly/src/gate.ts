import { checkOneOf } from "@noclobber/errors";
import { type Anomaly, LEVELS, type Level, levelOf } from "./report/levels.js";
import type { Cycle, Finding, Report } from "./report/report.js";

/** What the gate does about an anomaly of each level. Levels are those of the `schedule` model, in both models. */
export interface Policy {
  /** Default `l0`. */
  abort_at_or_below?: Level | undefined;
  /** Default `l1`. */
  require_approval_at_or_below?: Level | undefined;
}

/** The action that removes a finding. */
export type Remediation =
  | { kind: "enforce_causal_order"; dependent: string; cause: string | null }
  | { kind: "reread_and_regenerate"; op: string; key: string }
  | { kind: "pin_tool_registry"; op: string; tool: string }
  | { kind: "serialize_writers"; ops: string[]; key: string };

/** Whether a remediation is applied at once, put to a person, or given up on with the run. */
export type Disposition = "abort" | "require_approval" | "auto_remediate";

/** What to do about a report. */
export interface Decision {
  /** Whether the run was shown to be serializable. Never true if nothing was checked, or past a monitor's horizon. */
  safe: boolean;
  level: Level;
  abort: boolean;
  /** One for each listed finding, in the same order; or, at `l4`, one for a cycle. */
  remediations: { anomaly: Anomaly | "serialization_cycle"; remediation: Remediation; disposition: Disposition }[];
}

const POLICY_FIELDS = ["abort_at_or_below", "require_approval_at_or_below"];

function remediationFor({ anomaly, key, ops }: Finding): Remediation {
  const [op = "", other = null] = ops;
  switch (anomaly) {
    case "causal_cascade":
      return { kind: "enforce_causal_order", dependent: op, cause: other };
    case "stale_generation":
      return { kind: "reread_and_regenerate", op, key };
    case "phantom_tool":
      return { kind: "pin_tool_registry", op, tool: key };
    case "tool_effect_reorder":
      return { kind: "serialize_writers", ops: [...ops], key };
  }
}

/**
 * Chooses the op of a cycle that should run again. A cycle gets back to the op that committed first through an `rw`
 * edge, which starts at a stale read, so that reader is chosen.
 */
export function remediationForCycle({ edges }: Cycle): Remediation {
  const staleRead = edges.findLast(({ kind }) => kind === "rw");
  if (staleRead !== undefined) return { kind: "reread_and_regenerate", op: staleRead.from, key: staleRead.key };
  const { to, key } = edges[0] as Cycle["edges"][number];
  return { kind: "reread_and_regenerate", op: to, key };
}

function isSafe(report: Report & { past_horizon?: number }): boolean {
  return report.serializable && !report.nothing_checked && !report.past_horizon;
}

/** Decides, under a policy, what to do about each finding of a report. */
export function gate(report: Report, policy: Policy = {}): Decision {
  // A misspelled threshold would fall back to its default, and let a run through.
  for (const field of Object.keys(policy)) checkOneOf("A policy's field", field, POLICY_FIELDS);
  const abortAt = checkOneOf("abort_at_or_below", policy.abort_at_or_below ?? "l0", LEVELS);
  const approveAt = checkOneOf("require_approval_at_or_below", policy.require_approval_at_or_below ?? "l1", LEVELS);
  const dispositionOf = (anomaly: Anomaly): Disposition => {
    const level = levelOf(anomaly, "schedule");
    if (level <= abortAt) return "abort";
    return level <= approveAt ? "require_approval" : "auto_remediate";
  };

  const remediations: Decision["remediations"] = report.anomalies.map((finding) => ({
    anomaly: finding.anomaly,
    remediation: remediationFor(finding),
    disposition: dispositionOf(finding.anomaly),
  }));
  if (report.level === "l4" && report.cycle !== null) {
    remediations.push({
      anomaly: "serialization_cycle",
      remediation: remediationForCycle(report.cycle),
      disposition: "require_approval",
    });
  }
  return {
    safe: isSafe(report),
    level: report.level,
    // Even a truncated report lists one finding of every kind, so truncation cannot hide an abort.
    abort: remediations.some(({ disposition }) => disposition === "abort"),
    remediations,
  };
}
