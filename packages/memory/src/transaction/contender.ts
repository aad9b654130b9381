// Transactions that contend for a key take turns, so that none pays for a model call that another is about to
// invalidate. A turn is a lease: it runs out if its holder stalls or dies. Each contender has one ticket and waits only
// for lower ones, so none can deadlock. Safety never rests on any of this, since every commit is validated all the
// same.
import { randomUUID } from "node:crypto";
import { type HotKey, holdTurn, hotKeysAmong, markHot, mayBeContended, readTurns } from "../commit/turns.js";
import { recordConflict } from "../history/conflicts.js";
import {
  type Claim,
  claimOfAttempt,
  claimOfKeys,
  claimsConflict,
  MAX_CLAIMED,
  type Turn,
  turnsAhead,
} from "../model/claim.js";
import type { Conflict } from "../model/conflict.js";
import type { Head } from "../model/head.js";
import { type Proposal, writtenKeys } from "../model/proposal.js";
import { readHead } from "../storage/head.js";
import { releaseLeases } from "../storage/leases.js";
import type { Section, Session } from "../storage/port.js";
import { done, type Program } from "../storage/program.js";
import type { Store } from "../store.js";

/** A turn's lease lasts this long, plus twice the longest attempt that is known. */
const MIN_LEASE_MS = 1000;
/** A waiter renews when this share of its lease is left, so that its turn starts with at least that much. */
const RENEW_AT_SHARE_LEFT = 0.75;
/** How long an attempt under `claim` takes is not known, so its turn is renewed while it runs, up to a limit. */
const CLAIMED_LEASE_MS = 3000;
const MAX_CLAIMED_TURN_MS = 30_000;
/** After a conflict, a key stays hot for this long, plus the time of this many attempts. */
const MIN_HOT_MS = 5000;
const HOT_FOR_ATTEMPTS = 8;
/** A waiter polls for its turn at an interval that grows with its wait so far, within these bounds. */
const MIN_POLL_MS = 2;
const MAX_POLL_MS = 100;
/** For each rival ahead, the interval between polls is the wait so far divided by this. */
const WAIT_PER_POLL_INTERVAL = 200;

/** One call of `transact`, as the queue knows it. */
export class Contender {
  readonly name = randomUUID();
  /** How long it has waited for turns so far. */
  waitedMs = 0;
  readonly #store: Store;
  readonly #signal: AbortSignal | undefined;
  #attemptMs = 0;
  #minLeaseMs = MIN_LEASE_MS;
  /** What it has queued for. It is set while the contender may have a ticket. */
  #claim: Claim | null = null;
  /** Set once another write has changed the hits of one of its searches. */
  #hasLostSearch = false;
  /** The wait that a read of a hot key has begun. */
  #waiting: Promise<void> | null = null;
  /** The hot keys that it waited for, and the last commit at that time. */
  #waitedFor: { readonly keys: readonly HotKey[]; readonly seq: number } | null = null;
  #heartbeat: NodeJS.Timeout | undefined;
  #lastHead: Head | undefined;

  constructor(store: Store, signal: AbortSignal | undefined) {
    this.#store = store;
    this.#signal = signal;
  }

  get isQueued(): boolean {
    return this.#claim !== null;
  }

