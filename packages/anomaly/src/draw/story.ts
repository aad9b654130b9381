import { pluralize } from "@noclobber/text";
import type { Decision } from "../gate.js";
import type { Anomaly } from "../report/levels.js";
import type { Report } from "../report/report.js";
import type { Model } from "../trace.js";
import { type Case, listCases } from "./cases.js";
import { findLostWrites } from "./marks.js";

/** A report in words, which the terminal and the page both show. */
export interface Story {
  readonly tone: "good" | "doubtful" | "bad";
  readonly headline: string;
  /** The first explanation of each kind. */
  readonly highlights: readonly string[];
  readonly summary: string;
  readonly cases: readonly Case[];
  /** A sentence on the findings that are not among `cases`, or null if all are. */
  readonly omitted: string | null;
}

/** A lost write leads whatever its level, since that is what a person came to learn. */
const HEADLINE_ORDER: readonly Anomaly[] = [
  "stale_generation",
  "causal_cascade",
  "phantom_tool",
  "tool_effect_reorder",
];

const HEADLINES: Record<Model, Record<Anomaly, string>> = {
  schedule: {
    causal_cascade: "an op committed before one that it depends on",
    stale_generation: "a write was lost",
    phantom_tool: "a tool changed while an agent relied on it",
    tool_effect_reorder: "agents wrote the same key at the same time",
  },
  paper: {
    stale_generation: "an agent acted on a stale read",
    causal_cascade: "an agent built on work that was aborted",
    tool_effect_reorder: "effects were committed out of order",
    phantom_tool: "a planned tool went unused",
  },
};

/** Up to `limit` cases, in their own order. The kinds take turns, and each gets at least one case. */
function sampleCases(cases: readonly Case[], limit: number): Case[] {
  const countByTitle = new Map<string, number>();
  const turns = cases.map((item, index) => {
    const turn = countByTitle.get(item.title) ?? 0;
    countByTitle.set(item.title, turn + 1);
    return { item, index, turn };
  });
  const chosen = turns.sort((a, b) => a.turn - b.turn).slice(0, Math.max(limit, countByTitle.size));
  return chosen.sort((a, b) => a.index - b.index).map(({ item }) => item);
}

function describeAnomaly(anomaly: Anomaly, { model, anomalies, truncated }: Report): string {
  if (model === "paper" || anomaly !== "stale_generation") return HEADLINES[model][anomaly];
  const lostCount = [...findLostWrites(anomalies).values()].reduce((sum, keys) => sum + keys.size, 0);
  if (lostCount === 1) return HEADLINES[model][anomaly];
  return `${truncated ? "at least " : ""}${pluralize(lostCount, "write")} were lost`;
}

function writeHeadline(report: Report, cases: readonly Case[]): string {
  if (report.serializable) {
    if (report.warnings.length > 0) return "No anomaly was found, but read the warnings.";
    return "Safe: no anomaly was found, and the run is serializable.";
  }
  const shownKinds = new Set(cases.map(({ kind }) => kind));
  // A finding whose cause is null is an unexplained read, which is only a suspicion.
  const certainKinds = new Set(report.anomalies.filter(({ cause }) => cause !== null).map(({ anomaly }) => anomaly));
  const kinds = HEADLINE_ORDER.filter((kind) => shownKinds.has(kind) && certainKinds.has(kind));
  const clauses = kinds.map((kind) => describeAnomaly(kind, report));
  if (clauses.length > 2) return `Not safe: ${clauses[0]}, and ${clauses.length - 1} other kinds of anomaly occurred.`;
  if (clauses.length > 0) return `Not safe: ${clauses.join(", and ")}.`;
  if (shownKinds.has("serialization_cycle")) return "Not safe: agents acted on reads that the others made stale.";
  return "Suspect: an agent read a value that nobody had written.";
}

function chooseTone({ serializable, warnings }: Report): Story["tone"] {
  if (!serializable) return "bad";
  return warnings.length === 0 ? "good" : "doubtful";
}

function describeOmitted({ truncated }: Report, hiddenCount: number): string | null {
  if (truncated) return "More findings are not shown.";
  return hiddenCount > 0 ? `${pluralize(hiddenCount, "more finding")} not shown.` : null;
}

/** Tells a report for a person, with at most `limit` cases, though always one of each kind. */
export function tellStory(report: Report, decision: Decision, limit: number): Story {
  if (report.nothing_checked) {
    return {
      tone: "bad",
      headline: "Nothing was checked, so this run is not known to be safe.",
      highlights: [],
      summary: `The trace has ${pluralize(report.op_count, "op")}, and nothing that a rule could judge.`,
      cases: [],
      omitted: null,
    };
  }
  const allCases = listCases(report, decision);
  const cases = sampleCases(allCases, limit);
  const gateNote = decision.abort ? "; the gate aborts" : "";
  return {
    tone: chooseTone(report),
    headline: writeHeadline(report, allCases),
    highlights: sampleCases(allCases, 0).map(({ explanation }) => explanation),
    summary: `Level ${report.level} in the ${report.model} model, ${report.serializable ? "" : "not "}serializable. ${pluralize(report.op_count, "op")} checked${gateNote}.`,
    cases,
    omitted: describeOmitted(report, allCases.length - cases.length),
  };
}
