// A trace's report, as lines for a terminal.
import type { Decision, Report } from "@noclobber/anomaly";
import { axisOf, type Case, describeOp, type OpWindow, type SpanSummary, tellStory } from "@noclobber/anomaly/internal";
import { quote, truncate } from "@noclobber/text";
import { alignColumns, paragraph, table } from "../terminal/layout.js";
import { colors } from "../terminal/output.js";

const BAR_COLUMNS = 25;
const MAX_NAME_CHARS = 32;
const MAX_HOT_KEYS_SHOWN = 5;
const TONE_COLORS = { good: colors.green, doubtful: colors.yellow, bad: colors.red };

/** A row for each op, from its read to its commit, on one scale. */
function renderTimeline(ops: readonly OpWindow[]): string[] {
  const axis = axisOf(ops);
  const columnsPerStep = Math.floor((BAR_COLUMNS - 1) / Math.max(1, axis.times.length - 1));
  const rows = ops.map((op) => {
    const from = axis.stepOf(op.read_at) * columnsPerStep;
    const to = axis.stepOf(op.commit_at) * columnsPerStep;
    const bar = " ".repeat(from) + (to > from ? `○${"─".repeat(to - from - 1)}●` : "◉");
    return [
      truncate(describeOp(op), MAX_NAME_CHARS),
      bar,
      `${truncate(String(op.read_at))} → ${truncate(String(op.commit_at))}`,
    ];
  });
  return alignColumns(rows).map(([name, bar, times]) => `     ${name}  ${colors.cyan(bar)}  ${colors.dim(times)}`);
}

function renderCase({ kind, title, action, explanation, ops, fix }: Case, index: number): string[] {
  const label = action === null ? `(${kind})` : `(${kind}, ${action})`;
  const heading = `${colors.bold(`${index + 1}. ${title}`)} ${colors.dim(label)}`;
  return ["", heading, paragraph(explanation, 3), ...renderTimeline(ops), paragraph(`Fix: ${fix}`, 3)];
}

function renderHotKeys({ serializable, hot_keys }: Report): string[] {
  if (serializable || hot_keys.length === 0) return [];
  const rows = hot_keys
    .slice(0, MAX_HOT_KEYS_SHOWN)
    .map(({ key, contended_ops, writes }) => [quote(key), String(contended_ops), String(writes)]);
  return ["", colors.bold("Hottest keys"), ...table([["key", "contended ops", "writes"], ...rows], 3)];
}

/** The tools that the spans call, for the user to choose a mapping from. */
export function renderTools({ tools, suggestion }: SpanSummary): string[] {
  const guesses = new Map<string, string[]>();
  for (const { tool, kind, argument } of suggestion)
    guesses.set(tool, [...(guesses.get(tool) ?? []), `${kind}s ${truncate(argument)}`]);
  const rows = tools.map(({ tool, arguments: names }) => [
    truncate(tool),
    truncate(names.join(", ")) || "(none recorded)",
    guesses.get(tool)?.join(", ") ?? "",
  ]);
  return [colors.bold("Tools in the spans"), ...table([["tool", "arguments", "it probably"], ...rows], 3), ""];
}

/** A report for a terminal: the verdict, then at most `limit` cases. */
export function renderReport(report: Report, decision: Decision, limit: number): string[] {
  const story = tellStory(report, decision, limit);
  return [
    colors.bold(TONE_COLORS[story.tone](paragraph(story.headline))),
    // A lone case follows at once, and says the same.
    ...(story.cases.length > 1 ? story.highlights.map((line) => paragraph(line)) : []),
    colors.dim(paragraph(story.summary)),
    ...report.warnings.map((warning) => colors.yellow(paragraph(`Warning: ${warning}`))),
    ...story.cases.flatMap(renderCase),
    ...(story.cases.length > 0
      ? ["", colors.dim("○ read  ● commit. Time runs to the right, in order but not to scale.")]
      : []),
    ...(story.omitted === null ? [] : [paragraph(`${story.omitted} List more with --max-findings or --json.`)]),
    ...renderHotKeys(report),
  ];
}
