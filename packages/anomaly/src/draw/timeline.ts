// Draws ops as bars from read to commit. Every x is a percentage, so the plot stretches to the page while its text and
// dots keep their size. The agents' names are HTML beside the plot, so they can stay in view when it scrolls.
import { quote, truncate } from "@noclobber/text";
import { describeWindow } from "../report/explain.js";
import type { OpWindow } from "../report/report.js";
import { type Axis, axisOf } from "./axis.js";
import type { Arrow, Case, OpEnd } from "./cases.js";
import { distinctLabels } from "./labels.js";
import { type Layout, layOut } from "./layout.js";
import type { Marks } from "./marks.js";
import { html, type Markup } from "./markup.js";

const ROW_HEIGHT_PX = 44;
/** How far below the top of its row a bar runs. Its label goes above it. */
const BAR_OFFSET_PX = 28;
/** The steps of a plot narrow from the roomy size to the tight one, to fit a laptop. After that, the plot scrolls. */
const ROOMY_STEP_PX = 22;
const TIGHT_STEP_PX = 8;
const LAPTOP_PLOT_PX = 660;
const MIN_PLOT_PX = 130;
const CHARACTER_WIDTH_PX = 7;
const MAX_AGENT_CHARS = 28;
const MAX_ID_CHARS = 16;
const MAX_NAMED_KEYS = 3;
/** The arrows of more cases than this are drawn faintly, or they would hide the ops. */
const MAX_BOLD_CASES = 12;
/** How far from the centre of its target's dot an arrowhead ends, and begins. */
const ARROW_TIP_PX = 8;
const ARROW_BASE_PX = 16;

export interface Timeline {
  readonly ops: readonly OpWindow[];
  readonly marks: Marks;
  /** The cases whose arrows are drawn. */
  readonly cases: readonly Case[];
  /** What a screen reader says. */
  readonly description: string;
  /** Gives the case at an index the id by which a link selects it. */
  readonly anchorOf?: (index: number) => string;
}

interface Point {
  /** A percentage of the plot's width. */
  readonly x: number;
  readonly y: number;
}

interface Scale {
  readonly minWidth: number;
  readonly height: number;
  pointOf(op: OpWindow, end: OpEnd): Point;
}

function createScale(axis: Axis, { rows }: Layout): Scale {
  const gaps = Math.max(1, axis.times.length - 1);
  const stepWidth = Math.min(ROOMY_STEP_PX, Math.max(TIGHT_STEP_PX, Math.floor(LAPTOP_PLOT_PX / gaps)));
  const rowById = new Map(rows.flatMap((row, index) => row.map(({ id }) => [id, index])));
  return {
    minWidth: Math.max(MIN_PLOT_PX, gaps * stepWidth),
    height: rows.length * ROW_HEIGHT_PX,
    pointOf: (op, end) => ({
      x: Number(((100 * axis.stepOf(op[end])) / gaps).toFixed(3)),
      y: (rowById.get(op.id) ?? 0) * ROW_HEIGHT_PX + BAR_OFFSET_PX,
    }),
  };
}

/** Draws a shape whose coordinates are pixels from a point. */
function drawAt({ x, y }: Point, shape: Markup): Markup {
  return html`<svg x="${x}%" y="${y}">${shape}</svg>`;
}

function drawBar(op: OpWindow, scale: Scale): Markup {
  const read = scale.pointOf(op, "read_at");
  const commit = scale.pointOf(op, "commit_at");
  return html`<line x1="${read.x}%" x2="${commit.x}%" y1="${read.y}" y2="${read.y}"/>`;
}

/** A curve that stops short of its target's dot, with an arrowhead. */
function drawArrow(arrow: Arrow, scale: Scale): Markup {
  const from = scale.pointOf(arrow.from, arrow.fromEnd);
  const to = scale.pointOf(arrow.to, arrow.toEnd);
  const side = to.y > from.y ? -1 : 1;
  const tip = side * ARROW_TIP_PX;
  const base = side * ARROW_BASE_PX;
  const bend = to.y === from.y ? to.y + base + ARROW_TIP_PX : (from.y + to.y + base) / 2;
  const curve = html`<path d="M${from.x} ${from.y}C${from.x} ${bend} ${to.x} ${bend} ${to.x} ${to.y + base}"/>`;
  const head = drawAt(to, html`<polygon points="0,${tip} -4,${base} 4,${base}"/>`);
  // A path takes no percentages, so it goes in a box that is 100 units wide and is stretched.
  return html`<svg viewBox="0 0 100 ${scale.height}" preserveAspectRatio="none">${curve}</svg>${head}`;
}

