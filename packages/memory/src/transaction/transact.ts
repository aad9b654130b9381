// `transact`: runs a callback in one attempt after another, until one commits.
import { AsyncLocalStorage } from "node:async_hooks";
import { CALLBACK, checkOptions, NON_EMPTY_STRING, type OptionRule, SIGNAL } from "@noclobber/errors";
import { pluralize } from "@noclobber/text";
import { commit } from "../commit/commit.js";
import type { CommitOutcome } from "../commit/round.js";
import { invalidValue } from "../errors.js";
import { logConflict } from "../history/conflicts.js";
import { checkKeys, NAME } from "../keys.js";
import { MAX_CLAIMED } from "../model/claim.js";
import { type Conflict, conflictError } from "../model/conflict.js";
import { type EarlierCommit, idempotencyHashes } from "../model/idempotency.js";
import type { Proposal } from "../model/proposal.js";
import { isEmpty } from "../model/write-set.js";
import { POSITIVE_INT32 } from "../option-rules.js";
import { EmbeddingCache } from "../search/embedder.js";
import { earlierCommits } from "../storage/ops.js";
import type { Store } from "../store.js";
import { toJson } from "../values.js";
import { Attempt, type AttemptSettings } from "./attempt.js";
import { Contender } from "./contender.js";
import { checkRetryAllowed, GATE_RULES, type GateOptions } from "./gate.js";
import type { Transaction } from "./transaction.js";

/** Options of every write. */
export interface CommitOptions {
  /** Who is writing, for history and for others' conflicts. */
  agent?: string | undefined;
  /**
   * A second commit under this key writes nothing, and returns what the first did. All agents share these keys. A direct
   * write that differs from the first fails with `idempotency_mismatch`.
   */
  idempotencyKey?: string | undefined;
  signal?: AbortSignal | undefined;
}

/** How one run of a callback of `transact` ended. */
export interface AttemptReport {
  /** From 1. */
  attempt: number;
  /** An attempt that only read counts as `committed`. `failed` ends the transaction with `error`. */
  outcome: "committed" | "conflict" | "failed";
  /** The time, in ISO 8601. */
  started_at: string;
  /** From `started_at` to its end, with `waited_ms`. */
  duration_ms: number;
  /** How long it waited for its turn. */
  waited_ms: number;
  conflict?: Conflict;
  error?: unknown;
}

/** Options of `transact`. */
export interface TransactOptions extends CommitOptions, GateOptions {
  /** How many times the callback may run. Default 10. */
  maxAttempts?: number | undefined;
  /** Keys that it will read and write. It waits for its turn at them before the callback first runs. */
  claim?: readonly string[] | undefined;
  /** Called after each attempt. What it throws becomes a process warning, and changes nothing. */
  onAttempt?: ((report: AttemptReport) => unknown) | undefined;
}

type Callback<Result> = (transaction: Transaction) => Result | Promise<Result>;
/** How an attempt ended. A conflict has the attempt's proposal if it names keys to queue for. */
type AttemptEnding<Result> = { result: Result } | { conflict: Conflict; proposal: Proposal | null };

const DEFAULT_MAX_ATTEMPTS = 10;

export const COMMIT_RULES: Record<keyof CommitOptions, OptionRule> = {
  agent: NAME,
  idempotencyKey: NON_EMPTY_STRING,
  signal: SIGNAL,
};
const RULES: Record<keyof TransactOptions, OptionRule> = {
  ...COMMIT_RULES,
  ...GATE_RULES,
  maxAttempts: POSITIVE_INT32,
  claim: {
    expected: `a list of up to ${MAX_CLAIMED} keys`,
    accepts: (value) => Array.isArray(value) && value.length <= MAX_CLAIMED,
  },
  onAttempt: CALLBACK,
};

/** The contenders whose callbacks the calling code is inside. A transaction started there must not wait behind them. */
const enclosingContenders = new AsyncLocalStorage<readonly Contender[]>();
let trackedCallbacks = 0;

/**
 * Runs a callback with its contender in `enclosingContenders`. On Node 20, every promise of the process is slower while
 * a context is tracked, so the tracking ends with the last callback.
 */
