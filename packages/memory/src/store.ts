// A `Store` is one scope of an open database. Every part of the memory reads, writes and waits through it.
import { randomUUID } from "node:crypto";
import { onAbort } from "./abort.js";
import { Committer } from "./commit/committer.js";
import { HeadPoller } from "./commit/head-poller.js";
import { InDoubtCommits } from "./commit/in-doubt.js";
import { type NoclobberError, storeClosed } from "./errors.js";
import type { Head } from "./model/head.js";
import type { Proposal } from "./model/proposal.js";
import type { ReadSet } from "./model/read-set.js";
import { DEFAULT_SCOPE } from "./scopes.js";
import { type Embedder, type EmbeddingCache, withEmbeddings } from "./search/embedder.js";
import type { Driver, RunOptions, Section, Session } from "./storage/port.js";
import type { Program } from "./storage/program.js";

/** The parts that a stress suite watches, or swaps for broken ones. */
export interface Seams {
  driver?(real: Driver): Driver;
  /** Sees, and may change, each proposal before it is validated. */
  proposed?(proposal: Proposal): Proposal;
  /** Gives the read set that a commit validates. */
  validated?(readSet: ReadSet, written: readonly string[]): ReadSet;
  /** How many of the waiting proposals are decided together, given how many are independent. */
  independent?(count: number, waiting: number): number;
  /** Which of an attempt's failed reads keep it from committing, though its callback caught them. */
  failedReads?(errors: readonly NoclobberError[]): readonly NoclobberError[];
  /** Takes the place of every wait for another writer. `signal` aborts once the wait is no longer needed. */
  pause?(signal: AbortSignal): Promise<void>;
}

export interface StoreSettings {
  readonly embedder: Embedder | null;
  /** The default agent of writes. */
  readonly agent: string | null;
  readonly lockTimeout: number;
  readonly seams: Seams;
}

/** What all the scopes of one open store share. A scope has a committer or a poller only while that is in use. */
export interface Database extends StoreSettings {
  readonly driver: Driver;
  readonly committers: Map<string, Committer>;
  readonly pollers: Map<string, HeadPoller>;
  /** Whether any transaction on this connection has had to queue, or has found others queuing. */
  hasSeenContention: boolean;
}

export interface WaitOptions {
  /** How many milliseconds may pass before another process's write is noticed. */
  readonly interval: number;
  readonly signal?: AbortSignal | undefined;
  /** With true, the wait does not keep the process alive. */
  readonly isBackground?: boolean;
}

export class Store {
  readonly database: Database;
  readonly scope: string;
  /** If set, it is awaited just before each commit is submitted, and refuses that commit by throwing. */
  readonly commitCheck: (() => Promise<void>) | undefined;
  readonly #closing = new AbortController();
  /** The signals that close this store: its own, and those of the scopes around it. */
  readonly #closingSignals: readonly AbortSignal[];
  readonly #isRoot: boolean;
  #closePromise: Promise<void> | undefined;

  private constructor(database: Database, scope: string, outer: Store | null, commitCheck = outer?.commitCheck) {
    this.database = database;
    this.scope = scope;
    this.commitCheck = commitCheck;
    this.#isRoot = outer === null;
    this.#closingSignals = [...(outer === null ? [] : outer.#closingSignals), this.#closing.signal];
  }

  static open(driver: Driver, settings: StoreSettings): Store {
    const database = { ...settings, committers: new Map(), pollers: new Map(), hasSeenContention: false };
    return new Store({ ...database, driver: settings.seams.driver?.(driver) ?? driver }, DEFAULT_SCOPE, null);
  }

  /** The store of a scope inside this one, by its full name. */
  inScope(scope: string): Store {
    return new Store(this.database, scope, this);
  }

  withCommitCheck(check: () => Promise<void>): Store {
    return new Store(this.database, this.scope, this, check);
  }

  get embedder(): Embedder | null {
    return this.database.embedder;
  }

  get agent(): string | null {
    return this.database.agent;
  }

