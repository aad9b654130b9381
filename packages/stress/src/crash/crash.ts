import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { checkOptionNames, checkWholeNumber, invalidOption } from "@noclobber/errors";
import { pluralize } from "@noclobber/text";
import { runOracle, withDeadline } from "../child/deadline.js";
import { withTempFolder } from "../child/scratch.js";
import type { FinalMessage } from "../child/serve.js";
import { CHILD_OPTION_NAMES, type ChildOptions, checkChildOptions, startProcess } from "../child/start.js";
import { Random } from "../random.js";
import {
  type Controls,
  createProblem,
  failedResult,
  inconclusiveResult,
  type Problem,
  type Result,
} from "../result.js";
import { deferred } from "../scheduler/deferred.js";
import { MAX_TIMER_MS, startTimer, stopTimer } from "../scheduler/event-loop.js";
import { invalidToken, tokenHead, tokenParts } from "../search/token.js";
import type { JournalEntry, VictimJob } from "./victim.js";

const VICTIM_MAIN = new URL("./victim-main.js", import.meta.url);

/** Options of `runCrashes`. */
export interface CrashOptions extends ChildOptions, Controls {
  /** The module's export to run. Default `default`. */
  work?: string | undefined;
  /** Prepares each run's empty folder. */
  setup?: ((folder: string) => unknown) | undefined;
  /** The oracle. It reopens the data, and throws if that is wrong. */
  check(remains: { folder: string; acknowledged: unknown[] }): unknown;
  /** The most kills. With no more points than this, each is tried. Default 50. */
  maxRuns?: number | undefined;
  seed?: number | undefined;
  /** Lets the process run on past its point for up to this many milliseconds, so that it dies inside a call. */
  jitter?: number | undefined;
  replay?: string | undefined;
}

const OPTION_NAMES = [
  ...CHILD_OPTION_NAMES,
  "work",
  "setup",
  "check",
  "maxRuns",
  "seed",
  "jitter",
  "replay",
  "onProgress",
];
const DEFAULT_MAX_KILLS = 50;

/** When to kill the victim. */
interface Kill {
  /** The number of the point, counted from 1. */
  readonly point: number;
  /** If set, the victim continues past the point, and its parent kills it this much later. */
  readonly delayMs?: number | undefined;
}

const NO_KILL: Kill = { point: 0 };

/** What happened in one run of the victim, and in the check after it. */
interface CrashRun {
  readonly problem: Problem | null;
  readonly wasKilled: boolean;
  /** The labels of the points that the victim reached. */
  readonly points: string[];
}

type VictimEnd = Problem | "killed" | "done";

/** Runs the victim until it finishes, fails or is killed. */
async function runVictim(
  options: CrashOptions,
  paths: Pick<VictimJob, "folder" | "journal">,
  kill: Kill,
): Promise<VictimEnd> {
  const { module, timeout, execArgv } = checkChildOptions(options);
  const outcome = deferred<VictimEnd>();
  let timer: ReturnType<typeof startTimer> | undefined;
  const child = startProcess(VICTIM_MAIN, execArgv, (message: FinalMessage | { type: "at_kill_point" }) => {
    if (message?.type === "at_kill_point") timer = startTimer(() => child.stop(), kill.delayMs);
    if (message?.type === "done") outcome.resolve("done");
    if (message?.type === "failed") outcome.resolve(message.problem);
  });
  try {
    void child.ended.then((exit) => outcome.resolve(exit.wasKilled && kill.point > 0 ? "killed" : exit));
    const job = {
      parent: process.pid,
      module,
      exportName: options.work ?? "default",
      data: options.data,
      killPoint: kill.point,
      isKilledByParent: kill.delayMs !== undefined,
    };
    child.send({ ...job, ...paths } satisfies VictimJob);
    const describeHang = (): Problem =>
      createProblem("hang", `The process was still running after ${timeout} ms. If that is normal, raise timeout.`);
    return await withDeadline(outcome.promise, timeout, options.signal, describeHang);
  } finally {
    await child.stop();
    stopTimer(timer);
  }
}

