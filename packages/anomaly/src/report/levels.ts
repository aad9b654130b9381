import type { Model } from "../trace.js";

/** The four ways in which parallel agents wrong each other. */
export type Anomaly = "causal_cascade" | "stale_generation" | "phantom_tool" | "tool_effect_reorder";

/** From `l0`, the worst, to `l4`, which has none of the four anomalies. */
export type Level = "l0" | "l1" | "l2" | "l3" | "l4";

export const LEVELS: readonly Level[] = ["l0", "l1", "l2", "l3", "l4"];

/** Each model's anomalies, in the order of the levels that they give a run. */
export const ANOMALIES: Record<Model, readonly Anomaly[]> = {
  schedule: ["causal_cascade", "stale_generation", "phantom_tool", "tool_effect_reorder"],
  paper: ["stale_generation", "causal_cascade", "tool_effect_reorder", "phantom_tool"],
};

export function levelOf(anomaly: Anomaly | undefined, model: Model): Level {
  return anomaly === undefined ? "l4" : (LEVELS[ANOMALIES[model].indexOf(anomaly)] as Level);
}
