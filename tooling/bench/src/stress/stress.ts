// How soon each search strategy finds known bugs, and how many schedules it runs a second, beside fast-check.
import assert from "node:assert/strict";
import { BUGS, staleFill } from "@noclobber-tooling/testing/bugs";
import { type Benchmark, median, printHeader, printRow, select } from "../report.js";
import { sized } from "../size.js";
import { reduction } from "./reduction.js";
import { type Play, SEARCHERS, type Searcher } from "./searchers.js";

const SEEDS = sized(3, 30);
const MAX_RUNS = 1_000_000;
/** On this bug pct must need a tenth of fast-check's runs. On the others, no more than fast-check. */
const DEEP_BUG = "a stale fill, after three ordered switches";
const THROUGHPUT_RUNS = sized(4000, 20_000);

const PLAYS: Record<string, Play> = {
  ...Object.fromEntries(
    Object.entries(BUGS).map(([name, { play }]): [string, Play] => [name, (run) => play(run, false)]),
  ),
  // The gap depends on how much else the tasks do, so less than the default of 4 steps is shown too.
  "the same, with half the other work": (run) => staleFill(run, false, 2),
  "the same, with no other work": (run) => staleFill(run, false, 0),
};

async function meanToFailure(search: Searcher, play: Play): Promise<{ runs: number; milliseconds: number }> {
  const total = { runs: 0, milliseconds: 0 };
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { hasFailed, runs, milliseconds } = await search(play, seed, MAX_RUNS);
    assert.ok(hasFailed, `The bug was not found in ${MAX_RUNS} runs`);
    total.runs += runs;
    total.milliseconds += milliseconds;
  }
  return { runs: total.runs / SEEDS, milliseconds: total.milliseconds / SEEDS };
}

/** Three tasks of ten points, and no bug. */
const busywork: Play = async (run) => {
  const body = async (task: { point(label: string): Promise<unknown> }): Promise<void> => {
    for (let passed = 0; passed < 10; passed++) await task.point("work");
  };
  await run({ a: body, b: body, c: body });
};

async function measureSchedulesPerSecond(): Promise<number[]> {
  const rounds: number[][] = [];
  for (let round = 1; round <= 5; round++) {
    const rates: number[] = [];
    for (const search of Object.values(SEARCHERS)) {
      const { hasFailed, runs, milliseconds } = await search(busywork, round, THROUGHPUT_RUNS);
      assert.deepEqual([hasFailed, runs], [false, THROUGHPUT_RUNS]);
      rates.push((1000 * runs) / milliseconds);
    }
    rounds.push(rates);
  }
  return Object.keys(SEARCHERS).map((_, column) => median(rounds.map((rates) => rates[column] ?? 0)));
}

export const run: Benchmark = async (cases) => {
  const misses: string[] = [];
  // First, so that every searcher's code is warm for the short searches.
  const rates = await measureSchedulesPerSecond();
  printHeader(["Mean runs (and ms) to the first failure", ...Object.keys(SEARCHERS)]);
  for (const [name, play] of select(PLAYS, cases)) {
    const means: { runs: number; milliseconds: number }[] = [];
    for (const search of Object.values(SEARCHERS)) means.push(await meanToFailure(search, play));
    printRow([
      name,
      ...means.map(({ runs, milliseconds }) => `${runs.toFixed(1)} (${Number(milliseconds.toPrecision(2))})`),
    ]);
    const [peer = 0, pct = 0] = means.map(({ runs }) => runs);
    if (name in BUGS && pct * (name === DEEP_BUG ? 10 : 1) > peer)
      misses.push(`${name}: pct takes ${pct.toFixed(1)} runs, beside ${peer.toFixed(1)}`);
  }
  const [peerRate = 0] = rates;
  printRow([
    "Schedules a second",
    ...rates.map(
      (rate) => `${(Math.round(rate / 100) * 100).toLocaleString("en-US")} (${(rate / peerRate).toFixed(2)}×)`,
    ),
  ]);
  if (rates.some((rate) => rate < peerRate)) misses.push("fewer schedules a second than fast-check");
  console.log();
  return [...misses, ...(await reduction())];
};