async function runAsContender<Result>(contender: Contender, run: () => Result | Promise<Result>): Promise<Result> {
  trackedCallbacks++;
  try {
    return await enclosingContenders.run([...(enclosingContenders.getStore() ?? []), contender], run);
  } finally {
    if (--trackedCallbacks === 0) enclosingContenders.disable();
  }
}

function storedResult<Result>({ result }: EarlierCommit): Result {
  return result === null ? (undefined as Result) : JSON.parse(result);
}

/** One call of `transact`. */
class TransactCall<Result> {
  readonly #store: Store;
  readonly #options: TransactOptions;
  readonly #callback: Callback<Result>;
  readonly #settings: Omit<AttemptSettings, "attempt" | "lastConflict">;
  readonly #contender: Contender | null;

  constructor(store: Store, options: TransactOptions, callback: Callback<Result>) {
    const { agent = store.agent, idempotencyKey, signal } = options;
    const isInsideTurn = enclosingContenders.getStore()?.some(({ isQueued }) => isQueued);
    this.#store = store;
    this.#options = options;
    this.#callback = callback;
    this.#contender = isInsideTurn ? null : new Contender(store, signal);
    const embeddings = new EmbeddingCache(store.embedder);
    this.#settings = {
      ...idempotencyHashes(idempotencyKey),
      snapshot: null,
      agent,
      signal,
      contender: this.#contender,
      embeddings,
    };
  }

  async untilCommitted(defaults: GateOptions): Promise<Result> {
    const { maxAttempts = DEFAULT_MAX_ATTEMPTS, policy = defaults.policy, approve = defaults.approve } = this.#options;
    const { agent, idempotency_key } = this.#settings;
    const contender = this.#contender;
    let lastConflict: Conflict | undefined;
    try {
      for (let attempt = 1; ; attempt++) {
        const earlier = idempotency_key === null ? undefined : await this.#findEarlierCommit(idempotency_key);
        if (earlier !== undefined) return storedResult(earlier);
        const { ending, lostMs } = await this.#attemptAndReport(attempt, lastConflict);
        if ("result" in ending) return ending.result;
        lastConflict = ending.conflict;
        if (contender === null || ending.proposal === null || attempt >= maxAttempts)
          await logConflict(this.#store, agent, lastConflict, lostMs);
        else await contender.queueAfter(lastConflict, ending.proposal, lostMs);
        if (attempt >= maxAttempts)
          throw conflictError(
            lastConflict,
            "conflict",
            `It gave up after ${pluralize(attempt, "attempt")}; see maxAttempts.`,
          );
        if (policy !== undefined)
          await checkRetryAllowed(lastConflict, policy, approve, async () => contender?.leave());
      }
    } finally {
      await contender?.leave();
    }
  }

  async #findEarlierCommit(hash: string): Promise<EarlierCommit | undefined> {
    return (await this.#store.readCommitted((session) => earlierCommits(session, [hash]))).get(hash);
  }

  /** Makes one attempt, and tells `onAttempt` how it ended. `lostMs` is its time, less any wait for a turn. */
  async #attemptAndReport(
    attempt: number,
    lastConflict: Conflict | undefined,
  ): Promise<{ ending: AttemptEnding<Result>; lostMs: number }> {
    const { onAttempt } = this.#options;
    const startedAt = performance.now();
    const waitedBefore = this.#contender?.waitedMs ?? 0;
    const waitedMs = (): number => (this.#contender?.waitedMs ?? 0) - waitedBefore;
    const report = (ending: Pick<AttemptReport, "outcome" | "conflict" | "error">): void => {
      if (onAttempt === undefined) return;
      const duration_ms = performance.now() - startedAt;
      const started_at = new Date(Date.now() - duration_ms).toISOString();
      const notify = async (): Promise<unknown> =>
        onAttempt({ attempt, ...ending, started_at, duration_ms, waited_ms: waitedMs() });
      notify().catch((error) => process.emitWarning(`onAttempt threw: ${error}`, "NoclobberWarning"));
    };
    try {
      const ending = await this.#attempt(attempt, lastConflict);
      report("result" in ending ? { outcome: "committed" } : { outcome: "conflict", conflict: ending.conflict });
      return { ending, lostMs: performance.now() - startedAt - waitedMs() };
    } catch (error) {
      report({ outcome: "failed", error });
      throw error;
    }
  }

  async #attempt(attemptNumber: number, lastConflict: Conflict | undefined): Promise<AttemptEnding<Result>> {
    const { claim = [], signal, idempotencyKey } = this.#options;
    const contender = this.#contender;
    signal?.throwIfAborted();
    this.#store.checkOpen();
    if (contender !== null && (contender.isQueued || claim.length > 0)) {
      await (contender.isQueued ? contender.waitForTurn() : contender.claim(claim));
      // The one whose turn came before may have done this very work.
      const hash = this.#settings.idempotency_key;
      const earlier = hash === null ? undefined : await this.#findEarlierCommit(hash);
      if (earlier !== undefined) return { result: storedResult(earlier) };
    }

    const attempt = new Attempt(this.#store, { ...this.#settings, attempt: attemptNumber, lastConflict });
    const ran = await this.#runCallback(attempt);
    const toRetry = (conflict: Conflict): AttemptEnding<Result> => ({
      conflict,
      proposal: conflict.changes.length > 0 ? attempt.toProposal(null) : null,
    });
    if ("conflict" in ran) return toRetry(ran.conflict);
    const failedRead = attempt.failedReads.restartBeforeCommit();
    if (failedRead !== null) return toRetry(failedRead);

    const { result } = ran;
    const isResultStored = idempotencyKey !== undefined && result !== undefined;
    const resultJson = isResultStored
      ? toJson(result, () => "With an idempotencyKey, the callback's result is stored, but it")
      : null;
    const proposal = attempt.toProposal(resultJson);
    if (isEmpty(proposal.writeSet) && idempotencyKey === undefined) return { result };

    const outcome = await this.#commit(proposal);
    if (outcome.kind === "unexpected") {
      await logConflict(this.#store, proposal.agent, outcome.conflict, 0);
      throw conflictError(outcome.conflict);
    }
    if ("conflict" in outcome) return { conflict: outcome.conflict, proposal };
    if (outcome.kind === "repeated") return { result: storedResult(outcome.op) };
    await contender?.afterCommit(proposal);
    return { result };
  }

  async #runCallback(attempt: Attempt): Promise<{ result: Result } | { conflict: Conflict }> {
    const contender = this.#contender;
    const startedAt = performance.now();
    const waitedBefore = contender?.waitedMs ?? 0;
    const run = async (): Promise<Result> => {
      const result = await this.#callback(attempt);
      // A step that was not awaited is still all or nothing.
      while (attempt.steps.areRunning) await attempt.steps.finished();
      return result;
    };
    try {
      const mayQueue = contender !== null && this.#store.database.hasSeenContention;
      return { result: await (mayQueue ? runAsContender(contender, run) : run()) };
    } catch (error) {
      const conflict = attempt.failedReads.restartAfter(error);
      if (conflict === null) throw error;
      return { conflict };
    } finally {
      attempt.end();
      contender?.noteAttempt(performance.now() - startedAt - (contender.waitedMs - waitedBefore));
    }
  }

  async #commit(proposal: Proposal): Promise<Exclude<CommitOutcome, { kind: "queued" }>> {
    for (;;) {
      const outcome = await commit(this.#store, proposal, this.#settings.embeddings, this.#options.signal);
      if (outcome.kind !== "queued") return outcome;
      await this.#contender?.queueBehindOthers(proposal);
    }
  }
}

export async function transact<Result>(
  store: Store,
  defaults: GateOptions,
  options: TransactOptions,
  callback: Callback<Result>,
): Promise<Result> {
  checkOptions("transact()", options, RULES);
  if (options.claim !== undefined) checkKeys(options.claim);
  if (typeof callback !== "function")
    throw invalidValue("invalid_option", "The callback of transact()", "a function", callback);
  return new TransactCall(store, options, callback).untilCommitted(defaults);
}
