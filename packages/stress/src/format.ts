import { escapeControls, pluralize, truncate } from "@noclobber/text";
import { NoclobberError } from "./errors.js";
import type { Result, Step } from "./result.js";

/** The table of a longer schedule shows only its start and its end. */
const MAX_ROWS = 60;
const MAX_CELL_CHARS = 40;
/** With more tasks, a column for each is wider than a screen. */
const MAX_TASK_COLUMNS = 4;
const COLOUR_CODE = /\p{Cc}\[[\d;]*m/gu;
const FAULT_LABELS = { before: " (fails)", after: " (reply lost)" };

/** Control characters are escaped, so that a scenario's text cannot steer the terminal that shows it. */
function formatCell(text: string): string {
  return escapeControls(truncate(text, MAX_CELL_CHARS));
}

/** Assertion libraries colour their messages, and break them into lines. */
function toPlainLines(text: string): string[] {
  return text.replace(COLOUR_CODE, "").trimEnd().split(/\r?\n/).map(escapeControls);
}

function formatStepTable(steps: readonly Step[]): string[] {
  const tasks = [...new Set(steps.map(({ task }) => task))];
  const hasColumns = tasks.length <= MAX_TASK_COLUMNS;
  const rows = steps.map(({ task, point, fault }, index) => {
    const text = formatCell(point) + (fault === null ? "" : FAULT_LABELS[fault]);
    return [
      String(index + 1),
      ...(hasColumns ? tasks.map((name) => (name === task ? text : "")) : [formatCell(task), text]),
    ];
  });
  const hiddenRows = Math.max(0, rows.length - MAX_ROWS);
  rows.splice(MAX_ROWS / 2, hiddenRows);
  const header = ["step", ...(hasColumns ? tasks.map(formatCell) : ["task", "point"])];
  const widths = header.map((_, column) => Math.max(...[header, ...rows].map((row) => row[column]?.length ?? 0)));
  const lines = [header, ...rows].map((row) =>
    row
      .map((text, column) => text.padEnd(widths[column] ?? 0))
      .join("   ")
      .trimEnd(),
  );
  if (hiddenRows > 0) lines.splice(MAX_ROWS / 2 + 1, 0, `… ${pluralize(hiddenRows, "more step")}`);
  return lines;
}

/** A result as text: the verdict, the error, a table of steps, and the replay token. */
export function formatResult({ verdict, reason, explanation, failure }: Result): string {
  const heading = reason === null || reason === verdict ? verdict : `${verdict} (${reason})`;
  const lines = [`${heading}: ${escapeControls(explanation)}`];
  const indent = (block: string[]): string[] => ["", ...block.map((line) => line && `  ${line}`)];
  if (failure !== undefined) {
    lines.push(...indent(toPlainLines(failure.error)));
    if (failure.steps.length > 0) lines.push(...indent(formatStepTable(failure.steps)));
    if (failure.replay !== null) lines.push(...indent([`replay: ${JSON.stringify(failure.replay)}`]));
  }
  return lines.join("\n");
}

/** Throws, with the table of steps as its message, unless the verdict is `passed` or `clean`. */
export function assertPassed(result: Result): void {
  if (typeof result?.verdict !== "string")
    throw new NoclobberError("invalid_option", "assertPassed needs a result. Did you forget to await it?");
  if (result.verdict === "passed" || result.verdict === "clean") return;
  const error = new NoclobberError("check_failed", formatResult(result));
  // The frames that matter are those of the scenario's own error.
  const frames = result.failure?.stack?.split("\n").filter((line) => /^\s+at /.test(line)) ?? [];
  if (frames.length > 0) error.stack = [`${error.name}: ${error.message}`, ...frames].join("\n");
  throw error;
}
