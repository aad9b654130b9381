// A transaction that its caller commits by hand.
import { checkOptions, NON_EMPTY_STRING, type OptionRule } from "@noclobber/errors";
import { commit, type Receipt, receiptOrThrow } from "../commit/commit.js";
import { conflictError } from "../model/conflict.js";
import { snapshotOf } from "../model/head.js";
import { idempotencyHashes } from "../model/idempotency.js";
import { isEmpty } from "../model/write-set.js";
import { EmbeddingCache } from "../search/embedder.js";
import { readHead } from "../storage/head.js";
import type { Store } from "../store.js";
import { Attempt, type AttemptSettings } from "./attempt.js";
import { COMMIT_RULES, type CommitOptions } from "./transact.js";
import type { ManualTransaction } from "./transaction.js";

/** Options of `begin`. */
export interface BeginOptions extends CommitOptions {
  /**
   * Any text that identifies the request behind this commit, such as a hash of its arguments. A second commit under the
   * `idempotencyKey` then says `repeated: true` if it has the same, and fails with `idempotency_mismatch` if not.
   */
  requestHash?: string | undefined;
}

const RULES: Record<keyof BeginOptions, OptionRule> = { ...COMMIT_RULES, requestHash: NON_EMPTY_STRING };

class ManualAttempt extends Attempt implements ManualTransaction {
  readonly #store: Store;
  readonly #settings: AttemptSettings;
  readonly #startedAt = performance.now();

  constructor(store: Store, settings: AttemptSettings) {
    super(store, settings);
    this.#store = store;
    this.#settings = settings;
  }

  async commit(): Promise<Receipt | null> {
    while (this.steps.areRunning) await this.steps.finished();
    this.checkOpen();
    this.end();
    const conflict = this.failedReads.restartBeforeCommit();
    if (conflict !== null) throw conflictError(conflict);
    const proposal = this.toProposal(null);
    if (isEmpty(proposal.writeSet) && proposal.idempotency_key === null) return null;
    const outcome = await commit(this.#store, proposal, this.#settings.embeddings, this.#settings.signal);
    if ("op" in outcome && outcome.op.kind === "read") return null;
    return receiptOrThrow(this.#store, proposal, outcome, this.#startedAt);
  }

  /**
   * Looks for an earlier commit under this attempt's idempotency key. It submits a condition that cannot hold, so the
   * outcome is either a repeat or a conflict. That conflict is no agent's, so it is not logged.
   */
  async findRepeat(): Promise<Receipt | null> {
    this.expect("any key", Number.MAX_SAFE_INTEGER);
    this.end();
    const proposal = this.toProposal(null);
    const outcome = await commit(this.#store, proposal, this.#settings.embeddings, this.#settings.signal);
    if ("conflict" in outcome || ("op" in outcome && outcome.op.kind === "read")) return null;
    return receiptOrThrow(this.#store, proposal, outcome, this.#startedAt);
  }
}

/** The receipt of the commit that was made under an idempotency key, if there is one. */
export async function findEarlierReceipt(
  memory: { begin(options: BeginOptions): Promise<ManualTransaction> },
  options: BeginOptions,
): Promise<Receipt | null> {
  return ((await memory.begin(options)) as ManualAttempt).findRepeat();
}

export async function begin(store: Store, options: BeginOptions): Promise<ManualTransaction> {
  checkOptions("begin()", options, RULES);
  const { agent = store.agent, idempotencyKey, requestHash, signal } = options;
  signal?.throwIfAborted();
  return new ManualAttempt(store, {
    ...idempotencyHashes(idempotencyKey, requestHash),
    snapshot: snapshotOf(await store.readCommitted(readHead)),
    agent,
    signal,
    attempt: 1,
    lastConflict: undefined,
    contender: null,
    embeddings: new EmbeddingCache(store.embedder),
  });
}

/** The version of a memory's last commit. */
export async function latestVersion(memory: { begin(): Promise<ManualTransaction> }): Promise<number> {
  return ((await memory.begin()) as ManualAttempt).snapshot?.seq ?? 0;
}
