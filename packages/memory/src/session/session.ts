// A session tracks what one agent has read across many calls, and refuses its writes if they rest on stale reads. This
// file runs its reads and steps. read-set.ts has its two rules.
import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { ANYTHING, checkOptions, SIGNAL } from "@noclobber/errors";
import type { Receipt } from "../commit/commit.js";
import { isNoclobberError } from "../error-guard.js";
import { hasCode, invalidValue, NoclobberError } from "../errors.js";
import { optionsKeepingExpiry } from "../expiry.js";
import { storeIdentity } from "../identity.js";
import { NAME } from "../keys.js";
import type { Memory } from "../memory.js";
import type { Item } from "../model/version.js";
import type { PutOptions, VersionOptions } from "../model/write-set.js";
import { POSITIVE_INT32 } from "../option-rules.js";
import type { ListOptions, ListPage } from "../read/list.js";
import { DEFAULT_SEARCH_LIMIT, type SearchOptions } from "../search/request.js";
import type { SearchPage } from "../search/search.js";
import { findEarlierReceipt, latestVersion } from "../transaction/begin.js";
import type { Transaction } from "../transaction/transaction.js";
import type { Json } from "../values.js";
import type { MemorySession, SessionOptions, SessionReceipt, StepOptions } from "./api.js";
import { writerName } from "./conflicts.js";
import {
  isSameSearch,
  MAX_HITS,
  NOTHING_READ,
  NOTICED_DELETION,
  type ReadSet,
  type ReadSetUpdate,
  type SearchRecord,
  sessionDigest,
  toObservation,
  withNewTurn,
  withUpdate,
} from "./read-set.js";
import { decodeState, encodeState, invalidSession, type SessionState } from "./state.js";
import { type SessionSeams, StepAttempt, type Write } from "./step.js";

/** Options of `commitStep`. */
export interface CommitStepOptions extends StepOptions {
  idempotencyKey?: string | undefined;
  requestHash?: string | undefined;
  /** The read set that its writes are judged by, for a call that has waited elsewhere. Default: the present one. */
  known?: ReadSet | undefined;
}

/** How a step ended. A repeat under an idempotency key may have no result, since its callback may have failed this time. */
export interface StepOutcome<Result> {
  readonly result: Result | undefined;
  /** Null if it wrote nothing, or is inside another step. */
  readonly receipt: Receipt | null;
}

type Callback<Result> = (session: MemorySession) => Result | Promise<Result>;

const DEFAULT_MAX_ATTEMPTS = 50;
const MAX_BACKOFF_MS = 100;

/** Notices cover this many of the most recently used keys. They cost a read of each, after every write. */
const WATCHED_KEYS = 50;
const MAX_NOTICES = 10;

/** The step that the calling code is inside, for each session that has one. */
const context = new AsyncLocalStorage<ReadonlyMap<SessionRunner, StepAttempt>>();
let runningSteps = 0;

/** A session, with the further methods that this project's adapters use. */
export class SessionRunner implements MemorySession {
  readonly memory: Memory;
  readonly agent: string | undefined;
  /** Set for a framework that hides a tool's errors from the model. A conflict then counts only after `markShown`. */
  hidesErrors = false;
  readonly #seams: SessionSeams;
  readonly #unshownConflicts = new WeakMap<object, ReadSetUpdate>();
  /** The identity of the store that the session belongs to, or null until it has used one. */
  #storeId: string | null;
  #isStoreChecked = false;
  #readSet: ReadSet;
  #lastStep: Promise<unknown> = Promise.resolve();

  constructor(memory: Memory, options: SessionOptions = {}, seams: SessionSeams = {}) {
    checkOptions("session()", options, { agent: NAME, state: ANYTHING });
    const saved = options.state === undefined || options.state === null ? null : decodeState(options.state);
    this.memory = memory;
    this.agent = options.agent ?? saved?.agent ?? undefined;
    this.#seams = seams;
    this.#storeId = saved?.store ?? null;
    this.#readSet = saved?.readSet ?? NOTHING_READ;
  }

  async get<Value = Json>(key: string): Promise<Value | undefined> {
    return (await this.items<Value>([key]))[0]?.value;
  }

