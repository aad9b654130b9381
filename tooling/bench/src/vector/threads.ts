// The vector index on two threads, beside one: building it, searching it, and searching it during inserts.
import { type Benchmark, formatNumber, printHeader, printRow, select } from "../report.js";
import { DATASETS, type Dataset } from "./datasets.js";
import { buildOurs } from "./engines.js";
import { measureSharing } from "./readers.js";

const TARGETS = { twoReaders: 1.7, p99: 3 };

async function measureDataset(name: string, dataset: Dataset): Promise<string[]> {
  const oneThreadSeconds = (await buildOurs(dataset, 1)).seconds;
  const { index, seconds } = await buildOurs(dataset, 2);
  const { twoReaders, idleP99, busyP99, p99Ratio, inserts } = await measureSharing(index, dataset);
  const latencies = [idleP99, busyP99].map((milliseconds) => formatNumber(1000 * milliseconds));
  printRow([
    name,
    `${(oneThreadSeconds / seconds).toFixed(2)}×`,
    `${twoReaders.toFixed(2)}×`,
    ...latencies,
    `${p99Ratio.toFixed(2)}×`,
    formatNumber(inserts),
  ]);
  return [
    ...(twoReaders < TARGETS.twoReaders ? [`${name}: two readers give ${twoReaders.toFixed(2)} times one`] : []),
    ...(p99Ratio > TARGETS.p99 ? [`${name}: p99 beside inserts is ${p99Ratio.toFixed(2)} times idle`] : []),
  ];
}

export const run: Benchmark = async (cases) => {
  const misses: string[] = [];
  printHeader([
    "Data",
    "Build on two threads",
    "Two readers",
    "p99 idle, µs",
    "p99 beside inserts, µs",
    "Ratio",
    "Inserts a second",
  ]);
  for (const [name, load] of select(DATASETS, cases)) misses.push(...(await measureDataset(name, load())));
  return misses;
};
