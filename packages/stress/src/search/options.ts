import { checkOneOf, checkOptionNames, checkWholeNumber, invalidOption } from "@noclobber/errors";
import { MAX_DELAY } from "../limits.js";
import type { Random } from "../random.js";
import type { Controls } from "../result.js";
import type { Fault } from "../scheduler/choice.js";
import { Patience } from "../scheduler/patience.js";
import type { Rules } from "../scheduler/rules.js";
import { Exhaustive } from "./exhaustive.js";
import { pct, uniform } from "./policies.js";
import { Reduced } from "./reduced.js";
import { Sampling } from "./sampling.js";
import type { Strategy } from "./strategy.js";

/** Which points may be made to fail, with an error whose `code` is `injected_fault`. */
export interface FaultOptions {
  /** The most faults in one run. Default 1. */
  max?: number | undefined;
  /** `before` skips a point's effect; `after` lets it happen, and loses the reply. Default both. */
  kinds?: readonly Fault[] | undefined;
  /** Default every point. */
  at?: ((point: { task: string; label: string }) => boolean) | undefined;
}

/** Options of `explore`. */
export interface ExploreOptions extends Controls {
  /** Default `exhaustive`. */
  strategy?: "exhaustive" | "reduced" | "pct" | "random" | undefined;
  /** Default 1. */
  seed?: number | undefined;
  /** Default 100,000 for `exhaustive` and `reduced`, and 1,000 otherwise. */
  maxRuns?: number | undefined;
  /** For `pct`, one more than the switches that it forces in a run. By default runs take 2 to 5 in turn. */
  depth?: number | undefined;
  faults?: FaultOptions | undefined;
  /** Runs only the schedule of this token, from a failure's `replay`. */
  replay?: string | undefined;
  /** The steps after which a run has hung. Default 10,000. */
  maxSteps?: number | undefined;
  /** The milliseconds after which a step has hung. Default 4,000. */
  timeout?: number | undefined;
  /** The milliseconds that a reply on a socket may take, before its task is thought to wait for another. Default 50. */
  patience?: number | undefined;
}

const NAMES = [
  "strategy",
  "seed",
  "maxRuns",
  "depth",
  "faults",
  "replay",
  "maxSteps",
  "timeout",
  "patience",
  "signal",
  "onProgress",
];
const KINDS: readonly Fault[] = ["before", "after"];

export function rulesOf(options: ExploreOptions): Rules {
  checkOptionNames("explore()", options, NAMES);
  const { faults, replay, maxSteps = 10_000, timeout = 4000, patience = 50 } = options;
  const shared = {
    maxSteps: checkWholeNumber("maxSteps", maxSteps, 2),
    timeout: checkWholeNumber("timeout", timeout, 1, MAX_DELAY),
    patience: new Patience(checkWholeNumber("patience", patience, 0, MAX_DELAY), timeout / 2),
  };
  // A token holds its own faults.
  if (replay !== undefined) return { ...shared, maxFaults: Number.POSITIVE_INFINITY, faultsAt: () => KINDS };
  if (faults === undefined) return { ...shared, maxFaults: 0, faultsAt: () => [] };

  checkOptionNames("faults", faults, ["max", "kinds", "at"]);
  const { max = 1, kinds = KINDS, at = () => true } = faults;
  if (!Array.isArray(kinds)) throw invalidOption("faults.kinds", "a list", kinds);
  const allowed = [...new Set(kinds)].map((kind) => checkOneOf<Fault>("A kind of fault", kind, KINDS));
  return {
    ...shared,
    maxFaults: checkWholeNumber("faults.max", max, 0),
    faultsAt: (task, label) => (at({ task, label }) ? allowed : []),
  };
}

export function isSampling(strategy: ExploreOptions["strategy"]): boolean {
  return strategy === "pct" || strategy === "random";
}

export function strategyOf(
  { strategy = "exhaustive", maxRuns, depth }: ExploreOptions,
  random: Random,
  { maxFaults }: Rules,
): [Strategy, total: number] {
  checkOneOf("strategy", strategy, ["exhaustive", "reduced", "pct", "random"]);
  const total = checkWholeNumber("maxRuns", maxRuns ?? (isSampling(strategy) ? 1000 : 100_000), 1);
  if (strategy === "exhaustive") return [new Exhaustive(total), total];
  if (strategy === "reduced") return [new Reduced(total), total];
  const policy =
    strategy === "random"
      ? uniform(random)
      : pct(random, depth === undefined ? depth : checkWholeNumber("depth", depth, 1));
  return [new Sampling(policy, random, total, maxFaults), total];
}
