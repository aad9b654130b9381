import { truncate } from "@noclobber/text";
import { describeWindow } from "../report/explain.js";
import type { OpWindow } from "../report/report.js";
import { type Axis, axisOf } from "./axis.js";
import type { Case, Link } from "./cases.js";
import { html, type Markup } from "./markup.js";

const LABEL_WIDTH = 140;
const LABEL_CHARS = 16;
const MARGIN = 28;
const ROW_HEIGHT = 40;
const PLOT_WIDTH = 700;
const LEAST_STEP = 22;
const CHARACTER_WIDTH = 7;

interface Lane {
  readonly agent: string;
  readonly firstRow: number;
  readonly rows: number;
}

interface Layout {
  readonly lanes: readonly Lane[];
  readonly rowOf: ReadonlyMap<string, number>;
  readonly rows: number;
}

/** A lane for each agent, with a further row wherever that agent's own ops overlap. */
function layOut(ops: readonly OpWindow[], axis: Axis): Layout {
  const byAgent = new Map<string | null, OpWindow[]>();
  for (const op of ops.toSorted((a, b) => axis.stepOf(a.read_at) - axis.stepOf(b.read_at))) {
    byAgent.set(op.agent, [...(byAgent.get(op.agent) ?? []), op]);
  }
  const lanes: Lane[] = [];
  const rowOf = new Map<string, number>();
  let rows = 0;
  for (const [agent, own] of byAgent) {
    const busyUntil: number[] = [];
    for (const op of own) {
      const free = busyUntil.findIndex((step) => step < axis.stepOf(op.read_at));
      const row = free === -1 ? busyUntil.length : free;
      busyUntil[row] = axis.stepOf(op.commit_at);
      rowOf.set(op.id, rows + row);
    }
    lanes.push({ agent: agent || "(no agent)", firstRow: rows, rows: busyUntil.length });
    rows += busyUntil.length;
  }
  return { lanes, rowOf, rows };
}

type Point = readonly [x: number, y: number];

/** A curve that stops short of its target's dot, with an arrowhead. */
function arrow([fromX, fromY]: Point, [toX, toY]: Point): Markup {
  const side = toY > fromY ? -1 : 1;
  const [tip, base] = [toY + side * 7, toY + side * 15];
  const bend = toY === fromY ? base + 10 : (fromY + base) / 2;
  return html`<path d="M${fromX} ${fromY}C${fromX} ${bend} ${toX} ${bend} ${toX} ${base}"/><polygon points="${toX},${tip} ${toX - 4},${base} ${toX + 4},${base}"/>`;
}

/** Draws ops as bars from read to commit, a lane for each agent, and the links of `cases` as arrows. */
export function drawLanes(ops: readonly OpWindow[], cases: readonly Case[], description: string): Markup {
  const axis = axisOf(ops);
  const { lanes, rowOf, rows } = layOut(ops, axis);
  const gaps = Math.max(1, axis.times.length - 1);
  const step = Math.max(LEAST_STEP, Math.floor(PLOT_WIDTH / gaps));
  const [width, height] = [LABEL_WIDTH + 2 * MARGIN + Math.max(PLOT_WIDTH, step * gaps), rows * ROW_HEIGHT];
  const pointOf = (op: OpWindow, end: Link["fromEnd"]): Point => [
    LABEL_WIDTH + MARGIN + axis.stepOf(op[end]) * step,
    (rowOf.get(op.id) ?? 0) * ROW_HEIGHT + 25,
  ];
  const involved = new Set(cases.flatMap((item) => item.ops.map(({ id }) => id)));

  const bands = lanes.map(({ agent, firstRow, rows }, index) => {
    const top = firstRow * ROW_HEIGHT;
    return html`<g class="lane"><title>${truncate(agent)}</title><rect class="${index % 2 ? "odd" : "even"}" y="${top}" width="${width}" height="${rows * ROW_HEIGHT}"/><text x="12" y="${top + 27}">${truncate(agent, LABEL_CHARS)}</text></g>`;
  });
  const bars = ops.map((op) => {
    const [[left, y], [right]] = [pointOf(op, "read_at"), pointOf(op, "commit_at")];
    const label = truncate(op.id, Math.max(3, Math.floor((right - left + LEAST_STEP) / CHARACTER_WIDTH)));
    return html`<g class="op${involved.has(op.id) && " involved"}"><title>${describeWindow(op)}</title><line x1="${left}" x2="${right}" y1="${y}" y2="${y}"/><circle class="read" cx="${left}" cy="${y}" r="5"/><circle cx="${right}" cy="${y}" r="5"/><text x="${left + 8}" y="${y - 8}">${label}</text></g>`;
  });
  const arrows = cases.map(({ kind, title, explanation, links }) => {
    const drawn = links.map(({ from, fromEnd, to, toEnd }) => arrow(pointOf(from, fromEnd), pointOf(to, toEnd)));
    return drawn.length > 0 && html`<g class="link ${kind}"><title>${title}: ${explanation}</title>${drawn}</g>`;
  });
  return html`<svg role="img" aria-label="${description}" viewBox="0 0 ${width} ${height}" width="${width}" height="${height}">${bands}${bars}${arrows}</svg>`;
}
