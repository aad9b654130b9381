import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { appendFileSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { withTempFolder } from "@noclobber/stress/internal";
import { CLI, measureNode } from "../processes.js";
import { type Benchmark, median, printHeader, printRow, select, timeSeconds } from "../report.js";
import { sized } from "../size.js";
import { FILES, notePath, SETTLE_MS, writeNotes } from "./tree.js";
import { measureWatch } from "./watch.js";

const CHANGES = 100;

type Command = (local: string, remote: string, isFirst: boolean) => [string, ...string[]];
const TOOLS = {
  noclobber: (local, remote) => [process.execPath, CLI, "sync", local, remote],
  rclone: (local, remote, isFirst) => ["rclone", "bisync", local, remote, "-q", ...(isFirst ? ["--resync"] : [])],
  unison: (local, remote) => [
    "unison",
    local,
    remote,
    "-batch",
    "-silent",
    "-copyonconflict",
    "-prefer",
    "newer",
    "-times",
  ],
} satisfies Record<string, Command>;
type Tool = keyof typeof TOOLS;

const PHASES = ["First sync", "The pass after it", "No change", "100 changed"] as const;
type Times = Record<(typeof PHASES)[number], number>;

/** The most time that a phase may take, as a multiple of each peer's. */
const TARGETS: Record<string, Record<string, number>> = {
  "First sync": { rclone: 1.5 },
  "The pass after it": { rclone: 1 },
  "No change": { rclone: 1, Unison: 1.3 },
  "100 changed": { rclone: 1, Unison: 1.5 },
};

/** One tool's folders, and the seconds that each of its passes took. */
interface Contender {
  readonly tool: Tool;
  readonly local: string;
  remote: string;
  readonly samples: Record<keyof Times, number[]>;
}

/** Times whole processes, each on its own copy of the tree. The tools take turns in every round of every phase. */
async function measure(scratch: string, tools: readonly Tool[], files: number, rounds: number): Promise<Times[]> {
  const contenders = tools.map(
    (tool): Contender => ({
      tool,
      local: join(scratch, `local-${tool}`),
      remote: "",
      samples: { "First sync": [], "The pass after it": [], "No change": [], "100 changed": [] },
    }),
  );
  const timePass = ({ tool, local, remote }: Contender, isFirst = false): Promise<number> => {
    const [command, ...args] = TOOLS[tool](local, remote, isFirst);
    // Flush first, so that no tool pays for another's writes.
    execFileSync("sync");
    return timeSeconds(() =>
      execFileSync(command, args, { stdio: "ignore", env: { PATH: process.env.PATH, HOME: scratch } }),
    );
  };
  const runPhase = async (
    phase: keyof Times,
    count: number,
    run: (contender: Contender, round: number) => Promise<number>,
  ): Promise<void> => {
    for (let round = 0; round < count; round++) {
      for (const contender of contenders) contender.samples[phase].push(await run(contender, round));
    }
  };

  for (const { local } of contenders) writeNotes(local, files);
  await setTimeout(SETTLE_MS);
  await runPhase("First sync", Math.min(rounds, 3), (contender, round) => {
    contender.remote = join(scratch, `remote-${contender.tool}-${round}`);
    mkdirSync(contender.remote);
    return timePass(contender, true);
  });
  await setTimeout(SETTLE_MS);
  await runPhase("The pass after it", 1, (contender) => timePass(contender));
  await runPhase("No change", rounds, (contender) => timePass(contender));
  await runPhase("100 changed", rounds, async (contender, round) => {
    const { tool, local, remote } = contender;
    const names = Array.from({ length: CHANGES }, (_, change) => notePath((change * files) / CHANGES + round));
    for (const name of names) appendFileSync(join(local, name), "more\n");
    const seconds = await timePass(contender);
    const isSynced = names.every((name) => readFileSync(join(remote, name), "utf8").endsWith("more\n"));
    if (!isSynced) throw new Error(`${tool} missed a change.`);
    return seconds;
  });
  return contenders.map(({ samples }) => ({
    "First sync": median(samples["First sync"]),
    "The pass after it": median(samples["The pass after it"]),
    "No change": median(samples["No change"]),
    "100 changed": median(samples["100 changed"]),
  }));
}

async function besidePeers(): Promise<string[]> {
  const [ours, rclone, unison] = await withTempFolder((scratch) =>
    measure(scratch, ["noclobber", "rclone", "unison"], FILES, sized(3, 7)),
  );
  const [large] = await withTempFolder((scratch) => measure(scratch, ["noclobber"], 10 * FILES, 1));
  assert(ours && rclone && unison && large);
  printHeader([
    "Seconds",
    "noclobber",
    "rclone bisync",
    "Unison",
    "Beside rclone",
    "Beside Unison",
    "Ten times the files",
  ]);
  return PHASES.flatMap((phase) => {
    const ratios = {
      rclone: ours[phase] / rclone[phase],
      Unison: ours[phase] / unison[phase],
      growth: large[phase] / ours[phase],
    };
    const limits: Record<string, number> = { growth: 12, ...TARGETS[phase] };
    printRow([
      phase,
      ...[ours, rclone, unison].map((times) => times[phase].toFixed(2)),
      ...Object.values(ratios).map((ratio) => `${ratio.toFixed(2)}×`),
    ]);
    return Object.entries(ratios).flatMap(([name, ratio]) =>
      ratio > (limits[name] ?? Infinity) ? [`${phase}, ${name}: ${ratio.toFixed(2)}`] : [],
    );
  });
}

/** The peak memory of syncing one large file. This case runs first, since on Linux a child's peak starts at its parent's size. */
async function largeFile(): Promise<string[]> {
  return withTempFolder(async (scratch) => {
    const local = join(scratch, "local");
    const remote = join(scratch, "remote");
    const block = randomBytes(2 ** 24);
    mkdirSync(local);
    for (let count = 0; count < sized(16, 128); count++) appendFileSync(join(local, "large"), block);
    const megabytes = measureNode([CLI, "sync", local, remote]).peakBytes / 2 ** 20;
    console.log(
      `A file of ${statSync(join(remote, "large")).size / 2 ** 30} GiB synced in ${megabytes.toFixed(0)} MB of memory.\n`,
    );
    return megabytes < 300 ? [] : [`a large file took ${megabytes.toFixed(0)} MB`];
  });
}

/** Folder to folder, beside rclone bisync and Unison, which must be on the PATH. */
export const run: Benchmark = async (cases) => {
  const misses: string[] = [];
  for (const [, measureCase] of select({ large: largeFile, peers: besidePeers, watch: measureWatch }, cases))
    misses.push(...(await measureCase()));
  return misses;
};
