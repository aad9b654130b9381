// Turns a report's findings and its cycle into cases: what a person is shown of each, in the terminal and on the page.
import { quote } from "@noclobber/text";
import { type Decision, type Disposition, type Remediation, remediationForCycle } from "../gate.js";
import { describeOp } from "../report/explain.js";
import { ANOMALIES, type Anomaly, type Level, levelOf } from "../report/levels.js";
import type { Cycle, Finding, OpWindow, Report } from "../report/report.js";
import { compareFormattedTimes } from "../time.js";
import type { Model } from "../trace.js";

export type OpEnd = "read_at" | "commit_at";

/** An arrow of a picture, from one end of an op to one end of another. */
export interface Arrow {
  readonly from: OpWindow;
  readonly fromEnd: OpEnd;
  readonly to: OpWindow;
  readonly toEnd: OpEnd;
}

/** A finding or a cycle, ready to be shown to a person. */
export interface Case {
  readonly kind: Anomaly | "serialization_cycle";
  readonly title: string;
  readonly explanation: string;
  readonly fix: string;
  /** What the gate does about it, in words, or null if it does nothing. */
  readonly action: string | null;
  readonly ops: readonly OpWindow[];
  readonly arrows: readonly Arrow[];
}

/** What the cases of one report are made from. */
interface Context {
  readonly report: Report;
  windowOf(id: string): OpWindow;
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

/** The title of the anomaly that gives a run this level. `l4` has none. */
export function titleOfLevel(level: Level, model: Model): string | undefined {
  const anomaly = ANOMALIES[model].find((kind) => levelOf(kind, model) === level);
  return anomaly && TITLES[model][anomaly];
}

function describeFix(remediation: Remediation, { report: { model }, windowOf }: Context): string {
  const name = (id: string): string => describeOp(windowOf(id));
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
  return compareFormattedTimes(b.commit_at, a.commit_at);
}

function findingToCase(
  finding: Finding,
  { remediation, disposition }: Decision["remediations"][number],
  context: Context,
): Case {
  const ops = finding.ops.map(context.windowOf);
  const [to, from] = finding.anomaly === "tool_effect_reorder" ? ops.toSorted(lastCommitFirst) : ops;
  return {
    kind: finding.anomaly,
    title: finding.cause === null ? "Unexplained read" : TITLES[context.report.model][finding.anomaly],
    explanation: finding.explanation,
    fix: describeFix(remediation, context),
    action: ACTIONS[disposition],
    ops,
    arrows: from && to ? [{ from, fromEnd: "commit_at", to, toEnd: "commit_at" }] : [],
  };
}

function cycleToCase(cycle: Cycle, context: Context): Case {
  const arrows = cycle.edges.slice(0, MAX_DRAWN_EDGES).map(
    ({ from, to, kind }): Arrow => ({
      from: context.windowOf(from),
      fromEnd: kind === "rw" ? "read_at" : "commit_at",
      to: context.windowOf(to),
      toEnd: kind === "wr" ? "read_at" : "commit_at",
    }),
  );
  return {
    kind: "serialization_cycle",
    title: cycle.edges.every(({ kind }) => kind === "rw") ? "Write skew" : "No serial order",
    explanation: cycle.explanation,
    fix: describeFix(remediationForCycle(cycle), context),
    action: context.report.level === "l4" ? ACTIONS.require_approval : null,
    ops: [...new Set(arrows.flatMap(({ from, to }) => [from, to]))],
    arrows,
  };
}

/** Equal for two findings that concern the same key and the same ops. */
function subjectOf({ key, ops }: Finding): string {
  return JSON.stringify([key, ops.toSorted()]);
}

/** A report's cases. Every lost write is also a pair of unordered writes, and mostly a cycle: it is told only once. */
export function listCases(report: Report, decision: Decision): Case[] {
  const windows = new Map(report.cited_ops.map((op) => [op.id, op]));
  const windowOf = (id: string): OpWindow => {
    const window = windows.get(id);
    if (window === undefined) throw new Error(`The report names the op ${quote(id)}, but does not cite it.`);
    return window;
  };
  const context = { report, windowOf };
  const lostWrites = report.anomalies.filter(({ anomaly }) => anomaly === "stale_generation");
  const lostSubjects = new Set(lostWrites.map(subjectOf));

  const cases: Case[] = [];
  // The gate gives one remediation for each finding, in the same order, and may add one for the cycle.
  for (const [index, remediation] of decision.remediations.entries()) {
    const finding = report.anomalies[index];
    if (finding === undefined) break;
    const repeatsLostWrite = finding.anomaly === "tool_effect_reorder" && lostSubjects.has(subjectOf(finding));
    if (!repeatsLostWrite) cases.push(findingToCase(finding, remediation, context));
  }
  const { cycle } = report;
  if (cycle === null) return cases;
  const cycleRepeatsLostWrite = lostWrites.some(({ ops }) => cycle.edges.every(({ from }) => ops.includes(from)));
  return cycleRepeatsLostWrite ? cases : [...cases, cycleToCase(cycle, context)];
}
