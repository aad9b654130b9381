/** `clean` and `race` are the race detector's `passed` and `failed`. `inconclusive` is never a pass. */
export type Verdict = "passed" | "failed" | "inconclusive" | "clean" | "race";

/** Why a verdict is not a pass. */
export type Reason =
  | "assertion"
  | "threw"
  | "deadlock"
  | "hang"
  | "lock_order"
  | "race"
  | "no_overlap"
  | "not_exercised"
  | "not_deterministic"
  | "out_of_runs"
  | "replay_diverged";

/** A task's turn: from the point at which it waited, to its next. */
export interface Step {
  task: string;
  point: string;
  /** Whether the point was made to fail, before its effect or after it. */
  fault: "before" | "after" | null;
}

/** What went wrong, and how to see it again. */
export interface Failure {
  error: string;
  stack: string | null;
  /** Empty where no scheduler ran. */
  steps: Step[];
  /** The token to pass as `replay`, or null where the system, not a seed, chose the timing. */
  replay: string | null;
}

/** What every kind of run returns. It is plain JSON. */
export interface Result {
  verdict: Verdict;
  reason: Reason | null;
  explanation: string;
  runs: number;
  failure?: Failure;
}

/** What every long call takes. */
export interface Controls {
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: { runs: number; total: number }) => void) | undefined;
}

/** What went wrong in one run. */
export interface Problem {
  readonly reason: Reason;
  readonly error: string;
  readonly stack: string | null;
}

export function createProblem(reason: Reason, error: string): Problem {
  return { reason, error, stack: null };
}

/** Describes a thrown value, which can be anything. Assertion libraries all name their error "AssertionError". */
export function problemFromThrown(thrown: unknown): Problem {
  if (typeof thrown !== "object" || thrown === null) return createProblem("threw", String(thrown));
  const { name = "Error", message = "an object that is no Error was thrown", stack } = thrown as Partial<Error>;
  return {
    reason: name === "AssertionError" ? "assertion" : "threw",
    error: `${name}: ${message}`,
    stack: typeof stack === "string" ? stack : null,
  };
}

const EXPLANATION_STARTS: Partial<Record<Reason, string>> = {
  assertion: "An assertion failed",
  threw: "An error was thrown",
  deadlock: "The tasks deadlocked",
  hang: "The scenario hung",
  lock_order: "Locks were taken in conflicting orders",
};

/** The fields of a failed result. `where` completes its explanation, as in "An assertion failed in run 3." */
export function failedResult(
  { reason, error, stack }: Problem,
  where: string,
  schedule: Pick<Failure, "steps" | "replay">,
): Omit<Result, "runs"> {
  return {
    verdict: "failed",
    reason,
    explanation: `${EXPLANATION_STARTS[reason]} ${where}.`,
    failure: { error, stack, ...schedule },
  };
}

export function inconclusiveResult(reason: Reason, explanation: string): Omit<Result, "runs"> {
  return { verdict: "inconclusive", reason, explanation };
}
