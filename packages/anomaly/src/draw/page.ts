import { pluralize, truncate } from "@noclobber/text";
import type { Outcome } from "../analysis.js";
import type { Decision } from "../gate.js";
import { MAX_PICTURED_OPS } from "../limits.js";
import { describeWindow } from "../report/explain.js";
import type { HotKey, OpWindow } from "../report/report.js";
import type { Case } from "./cases.js";
import { drawLanes } from "./lanes.js";
import { html, type Markup } from "./markup.js";
import { type Story, tellStory } from "./story.js";
import { PAGE_STYLE, REPORT_STYLE } from "./style.js";

/** More cases than this make a page that nobody reads, and a picture that is all arrows. */
const MAX_CASES = 100;

function figure(ops: readonly OpWindow[], cases: readonly Case[], description: string): Markup {
  return html`<figure tabindex="0">${drawLanes(ops, cases, description)}</figure>`;
}

function overview({ report, windows }: Outcome, { cases }: Story): Markup {
  // One long cycle can cite every op of a large trace.
  const isWhole = windows.length === report.op_count && report.op_count <= MAX_PICTURED_OPS;
  const ops = isWhole ? windows : [...new Set(cases.flatMap((item) => item.ops))];
  if (ops.length === 0 || report.nothing_checked) return html``;
  const kinds = new Map(cases.filter(({ links }) => links.length > 0).map(({ kind, title }) => [kind, title]));
  return html`<h2>Timeline</h2>
<p class="legend note"><span>○ read</span> <span>● commit</span> ${[...kinds].map(([kind, title]) => html`<span class="${kind}">→ ${title}</span> `)}</p>
${figure(ops, cases, "Each agent's ops from read to commit, with arrows between those that clash")}
<p class="note">Time runs to the right, in order but not to scale.${!isWhole && ` Only the ${pluralize(ops.length, "op")} of the findings below are drawn.`}</p>`;
}

function card(item: Case, index: number): Markup {
  const times = item.ops.map((op) => html`${describeWindow(op)}<br>`);
  return html`<article class="${item.kind}">
<h3>${index + 1}. ${item.title} <small>${item.kind}${item.action !== null && `, ${item.action}`}</small></h3>
<p>${item.explanation}</p>${figure(item.ops, [item], item.explanation)}<p class="note">${times}</p>
<p><strong>Fix:</strong> ${item.fix}</p></article>
`;
}

function hotKeys(keys: readonly HotKey[]): Markup {
  const rows = keys.map(
    ({ key, contended_ops, writes }) =>
      html`<tr><td>${truncate(key)}</td><td>${contended_ops}</td><td>${writes}</td></tr>`,
  );
  return html`<h2>Hottest keys</h2><table><tr><th>Key</th><th>Contended ops</th><th>Writes</th></tr>${rows}</table>`;
}

function bodyOf(outcome: Outcome, story: Story): Markup {
  const { report } = outcome;
  return html`<h1 class="${story.tone}">${story.headline}</h1>
${story.highlights.map((line) => html`<p>${line}</p>`)}
<p class="note">${story.summary}</p>
${report.warnings.map((warning) => html`<p class="doubtful"><strong>Warning:</strong> ${warning}</p>`)}
${overview(outcome, story)}
${story.cases.length > 0 && html`<h2>Findings</h2>${story.cases.map(card)}`}
${story.omitted !== null && html`<p class="note">${story.omitted}</p>`}
${!report.serializable && report.hot_keys.length > 0 && hotKeys(report.hot_keys)}
`;
}

/** A report as markup, for an element of the class `report`. */
export function renderReport(outcome: Outcome, decision: Decision): string {
  return bodyOf(outcome, tellStory(outcome.report, decision, MAX_CASES)).text;
}

/** One self-contained page, with no script, that tells a report. */
export function renderPage(outcome: Outcome, decision: Decision): string {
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
${bodyOf(outcome, story)}</main>
</body>
</html>
`.text;
}
