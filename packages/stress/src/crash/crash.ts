import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { checkOptionNames, checkWholeNumber, invalidOption } from "@noclobber/errors";
import { consult, withDeadline } from "../child/deadline.js";
import type { Ending } from "../child/link.js";
import { withScratch } from "../child/scratch.js";
import { CHILD_OPTIONS, type ChildOptions, settingsOf, startProcess } from "../child/start.js";
import { MAX_DELAY } from "../limits.js";
import { Random } from "../random.js";
import { type Controls, count, failed, inconclusive, type Problem, problem, type Result } from "../result.js";
import { deferred } from "../scheduler/deferred.js";
import { startTimer, stopTimer } from "../scheduler/host.js";
import { invalidToken, tokenHead, tokenParts } from "../search/token.js";
import type { Entry, VictimJob } from "./victim.js";

const ENTRY = new URL("./victim-main.js", import.meta.url);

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

/** Where to kill: at a point, from 1, and how many milliseconds after it. Point 0 is no kill. */
type Kill = readonly [point: number, delay?: number];

interface Life {
  readonly problem: Problem | null;
  readonly wasKilled: boolean;
  readonly points: string[];
}

/** Runs the victim until it is done or dead. */
async function live(
  options: CrashOptions,
  paths: Pick<VictimJob, "folder" | "journal">,
  [fatalPoint, delay]: Kill,
): Promise<Problem | "killed" | "done"> {
  const { module, timeout, execArgv } = settingsOf(options);
  const outcome = deferred();
  let timer: ReturnType<typeof startTimer> | undefined;
  const child = startProcess(ENTRY, execArgv, (message: Ending | { type: "fatal" }) => {
    if (message?.type === "fatal") timer = startTimer(() => child.stop(), delay);
    if (message?.type === "done") outcome.resolve("done");
    if (message?.type === "failed") outcome.resolve(message.problem);
  });
  try {
    void child.ended.then((ending) => outcome.resolve(ending.wasKilled && fatalPoint > 0 ? "killed" : ending));
    const job = {
      parent: process.pid,
      module,
      exportName: options.work ?? "default",
      data: options.data,
      fatalPoint,
      runsOn: delay !== undefined,
    };
    child.send({ ...job, ...paths } satisfies VictimJob);
    const late = (): Problem =>
      problem("hang", `The process was still running after ${timeout} ms. If that is normal, raise timeout.`);
    return await withDeadline(outcome.promise as Promise<Problem | "killed" | "done">, timeout, options.signal, late);
  } finally {
    await child.stop();
    stopTimer(timer);
  }
}

function runOnce(options: CrashOptions, kill: Kill): Promise<Life> {
  return withScratch(async (scratch) => {
    const [folder, journal] = [join(scratch, "data"), join(scratch, "journal")];
    await Promise.all([mkdir(folder), writeFile(journal, "")]);
    await options.setup?.(folder);
    const end = await live(options, { folder, journal }, kill);
    // What follows the last line break was cut off by the kill.
    const entries: Entry[] = (await readFile(journal, "utf8"))
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
    const life = {
      wasKilled: end === "killed",
      points: entries.flatMap((entry) => ("point" in entry ? [entry.point] : [])),
    };
    if (typeof end !== "string") return { ...life, problem: end };

    const acknowledged = entries.flatMap((entry) => ("point" in entry ? [] : [entry.value]));
    const oracle = (): unknown => options.check({ folder, acknowledged });
    return { ...life, problem: await consult(oracle, settingsOf(options).timeout, options.signal) };
  });
}

function failure({ problem: found, wasKilled, points }: Life, kill: Kill): Omit<Result, "runs"> {
  const where = wasKilled
    ? `after SIGKILL at point ${kill[0]}, ${JSON.stringify(points[kill[0] - 1])}`
    : "with no kill";
  return failed(found as Problem, where, {
    steps: points.map((point) => ({ task: "process", point, fault: null })),
    replay: [tokenHead("c"), ...kill].join("."),
  });
}

function decodeKill(token: string): Kill {
  const parts = tokenParts(token, "c");
  if (!/^\d{1,9}(\.\d{1,9})?$/.test(parts.join("."))) throw invalidToken(token);
  return parts.map(Number) as unknown as Kill;
}

/** Kills a process with SIGKILL at seeded points, each time in a fresh folder, and checks what it left. */
export async function runCrashes(options: CrashOptions): Promise<Result> {
  checkOptionNames("runCrashes()", options, [
    ...CHILD_OPTIONS,
    "work",
    "setup",
    "check",
    "maxRuns",
    "seed",
    "jitter",
    "replay",
    "onProgress",
  ]);
  if (typeof options.check !== "function")
    throw invalidOption("check", "a function that inspects what a kill left", options.check);
  const [maxRuns, jitter] = [
    checkWholeNumber("maxRuns", options.maxRuns ?? 50, 1),
    checkWholeNumber("jitter", options.jitter ?? 0, 0, MAX_DELAY),
  ];
  const random = new Random(options.seed);

  // A first run, with no kill, counts the points.
  const kills: Kill[] = [options.replay === undefined ? [0] : decodeKill(options.replay)];
  let killed = 0;
  for (const [index, kill] of kills.entries()) {
    const life = await runOnce(options, kill);
    if (life.problem !== null) return { ...failure(life, kill), runs: index + 1 };
    if (life.wasKilled) killed++;
    if (index === 0 && options.replay === undefined) {
      // In order, so that the first failure is the shortest.
      const points = random.sample(life.points.length, maxRuns).sort((a, b) => a - b);
      for (const point of points) kills.push(jitter > 0 ? [point + 1, random.below(jitter + 1)] : [point + 1]);
    }
    options.onProgress?.({ runs: index + 1, total: kills.length });
  }
  const runs = kills.length;
  if (killed === 0)
    return {
      ...inconclusive(
        "not_exercised",
        "The process was never killed. Call victim.point() where it may die, with work still to do.",
      ),
      runs,
    };
  return { verdict: "passed", reason: null, explanation: `The data was sound after ${count(killed, "kill")}.`, runs };
}
