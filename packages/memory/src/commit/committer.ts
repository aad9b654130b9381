// Group commit. A committer is the one writer of a scope in this process. Proposals that arrive together share a flush,
// and each has its own outcome.
import { setImmediate } from "node:timers/promises";
import { onAbort } from "../abort.js";
import { hasCode, isUnavailable } from "../errors.js";
import { canRenumber } from "../model/batch.js";
import type { Head } from "../model/head.js";
import { countIndependent } from "../model/proposal.js";
import { advanceEpoch } from "../storage/head.js";
import type { RunOptions, Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import type { Database } from "../store.js";
import { isMaintenanceDue, maintain } from "../upkeep/maintenance.js";
import { commitUnknown, InDoubtCommits } from "./in-doubt.js";
import { addsFirstVectors, writeBatch } from "./prepare-batch.js";
import {
  type CommitOutcome,
  type CommitRequest,
  type CommitResult,
  decideRound,
  preconditionOf,
  renumberResults,
} from "./round.js";

/** A flush takes at most this many proposals and, beyond its first, this many characters. */
const MAX_BATCH_PROPOSALS = 256;
const MAX_BATCH_CHARS = 2 ** 22;
/** On a server, a batch that is overtaken this many times with no lock then takes the lock. */
const OPTIMISTIC_TRIES = 2;
/** How long an aborted caller still waits to learn the outcome of a write that has been sent. */
const ABORT_GRACE_MS = 1000;

/** A submitted request, and the promise that its caller waits on. */
class PendingCommit {
  readonly request: CommitRequest;
  readonly deadline: number;
  readonly outcome: Promise<CommitOutcome>;
  /** Set while a batch that holds it may be on its way to the disk. */
  isSent = false;
  /** Set once its batch has failed for a reason that may lie with another proposal of that batch. */
  mustRunAlone = false;
  readonly #signal: AbortSignal | undefined;
  #settle: (result: CommitResult) => void = () => {};

  constructor(request: CommitRequest, deadline: number, signal: AbortSignal | undefined) {
    this.request = request;
    this.deadline = deadline;
    this.#signal = signal;
    let graceTimer: NodeJS.Timeout | undefined;
    const giveUp = (): void => {
      const unknownOutcome = commitUnknown(
        "it was aborted after it had been sent, and the database has not answered.",
        signal?.reason,
      );
      if (this.isSent)
        graceTimer = setTimeout(() => this.fail(this.isSent ? unknownOutcome : signal?.reason), ABORT_GRACE_MS);
      else this.fail(signal?.reason);
    };
    const stopListening = signal && onAbort(signal, giveUp);
    this.outcome = new Promise((resolve, reject) => {
      this.#settle = (result) => {
        stopListening?.();
        clearTimeout(graceTimer);
        if (result.kind === "failed") reject(result.error);
        else resolve(result);
      };
    });
  }

  get isAborted(): boolean {
    return this.#signal?.aborted ?? false;
  }

  /** Gives the caller its result. A request has none if it was left out of its batch because it was aborted. */
  settle(result: CommitResult | undefined): void {
    this.#settle(result ?? { kind: "failed", error: this.#signal?.reason });
  }

  fail(error: unknown): void {
    this.#settle({ kind: "failed", error });
  }
}

type Results = ReadonlyMap<PendingCommit, CommitResult>;

/** Thrown to roll back a batch that holds an aborted proposal, whose caller has been told that nothing was written. */
class BatchAborted {}

function pairResults(members: readonly PendingCommit[], results: readonly CommitResult[]): Results {
  return new Map(members.map((member, index) => [member, results[index] as CommitResult]));
}

function markSent(members: readonly PendingCommit[], isSent: boolean): void {
  for (const member of members) member.isSent = isSent;
}

export class Committer {
  readonly #database: Database;
  readonly #scope: string;
  #waiting: PendingCommit[] = [];
  #allSettled: Promise<unknown> = Promise.resolve();

