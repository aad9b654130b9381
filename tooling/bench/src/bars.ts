import { mkdirSync, writeFileSync } from "node:fs";
import { significant } from "./report.js";

/** A label, and the peer's figure beside ours. */
export type Pair = readonly [label: string, theirs: number, ours: number];

const [WIDTH, LEFT, TOP, ROW] = [720, 190, 40, 40];
const COLOURS = ["#d55e00", "#0072b2"];

/** Writes `.reports/<name>.svg`: two bars for each pair, on one linear scale. */
export function plotPairs(name: string, title: string, peer: string, pairs: readonly Pair[]): void {
  const scale = (WIDTH - LEFT - 60) / Math.max(...pairs.flatMap(([, theirs, ours]) => [theirs, ours]));
  const height = TOP + ROW * pairs.length;
  const rows = pairs.flatMap(([label, ...figures], row) => [
    `<text x="${LEFT - 10}" y="${TOP + ROW * row + 20}" text-anchor="end">${label}</text>`,
    ...figures.map((figure, side) => {
      const [top, length] = [TOP + ROW * row + 15 * side, Math.max(1, Math.round(figure * scale))];
      return `<g fill="${COLOURS[side]}"><rect x="${LEFT}" y="${top}" width="${length}" height="13"/><text x="${LEFT + length + 6}" y="${top + 11}">${significant(figure)}</text></g>`;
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
