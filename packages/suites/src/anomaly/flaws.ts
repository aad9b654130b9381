// Broken versions of the checker's rules, which the mutants put in place of the real ones.
import type { Anomaly, Model } from "@noclobber/anomaly";
import { CHECKS, type Checks, type OnlineChecks, OnlineRules, type Rule } from "@noclobber/anomaly/internal";

/** What replaces a part of the whole-trace check, or of the monitor. A monitor's rules hold state, so each run makes its own. */
export interface Flaw {
  readonly checks?: Checks;
  readonly onlineChecks?: () => Partial<OnlineChecks>;
}

type Table = Parameters<Rule>[0];

/** Runs one rule unchanged, on a trace in which `mistake` has replaced some of the columns that the rule needs. */
export function withWrongColumns(model: Model, anomaly: Anomaly, mistake: (table: Table) => Partial<Table>): Flaw {
  const rule = CHECKS.rules[model][anomaly];
  const broken: Rule = (table, history, emit) => rule({ ...table, ...mistake(table) }, history, emit);
  return { checks: { ...CHECKS, rules: { ...CHECKS.rules, [model]: { ...CHECKS.rules[model], [anomaly]: broken } } } };
}

/** Like `withWrongColumns`, for the columns that only the `paper` model has. */
export function withWrongPaperColumns(anomaly: Anomaly, mistake: (table: Table) => Partial<Table["paper"]>): Flaw {
  return withWrongColumns("paper", anomaly, (table) => ({
    paper: table.paper && { ...table.paper, ...mistake(table) },
  }));
}

/** The monitor drops what one of its rules finds. */
export function monitorWithout(anomaly: Anomaly): Flaw {
  class BrokenRules extends OnlineRules {
    override add(...args: Parameters<OnlineRules["add"]>): ReturnType<OnlineRules["add"]> {
      const { violations, overlaps } = super.add(...args);
      return {
        violations: violations.filter((violation) => violation.anomaly !== anomaly),
        overlaps: anomaly === "tool_effect_reorder" ? [] : overlaps,
      };
    }
  }
  return { onlineChecks: () => ({ rules: new BrokenRules() }) };
}

/** Finds a cycle only if two of its ops wrote the same key, and so misses write skew. */
export const checkWithoutWriteSkew: Checks["checkSerializability"] = (table, history) => {
  const found = CHECKS.checkSerializability(table, history);
  return found.cycle?.some(({ kind }) => kind === "ww") ? found : { ...found, cycle: null };
};
