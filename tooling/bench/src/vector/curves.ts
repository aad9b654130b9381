// Each engine's curve of recall against speed, as `ef`, the width of its search, grows.
import { median } from "../report.js";
import { sized } from "../size.js";
import { QUERIES } from "./datasets.js";
import { K, type Searcher } from "./engines.js";

const EFS = [10, 12, 14, 17, 20, 24, 28, 34, 40, 48, 56, 68, 80, 100, 128, 160, 200, 256, 400];
/** A curve ends at its first point above this. */
const TOP_RECALL = 0.997;
/** It also ends once three settings in a row have gained less than this, as an index that rounds its vectors does. */
const MIN_RECALL_GAIN = 0.001;
const ROUNDS = sized(1, 5);

/** One setting of one engine. */
export interface Point {
  readonly ef: number;
  readonly recall: number;
  readonly perSecond: number;
}

function measureRecall(search: Searcher, ef: number, truth: readonly Set<number>[]): number {
  const found = truth.flatMap((nearest, query) =>
    Array.from(search(query, ef), Number)
      .slice(0, K)
      .filter((id) => nearest.has(id)),
  );
  return found.length / (K * truth.length);
}

function measureRate(search: Searcher, ef: number): number {
  const start = performance.now();
  for (let query = 0; query < QUERIES; query++) search(query, ef);
  return (1000 * QUERIES) / (performance.now() - start);
}

function hasEnded(curve: readonly Point[]): boolean {
  const recall = curve.at(-1)?.recall ?? 0;
  return recall >= TOP_RECALL || recall - (curve.at(-4)?.recall ?? -1) < MIN_RECALL_GAIN;
}

/** The engines take turns at every setting, so that the machine's changes of speed fall on all alike. */
export function measureCurves(searchers: readonly Searcher[], truth: readonly Set<number>[]): Point[][] {
  const curves = searchers.map((): Point[] => []);
  for (const ef of EFS) {
    const unfinished = [...searchers.entries()]
      .filter(([engine]) => !hasEnded(curves[engine]!))
      .map(([engine, search]) => ({ engine, search, recall: measureRecall(search, ef, truth), rates: [] as number[] }));
    for (let round = 0; round < ROUNDS; round++)
      for (const { search, rates } of unfinished) rates.push(measureRate(search, ef));
    for (const { engine, recall, rates } of unfinished) curves[engine]!.push({ ef, recall, perSecond: median(rates) });
  }
  return curves;
}

/** Queries a second at a recall, between the two settings around it. It is 0 if no setting reaches that. */
export function rateAt(curve: readonly Point[], recall: number): number {
  const index = curve.findIndex((point) => point.recall >= recall);
  const below = curve[index - 1];
  const above = curve[index];
  if (below === undefined || above === undefined) return above?.perSecond ?? 0;
  const share = (recall - below.recall) / (above.recall - below.recall);
  return below.perSecond * (above.perSecond / below.perSecond) ** share;
}