  /** The committer starts at once and ends when no proposal waits. So the caller must submit one in the same tick. */
  constructor(database: Database, scope: string) {
    this.#database = database;
    this.#scope = scope;
    database.committers.set(scope, this);
    void this.#run();
  }

  /** Proposals are decided in the order in which they are submitted. */
  submit(request: CommitRequest, signal: AbortSignal | undefined): Promise<CommitOutcome> {
    const pending = new PendingCommit(request, performance.now() + this.#database.lockTimeout, signal);
    this.#waiting.push(pending);
    this.#allSettled = Promise.allSettled([this.#allSettled, pending.outcome]).then(() => {});
    return pending.outcome;
  }

  /** Resolves once all that has been submitted so far has its outcome. */
  settled(): Promise<unknown> {
    return this.#allSettled;
  }

  async #run(): Promise<void> {
    do {
      // Callers that are ready in this turn of the event loop join the batch.
      await setImmediate();
      const members = this.#takeBatch();
      try {
        const results = await this.#commit(members);
        for (const member of members) member.settle(results.get(member));
      } catch (error) {
        this.#failOrRetry(members, error);
      }
      this.#database.pollers.get(this.#scope)?.wake();
    } while (this.#waiting.length > 0);
    this.#database.committers.delete(this.#scope);
  }

  #takeBatch(): PendingCommit[] {
    const candidates = this.#waiting.slice(0, this.#waiting[0]?.mustRunAlone ? 1 : MAX_BATCH_PROPOSALS);
    const fitting: PendingCommit[] = [];
    let size = 0;
    for (const candidate of candidates) {
      size += candidate.request.proposal.writeSet.size;
      if (fitting.length > 0 && size > MAX_BATCH_CHARS) break;
      fitting.push(candidate);
    }
    // Under the lock, any number of rounds can share a flush. Without the lock, each round is a flush of its own.
    const count = this.#database.driver.tryAppend ? this.#countIndependent(fitting) : fitting.length;
    return this.#waiting.splice(0, count);
  }

