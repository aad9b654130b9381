import { mkdirSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { installPeers } from "../peers.js";
import { type Benchmark, formatNumber, printHeader, printRow, select } from "../report.js";
import { measureCurves, type Point, rateAt } from "./curves.js";
import { DATASETS, type Dataset } from "./datasets.js";
import { type BuiltIndex, ENGINES, type EngineName, findTrueNeighbours } from "./engines.js";
import { lengths } from "./lengths.js";
import { drawCurves, type Panel } from "./plot.js";

const RECALLS = [0.95, 0.99];
const PLOT = ".reports/vector-recall.svg";
/** The least lead in speed: of searches over f32 and f16 peers, of the build, and of our int8 over f16. */
const TARGETS = { f32: 1.5, f16: 1, build: 1, compactOverF16: 1.5 };

setFlagsFromString("--expose-gc");
const collectGarbage: () => void = runInNewContext("gc");

/** Nothing is freed, so that no index's growth is hidden by an earlier one's memory. */
const retained: unknown[] = [];

async function residentMegabytes(): Promise<number> {
  // Native memory goes in finalizers, and on other threads, some time after a collection.
  for (let round = 0; round < 3; round++) {
    collectGarbage();
    await setTimeout(200);
  }
  return process.memoryUsage.rss() / 2 ** 20;
}

type Measured = BuiltIndex & { megabytes: number; curve: Point[] };

async function measure(dataset: Dataset): Promise<Record<EngineName, Measured>> {
  const built: [string, BuiltIndex & { megabytes: number }][] = [];
  for (const [name, build] of Object.entries(ENGINES)) {
    const before = await residentMegabytes();
    built.push([name, { ...(await build(dataset)), megabytes: (await residentMegabytes()) - before }]);
  }
  retained.push(dataset, built);
  const curves = measureCurves(
    built.map(([, { search }]) => search),
    findTrueNeighbours(dataset),
  );
  return Object.fromEntries(
    built.map(([name, engine], index) => [name, { ...engine, curve: curves[index] }]),
  ) as Record<EngineName, Measured>;
}

function checkTargets(name: string, engines: Record<EngineName, Measured>): string[] {
  const { noclobber: ours, "noclobber int8": compact, "usearch f16": f16 } = engines;
  const f32 = [engines["hnswlib-node"], engines["usearch f32"]];
  const lead = (recall: number, peers: Measured[]): number =>
    rateAt(ours.curve, recall) / Math.max(...peers.map(({ curve }) => rateAt(curve, recall)));
  const leads = RECALLS.map((recall) => ({ recall, f32: lead(recall, f32), f16: lead(recall, [f16]) }));
  const build = Math.min(...f32.map(({ seconds }) => seconds)) / ours.seconds;
  const cells = leads.map(({ f32, f16 }) => `${f32.toFixed(1)}×, ${f16.toFixed(1)}×`);
  printRow([
    name,
    "our lead on the faster f32, and on f16",
    ...cells,
    `${build.toFixed(1)}×, ${(f16.seconds / ours.seconds).toFixed(1)}×`,
    "",
    "",
  ]);
  const compactLead = rateAt(compact.curve, 0.95) / rateAt(f16.curve, 0.95);
  printRow([
    name,
    "our int8 beside f16",
    `${compactLead.toFixed(1)}×`,
    "",
    "",
    `${(compact.megabytes / f16.megabytes).toFixed(2)}×`,
    "",
  ]);
  return [
    ...(compactLead >= TARGETS.compactOverF16
      ? []
      : [`${name}: int8 is ${compactLead.toFixed(2)} times as fast as f16`]),
    ...(compact.megabytes > f16.megabytes ? [`${name}: int8 takes more memory than f16`] : []),
    ...leads.flatMap((ratios) =>
      (["f32", "f16"] as const)
        .filter((peer) => !(ratios[peer] > TARGETS[peer]))
        .map((peer) => `${name}: ${ratios[peer].toFixed(2)} times ${peer} at ${ratios.recall}`),
    ),
    ...(build < TARGETS.build ? [`${name}: the build is slower than a peer's`] : []),
  ];
}

async function compare(name: string, dataset: Dataset, panels: Panel[]): Promise<string[]> {
  const engines = await measure(dataset);
  for (const [engine, { curve, seconds, megabytes }] of Object.entries(engines)) {
    const rates = RECALLS.map((recall) => rateAt(curve, recall)).map((rate) =>
      rate > 0 ? formatNumber(rate) : "not reached",
    );
    const bestRecall = Math.max(...curve.map(({ recall }) => recall));
    printRow([name, engine, ...rates, seconds.toFixed(1), formatNumber(megabytes), bestRecall.toFixed(3)]);
  }
  panels.push({ title: name, curves: new Map(Object.entries(engines).map(([engine, { curve }]) => [engine, curve])) });
  return checkTargets(name, engines);
}

async function compareAll(datasets: readonly [string, () => Dataset][]): Promise<string[]> {
  const misses: string[] = [];
  const panels: Panel[] = [];
  const rates = RECALLS.map((recall) => `Queries a second at ${recall}`);
  printHeader(["Data", "Index", ...rates, "Build, s", "Memory, MB", "Best recall"]);
  for (const [name, load] of datasets) misses.push(...(await compare(name, load(), panels)));
  mkdirSync(".reports", { recursive: true });
  writeFileSync(PLOT, drawCurves(panels));
  console.log(`\nThe curves are in ${PLOT}.\n`);
  return misses;
}

/** One thread's searches and builds, beside hnswlib-node and usearch. */
export const run: Benchmark = async (cases) => {
  installPeers();
  const chosen = select<unknown>({ ...DATASETS, lengths }, cases).map(([name]) => name);
  const datasets = Object.entries(DATASETS).filter(([name]) => chosen.includes(name));
  const misses = datasets.length > 0 ? await compareAll(datasets) : [];
  return chosen.includes("lengths") ? [...misses, ...(await lengths())] : misses;
};