function runOnce(options: CrashOptions, kill: Kill): Promise<CrashRun> {
  return withTempFolder(async (scratch) => {
    const folder = join(scratch, "data");
    const journal = join(scratch, "journal");
    await Promise.all([mkdir(folder), writeFile(journal, "")]);
    await options.setup?.(folder);
    const end = await runVictim(options, { folder, journal }, kill);
    // What follows the last line break was cut off by the kill.
    const entries: JournalEntry[] = (await readFile(journal, "utf8"))
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
    const run = {
      wasKilled: end === "killed",
      points: entries.flatMap((entry) => ("point" in entry ? [entry.point] : [])),
    };
    if (typeof end !== "string") return { ...run, problem: end };

    const acknowledged = entries.flatMap((entry) => ("point" in entry ? [] : [entry.value]));
    const oracle = (): unknown => options.check({ folder, acknowledged });
    return { ...run, problem: await runOracle(oracle, checkChildOptions(options).timeout, options.signal) };
  });
}

function describeFailure(found: Problem, { wasKilled, points }: CrashRun, kill: Kill): Omit<Result, "runs"> {
  const where = wasKilled
    ? `after SIGKILL at point ${kill.point}, ${JSON.stringify(points[kill.point - 1])}`
    : "with no kill";
  return failedResult(found, where, {
    steps: points.map((point) => ({ task: "process", point, fault: null })),
    replay: encodeKill(kill),
  });
}

/** The replay token of a kill is `c1.<point>`, or `c1.<point>.<delay>`. */
function encodeKill({ point, delayMs }: Kill): string {
  const token = `${tokenHead("c")}.${point}`;
  return delayMs === undefined ? token : `${token}.${delayMs}`;
}

function decodeKill(token: string): Kill {
  const match = /^(\d{1,9})(?:\.(\d{1,9}))?$/.exec(tokenParts(token, "c").join("."));
  if (match === null) throw invalidToken(token);
  const [, point, delay] = match;
  return { point: Number(point), delayMs: delay === undefined ? undefined : Number(delay) };
}

/** Picks the points to kill at. They are in order, so that the first failure is also the shortest. */
function planKills(random: Random, pointCount: number, maxKills: number, jitterMs: number): Kill[] {
  const indices = random.sample(pointCount, maxKills).sort((a, b) => a - b);
  return indices.map((index) => {
    const delayMs = jitterMs > 0 ? random.below(jitterMs + 1) : 0;
    // With no `delayMs`, the victim kills itself exactly at the point. Its parent would always be a little late.
    return { point: index + 1, delayMs: delayMs > 0 ? delayMs : undefined };
  });
}

/** Kills a process with SIGKILL at seeded points, each time in a fresh folder, and checks what it left. */
export async function runCrashes(options: CrashOptions): Promise<Result> {
  checkOptionNames("runCrashes()", options, OPTION_NAMES);
  if (typeof options.check !== "function")
    throw invalidOption("check", "a function that inspects what a kill left", options.check);
  const maxRuns = checkWholeNumber("maxRuns", options.maxRuns ?? DEFAULT_MAX_KILLS, 1);
  const jitter = checkWholeNumber("jitter", options.jitter ?? 0, 0, MAX_TIMER_MS);
  const random = new Random(options.seed);

  // The first run has no kill, and counts the points. The kills are then appended to this list as it is walked.
  const kills: Kill[] = [options.replay === undefined ? NO_KILL : decodeKill(options.replay)];
  let killCount = 0;
  for (const [index, kill] of kills.entries()) {
    const run = await runOnce(options, kill);
    if (run.problem !== null) return { ...describeFailure(run.problem, run, kill), runs: index + 1 };
    if (run.wasKilled) killCount++;
    if (index === 0 && options.replay === undefined) {
      for (const planned of planKills(random, run.points.length, maxRuns, jitter)) kills.push(planned);
    }
    options.onProgress?.({ runs: index + 1, total: kills.length });
  }
  const runs = kills.length;
  if (killCount === 0) {
    const explanation = "The process was never killed. Call victim.point() where it may die, with work still to do.";
    return { ...inconclusiveResult("not_exercised", explanation), runs };
  }
  return {
    verdict: "passed",
    reason: null,
    explanation: `The data was sound after ${pluralize(killCount, "kill")}.`,
    runs,
  };
}