/** Writes an op's label above its bar, unless it would run into the next op of the row. */
function drawLabel(label: string, row: readonly OpWindow[], index: number, scale: Scale): Markup | null {
  const [op, next] = row.slice(index, index + 2);
  if (op === undefined) return null;
  const { x, y } = scale.pointOf(op, "read_at");
  const limit = next === undefined ? 100 : scale.pointOf(next, "read_at").x;
  const fits = label.length * CHARACTER_WIDTH_PX <= ((limit - x) / 100) * scale.minWidth;
  if (fits) return html`<text x="${x}%" y="${y}" dy="-10">${label}</text>`;
  if (row.length > 1) return null;
  return html`<text x="100%" y="${y}" dy="-10" text-anchor="end">${label}</text>`;
}

function describeLoss(keys: ReadonlySet<string>): string {
  const named = [...keys].slice(0, MAX_NAMED_KEYS).map(quote).join(", ");
  return `. Its write was lost on ${named}${keys.size > MAX_NAMED_KEYS ? " and more" : ""}.`;
}

function drawOp(op: OpWindow, label: Markup | null, marks: Marks, scale: Scale): Markup {
  const read = scale.pointOf(op, "read_at");
  const commit = scale.pointOf(op, "commit_at");
  const lostKeys = marks.lostKeys.get(op.id);
  const isLost = lostKeys !== undefined;
  const classes = html`op${marks.involved.has(op.id) && " involved"}${isLost && " lost"}`;
  const tooltip = html`<title>${describeWindow(op)}${isLost && describeLoss(lostKeys)}</title>`;
  const readDot = html`<circle class="read" cx="${read.x}%" cy="${read.y}" r="4"/>`;
  const commitMark = isLost
    ? drawAt(commit, html`<path class="commit" d="M-5 -5L5 5M-5 5L5 -5"/>`)
    : html`<circle class="commit" cx="${commit.x}%" cy="${commit.y}" r="4"/>`;
  return html`<g class="${classes}">${tooltip}${drawBar(op, scale)}${readDot}${commitMark}${label}</g>`;
}

/** With an anchor, the case also gets a highlight for each of its ops, which shows once a link selects it. */
function drawCase(item: Case, anchor: string | undefined, scale: Scale): Markup {
  const id = anchor !== undefined && html` id="${anchor}"`;
  const highlights = anchor !== undefined && item.ops.map((op) => drawBar(op, scale));
  const arrows = item.arrows.map((arrow) => drawArrow(arrow, scale));
  return html`<g class="case ${item.kind}"${id}><title>${item.title}: ${item.explanation}</title>${highlights}${arrows}</g>`;
}

function drawNames({ lanes }: Layout): Markup[] {
  const labels = distinctLabels(
    lanes.map(({ agent }) => agent),
    MAX_AGENT_CHARS,
  );
  return lanes.map(
    ({ agent, rowCount }) =>
      html`<div title="${truncate(agent)}" style="height:${rowCount * ROW_HEIGHT_PX}px">${labels.get(agent) || "(no agent)"}</div>`,
  );
}

/** Shades every other lane. The bands reach past the plot on both sides, to fill its padding. */
function drawBands({ lanes }: Layout): Markup[] {
  return lanes
    .filter((_, index) => index % 2 === 0)
    .map(
      ({ firstRow, rowCount }) =>
        html`<rect class="band" x="-50%" width="200%" y="${firstRow * ROW_HEIGHT_PX}" height="${rowCount * ROW_HEIGHT_PX}"/>`,
    );
}

/** A figure with a lane for each agent, a bar for each op, and the arrows of some cases. */
export function drawTimeline({ ops, marks, cases, description, anchorOf }: Timeline): Markup {
  const axis = axisOf(ops);
  const layout = layOut(ops, axis);
  const scale = createScale(axis, layout);
  const labels = distinctLabels(
    ops.map(({ id }) => id),
    MAX_ID_CHARS,
  );
  const bars = layout.rows.map((row) =>
    row.map((op, index) => drawOp(op, drawLabel(labels.get(op.id) ?? "", row, index, scale), marks, scale)),
  );
  const arrows = cases.map((item, index) => drawCase(item, anchorOf?.(index), scale));
  return html`<figure tabindex="0"><div class="timeline"><div class="names">${drawNames(layout)}</div><div class="plot${cases.length > MAX_BOLD_CASES && " crowded"}" style="min-width:${scale.minWidth}px"><svg role="img" aria-label="${description}" width="100%" height="${scale.height}">${drawBands(layout)}${arrows}${bars}</svg></div></div></figure>`;
}
