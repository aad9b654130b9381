import type { PaperDetail } from "../op.js";
import type { Clash } from "../report/clash.js";
import { vanishedTool } from "./phantom-tool.js";
import { reorderedCell } from "./tool-effect-reorder.js";

/** The findings of the `paper` model that one op shows by itself. */
export function clashesWithin(paper: PaperDetail): Pick<Clash, "anomaly" | "key">[] {
  const clashes: Pick<Clash, "anomaly" | "key">[] = [];
  const cell = reorderedCell(paper);
  if (cell !== null) clashes.push({ anomaly: "tool_effect_reorder", key: cell });
  const tool = vanishedTool(paper);
  if (tool !== null) clashes.push({ anomaly: "phantom_tool", key: tool });
  return clashes;
}
