import { failedWith, invalidOption } from "@noclobber/errors";
import { NoclobberError } from "./errors.js";
import { type Controls, failedResult, problemFromThrown, type Reason, type Result, type Verdict } from "./result.js";

/** What a mode or a mutant is run with. */
export interface Trial extends Controls {
  seed: number | undefined;
  /** How many seeded runs to make, where the mode samples. */
  seeds: number | undefined;
  replay: string | undefined;
}

/** One scenario of a suite. */
export interface Mode {
  description: string;
  /** Other names by which it can be chosen. */
  aliases?: readonly string[];
  /** Default `passed`. A control expects `failed` or `race`, and the suite fails if it comes out clean. */
  expected?: Exclude<Verdict, "inconclusive">;
  /** For a control or a mutant, the failure that counts: a reason, or a pattern for the error. Default `assertion`. */
  caughtBy?: Reason | RegExp;
  run(trial: Trial): Promise<Result>;
}

/** A mode with a broken part put in, which its oracle has to catch. It expects `failed`, unless it says `race`. */
export interface Mutant extends Mode {
  mode: string;
}

/** Scenarios that together prove something. */
export interface Suite {
  name: string;
  description: string;
  modes: Readonly<Record<string, Mode>>;
  mutants?: Readonly<Record<string, Mutant>>;
}

/** Options of `runSuite`. */
export interface SuiteOptions extends Partial<Trial> {
  /** Runs only this mode, or with `mutants` only its mutants, or the mutant of this name. */
  mode?: string | undefined;
  /** Runs the mutants in place of the modes. */
  mutants?: boolean | undefined;
  /** Called before each mode or mutant, and with its result. */
  onStart?: ((heading: Pick<ModeResult, "suite" | "mode" | "mutant" | "expected">) => void) | undefined;
  onResult?: ((result: ModeResult) => void) | undefined;
}

/** A mode's or a mutant's result. It is `ok` if it is what was expected, for the expected reason. */
export interface ModeResult extends Result {
  suite: string;
  mode: string;
  mutant?: string;
  expected: Verdict;
  ok: boolean;
}

/** The results of a suite. */
export interface SuiteResult {
  ok: boolean;
  results: ModeResult[];
}

/** A failure counts only for the expected reason. One from a typo, or a hang, shows nothing about the oracle. */
function isAsExpected(
  { verdict, reason, failure }: Result,
  expected: Verdict,
  caughtBy: Reason | RegExp = "assertion",
): boolean {
  if (verdict !== expected) return false;
  if (verdict !== "failed") return true;
  return typeof caughtBy === "string" ? reason === caughtBy : (failure?.error ?? "").search(caughtBy) !== -1;
}

/** These are the caller's errors, not findings about the code under test. */
const USAGE_ERROR_CODES = ["invalid_option", "invalid_replay", "unsupported_version"];

async function runMode(mode: Mode, trial: Trial): Promise<Result> {
  try {
    const result = await mode.run(trial);
    if (typeof result?.verdict !== "string")
      throw invalidOption("What a mode's run() returns", "a result, such as explore()'s", result);
    return result;
  } catch (error) {
    if (trial.signal?.aborted || failedWith(error, ...USAGE_ERROR_CODES)) throw error;
    return { ...failedResult(problemFromThrown(error), "outside any run", { steps: [], replay: null }), runs: 0 };
  }
}

/** Runs a suite's modes, or its mutants, one after another. */
export async function runSuite(suite: Suite, options: SuiteOptions = {}): Promise<SuiteResult> {
  const { mode: requested, mutants = false, seed, seeds, replay, signal, onProgress } = options;
  const aliased = Object.entries(suite.modes).find(([, { aliases }]) => aliases?.some((alias) => alias === requested));
  const selectedName = aliased?.[0] ?? requested;
  const available: [string, Mode & { mode?: string }][] = Object.entries((mutants ? suite.mutants : suite.modes) ?? {});
  const chosen = available.filter(
    ([name, entry]) => selectedName === undefined || name === selectedName || (mutants && entry.mode === selectedName),
  );
  const kind = mutants ? "mutant" : "mode";
  if (chosen.length === 0) {
    const advice =
      available.length > 0 ? `Its ${kind}s are ${available.map(([name]) => name).join(", ")}.` : "Add one.";
    throw new NoclobberError(
      "unknown_mode",
      `The suite ${suite.name} has no ${kind}${selectedName === undefined ? "" : ` for ${JSON.stringify(selectedName)}`}. ${advice}`,
    );
  }
  if (replay !== undefined && chosen.length > 1)
    throw new NoclobberError("invalid_option", `A replay token belongs to one ${kind}. Name it.`);

  const results: ModeResult[] = [];
  for (const [name, entry] of chosen) {
    const expected = entry.expected ?? (mutants ? "failed" : "passed");
    const heading = {
      suite: suite.name,
      ...(mutants ? { mode: entry.mode ?? name, mutant: name } : { mode: name }),
      expected,
    };
    options.onStart?.(heading);
    const result = await runMode(entry, { seed, seeds, replay, signal, onProgress });
    const modeResult = { ...heading, ok: isAsExpected(result, expected, entry.caughtBy), ...result };
    results.push(modeResult);
    options.onResult?.(modeResult);
  }
  return { ok: results.every(({ ok }) => ok), results };
}