  async items<Value = Json>(keys: readonly string[]): Promise<(Item<Value> | undefined)[]> {
    const items = await (await this.reader()).items<Value>(keys);
    await this.#checkIfApproved(keys);
    this.noteReads(keys.map((key, index) => ({ key, item: items[index] })));
    return items;
  }

  async list<Value = Json>(prefix = "", options: ListOptions = {}): Promise<ListPage<Value>> {
    const page = await (await this.reader()).list<Value>(prefix, options);
    await this.#checkIfApproved(page.items.map(({ key }) => key));
    this.noteReads(page.items.map((item) => ({ key: item.key, item })));
    return page;
  }

  async search<Value = Json>(query: string, options: SearchOptions = {}): Promise<SearchPage<Value>> {
    const reader = await this.reader();
    const version = this.#currentAttempt?.version ?? (await latestVersion(this.memory));
    const page = await reader.search<Value>(query, options);
    await this.#checkIfApproved(page.hits.map(({ key }) => key));
    this.noteReads(page.hits.map((item) => ({ key: item.key, item })));
    this.noteSearch(query, options, page.hits, version);
    return page;
  }

  put(key: string, value: unknown, options: PutOptions = {}): Promise<SessionReceipt> {
    return this.#writeOne({ kind: "put", key, value, options });
  }

  delete(key: string, options: VersionOptions = {}): Promise<SessionReceipt> {
    return this.#writeOne({ kind: "delete", key, options });
  }

  append(key: string, item: unknown): Promise<SessionReceipt> {
    return this.#writeOne({ kind: "append", key, value: item });
  }

  increment(key: string, by = 1): Promise<SessionReceipt> {
    return this.#writeOne({ kind: "increment", key, by });
  }

  async step<Result>(callback: Callback<Result>, options: StepOptions = {}): Promise<Result> {
    checkOptions("step()", options, { maxAttempts: POSITIVE_INT32, signal: SIGNAL });
    if (typeof callback !== "function")
      throw invalidValue("invalid_option", "The callback of step()", "a function", callback);
    return (await this.commitStep(callback, options)).result as Result;
  }

  update<Value = Json, Changed extends Value | undefined = Value>(
    key: string,
    change: (value: Value | undefined) => Changed | Promise<Changed>,
  ): Promise<Changed> {
    return this.step(async () => {
      const item = await this.itemToChange<Value>(key);
      const value = await change(item?.value);
      await this.write([
        value === undefined
          ? { kind: "delete", key }
          : { kind: "put", key, value, options: optionsKeepingExpiry(item) },
      ]);
      return value;
    });
  }