  #countIndependent(members: readonly PendingCommit[]): number {
    const count = countIndependent(members.map(({ request }) => request.proposal));
    return this.#database.seams.independent?.(count, members.length) ?? count;
  }

  #optionsFor(members: readonly PendingCommit[]): RunOptions {
    const isBrief = members.every(({ request }) => request.proposal.writeSet.size <= MAX_BATCH_CHARS);
    return { scope: this.#scope, deadline: members[0]?.deadline ?? 0, isBrief };
  }

  /** Commits a batch: on a server, first optimistically with no lock, and otherwise under the lock. */
  async #commit(members: readonly PendingCommit[]): Promise<Results> {
    const { driver, embedder } = this.#database;
    const options = this.#optionsFor(members);
    for (let tries = 0; driver.tryAppend !== undefined && tries < OPTIMISTIC_TRIES; tries++) {
      const live = members.filter(({ isAborted }) => !isAborted);
      const requests = live.map(({ request }) => request);
      const round = await driver.readCommitted((session) => decideRound(session, null, requests, embedder), options);
      const { batch } = round;
      if (batch.ops[0] === undefined) return pairResults(live, round.results);
      if (!canRenumber(batch) || addsFirstVectors(batch) || isMaintenanceDue(batch.base, batch.versions.length)) break;
      if (live.some(({ isAborted }) => isAborted)) continue;

      markSent(live, true);
      const appended = await driver.tryAppend(batch, preconditionOf(round, requests), options);
      const resultsAt = (afterSeq: number): Results => pairResults(live, renumberResults(round, afterSeq));
      if (appended === "unknown") return this.#recover(members, batch.ops[0].token, batch.base.seq, resultsAt);
      if (appended !== "overtaken") return resultsAt(appended.afterSeq);
      markSent(live, false);
    }
    return this.#commitUnderLock(members, new InDoubtCommits(), false);
  }

  /**
   * Finds out whether a batch whose reply was lost has landed. If it has not, fences it off so that it never will, and
   * commits its proposals afresh.
   */
  async #recover(
    members: readonly PendingCommit[],
    token: string,
    baseSeq: number,
    resultsAt: (afterSeq: number) => Results,
  ): Promise<Results> {
    const inDoubt = new InDoubtCommits<Results>();
    inDoubt.add(token, baseSeq, resultsAt);
    return this.#commitUnderLock(members, inDoubt, true).catch((error) => {
      if (hasCode(error, "commit_unknown")) throw error;
      const reason = `the connection to ${this.#database.driver.location} was lost during the commit, and the server could not be asked whether it landed.`;
      throw commitUnknown(reason, error);
    });
  }

  async #commitUnderLock(
    members: readonly PendingCommit[],
    inDoubt: InDoubtCommits<Results>,
    mustFence: boolean,
  ): Promise<Results> {
    const decideAndWrite = (session: Session, head: Head): Program<Results> =>
      this.#decideAndWrite(session, head, members, inDoubt);
    function* section(session: Session, head: Head): Program<Results> {
      // Being a write, this also waits until any synchronous standby has a batch that did land.
      if (mustFence) yield* advanceEpoch(session);
      const landed = yield* inDoubt.findLanded(session, head);
      return landed === null ? yield* decideAndWrite(session, head) : landed.value;
    }
    for (;;) {
      try {
        return await this.#database.driver.write(section, this.#optionsFor(members));
      } catch (error) {
        if (!(error instanceof BatchAborted)) throw error;
      }
    }
  }

  /**
   * Decides and writes the proposals in rounds of independent ones, under the lock, and then runs any maintenance that
   * is due.
   */
  *#decideAndWrite(
    session: Session,
    base: Head,
    members: readonly PendingCommit[],
    inDoubt: InDoubtCommits<Results>,
  ): Program<Results> {
    const { embedder } = this.#database;
    const live = members.filter(({ isAborted }) => !isAborted);
    const decided: CommitResult[] = [];
    let firstToken: string | undefined;
    let head = base;
    while (decided.length < live.length) {
      const undecided = live.slice(decided.length);
      const requests = undecided.slice(0, this.#countIndependent(undecided)).map(({ request }) => request);
      const { batch, results } = yield* decideRound(session, head, requests, embedder);
      head = yield* writeBatch(session, batch, embedder);
      firstToken ??= batch.ops[0]?.token;
      decided.push(...results);
    }
    const results = pairResults(live, decided);
    if (firstToken === undefined) return results;
    yield* maintain(session, base, head);
    if (live.some(({ isAborted }) => isAborted)) throw new BatchAborted();
    markSent(live, true);
    inDoubt.add(firstToken, base.seq, () => results);
    return results;
  }

  /**
   * Deals with a batch that failed. A proposal goes back to the front of the queue if it has time left, or if another's
   * size may have filled the disk.
   */
  #failOrRetry(members: readonly PendingCommit[], error: unknown): void {
    const isTimeout = isUnavailable(error);
    const mayBeOthersFault = hasCode(error, "disk_full") && members.length > 1;
    const retried = members.filter(
      ({ deadline }, index) => mayBeOthersFault || (isTimeout && index > 0 && deadline > performance.now()),
    );
    for (const member of members) {
      member.isSent = false;
      member.mustRunAlone = mayBeOthersFault;
      if (!retried.includes(member)) member.fail(error);
    }
    this.#waiting = [...retried, ...this.#waiting];
    if (isTimeout) this.#failOverdue(error);
  }

  /**
   * Fails the waiting proposals that are past their deadline. Each would otherwise get a try of its own, and the waits
   * for a silent server would add up along the queue.
   */
  #failOverdue(error: unknown): void {
    const now = performance.now();
    for (const pending of this.#waiting) if (pending.deadline <= now) pending.fail(error);
    this.#waiting = this.#waiting.filter(({ deadline }) => deadline > now);
  }
}
