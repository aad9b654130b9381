import { pluralize } from "@noclobber/text";
import type { Decision } from "../gate.js";
import type { Anomaly } from "../report/levels.js";
import type { Report } from "../report/report.js";
import type { Model } from "../trace.js";
import { type Case, casesOf } from "./cases.js";

/** A report as the terminal and the page both tell it. */
export interface Story {
  readonly tone: "good" | "doubtful" | "bad";
  readonly headline: string;
  /** The first explanation of each kind. */
  readonly highlights: readonly string[];
  readonly summary: string;
  readonly cases: readonly Case[];
  /** Says what is not shown, if anything. */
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

/** Up to `limit` cases, shared evenly between the kinds, in their own order. */
function pick(cases: readonly Case[], limit: number): Case[] {
  const seen = new Map<string, number>();
  const turns = cases.map((item, index) => {
    const turn = seen.get(item.title) ?? 0;
    seen.set(item.title, turn + 1);
    return { item, index, turn };
  });
  const chosen = turns.sort((a, b) => a.turn - b.turn).slice(0, Math.max(limit, seen.size));
  return chosen.sort((a, b) => a.index - b.index).map(({ item }) => item);
}

function headlineOf({ model, anomalies, truncated, serializable, warnings }: Report, cases: readonly Case[]): string {
  if (serializable)
    return warnings.length === 0
      ? "Safe: no anomaly was found, and the run is serializable."
      : "No anomaly was found, but read the warnings.";
  const certain = anomalies.filter(({ cause }) => cause !== null);
  const lost = new Set(
    certain
      .filter(({ anomaly }) => anomaly === "stale_generation")
      .map(({ key, ops }) => JSON.stringify([key, ops[1]])),
  );
  const clauses = HEADLINE_ORDER.filter(
    (anomaly) => cases.some(({ kind }) => kind === anomaly) && certain.some((finding) => finding.anomaly === anomaly),
  ).map((anomaly) => {
    if (model === "paper" || anomaly !== "stale_generation" || lost.size === 1) return HEADLINES[model][anomaly];
    return `${truncated ? "at least " : ""}${pluralize(lost.size, "write")} were lost`;
  });
  if (clauses.length > 2) return `Not safe: ${clauses[0]}, and ${clauses.length - 1} other kinds of anomaly occurred.`;
  if (clauses.length > 0) return `Not safe: ${clauses.join(", and ")}.`;
  if (cases.some(({ kind }) => kind === "serialization_cycle"))
    return "Not safe: agents acted on reads that the others made stale.";
  return "Suspect: an agent read a value that nobody had written.";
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
  const all = casesOf(report, decision);
  const cases = pick(all, limit);
  const hidden = all.length - cases.length;
  const gateSays = decision.abort ? "; the gate aborts" : "";
  return {
    tone: report.serializable ? (report.warnings.length === 0 ? "good" : "doubtful") : "bad",
    headline: headlineOf(report, all),
    highlights: pick(all, 0).map(({ explanation }) => explanation),
    summary: `Level ${report.level} in the ${report.model} model, ${report.serializable ? "" : "not "}serializable. ${pluralize(report.op_count, "op")} checked${gateSays}.`,
    cases,
    omitted: report.truncated
      ? "More findings are not shown."
      : hidden > 0
        ? `${pluralize(hidden, "more finding")} not shown.`
        : null,
  };
}