  get driver(): Driver {
    this.checkOpen();
    return this.database.driver;
  }

  get isClosed(): boolean {
    return this.#closingSignals.some(({ aborted }) => aborted);
  }

  checkOpen(): void {
    for (const signal of this.#closingSignals) signal.throwIfAborted();
  }

  /** Runs quick statements with no transaction. Each sees what was committed before it started. */
  readCommitted<Value>(program: (session: Session) => Program<Value>, options?: RunOptions): Promise<Value> {
    return this.driver.readCommitted(program, { isBrief: true, ...options, scope: this.scope });
  }

  /** Runs a read transaction, in which all statements see one state. */
  read<Value>(section: Section<Value>, options?: RunOptions): Promise<Value> {
    return this.driver.read(section, { ...options, scope: this.scope });
  }

  /** Runs a write transaction as the scope's only writer, after the commits that were submitted before it. */
  async write<Value>(section: Section<Value>, options?: RunOptions): Promise<Value> {
    const { driver, scope } = this;
    const deadline = performance.now() + this.database.lockTimeout;
    const committer = this.database.committers.get(scope);
    if (committer !== undefined && !options?.isDisposable) await committer.settled();
    const value = await driver.write(section, { deadline, ...options, scope });
    this.database.pollers.get(scope)?.wake();
    return value;
  }

  get committer(): Committer {
    this.checkOpen();
    return this.database.committers.get(this.scope) ?? new Committer(this.database, this.scope);
  }

  /**
   * Commits one op that is not a proposal, such as an undo or a purge, exactly once. `section` must add that op under
   * `token`. Any texts that it lacks vectors for are embedded, and it runs again.
   */
  commitOwnOp<Value>(
    embeddings: EmbeddingCache,
    section: (session: Session, head: Head, token: string) => Program<Value>,
    signal?: AbortSignal,
  ): Promise<Value> {
    const inDoubt = new InDoubtCommits<Value>();
    function* commitOnce(session: Session, head: Head): Program<Value> {
      const landed = yield* inDoubt.findLanded(session, head);
      if (landed !== null) return landed.value;
      const token = randomUUID();
      const value = yield* section(session, head, token);
      inDoubt.add(token, head.seq, () => value);
      return value;
    }
    return withEmbeddings(embeddings, signal, () => this.write(commitOnce));
  }

  /**
   * Waits until `isDue` holds for the scope's head. It may also return early, so the caller must check its condition
   * again. Once `signal` aborts or the store is closed, it throws the reason.
   */
  async waitUntil(
    isDue: (head: Head) => boolean,
    { interval, signal, isBackground = false }: WaitOptions,
  ): Promise<void> {
    const signals = [...this.#closingSignals, ...(signal ? [signal] : [])];
    for (const stopSignal of signals) stopSignal.throwIfAborted();
    const stopping = new AbortController();
    const stopListening = signals.map((stopSignal) => onAbort(stopSignal, () => stopping.abort()));
    const { seams, pollers } = this.database;
    if (seams.pause !== undefined) await seams.pause(stopping.signal);
    else {
      const poller = pollers.get(this.scope) ?? new HeadPoller(this.database, this.scope);
      await poller.waitUntil({ isDue, interval, isBackground }, stopping.signal);
    }
    for (const stop of stopListening) stop();
    for (const stopSignal of signals) stopSignal.throwIfAborted();
  }

  /** Closing an inner scope's store stops only that scope's work. The root store closes the connection too. */
  close(): Promise<void> {
    this.#closing.abort(storeClosed());
    this.#closePromise ??= this.#drainAndClose();
    return this.#closePromise;
  }

  async #drainAndClose(): Promise<void> {
    const { committers, driver } = this.database;
    const ownCommitters = this.#isRoot ? [...committers.values()] : [committers.get(this.scope)];
    await Promise.all(ownCommitters.map((committer) => committer?.settled()));
    if (this.#isRoot) await driver.close();
  }
}