  get #leaseMs(): number {
    return this.#minLeaseMs + 2 * this.#attemptMs;
  }

  get #hotMs(): number {
    return MIN_HOT_MS + HOT_FOR_ATTEMPTS * this.#attemptMs;
  }

  noteAttempt(milliseconds: number): void {
    this.#attemptMs = Math.max(this.#attemptMs, Math.ceil(milliseconds));
    clearInterval(this.#heartbeat);
  }

  /** Waits for a turn at these keys before the first attempt, and keeps it while that runs. */
  async claim(keys: readonly string[]): Promise<void> {
    this.#minLeaseMs = CLAIMED_LEASE_MS;
    await this.#joinQueue(claimOfKeys(keys));
    await this.waitForTurn();
    const endsAt = performance.now() + MAX_CLAIMED_TURN_MS - CLAIMED_LEASE_MS;
    const renew = (): void => {
      if (performance.now() > endsAt) clearInterval(this.#heartbeat);
      else this.#renew().catch(() => {});
    };
    this.#heartbeat = setInterval(renew, CLAIMED_LEASE_MS / 4).unref();
  }

  /** Waits for a turn if a key that is being read is hot or claimed. Returns whether the read must be made again. */
  async waitIfHot(head: Head, keys: readonly string[]): Promise<boolean> {
    if (this.#waiting === null && !this.isQueued && keys.length > 0 && mayBeContended(head)) {
      this.#store.database.hasSeenContention = true;
      const { hot, contended } = await this.#store.readCommitted((session) =>
        this.#contendedAmong(session, head, keys),
      );
      if (contended.length > 0 && this.#waiting === null && !this.isQueued) {
        this.#attemptMs = Math.max(this.#attemptMs, ...hot.map(({ attemptMs }) => attemptMs));
        this.#waitedFor = { keys: hot, seq: head.seq };
        this.#waiting = this.#joinQueue({ ...claimOfKeys(contended), isGuess: true })
          .then(() => this.waitForTurn())
          .finally(() => (this.#waiting = null));
      }
    }
    if (this.#waiting === null) return false;
    await this.#waiting;
    return true;
  }

  /** Logs a conflict, and queues for another attempt. The keys that it read and meant to write become hot. */
  async queueAfter(conflict: Conflict, proposal: Proposal, lostMs: number): Promise<void> {
    this.#hasLostSearch ||= conflict.changes.some(({ via }) => via === "search");
    const written = new Set(writtenKeys(proposal));
    const writeConflicts = conflict.changes.filter(
      ({ key, via, expired }) => via === "key" && !expired && written.has(key),
    );
    const claim = claimOfAttempt(proposal.readSet, [...written], this.#hasLostSearch);
    const hotKeys = writeConflicts.map(({ key }) => key);
    const markKeysHot: Section<void> = (session, head) => this.#markHot(session, head, hotKeys);
    await this.#joinQueue(claim, function* (session, head) {
      yield* recordConflict(session, head, proposal.agent, conflict, lostMs);
      yield* markKeysHot(session, head);
    });
  }

  /**
   * Queues, and waits for a turn, after a proposal was held back because it would invalidate the reads of someone
   * ahead.
   */
  async queueBehindOthers(proposal: Proposal): Promise<void> {
    await this.#joinQueue(claimOfAttempt(proposal.readSet, writtenKeys(proposal), this.#hasLostSearch));
    await this.waitForTurn();
  }

  /**
   * Waits until no contender ahead has a claim that conflicts with this one's, and keeps its own lease alive meanwhile.
   */
  async waitForTurn(): Promise<void> {
    const startedAt = performance.now();
    for (let claim = this.#claim; claim !== null; claim = this.#claim) {
      let queue = await this.#readQueue();
      if (queue.renewAt < queue.head.now) {
        // If the lease has run out, this joins the end of the queue, behind others that have only just done the same.
        await this.#renew();
        queue = await this.#readQueue();
      }
      const { head, turns, renewAt } = queue;
      const rivals = turnsAhead(turns, this.name).filter((turn) => claimsConflict(claim, turn.claim));
      if (rivals.length === 0) break;
      const dueAt = Math.min(renewAt + 1, ...rivals.map((turn) => turn.expires));
      // Those further back have whole turns to wait, and need not keep the database busy.
      const interval = rivals.length * Math.max(MIN_POLL_MS, (performance.now() - startedAt) / WAIT_PER_POLL_INTERVAL);
      const mayBeNext = ({ leases_released, now }: Head): boolean =>
        leases_released !== head.leases_released || now >= dueAt;
      await this.#store.waitUntil(mayBeNext, {
        interval: Math.min(interval, MAX_POLL_MS),
        signal: this.#signal,
      });
    }
    this.waitedMs += performance.now() - startedAt;
  }

  /**
   * Call it after the commit, which has ended the turn. A hot key that is about to cool down is marked hot again if it
   * was written both during the wait and by this commit.
   */
  async afterCommit(proposal: Proposal): Promise<void> {
    this.#claim = null;
    const waited = this.#waitedFor;
    if (waited === null) return;
    const coolsSoonBefore = (this.#lastHead?.now ?? 0) + this.#hotMs / 2;
    const reads = new Map(proposal.readSet.keys.map(([key, seq]) => [key, seq]));
    const written = new Set(writtenKeys(proposal));
    const keys = waited.keys
      .filter(({ key, expires }) => expires < coolsSoonBefore && written.has(key) && (reads.get(key) ?? 0) > waited.seq)
      .map(({ key }) => key);
    if (keys.length > 0) await this.#write((session, head) => this.#markHot(session, head, keys)).catch(() => {});
  }

  /** Leaves the queue. If that fails, the lease runs out. */
  async leave(): Promise<void> {
    clearInterval(this.#heartbeat);
    if (!this.isQueued) return;
    this.#claim = null;
    await this.#write((session) => releaseLeases(session, "turn", [this.name])).catch(() => {});
  }

  /** Reads the live turns, and works out when this contender's own is due for renewal. */
  async #readQueue(): Promise<{ head: Head; turns: Turn[]; renewAt: number }> {
    const { head, turns } = await this.#store.readCommitted(function* (session) {
      const head = yield* readHead(session);
      return { head, turns: yield* readTurns(session, head) };
    });
    this.#lastHead = head;
    const expires = turns.find(({ contender }) => contender === this.name)?.expires ?? head.now;
    return { head, turns, renewAt: expires - RENEW_AT_SHARE_LEFT * this.#leaseMs };
  }

  /** Finds which of the keys are hot, and which are hot or are claimed by a contender that reads and writes them. */
  *#contendedAmong(
    session: Session,
    head: Head,
    keys: readonly string[],
  ): Program<{ hot: HotKey[]; contended: string[] }> {
    const hot = (yield* hotKeysAmong(session, head, keys)).slice(0, MAX_CLAIMED);
    const contended = new Set(hot.map(({ key }) => key));
    if (contended.size < keys.length) {
      const claims = (yield* readTurns(session, head)).map(({ claim }) => claim).filter(({ isGuess }) => !isGuess);
      const claimed = new Set(claims.flatMap((claim) => claim.writes.filter((key) => claim.keys.includes(key))));
      for (const key of keys) if (claimed.has(key)) contended.add(key);
    }
    return { hot, contended: [...contended].slice(0, MAX_CLAIMED) };
  }

  *#markHot(session: Session, head: Head, keys: readonly string[]): Program<void> {
    for (const key of keys)
      yield* markHot(session, head, { key, expires: head.now + this.#hotMs, attemptMs: this.#attemptMs });
  }

  /** Joins the queue, or changes its claim there. `alsoWrite` runs in the same transaction. */
  #joinQueue(claim: Claim, alsoWrite?: Section<void>): Promise<void> {
    this.#claim = claim;
    this.#store.database.hasSeenContention = true;
    return this.#renew(alsoWrite);
  }

  #renew(alsoWrite?: Section<void>): Promise<void> {
    const hold: Section<unknown> = (session, head) =>
      this.#claim === null ? done(null) : holdTurn(session, head, this.name, this.#claim, this.#leaseMs);
    return this.#write(function* (session, head) {
      yield* hold(session, head);
      if (alsoWrite !== undefined) yield* alsoWrite(session, head);
    });
  }

  #write<Value>(section: Section<Value>): Promise<Value> {
    return this.#store.write(section, { isDisposable: true, isBrief: true });
  }
}
