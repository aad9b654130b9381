import { quote } from "@noclobber/text";
import { type Decision, type Disposition, type Remediation, remedyCycle } from "../gate.js";
import { nameOf } from "../report/explain.js";
import type { Anomaly } from "../report/levels.js";
import type { Cycle, Finding, OpWindow, Report } from "../report/report.js";
import { compareShownTimes } from "../time.js";
import type { Model } from "../trace.js";

/** An arrow of a picture, between one end of each of two ops. */
export interface Link {
  readonly from: OpWindow;
  readonly fromEnd: "read_at" | "commit_at";
  readonly to: OpWindow;
  readonly toEnd: "read_at" | "commit_at";
}

/** A finding or a cycle, ready to be shown to a person. */
export interface Case {
  readonly kind: Anomaly | "serialization_cycle";
  readonly title: string;
  readonly explanation: string;
  readonly fix: string;
  /** What the gate does about it, in words, if anything. */
  readonly action: string | null;
  readonly ops: readonly OpWindow[];
  readonly links: readonly Link[];
}

/** A cycle can have any number of ops, and a picture cannot. */
const MAX_DRAWN_EDGES = 12;

const ACTIONS: Record<Disposition, string> = {
  abort: "abort",
  require_approval: "needs approval",
  auto_remediate: "can be fixed automatically",
};

const TITLES: Record<Model, Record<Anomaly, string>> = {
  schedule: {
    causal_cascade: "Effect before its cause",
    stale_generation: "Lost write",
    phantom_tool: "Tool changed in use",
    tool_effect_reorder: "Unordered writes",
  },
  paper: {
    stale_generation: "Stale read",
    causal_cascade: "Built on aborted work",
    tool_effect_reorder: "Effects out of order",
    phantom_tool: "Planned tool not used",
  },
};

function describeFix(remediation: Remediation, model: Model, name: (id: string) => string): string {
  switch (remediation.kind) {
    case "reread_and_regenerate":
      return `Have ${name(remediation.op)} check at commit that ${quote(remediation.key)} is unchanged, and if not, read it again and regenerate.`;
    case "pin_tool_registry":
      return `Pin ${quote(remediation.tool)} from the time that ${name(remediation.op)} reads it until the op commits.`;
    case "serialize_writers":
      if (model === "paper")
        return `Commit the effects of ${remediation.ops.map(name).join()} one at a time, in the order issued.`;
      return `Have ${remediation.ops.map(name).join(" and ")} take turns on ${quote(remediation.key)}, or make one depend on the other.`;
    case "enforce_causal_order": {
      const dependent = name(remediation.dependent);
      if (remediation.cause === null)
        return "Find where the value came from. If it was seeded or returned by a tool, record that write.";
      if (model === "paper") return `Abort ${dependent} along with ${name(remediation.cause)}, and run it again.`;
      return `Hold the commit of ${dependent} until ${name(remediation.cause)} has committed.`;
    }
  }
}

function lastCommitFirst(a: OpWindow, b: OpWindow): number {
  return compareShownTimes(b.commit_at, a.commit_at);
}

function pairOf({ key, ops }: Finding): string {
  return JSON.stringify([key, ops.toSorted()]);
}

/** The findings of a report, and its cycle, as cases. */
export function casesOf(report: Report, decision: Decision): Case[] {
  const windows = new Map(report.cited_ops.map((op) => [op.id, op]));
  const windowOf = (id: string): OpWindow => windows.get(id) as OpWindow;
  const fix = (remediation: Remediation): string =>
    describeFix(remediation, report.model, (id) => nameOf(windowOf(id)));
  // Every lost write is also a pair of unordered writes, and mostly a cycle. A person needs to hear it once.
  const lost = new Set(report.anomalies.filter(({ anomaly }) => anomaly === "stale_generation").map(pairOf));

  const cases = report.anomalies.flatMap((finding, index): Case[] => {
    if (finding.anomaly === "tool_effect_reorder" && lost.has(pairOf(finding))) return [];
    const { remediation, disposition } = decision.remediations[index] as Decision["remediations"][number];
    const ops = finding.ops.map(windowOf);
    const [to, from] = finding.anomaly === "tool_effect_reorder" ? ops.toSorted(lastCommitFirst) : ops;
    return [
      {
        kind: finding.anomaly,
        title: finding.cause === null ? "Unexplained read" : TITLES[report.model][finding.anomaly],
        explanation: finding.explanation,
        fix: fix(remediation),
        action: ACTIONS[disposition],
        ops,
        links: from && to ? [{ from, fromEnd: "commit_at", to, toEnd: "commit_at" }] : [],
      },
    ];
  });
  const { cycle } = report;
  if (cycle === null || isToldBy(cycle, report.anomalies)) return cases;
  const links = cycle.edges.slice(0, MAX_DRAWN_EDGES).map(({ from, to, kind }): Link => {
    return {
      from: windowOf(from),
      fromEnd: kind === "rw" ? "read_at" : "commit_at",
      to: windowOf(to),
      toEnd: kind === "wr" ? "read_at" : "commit_at",
    };
  });
  return cases.concat({
    kind: "serialization_cycle",
    title: cycle.edges.every(({ kind }) => kind === "rw") ? "Write skew" : "No serial order",
    explanation: cycle.explanation,
    fix: fix(remedyCycle(cycle)),
    action: report.level === "l4" ? ACTIONS.require_approval : null,
    ops: [...new Set(links.flatMap(({ from, to }) => [from, to]))],
    links,
  });
}

function isToldBy({ edges }: Cycle, findings: readonly Finding[]): boolean {
  return findings.some(
    ({ anomaly, ops }) => anomaly === "stale_generation" && edges.every(({ from }) => ops.includes(from)),
  );
}
