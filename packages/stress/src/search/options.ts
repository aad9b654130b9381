import { checkOneOf, checkOptionNames, checkWholeNumber, invalidOption } from "@noclobber/errors";
import type { Random } from "../random.js";
import type { Controls } from "../result.js";
import type { Fault } from "../scheduler/choice.js";
import { MAX_TIMER_MS } from "../scheduler/event-loop.js";
import { IoWaiter } from "../scheduler/io-waiter.js";
import type { RunSettings } from "../scheduler/run.js";
import { ExhaustiveSearch } from "./exhaustive.js";
import { pct, uniform } from "./policies.js";
import { ReducedSearch } from "./reduced.js";
import { SamplingSearch } from "./sampling.js";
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

const OPTION_NAMES = [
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
const FAULT_KINDS: readonly Fault[] = ["before", "after"];
const DEFAULT_MAX_STEPS = 10_000;
const DEFAULT_TIMEOUT_MS = 4000;
const DEFAULT_PATIENCE_MS = 50;
const DEFAULT_SAMPLED_RUNS = 1000;
const DEFAULT_SYSTEMATIC_RUNS = 100_000;

export function createRunSettings(options: ExploreOptions): RunSettings {
  checkOptionNames("explore()", options, OPTION_NAMES);
  const {
    faults,
    replay,
    maxSteps = DEFAULT_MAX_STEPS,
    timeout = DEFAULT_TIMEOUT_MS,
    patience = DEFAULT_PATIENCE_MS,
  } = options;
  const shared = {
    maxSteps: checkWholeNumber("maxSteps", maxSteps, 2),
    timeout: checkWholeNumber("timeout", timeout, 1, MAX_TIMER_MS),
    ioWaiter: new IoWaiter(checkWholeNumber("patience", patience, 0, MAX_TIMER_MS), timeout / 2),
  };
  // A replay token says where its faults are, so a replay allows any.
  if (replay !== undefined) return { ...shared, maxFaults: Number.POSITIVE_INFINITY, faultsAt: () => FAULT_KINDS };
  if (faults === undefined) return { ...shared, maxFaults: 0, faultsAt: () => [] };

  checkOptionNames("faults", faults, ["max", "kinds", "at"]);
  const { max = 1, kinds = FAULT_KINDS, at = () => true } = faults;
  if (!Array.isArray(kinds)) throw invalidOption("faults.kinds", "a list", kinds);
  const allowed = [...new Set(kinds)].map((kind) => checkOneOf<Fault>("A kind of fault", kind, FAULT_KINDS));
  return {
    ...shared,
    maxFaults: checkWholeNumber("faults.max", max, 0),
    faultsAt: (task, label) => (at({ task, label }) ? allowed : []),
  };
}

export function isSampling(strategy: ExploreOptions["strategy"]): boolean {
  return strategy === "pct" || strategy === "random";
}

export function createStrategy(
  options: ExploreOptions,
  random: Random,
  { maxFaults }: RunSettings,
): { strategy: Strategy; maxRuns: number } {
  const { strategy: name = "exhaustive", depth } = options;
  checkOneOf("strategy", name, ["exhaustive", "reduced", "pct", "random"]);
  const defaultRuns = isSampling(name) ? DEFAULT_SAMPLED_RUNS : DEFAULT_SYSTEMATIC_RUNS;
  const maxRuns = checkWholeNumber("maxRuns", options.maxRuns ?? defaultRuns, 1);
  if (name === "exhaustive") return { strategy: new ExhaustiveSearch(maxRuns), maxRuns };
  if (name === "reduced") return { strategy: new ReducedSearch(maxRuns), maxRuns };
  if (name === "pct" && depth !== undefined) checkWholeNumber("depth", depth, 1);
  const policy = name === "pct" ? pct(random, depth) : uniform(random);
  return { strategy: new SamplingSearch(policy, random, maxRuns, maxFaults), maxRuns };
}
