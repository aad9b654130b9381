import { ANOMALIES, type Anomaly } from "../report/levels.js";
import { createViolation, ViolationList } from "../report/violation.js";
import type { WriteHistory } from "../table/by-key.js";
import { NONE, type Table } from "../table/table.js";
import type { Model } from "../trace.js";
import { findAbortedOrMissingCauses, findLateCauses } from "./causal-cascade.js";
import { findChangedTools } from "./phantom-tool.js";
import type { Rule } from "./rule.js";
import { findLostUpdates, findStaleValues } from "./stale-generation.js";
import { findUnorderedWriters } from "./tool-effect-reorder.js";

/** A rule that emits the violations of this kind that were found in single ops, while the table was built. */
function singleOpRule(anomaly: Anomaly): Rule {
  return (table, _history, emit) => {
    for (const violation of table.paper!.violations) {
      if (violation.anomaly === anomaly && !emit(violation.key, violation.op, NONE)) return;
    }
  };
}

/** The four rules of each model. */
export type Rules = Record<Model, Record<Anomaly, Rule>>;

export const RULES: Rules = {
  schedule: {
    causal_cascade: findLateCauses,
    stale_generation: findLostUpdates,
    phantom_tool: findChangedTools,
    tool_effect_reorder: findUnorderedWriters,
  },
  paper: {
    stale_generation: findStaleValues,
    causal_cascade: findAbortedOrMissingCauses,
    tool_effect_reorder: singleOpRule("tool_effect_reorder"),
    phantom_tool: singleOpRule("phantom_tool"),
  },
};

/** Runs the four rules of the table's model. */
export function findViolations(table: Table, history: WriteHistory, maxFindings: number, rules: Rules): ViolationList {
  const model = table.paper === null ? "schedule" : "paper";
  const violations = new ViolationList(maxFindings);
  for (const anomaly of ANOMALIES[model]) {
    rules[model][anomaly](table, history, (key, op, other, overwrote) =>
      violations.add(
        createViolation(anomaly, key, table.timedOp(op), other === NONE ? null : table.timedOp(other), overwrote),
      ),
    );
  }
  return violations;
}