  async notices(): Promise<string[]> {
    await this.#checkStore();
    const watched = [...this.#readSet.keys].filter(([, { read }]) => read !== null).slice(-WATCHED_KEYS);
    const items = watched.length === 0 ? [] : await this.memory.items(watched.map(([key]) => key));
    const notices: string[] = [];
    const noticed: [string, number][] = [];
    for (const [index, [key, record]] of watched.entries()) {
      const item = items[index];
      const version = item?.version ?? null;
      const isKnown = [record.read?.version, record.pending?.version, record.written].includes(version);
      if (isKnown || record.noticed === (version ?? NOTICED_DELETION) || notices.length === MAX_NOTICES) continue;
      const change = item === undefined ? "has been deleted" : `has been changed by ${writerName(item.agent)}`;
      notices.push(`${JSON.stringify(key)} ${change} since you read it.`);
      noticed.push([key, version ?? NOTICED_DELETION]);
    }
    if (noticed.length > 0) this.#updateReadSet({ noticed });
    return notices;
  }

  beginTurn(id: string | number = randomUUID()): void {
    if (typeof id !== "string" && typeof id !== "number")
      throw invalidValue("invalid_option", "A turn's id", "text or a number", id);
    this.#readSet = withNewTurn(this.#readSet, sessionDigest(id));
  }

  toJSON(): SessionState {
    return encodeState({ store: this.#storeId, agent: this.agent ?? null, readSet: this.#readSet });
  }

  /** What the agent has seen so far. Later calls leave this object as it is. */
  get readSet(): ReadSet {
    return this.#readSet;
  }

  /** Notes versions that the agent wrote without the session, so that they are not taken for another agent's. */
  noteWrites(items: readonly { key: string; version: number }[]): void {
    this.#updateReadSet({ written: items.map(({ key, version }) => [key, version]) });
  }

  /** Reads as the session would, but notes nothing. For a caller that shows the model only a part of what it gets. */
  async reader(): Promise<Pick<Transaction, "items" | "list" | "search">> {
    const attempt = this.#currentAttempt;
    await this.#checkStore();
    return attempt?.transaction ?? this.memory;
  }

  /** Notes that the agent was shown these keys. Inside a step, they must have come from `reader()`. */
  noteReads(
    reads: readonly { key: string; item: { version: number; value?: unknown } | undefined; isWhole?: boolean }[],
  ): void {
    const observed = reads.map(({ key, item, isWhole }) => [key, toObservation(item, isWhole)] as const);
    const attempt = this.#currentAttempt;
    if (attempt === undefined) this.#updateReadSet({ read: observed });
    else for (const [key, observation] of observed) attempt.noteRead(key, observation);
  }

  /** Notes a search, for the search rule. `version` is the memory's latest from before the search. */
  noteSearch(query: string, options: SearchOptions, hits: readonly { key: string }[], version: number): void {
    const page: SearchRecord = {
      query,
      prefix: options.prefix ?? "",
      mode: options.mode ?? null,
      minSimilarity: options.minSimilarity ?? null,
      limit: options.limit ?? DEFAULT_SEARCH_LIMIT,
      version,
      hits: hits.slice(0, MAX_HITS).map(({ key }) => sessionDigest(key)),
    };
    // A later page is as of the first, and reaches further down the same ranking.
    const earlier = options.cursor
      ? this.#readSet.searches.findLast((candidate) => isSameSearch(page, candidate))
      : undefined;
    const search = {
      ...(earlier ?? page),
      limit: Math.min(MAX_HITS, (earlier?.limit ?? 0) + page.limit),
      hits: [...(earlier?.hits ?? []), ...page.hits].slice(0, MAX_HITS),
    };
    const attempt = this.#currentAttempt;
    if (attempt === undefined) this.#updateReadSet({ searches: [search] });
    else attempt.noteSearch(search);
  }

  /** Inside a step: reads a key for code that will change it. The step may then replace it, but the agent has not read it. */
  async itemToChange<Value = Json>(key: string): Promise<Item<Value> | undefined> {
    const attempt = this.#requiredAttempt;
    const [item] = await attempt.transaction.items<Value>([key]);
    await this.#checkIfApproved([key]);
    attempt.allowReplacing(key);
    return item;
  }

  /** Inside a step: stages several writes, or throws one conflict for all of them. */
  write(writes: readonly Write[]): Promise<void> {
    return this.#requiredAttempt.write(writes);
  }

  /** Inside a step: throws a conflict if the agent has read any of these keys, and another writer has changed it since. */
  checkUnchanged(keys: readonly string[]): Promise<void> {
    return this.#requiredAttempt.checkUnchanged(keys);
  }

  /**
   * Inside a step: holds each of its later reads to `checkUnchanged`. A human approves a call for what the agent had
   * seen, so the call must not act on a value that changed while the human decided.
   */
  markApproved(): void {
    this.#requiredAttempt.refusesStaleReads = true;
  }

  /** Says that the model gets the message of a conflict that a step ended with. */
  markShown(conflict: object): void {
    const update = this.#unshownConflicts.get(conflict);
    this.#unshownConflicts.delete(conflict);
    if (update !== undefined) this.#updateReadSet(update);
  }

  /** `step`, with the commit's receipt and an idempotency key. Inside another step, the options are that step's. */
  async commitStep<Result>(callback: Callback<Result>, options: CommitStepOptions = {}): Promise<StepOutcome<Result>> {
    const outer = this.#currentAttempt;
    if (outer !== undefined) return { result: await outer.runNested(() => callback(this)), receipt: null };
    const { known = this.#readSet } = options;
    const outcome = this.#lastStep.then(() => this.#runStep(callback, known, options));
    this.#lastStep = outcome.catch(() => {});
    return outcome;
  }

  get #currentAttempt(): StepAttempt | undefined {
    const attempt = context.getStore()?.get(this);
    return attempt?.hasEnded ? undefined : attempt;
  }

  get #requiredAttempt(): StepAttempt {
    const attempt = this.#currentAttempt;
    if (attempt !== undefined) return attempt;
    throw new NoclobberError("transaction_ended", "The step has ended. Await all of its work inside it.");
  }

  #updateReadSet(update: ReadSetUpdate): void {
    this.#readSet = withUpdate(this.#readSet, update);
  }

  async #checkIfApproved(keys: readonly string[]): Promise<void> {
    const attempt = this.#currentAttempt;
    if (attempt?.refusesStaleReads) await attempt.checkUnchanged(keys);
  }

