// The entry point for committing a proposal. The slow parts, embedding its texts and checking a long run of later
// writes for phantoms, are done here before any lock is taken.

import { unlessAborted } from "../abort.js";
import { logConflict } from "../history/conflicts.js";
import { conflictError } from "../model/conflict.js";
import { readsToValidate } from "../model/decide.js";
import { type Proposal, writtenKeys } from "../model/proposal.js";
import { rangesRead } from "../model/read-set.js";
import { opId } from "../model/version.js";
import { EmbeddingCache, MissingVectors, withEmbeddings } from "../search/embedder.js";
import type { Store } from "../store.js";
import { refineEstimates } from "./list-vectors.js";
import { mayEmbed } from "./prepare-batch.js";
import { type CommitOutcome, type CommitRequest, decideRound } from "./round.js";

/** What a write returns. */
export interface Receipt {
  /** Its name in history, for `retract`. */
  op: string;
  /** The version of every key that it wrote. */
  version: number;
  /** Present if nothing was written now, because `op` already made this write under the same idempotency key. */
  repeated?: true;
}

export function toReceipt(seq: number): Receipt {
  return { op: opId(seq), version: seq };
}

/**
 * Decides a request with no lock and no write, and embeds the texts that it turns out to need. Gives the outcome if
 * that is already certain, and otherwise null.
 */
async function prevalidate(
  store: Store,
  request: CommitRequest,
  signal: AbortSignal | undefined,
): Promise<CommitOutcome | null> {
  const deciding = store.readCommitted((session) => decideRound(session, null, [request], store.embedder));
  const [result] = (await unlessAborted(deciding, signal)).results;
  if (result?.kind === "stale" || result?.kind === "repeated") return result;
  if (result?.kind === "failed" && result.error instanceof MissingVectors)
    await request.embeddings.add(result.error.texts, signal);
  return null;
}

/** Submits a proposal to its scope's committer, and gives its outcome. A conflict is an outcome, and is not thrown. */
export async function commit(
  callerStore: Store,
  original: Proposal,
  embeddings = new EmbeddingCache(callerStore.embedder),
  signal?: AbortSignal,
): Promise<CommitOutcome> {
  const { seams, driver } = callerStore.database;
  const proposal = seams.proposed?.(original) ?? original;
  const store = proposal.scope === callerStore.scope ? callerStore : callerStore.inScope(proposal.scope);
  const reads = readsToValidate(proposal);
  const readSet = seams.validated?.(reads, writtenKeys(proposal)) ?? reads;
  const request = { proposal, readSet, embeddings, checkedThrough: proposal.snapshot?.seq ?? 0 };
  signal?.throwIfAborted();
  // A listing or a search may have many later writes to check. On a server, the committer itself does that with no
  // lock.
  const mayScanManyWrites = driver.tryAppend === undefined && rangesRead(readSet).length > 0;
  if (mayScanManyWrites || (store.embedder !== null && mayEmbed(proposal.writeSet.edits))) {
    const outcome = await prevalidate(store, request, signal);
    if (outcome !== null) return outcome;
  }
  const submit = (): Promise<CommitOutcome> => store.committer.submit(request, signal);
  const outcome = await withEmbeddings(embeddings, signal, () => store.commitCheck?.().then(submit) ?? submit());
  // The commit stands even if this fails. The estimated vectors then stay until the next append.
  if (outcome.kind === "committed" && embeddings.estimatedLists.size > 0)
    await refineEstimates(store, embeddings, outcome.op.seq, signal).catch(() => {});
  return outcome;
}

/**
 * Gives the receipt of a commit that gets no second attempt, or logs and throws its conflict. `startedAt` is when its
 * work began, by `performance.now()`.
 */
export async function receiptOrThrow(
  store: Store,
  proposal: Proposal,
  outcome: CommitOutcome,
  startedAt: number,
): Promise<Receipt> {
  if ("conflict" in outcome) {
    await logConflict(store, proposal.agent, outcome.conflict, performance.now() - startedAt);
    throw conflictError(outcome.conflict);
  }
  if (outcome.kind === "queued") throw new Error("Only a contender can be queued.");
  const receipt = toReceipt(outcome.op.seq);
  return outcome.kind === "repeated" && proposal.request_hash !== null ? { ...receipt, repeated: true } : receipt;
}
