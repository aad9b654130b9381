import type { Point } from "./curves.js";

/** Each engine's curve on one dataset. */
export type Panel = { readonly title: string; readonly curves: ReadonlyMap<string, readonly Point[]> };

// The size and the margins of one panel.
const WIDTH = 330;
const HEIGHT = 330;
const LEFT = 62;
const TOP = 56;
const BOTTOM = 44;
const COLOURS = ["#0072b2", "#56b4e9", "#d55e00", "#009e73", "#cc79a7", "#7f7f7f"];
const RECALLS = [0.9, 0.95, 0.99, 0.997];
const RATES = [500, 1000, 2000, 5000, 10_000, 20_000];

/** Both axes are logarithmic: one in the share that is missed, one in queries a second. */
function x(recall: number): number {
  return LEFT + ((WIDTH - LEFT - 16) * Math.log(0.12 / (1 - recall))) / Math.log(0.12 / 0.001);
}

function y(rate: number): number {
  return HEIGHT - BOTTOM - ((HEIGHT - BOTTOM - TOP) * Math.log(rate / 400)) / Math.log(25_000 / 400);
}

function text(left: number, top: number, content: string, attributes = 'text-anchor="middle"'): string {
  return `<text x="${left.toFixed(0)}" y="${top.toFixed(0)}" ${attributes}>${content}</text>`;
}

function drawPanel({ title, curves }: Panel): string[] {
  const lines = [...curves.values()].map((curve, engine) => {
    const shown = curve.filter(({ recall, perSecond }) => recall >= 0.88 && recall <= 0.999 && perSecond >= 400);
    const points = shown.map(({ recall, perSecond }) => `${x(recall).toFixed(1)},${y(perSecond).toFixed(1)}`);
    return `<polyline points="${points.join(" ")}" fill="none" stroke="${COLOURS[engine]}" stroke-width="2"/>`;
  });
  return [
    text((WIDTH + LEFT) / 2, TOP - 10, title, 'text-anchor="middle" font-weight="bold"'),
    ...RECALLS.map((recall) => `<path d="M${x(recall).toFixed(0)} ${TOP}V${HEIGHT - BOTTOM}" stroke="#ddd"/>`),
    ...RECALLS.map((recall) => text(x(recall), HEIGHT - BOTTOM + 16, String(recall))),
    ...RATES.map((rate) => `<path d="M${LEFT} ${y(rate).toFixed(0)}H${WIDTH - 16}" stroke="#ddd"/>`),
    ...RATES.map((rate) => text(LEFT - 6, y(rate) + 4, rate.toLocaleString("en-US"), 'text-anchor="end"')),
    text((WIDTH + LEFT) / 2, HEIGHT - 8, "recall@10"),
    ...lines,
  ];
}

export function drawCurves(panels: readonly Panel[]): string {
  const width = Math.max(3, panels.length) * WIDTH;
  const names = [...(panels[0]?.curves.keys() ?? [])];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${HEIGHT}" font-family="sans-serif" font-size="12">`,
    "<title>Queries a second against recall</title>",
    `<rect width="${width}" height="${HEIGHT}" fill="#fff"/>`,
    text(8, 18, "Queries a second, one thread:", ""),
    ...names.map((name, engine) =>
      text(205 + 125 * engine, 18, `— ${name}`, `fill="${COLOURS[engine]}" font-weight="bold"`),
    ),
    ...panels.flatMap((panel, index) => [`<g transform="translate(${index * WIDTH})">`, ...drawPanel(panel), "</g>"]),
    "</svg>\n",
  ].join("\n");
}
