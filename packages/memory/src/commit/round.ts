// A round decides some independent proposals against one state of the store, and builds the batch of those that are
// accepted.
import { randomUUID } from "node:crypto";
import { type Batch, BatchBuilder, type LatestVersion } from "../model/batch.js";
import type { Turn } from "../model/claim.js";
import type { Conflict } from "../model/conflict.js";
import { type Decision, decide } from "../model/decide.js";
import type { Head } from "../model/head.js";
import type { EarlierCommit } from "../model/idempotency.js";
import { footprintOf, type Proposal, writtenKeys } from "../model/proposal.js";
import type { ReadSet } from "../model/read-set.js";
import { presentAt } from "../model/version.js";
import type { Embedder, EmbeddingCache } from "../search/embedder.js";
import { earlierCommits } from "../storage/ops.js";
import type { Precondition, Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import { headersAndHead, latestHeaders } from "../storage/versions.js";
import { loadBaseValues, vectorSources } from "./prepare-batch.js";
import { readTurns } from "./turns.js";
import { describeStaleness, findPhantoms } from "./validate.js";

export interface CommitRequest {
  readonly proposal: Proposal;
  /** The reads to validate. */
  readonly readSet: ReadSet;
  readonly embeddings: EmbeddingCache;
  /** The writes up to this commit are known to hold no phantom. */
  checkedThrough: number;
}

export type CommitOutcome =
  | { readonly kind: "committed" | "repeated"; readonly op: EarlierCommit }
  /** `stale`: a read has changed, so a retry may succeed. `unexpected`: an `ifVersion` failed, which is final. */
  | { readonly kind: "stale" | "unexpected"; readonly conflict: Conflict }
  | { readonly kind: "queued" };

/** An outcome, or the error that one proposal caused. Such an error fails no other proposal of its batch. */
export type CommitResult = CommitOutcome | { readonly kind: "failed"; readonly error: unknown };

export interface Round {
  readonly batch: Batch;
  /** One for each request, in order. They hold once the batch is appended. */
  readonly results: CommitResult[];
  readonly latest: ReadonlyMap<string, LatestVersion>;
}

function keysInvolved(requests: readonly CommitRequest[]): string[] {
  return [...new Set(requests.flatMap(({ proposal }) => [...footprintOf(proposal).keys, ...writtenKeys(proposal)]))];
}

function idempotencyKeysOf(requests: readonly CommitRequest[]): string[] {
  return requests.flatMap(({ proposal }) => proposal.idempotency_key ?? []);
}

/** Decides a round. With no lock, `lockedHead` is null, and the results hold only if the precondition does. */
export function* decideRound(
  session: Session,
  lockedHead: Head | null,
  requests: readonly CommitRequest[],
  embedder: Embedder | null,
): Program<Round> {
  const { head, versions } =
    lockedHead === null
      ? yield* headersAndHead(session, keysInvolved(requests))
      : { head: lockedHead, versions: yield* latestHeaders(session, keysInvolved(requests)) };
  const earlier = yield* earlierCommits(session, idempotencyKeysOf(requests));
  const turns: Turn[] = requests.some(({ proposal }) => proposal.contender) ? yield* readTurns(session, head) : [];

  const decisions: (Extract<Decision, { kind: "accept" }> | CommitResult)[] = [];
  for (const request of requests) {
    const { proposal, readSet, checkedThrough } = request;
    const { snapshot, idempotency_key } = proposal;
    const laterWrites = snapshot === null ? [] : yield* findPhantoms(session, head, readSet, snapshot, checkedThrough);
    const input = { head, latest: versions, laterWrites, turns, earlier: earlier.get(idempotency_key) };
    const decision = catchAsFailure(() => decide(proposal, readSet, input));
    if (decision.kind === "accept" && lockedHead === null) request.checkedThrough = head.seq;
    decisions.push(
      "staleness" in decision
        ? { kind: decision.kind, conflict: yield* describeStaleness(session, head, decision.staleness) }
        : decision,
    );
  }

  const edits = requests.flatMap(({ proposal }, index) =>
    decisions[index]?.kind === "accept" ? proposal.writeSet.edits : [],
  );
  const latest = new Map<string, LatestVersion>(versions);
  yield* loadBaseValues(session, head, edits, latest);
  const sourceFor = yield* vectorSources(session, head, embedder, edits);
  const builder = new BatchBuilder(head, latest);
  const results = requests.map(({ proposal, embeddings }, index): CommitResult => {
    const decision = decisions[index];
    if (decision !== undefined && decision.kind !== "accept") return decision;
    return catchAsFailure(() => {
      const op = builder.addProposal(proposal, randomUUID(), sourceFor(embeddings));
      const turn = turns.find(({ contender }) => contender === proposal.contender);
      if (turn !== undefined) builder.batch.finishedTurns.push(turn.contender);
      return { kind: "committed", op } as const;
    });
  });
  return { batch: builder.batch, results, latest: versions };
}

function catchAsFailure<Value>(action: () => Value): Value | Extract<CommitResult, { kind: "failed" }> {
  try {
    return action();
  } catch (error) {
    return { kind: "failed", error };
  }
}

/** What must be untouched when a round that was decided without the lock is appended. */
export function preconditionOf({ batch, latest }: Round, requests: readonly CommitRequest[]): Precondition {
  let validUntil: number | null = null;
  for (const version of latest.values()) {
    const expires = presentAt(version, batch.base.now)?.expires ?? null;
    if (expires !== null) validUntil = Math.min(validUntil ?? Infinity, expires);
  }
  return {
    keys: keysInvolved(requests),
    ranges: requests.flatMap(({ proposal }) => footprintOf(proposal).ranges),
    idempotencyKeys: idempotencyKeysOf(requests),
    validUntil,
  };
}

/** The results of a round whose batch was appended after the commit `afterSeq`, which may be later than its base. */
export function renumberResults({ batch, results }: Round, afterSeq: number): CommitResult[] {
  const shift = afterSeq - batch.base.seq;
  return results.map((result) =>
    result.kind === "committed" ? { ...result, op: { ...result.op, seq: result.op.seq + shift } } : result,
  );
}
