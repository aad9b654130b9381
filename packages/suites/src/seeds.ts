// Seeds and replay tokens, for the suites in which one seed decides a whole run.
import { NoclobberError } from "@noclobber/errors";

/** Trials with neighbouring seeds share no run, unless they make more runs than this. */
const RUNS_PER_TRIAL_SEED = 1000;

/** The seed of one of a trial's runs. */
export function deriveSeed(trialSeed: number, run: number): number {
  return (RUNS_PER_TRIAL_SEED * trialSeed + run) % 2 ** 32;
}

/** The seed in a replay token, which is the suite's prefix followed by that seed. */
export function parseSeedToken(suite: string, prefix: string, token: string): number {
  const digits = token.slice(prefix.length);
  if (token.startsWith(prefix) && /^\d{1,10}$/.test(digits)) return Number(digits);
  throw new NoclobberError("invalid_replay", `That is not a token of the ${suite} suite.`);
}
