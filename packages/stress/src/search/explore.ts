import { invalidOption } from "@noclobber/errors";
import { pluralize } from "@noclobber/text";
import { Random } from "../random.js";
import { failedResult, inconclusiveResult, type Result } from "../result.js";
import type { Choice } from "../scheduler/choice.js";
import type { RunSettings } from "../scheduler/run.js";
import { Runner } from "../scheduler/runner.js";
import type { Scenario } from "../scheduler/scenario.js";
import { createRunSettings, createStrategy, type ExploreOptions, isSampling } from "./options.js";
import { type FailedOutcome, followExactly, hasFailed, isSameFailure, shrink } from "./shrink.js";
import { decodeSchedule, encodeSchedule } from "./token.js";

const NOT_DETERMINISTIC =
  "The scenario is not deterministic: the same choices did not give the same run. Make its state inside it, keep clocks and chance out of its branches and labels, and raise patience if it waits on a socket.";

const REDUCTION_CAVEAT = " They stand for every schedule, if the points declare all that their steps touch.";

function describeFailure({ problem, steps, choices }: FailedOutcome, where: string): Omit<Result, "runs"> {
  return failedResult(problem, where, { steps, replay: encodeSchedule(choices) });
}

async function replay(runner: Runner, choices: readonly Choice[]): Promise<Result> {
  const outcome = await runner.run(followExactly(choices));
  if (hasFailed(outcome)) return { ...describeFailure(outcome, "in the replayed schedule"), runs: 1 };
  if (outcome.hasDiverged || outcome.choices.length < choices.length) {
    const explanation = `The schedule stops fitting at step ${outcome.steps.length + 1}: the scenario's points have changed, or it is not deterministic. Search again.`;
    return { ...inconclusiveResult("replay_diverged", explanation), runs: 1 };
  }
  return { verdict: "passed", reason: null, explanation: "The replayed schedule passed.", runs: 1 };
}

/** Checks that a failure reproduces, and if so shrinks it. */
async function shrinkAndDescribe(runner: Runner, found: FailedOutcome, where: string): Promise<Omit<Result, "runs">> {
  if (found.wasStopped) return describeFailure(found, where);
  const repeated = await runner.run(followExactly(found.choices));
  if (isSameFailure(repeated, found)) return describeFailure(await shrink(runner, found), where);
  const result = describeFailure(found, where);
  return { ...result, explanation: `${result.explanation} It may not replay. ${NOT_DETERMINISTIC}` };
}

async function search(runner: Runner, settings: RunSettings, options: ExploreOptions): Promise<Result> {
  const random = new Random(options.seed);
  const { strategy, maxRuns } = createStrategy(options, random, settings);
  const isSampled = isSampling(options.strategy);
  const method = isSampled ? `${options.strategy}, seed ${random.seed}` : (options.strategy ?? "exhaustive");
  let runs = 0;
  let hasOverlap = false;
  let hasFault = false;
  for (let choose = strategy.next(); choose !== null; choose = strategy.next()) {
    const outcome = await runner.run(choose);
    runs++;
    options.onProgress?.({ runs, total: maxRuns });
    if (hasFailed(outcome))
      return { ...(await shrinkAndDescribe(runner, outcome, `in run ${runs} (${method})`)), runs };
    const isDeterministic = !outcome.hasDiverged && strategy.recordOutcome(outcome);
    if (!isDeterministic) return { ...inconclusiveResult("not_deterministic", NOT_DETERMINISTIC), runs };
    hasOverlap ||= outcome.hasOverlap;
    hasFault ||= settings.maxFaults > 0 && outcome.choices.some(({ fault }) => fault !== null);
  }

  const schedules = pluralize(runs, "schedule");
  if (strategy.shortfall !== null)
    return { ...inconclusiveResult("out_of_runs", `${schedules} passed, but ${strategy.shortfall}.`), runs };
  if (settings.maxFaults > 0 && !hasFault) {
    const advice = "Check that the tasks have points, and that faults.at lets some fail.";
    return { ...inconclusiveResult("not_exercised", `No fault was injected in ${schedules}. ${advice}`), runs };
  }
  if (!hasOverlap && !hasFault) {
    const advice = "Give world.run() two tasks or more, and give them points with task.point() or task.wrap().";
    return { ...inconclusiveResult("no_overlap", `No two tasks overlapped in ${schedules}. ${advice}`), runs };
  }
  const passed = isSampled ? schedules : `All ${schedules}`;
  const caveat = options.strategy === "reduced" ? REDUCTION_CAVEAT : "";
  return { verdict: "passed", reason: null, explanation: `${passed} passed (${method}).${caveat}`, runs };
}

/** Runs a scenario under many schedules. It stops at the first that fails, and shrinks it. */
export async function explore(scenario: Scenario, options: ExploreOptions = {}): Promise<Result> {
  if (typeof scenario !== "function") throw invalidOption("The scenario", "a function", scenario);
  const settings = createRunSettings(options);
  const runner = new Runner(scenario, settings, options.signal);
  try {
    return await (options.replay === undefined
      ? search(runner, settings, options)
      : replay(runner, decodeSchedule(options.replay, settings.maxSteps)));
  } finally {
    runner.close();
  }
}