  async #checkStore(): Promise<void> {
    if (this.#isStoreChecked) return;
    const store = await storeIdentity(this.memory);
    if (this.#storeId !== null && this.#storeId !== store) throw invalidSession("is from another store or scope");
    this.#storeId = store;
    this.#isStoreChecked = true;
  }

  async #writeOne(write: Write): Promise<SessionReceipt> {
    const { receipt } = await this.commitStep(() => this.write([write]));
    if (receipt === null) return { op: null, version: null, notices: [] };
    // The write has landed, so a failure to look for notices must not make it seem to have failed.
    return { op: receipt.op, version: receipt.version, notices: await this.notices().catch(() => []) };
  }

  async #runStep<Result>(
    callback: Callback<Result>,
    known: ReadSet,
    options: CommitStepOptions,
  ): Promise<StepOutcome<Result>> {
    const { maxAttempts = DEFAULT_MAX_ATTEMPTS, signal, idempotencyKey, requestHash = idempotencyKey } = options;
    const { memory, agent } = this;
    await this.#checkStore();
    for (let attemptNumber = 1; ; attemptNumber++) {
      const version = await latestVersion(memory);
      const transaction = await memory.begin({ agent, signal, idempotencyKey, requestHash });
      const attempt = new StepAttempt({
        memory,
        transaction,
        version,
        known,
        current: this.#readSet,
        seams: this.#seams,
      });
      let isCommitting = false;
      try {
        const result = await this.#runInStep(attempt, callback);
        isCommitting = true;
        const receipt = await transaction.commit();
        // A callback that catches a conflict is taken to pass it on in its result.
        if (!this.hidesErrors && attempt.hasConflicts) this.#updateReadSet(attempt.updateFromConflicts);
        // A repeat wrote nothing now, so what the step staged says nothing of the store.
        if (!receipt?.repeated) this.#updateReadSet(attempt.updateOnSuccess(receipt));
        await attempt.logRefusals(agent);
        return { result, receipt };
      } catch (error) {
        // A conflict at the commit itself means that another writer came between the step's checks and its commit.
        const hasLostRace = isCommitting && isNoclobberError(error, "conflict");
        if (hasLostRace && attemptNumber < maxAttempts) {
          await setTimeout(Math.random() * Math.min(MAX_BACKOFF_MS, 2 ** attemptNumber));
          continue;
        }
        const earlier =
          isCommitting || idempotencyKey === undefined
            ? null
            : await findEarlierReceipt(memory, { agent, idempotencyKey, requestHash });
        if (earlier !== null) return { result: undefined, receipt: earlier };
        // A lost race has been logged by the commit.
        if (!hasLostRace) await attempt.logRefusals(agent);
        const failure = hasLostRace ? await attempt.explainLostRace(error) : error;
        // The model is shown a conflict only if that is how the step ends.
        if (hasCode(failure, "conflict")) {
          this.#unshownConflicts.set(failure, attempt.updateFromConflicts);
          if (!this.hidesErrors) this.markShown(failure);
        }
        throw failure;
      }
    }
  }

  /** Runs the callback with `attempt` as this session's current step. */
  async #runInStep<Result>(attempt: StepAttempt, callback: Callback<Result>): Promise<Result> {
    runningSteps++;
    try {
      return await context.run(new Map(context.getStore()).set(this, attempt), callback, this);
    } finally {
      await attempt.settle();
      attempt.hasEnded = true;
      // On Node 20, every promise of the process is slower while a context is tracked.
      if (--runningSteps === 0) context.disable();
    }
  }
}

/** The further methods of a session that `memory.session()` made. */
export function asSessionRunner(session: MemorySession): SessionRunner {
  if (typeof (session as Partial<SessionRunner> | null)?.commitStep === "function") return session as SessionRunner;
  throw invalidValue("invalid_option", "The session", "what memory.session() returns", session);
}
