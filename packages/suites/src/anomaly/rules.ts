// A mode for each rule of the checker, and the mutants that break that rule.
import assert from "node:assert/strict";
import type { Anomaly, Report, TraceOp } from "@noclobber/anomaly";
import { Analysis, CHECKS, OnlineDetector } from "@noclobber/anomaly/internal";
import { explore, type Mode, type Mutant } from "@noclobber/stress";
import { requireCoverage } from "../results.js";
import { checkWithoutWriteSkew, type Flaw, monitorWithout, withWrongColumns, withWrongPaperColumns } from "./flaws.js";
import * as scenarios from "./scenarios.js";

const MISSED = "harm was done, and it is not reported";
const INVENTED = "no harm was done, and it is reported";

interface Race {
  readonly description: string;
  readonly scenario: scenarios.Scenario;
  readonly finding: Anomaly | "cycle";
}

const RACES = {
  overwrite: { description: "Two increments", scenario: scenarios.lostIncrement, finding: "stale_generation" },
  cascade: { description: "A report and its facts", scenario: scenarios.reportBeforeFacts, finding: "causal_cascade" },
  tool: { description: "A tool is replaced", scenario: scenarios.replacedTool, finding: "phantom_tool" },
  writers: { description: "Three writers", scenario: scenarios.unorderedWriters, finding: "tool_effect_reorder" },
  skew: { description: "Two doctors go off call", scenario: scenarios.nobodyOnCall, finding: "cycle" },
  "paper-stale": { description: "A price changes", scenario: scenarios.stalePrice, finding: "stale_generation" },
  "paper-abort": {
    description: "A draft is aborted",
    scenario: scenarios.copyOfAbortedDraft,
    finding: "causal_cascade",
  },
  "paper-effects": {
    description: "Two effects race",
    scenario: scenarios.overtakenEffect,
    finding: "tool_effect_reorder",
  },
  "paper-tool": { description: "A tool is removed", scenario: scenarios.removedTool, finding: "phantom_tool" },
} satisfies Record<string, Race>;

function runCheckers(trace: readonly TraceOp[], flaw: Flaw): Record<string, Report> {
  const analysis = new Analysis({}, flaw.checks);
  const monitor = new OnlineDetector({}, flaw.onlineChecks?.());
  for (const [index, op] of trace.entries()) {
    const position = { source: undefined, line: 0, item: index + 1 };
    analysis.intake.take(op, position);
    monitor.take(op, position);
  }
  return { analyze: analysis.finish().report, "the monitor": monitor.report() };
}

/** Under every schedule, the finding must be reported exactly when the store shows the harm. */
function exploreRace({ scenario, finding }: Race, flaw: Flaw = {}): Mode["run"] {
  return async ({ seeds: _, ...trial }) => {
    let harmfulRuns = 0;
    const result = await explore(async (world) => {
      const { isHarmed, trace } = await scenario(world);
      if (isHarmed) harmfulRuns++;
      for (const [checker, { cycle, anomalies }] of Object.entries(runCheckers(trace, flaw))) {
        const isReported = finding === "cycle" ? cycle !== null : anomalies.some(({ anomaly }) => anomaly === finding);
        assert.equal(isReported, isHarmed, `${finding}: ${isHarmed ? MISSED : INVENTED} by ${checker}`);
      }
    }, trial);
    if (trial.replay !== undefined) return result;
    return requireCoverage(
      result,
      harmfulRuns > 0 && harmfulRuns < result.runs,
      `${harmfulRuns} did harm, and only those were reported.`,
    );
  };
}

export const ruleModes: Record<string, Mode> = Object.fromEntries(
  Object.entries(RACES).map(([name, race]) => [
    name,
    { description: `${race.description}: ${race.finding} is reported exactly when it happens`, run: exploreRace(race) },
  ]),
);

function mutant(mode: keyof typeof RACES, description: string, flaw: Flaw, failure = MISSED): Mutant {
  return { mode, description, caughtBy: new RegExp(failure), run: exploreRace(RACES[mode], flaw) };
}

export const ruleMutants: Record<string, Mutant> = {
  "overwrite-at-read": mutant(
    "overwrite",
    "The rule for lost writes ends an op's window at its read",
    withWrongColumns("schedule", "stale_generation", ({ readAt }) => ({ commitAt: readAt })),
  ),
  "cascade-by-start": mutant(
    "cascade",
    "The rule for dependencies compares when ops began, not when they committed",
    withWrongColumns("schedule", "causal_cascade", ({ readAt }) => ({ commitAt: readAt })),
    `${MISSED}|${INVENTED}`,
  ),
  "tool-own-changes": mutant(
    "tool",
    "The rule for tools watches only those that the op itself changes",
    withWrongColumns("schedule", "phantom_tool", ({ toolsWritten }) => ({ toolsRead: toolsWritten })),
  ),
  "writers-no-order": mutant(
    "writers",
    "The rule for unordered writers overlooks their dependencies",
    withWrongColumns("schedule", "tool_effect_reorder", ({ size }) => ({
      causes: { start: new Int32Array(size + 1), items: new Int32Array(0) },
    })),
    INVENTED,
  ),
  "cycle-needs-ww": mutant("skew", "A cycle counts only if two of its ops wrote one key", {
    checks: { ...CHECKS, checkSerializability: checkWithoutWriteSkew },
  }),
  "paper-stale-at-read": mutant(
    "paper-stale",
    "The paper's rule for stale reads ends an op's window at its read",
    withWrongColumns("paper", "stale_generation", ({ readAt }) => ({ commitAt: readAt })),
  ),
  "paper-no-aborts": mutant(
    "paper-abort",
    "The paper's rule for dependencies overlooks aborts",
    withWrongPaperColumns("causal_cascade", ({ size }) => ({ aborted: new Int32Array(size) })),
  ),
  "paper-no-effects": mutant(
    "paper-effects",
    "The paper's rule for effects drops what it found",
    withWrongPaperColumns("tool_effect_reorder", () => ({ violations: [] })),
  ),
  "paper-no-tools": mutant(
    "paper-tool",
    "The paper's rule for tools drops what it found",
    withWrongPaperColumns("phantom_tool", () => ({ violations: [] })),
  ),
  "monitor-overwrite": mutant("overwrite", "The monitor drops lost writes", monitorWithout("stale_generation")),
  "monitor-cascade": mutant("cascade", "The monitor drops late causes", monitorWithout("causal_cascade")),
  "monitor-tool": mutant("tool", "The monitor drops changed tools", monitorWithout("phantom_tool")),
  "monitor-writers": mutant("writers", "The monitor drops unordered writers", monitorWithout("tool_effect_reorder")),
  "monitor-cycle": mutant("skew", "The monitor counts a cycle only if two of its ops wrote one key", {
    onlineChecks: () => ({ checkSerializability: checkWithoutWriteSkew }),
  }),
};
