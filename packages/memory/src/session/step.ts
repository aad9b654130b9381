// One attempt at a session's step: a transaction whose writes must also pass the session's key rule and search rule,
// which read-set.ts describes.
import type { Receipt } from "../commit/commit.js";
import { logConflict } from "../history/conflicts.js";
import { storeOf } from "../identity.js";
import { checkKey } from "../keys.js";
import type { Memory } from "../memory.js";
import { type ConflictError, MAX_LISTED_CHANGES, type StaleRead } from "../model/conflict.js";
import type { Item } from "../model/version.js";
import type { PutOptions, VersionOptions } from "../model/write-set.js";
import type { ManualTransaction } from "../transaction/transaction.js";
import { explainAll, type Mismatch, sessionConflict } from "./conflicts.js";
import {
  isAsRead,
  keyRecord,
  type Observation,
  type ReadSet,
  type ReadSetUpdate,
  type SearchRecord,
  sessionDigest,
  toObservation,
} from "./read-set.js";

/** Where a mutant takes out one of a session's rules. */
export interface SessionSeams {
  /** The key rule: whether a key may be replaced or deleted. `() => true` takes it out. */
  isAsRead?(real: boolean, key: string): boolean;
  /** The search rule: the searches that are run again when a key is created. `() => []` takes it out. */
  searchesToCheck?(real: readonly SearchRecord[]): readonly SearchRecord[];
}

/** One write of a step. `expect` writes nothing, and only holds a key to a version. */
export type Write =
  | { readonly kind: "put"; readonly key: string; readonly value: unknown; readonly options?: PutOptions }
  | { readonly kind: "delete"; readonly key: string; readonly options?: VersionOptions }
  | { readonly kind: "append"; readonly key: string; readonly value: unknown }
  | { readonly kind: "increment"; readonly key: string; readonly by: number }
  | { readonly kind: "expect"; readonly key: string; readonly options: { readonly ifVersion: number | null } };

export interface StepContext {
  readonly memory: Memory;
  readonly transaction: ManualTransaction;
  /** The transaction sees every commit up to this version. */
  readonly version: number;
  /** The session's read set when the step was called. Its caller cannot have acted on any read that ended later. */
  readonly known: ReadSet;
  /** The session's read set now, which has the writes of the steps that ran meanwhile. */
  readonly current: ReadSet;
  readonly seams: SessionSeams;
}

/** A write that is staged. A put or a delete has the digest of what it leaves, which is null for nothing. */
interface StagedWrite {
  readonly key: string;
  readonly hash?: string | null;
}

function stage(transaction: ManualTransaction, write: Write): void {
  if (write.kind === "put") transaction.put(write.key, write.value, write.options);
  else if (write.kind === "delete") transaction.delete(write.key, write.options);
  else if (write.kind === "append") transaction.append(write.key, write.value);
  else if (write.kind === "increment") transaction.increment(write.key, write.by);
  else transaction.expect(write.key, write.options.ifVersion);
}

export class StepAttempt {
  readonly transaction: ManualTransaction;
  readonly version: number;
  hasEnded = false;
  /** Whether a read of a key that has changed since the agent read it is a conflict. */
  refusesStaleReads = false;
  readonly #context: StepContext;
  /** What the step's callback has read, for the agent. */
  readonly #read = new Map<string, Observation>();
  /** Every key whose whole value the callback has had, so that it may replace it. */
  readonly #replaceable = new Set<string>();
  readonly #searches: SearchRecord[] = [];
  readonly #shownInConflicts = new Map<string, Observation>();
  /** What the session's rules have refused this step for, by key. */
  readonly #refusals = new Map<string, StaleRead>();
  readonly #startedAt = performance.now();
  /** Keys as the store has them, under the step's own writes. */
  readonly #stored = new Map<string, Item | undefined>();
  readonly #staged: StagedWrite[] = [];
  readonly #unfinished = new Set<Promise<unknown>>();

  constructor(context: StepContext) {
    this.#context = context;
    this.transaction = context.transaction;
    this.version = context.version;
  }

