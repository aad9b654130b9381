import type { Decision, Report } from "@noclobber/anomaly";
import { axisOf, type Case, nameOf, type OpWindow, type SpanSummary, tellStory } from "@noclobber/anomaly/internal";
import { quote, truncate } from "@noclobber/text";
import { align, paragraph, table } from "../terminal/layout.js";
import { colors } from "../terminal/output.js";

const BAR_WIDTH = 25;
const NAME_CHARS = 32;
const SHOWN_HOT_KEYS = 5;
const TONES = { good: colors.green, doubtful: colors.yellow, bad: colors.red };

/** A row for each op, from its read to its commit, on one scale. */
function timeline(ops: readonly OpWindow[]): string[] {
  const axis = axisOf(ops);
  const step = Math.floor((BAR_WIDTH - 1) / Math.max(1, axis.times.length - 1));
  const rows = ops.map((op) => {
    const [from, to] = [axis.stepOf(op.read_at) * step, axis.stepOf(op.commit_at) * step];
    const bar = " ".repeat(from) + (to > from ? `○${"─".repeat(to - from - 1)}●` : "◉");
    return [
      truncate(nameOf(op), NAME_CHARS),
      bar,
      `${truncate(String(op.read_at))} → ${truncate(String(op.commit_at))}`,
    ];
  });
  return align(rows).map(([name, bar, times]) => `     ${name}  ${colors.cyan(bar)}  ${colors.dim(times)}`);
}

function renderCase({ kind, title, action, explanation, ops, fix }: Case, index: number): string[] {
  const heading = `${colors.bold(`${index + 1}. ${title}`)} ${colors.dim(`(${kind}${action === null ? "" : `, ${action}`})`)}`;
  return ["", heading, paragraph(explanation, 3), ...timeline(ops), paragraph(`Fix: ${fix}`, 3)];
}

function renderHotKeys({ serializable, hot_keys }: Report): string[] {
  if (serializable || hot_keys.length === 0) return [];
  const rows = hot_keys
    .slice(0, SHOWN_HOT_KEYS)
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
export function renderText(report: Report, decision: Decision, limit: number): string[] {
  const story = tellStory(report, decision, limit);
  return [
    colors.bold(TONES[story.tone](paragraph(story.headline))),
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
