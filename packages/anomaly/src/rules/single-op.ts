import type { PaperDetail } from "../op.js";
import type { Violation } from "../report/violation.js";
import { findUnusedPlannedTool } from "./phantom-tool.js";
import { findReorderedCell } from "./tool-effect-reorder.js";

/** Finds the violations of the `paper` model that one op shows by itself. */
export function findSingleOpViolations(paper: PaperDetail): Pick<Violation, "anomaly" | "key">[] {
  const violations: Pick<Violation, "anomaly" | "key">[] = [];
  const cell = findReorderedCell(paper);
  if (cell !== null) violations.push({ anomaly: "tool_effect_reorder", key: cell });
  const tool = findUnusedPlannedTool(paper);
  if (tool !== null) violations.push({ anomaly: "phantom_tool", key: tool });
  return violations;
}
