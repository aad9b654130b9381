import { mkdirSync, writeFileSync } from "node:fs";
import { formatNumber } from "./report.js";

/** The peer's figure beside ours. */
export interface BarPair {
  readonly label: string;
  readonly theirs: number;
  readonly ours: number;
}

// Sizes are in the picture's own units.
const WIDTH = 720;
const MARGIN_LEFT = 190;
const MARGIN_TOP = 40;
const ROW_HEIGHT = 40;
const COLOURS = ["#d55e00", "#0072b2"];

/** Writes `.reports/<name>.svg`: two bars for each pair, on one linear scale. */
export function plotPairs(name: string, title: string, peer: string, pairs: readonly BarPair[]): void {
  const scale = (WIDTH - MARGIN_LEFT - 60) / Math.max(...pairs.flatMap(({ theirs, ours }) => [theirs, ours]));
  const height = MARGIN_TOP + ROW_HEIGHT * pairs.length;
  const rows = pairs.flatMap(({ label, theirs, ours }, row) => [
    `<text x="${MARGIN_LEFT - 10}" y="${MARGIN_TOP + ROW_HEIGHT * row + 20}" text-anchor="end">${label}</text>`,
    ...[theirs, ours].map((figure, side) => {
      const top = MARGIN_TOP + ROW_HEIGHT * row + 15 * side;
      const length = Math.max(1, Math.round(figure * scale));
      return `<g fill="${COLOURS[side]}"><rect x="${MARGIN_LEFT}" y="${top}" width="${length}" height="13"/><text x="${MARGIN_LEFT + length + 6}" y="${top + 11}">${formatNumber(figure)}</text></g>`;
    }),
  ]);
  const lines = [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" font-family="sans-serif" font-size="12">`,
    `<title>${title}</title>`,
    `<rect width="${WIDTH}" height="${height}" fill="#fff"/>`,
    `<text x="10" y="22" font-weight="bold">${title}: <tspan fill="${COLOURS[0]}">${peer}</tspan> and <tspan fill="${COLOURS[1]}">noclobber</tspan></text>`,
    ...rows,
    "</svg>\n",
  ];
  mkdirSync(".reports", { recursive: true });
  writeFileSync(`.reports/${name}.svg`, lines.join("\n"));
}