  noteRead(key: string, observation: Observation): void {
    const isWhole = observation.version === null || observation.hash !== null;
    if (isWhole) this.allowReplacing(key);
    if (!this.#isStaged(key)) this.#read.set(key, observation);
  }

  noteSearch(search: SearchRecord): void {
    this.#searches.push(search);
  }

  /** Lets the step replace a key that its code has read, though the agent has not. */
  allowReplacing(key: string): void {
    this.#replaceable.add(key);
  }

  /** Runs `callback` once the earlier nested steps have ended, and drops its writes if it throws. */
  runNested<Result>(callback: () => Result | Promise<Result>): Promise<Result> {
    const running = this.transaction.step(async () => {
      const stagedBefore = this.#staged.length;
      try {
        return await callback();
      } catch (error) {
        this.#staged.length = stagedBefore;
        throw error;
      }
    });
    const ending = running.finally(() => this.#unfinished.delete(running));
    this.#unfinished.add(running);
    return ending;
  }

  /** Stages all of the writes, or throws one conflict that names all that is in their way. */
  write(writes: readonly Write[]): Promise<void> {
    return this.runNested(async () => {
      const mismatches = new Map<string, Mismatch>();
      const created: string[] = [];
      for (const write of writes) {
        const mismatch = await this.#checkKeyRule(write);
        if (mismatch !== null) mismatches.set(write.key, mismatch);
        else if (await this.#createsUnderSearch(write)) created.push(write.key);
      }
      for (const phantom of await this.#findPhantoms(created))
        if (!mismatches.has(phantom.key)) mismatches.set(phantom.key, phantom);
      for (const write of writes) {
        stage(this.transaction, write);
        if (write.kind === "put") this.#staged.push({ key: write.key, hash: sessionDigest(write.value) });
        else if (write.kind === "delete") this.#staged.push({ key: write.key, hash: null });
        else if (write.kind !== "expect") this.#staged.push({ key: write.key });
      }
      // Bad input is reported before a conflict is. Throwing drops what was staged.
      if (mismatches.size > 0) throw await this.#buildConflict([...mismatches.values()]);
    });
  }

  /** Throws a conflict if the agent has read any of these keys, and another writer has changed it since. */
  async checkUnchanged(keys: readonly string[]): Promise<void> {
    const mismatches: Mismatch[] = [];
    for (const key of new Set(keys)) {
      const { read, pending } = keyRecord(this.#context.known, key);
      if (read === null) continue;
      const current = await this.#storedItem(key);
      const { version, hash } = toObservation(current);
      const written = this.#writtenVersion(key);
      const isOwn = version === null ? written !== 0 && pending?.version === null : version === written;
      const isSame = version === read.version && (read.hash === null || read.hash === hash);
      if (!isSame && !isOwn) mismatches.push({ key, via: "key", believed: read, current, written });
    }
    if (mismatches.length > 0) throw await this.#buildConflict(mismatches);
  }

  /** Waits for the writes that the callback started and did not await, so that none is left out of the commit. */
  async settle(): Promise<void> {
    while (this.#unfinished.size > 0) await Promise.allSettled(this.#unfinished);
  }

  /** Rewrites a conflict of the commit itself for the model to read, for a step that has no attempt left. */
  async explainLostRace(error: ConflictError): Promise<ConflictError> {
    const { changes } = error.conflict;
    if (changes.length === 0) return error;
    const items = await this.#context.memory.items(changes.map(({ key }) => key));
    const mismatches = changes.map(({ key }, index): Mismatch => {
      // With turns, the conflict will count as the model's read, so it must start from what the model has, not its tool.
      const ownRead = this.#context.current.turn === null ? this.#read.get(key) : undefined;
      const believed = ownRead ?? keyRecord(this.#context.known, key).read;
      return { key, via: "key", believed, current: items[index], written: this.#writtenVersion(key) };
    });
    return this.#buildConflict(mismatches);
  }

  /** Logs what the session's rules refused. They refuse a write before any commit is tried, so no commit logs it. */
  async logRefusals(agent: string | undefined): Promise<void> {
    if (this.#refusals.size === 0) return;
    const store = storeOf(this.#context.memory);
    const changes = [...this.#refusals.values()].slice(0, MAX_LISTED_CHANGES);
    await logConflict(store, agent ?? store.agent, { changes }, performance.now() - this.#startedAt);
  }

  get hasConflicts(): boolean {
    return this.#shownInConflicts.size > 0;
  }

  /** What the session learns if the model is shown the step's conflicts. */
  get updateFromConflicts(): ReadSetUpdate {
    return { pending: this.#shownInConflicts };
  }

  /** What the session learns from a step that ended well. */
  updateOnSuccess(receipt: Receipt | null): ReadSetUpdate {
    const lastWrites = new Map(this.#staged.map((write) => [write.key, write]));
    // A value that the step read and then wrote went to its code. Nothing says that the model saw either value.
    const read = [...this.#read].filter(([key]) => !lastWrites.has(key));
    const pending: [string, Observation][] = [];
    const written: [string, number][] = [];
    if (receipt !== null) {
      for (const { key, hash } of lastWrites.values()) {
        written.push([key, receipt.version]);
        if (hash !== undefined && !this.#replaceable.has(key))
          pending.push([key, { version: hash === null ? null : receipt.version, hash }]);
      }
    }
    const searches = this.#searches;
    if (this.#context.current.turn === null) return { read, pending, written, searches };
    return { pending: [...read, ...pending], written, searches };
  }

  #isStaged(key: string): boolean {
    return this.#staged.some((write) => write.key === key);
  }

  #writtenVersion(key: string): number {
    return keyRecord(this.#context.current, key).written;
  }

  /** Reads a key through the transaction, so that the commit fails if it changes meanwhile. */
  async #storedItem(key: string): Promise<Item | undefined> {
    if (!this.#stored.has(key)) {
      const [item] = await this.transaction.items([key]);
      // After an append, the transaction shows only its own result.
      const [stored] = this.#isStaged(key) ? await this.#context.memory.items([key]) : [item];
      this.#stored.set(key, stored);
    }
    return this.#stored.get(key);
  }

  /** Checks a write against the key rule, or against the explicit version that takes its place. */
  async #checkKeyRule(write: Write): Promise<Mismatch | null> {
    const key = checkKey(write.key);
    if (write.kind === "append" || write.kind === "increment") return null;
    const { known, seams } = this.#context;
    const current = await this.#storedItem(key);
    const written = this.#writtenVersion(key);
    const ifVersion = write.options?.ifVersion;
    if (ifVersion !== undefined) {
      if (ifVersion === (current?.version ?? null)) return null;
      return { key, via: "version", believed: { version: ifVersion, hash: null }, current, written };
    }
    const isReplaced = this.#staged.some((earlier) => earlier.key === key && earlier.hash !== undefined);
    if (isReplaced || this.#replaceable.has(key)) return null;
    const isUnchanged = isAsRead(known, key, toObservation(current));
    if (seams.isAsRead?.(isUnchanged, key) ?? isUnchanged) return null;
    return { key, via: "key", believed: keyRecord(known, key).read, current, written };
  }

  #searchesOver(keys: readonly string[]): readonly SearchRecord[] {
    const { known, seams } = this.#context;
    const real = known.searches.filter(({ prefix }) => keys.some((key) => key.startsWith(prefix)));
    return seams.searchesToCheck?.(real) ?? real;
  }

  async #createsUnderSearch({ kind, key }: Write): Promise<boolean> {
    if (kind === "delete" || kind === "expect" || this.#searchesOver([key]).length === 0) return false;
    return (await this.#storedItem(key)) === undefined;
  }

  /**
   * The search rule: finds the keys that recent searches over `created` would find now, and that the agent has not
   * seen.
   */
  async #findPhantoms(created: readonly string[]): Promise<Mismatch[]> {
    if (created.length === 0) return [];
    const phantoms: Mismatch[] = [];
    for (const search of this.#searchesOver(created)) {
      const { query, prefix, limit } = search;
      const options = {
        prefix,
        limit,
        mode: search.mode ?? undefined,
        minSimilarity: search.minSimilarity ?? undefined,
      };
      for (const hit of (await this.transaction.search(query, options)).hits) {
        if (this.#isPhantom(search, hit))
          phantoms.push({ key: hit.key, via: "search", query, believed: null, current: hit, written: 0 });
      }
    }
    return phantoms;
  }

  #isPhantom(search: SearchRecord, { key, version }: Item): boolean {
    if (version <= search.version || search.hits.includes(sessionDigest(key)) || this.#read.has(key)) return false;
    const seenVersion = keyRecord(this.#context.known, key).read?.version ?? 0;
    return seenVersion <= search.version && this.#writtenVersion(key) !== version;
  }

  async #buildConflict(mismatches: readonly Mismatch[]): Promise<ConflictError> {
    const listed = await explainAll(this.#context.memory, mismatches);
    for (const { change, shown } of listed) {
      this.#shownInConflicts.set(change.key, shown);
      this.#refusals.set(change.key, change);
    }
    return sessionConflict(listed, mismatches.length, this.#context.current.turn !== null);
  }
}
