// A report as HTML: the verdict, a timeline of the run, a card for each case, and the hottest keys.
import { pluralize, truncate } from "@noclobber/text";
import type { AnalysisResult } from "../analysis.js";
import type { Decision } from "../gate.js";
import { DEFAULT_MAX_FINDINGS, MAX_PICTURED_OPS } from "../limits.js";
import { describeWindow } from "../report/explain.js";
import type { HotKey, OpWindow, Report } from "../report/report.js";
import type { Case } from "./cases.js";
import { type Marks, markOps, mayOmitLostWrites, narrowMarks } from "./marks.js";
import { html, type Markup } from "./markup.js";
import { type Story, tellStory } from "./story.js";
import { PAGE_STYLE, REPORT_STYLE } from "./style.js";
import { drawTimeline } from "./timeline.js";

/** More cases than this make a page that nobody reads, and a picture that is all arrows. */
const MAX_CASES = 100;
/** This bounds the page, and leaves room for both ops of every finding that a report lists by default. */
const MAX_DRAWN_OPS = 2 * DEFAULT_MAX_FINDINGS;

function timelineAnchor(caseIndex: number): string {
  return `timeline-${caseIndex + 1}`;
}

/** The ops of the cards, then those whose writes were lost, then those of the other findings, up to the limit. */
function selectOpsOfFindings(report: Report, cases: readonly Case[], marks: Marks): OpWindow[] {
  const ids = new Set([
    ...cases.flatMap(({ ops }) => ops.map(({ id }) => id)),
    ...marks.lostKeys.keys(),
    ...report.anomalies.flatMap(({ ops }) => ops),
  ]);
  const drawnIds = new Set([...ids].slice(0, MAX_DRAWN_OPS));
  return report.cited_ops.filter(({ id }) => drawnIds.has(id));
}

function renderLegend(cases: readonly Case[], marks: Marks): Markup {
  const arrowTitles = new Map(cases.filter(({ arrows }) => arrows.length > 0).map(({ kind, title }) => [kind, title]));
  const entries = [
    html`<span>○ read</span>`,
    html`<span>● commit</span>`,
    marks.lostKeys.size > 0 && html`<span class="stale_generation">✕ a commit whose write was lost</span>`,
    ...[...arrowTitles].map(([kind, title]) => html`<span class="${kind}">→ ${title}</span>`),
  ];
  return html`<p class="legend note">${entries}</p>`;
}

function renderOverview({ report, windows }: AnalysisResult, { cases, omitted }: Story, marks: Marks): Markup | null {
  // One long cycle can cite every op of a large trace. And where findings were cut off, an op that none names may
  // not be clean, so it must not be drawn as if it were.
  const isWholeRun = windows.length === report.op_count && report.op_count <= MAX_PICTURED_OPS && !report.truncated;
  const ops = isWholeRun ? windows : selectOpsOfFindings(report, cases, marks);
  if (ops.length === 0 || report.nothing_checked) return null;
  const description = "Each agent's ops from read to commit, with arrows between those that clash";
  const notes = [
    "Time runs to the right, in order but not to scale.",
    ops.length < report.op_count && ` Only ${pluralize(ops.length, "op")} that findings name are drawn.`,
    omitted !== null && " Only the findings that have a card below have an arrow.",
  ];
  const caution = html`<p class="doubtful">The check stopped at ${pluralize(report.anomalies.length, "finding")}, so an op with no ✕ may have lost its write too. To mark them all, run <code>noclobber check</code> with a higher <code>--max-findings</code>.</p>`;
  return html`<h2>Timeline</h2>
${mayOmitLostWrites(report) && caution}${renderLegend(cases, marks)}
${drawTimeline({ ops, marks, cases, description, anchorOf: timelineAnchor })}
<p class="note">${notes}</p>`;
}

function renderCard(item: Case, index: number, marks: Marks): Markup {
  const timeline = drawTimeline({
    ops: item.ops,
    marks: narrowMarks(marks, item),
    cases: [item],
    description: item.explanation,
  });
  const times = item.ops.map((op) => html`${describeWindow(op)}<br>`);
  return html`<article class="${item.kind}">
<h3>${index + 1}. ${item.title} <small>${item.kind}${item.action !== null && `, ${item.action}`}</small></h3>
<p>${item.explanation}</p>${timeline}
<p class="note">${times}<a href="#${timelineAnchor(index)}">Show in the timeline</a></p>
<p><strong>Fix:</strong> ${item.fix}</p></article>
`;
}

function renderHotKeys(keys: readonly HotKey[]): Markup {
  const rows = keys.map(
    ({ key, contended_ops, writes }) =>
      html`<tr><td>${truncate(key)}</td><td>${contended_ops}</td><td>${writes}</td></tr>`,
  );
  return html`<h2>Hottest keys</h2><table tabindex="0"><tr><th>Key</th><th>Contended ops</th><th>Writes</th></tr>${rows}</table>`;
}

function renderBody(outcome: AnalysisResult, story: Story): Markup {
  const { report } = outcome;
  const marks = markOps(report);
  const cards = story.cases.map((item, index) => renderCard(item, index, marks));
  return html`<h1 class="${story.tone}">${story.headline}</h1>
${story.highlights.map((line) => html`<p>${line}</p>`)}
<p class="note">${story.summary}${!report.nothing_checked && " Levels run from l0, the worst, to l4."}</p>
${report.warnings.map((warning) => html`<p class="doubtful"><strong>Warning:</strong> ${warning}</p>`)}
${renderOverview(outcome, story, marks)}
${cards.length > 0 && html`<h2>Findings</h2>${cards}`}
${story.omitted !== null && html`<p class="note">${story.omitted}</p>`}
${!report.serializable && report.hot_keys.length > 0 && renderHotKeys(report.hot_keys)}
`;
}

/** A report as markup, for an element of the class `report`. */
export function renderReport(outcome: AnalysisResult, decision: Decision): string {
  return renderBody(outcome, tellStory(outcome.report, decision, MAX_CASES)).text;
}

/** A report as one self-contained page, with no script. */
export function renderPage(outcome: AnalysisResult, decision: Decision): string {
  const story = tellStory(outcome.report, decision, MAX_CASES);
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>noclobber: ${story.headline}</title>
<style>${REPORT_STYLE}${PAGE_STYLE}</style>
</head>
<body class="report">
<main>
${renderBody(outcome, story)}</main>
</body>
</html>
`.text;
}
