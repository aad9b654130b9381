// One attempt at a transaction: the `Transaction` object that a callback gets. It answers reads, buffers writes, and
// turns both into a proposal.
import { onAbort } from "../abort.js";
import { hasCode, NoclobberError } from "../errors.js";
import { optionsKeepingExpiry } from "../expiry.js";
import { checkKey, checkKeys, checkPrefix, TOOL_PREFIX, toolKey } from "../keys.js";
import { type Conflict, conflictError, restartConflict } from "../model/conflict.js";
import { type Snapshot, snapshotOf } from "../model/head.js";
import type { Idempotency } from "../model/idempotency.js";
import { type Edit, isFresh } from "../model/operators.js";
import type { Proposal } from "../model/proposal.js";
import type { ReadSetBuilder } from "../model/read-set.js";
import { type Item, LATEST, parseValue, toItem, type Version } from "../model/version.js";
import { type EffectOptions, type PutOptions, type VersionOptions, WriteSetBuilder } from "../model/write-set.js";
import { type ListOptions, type ListPage, type ListResult, list, parseListing } from "../read/list.js";
import { applyOverlay, isFromStore, keysWithAdditions, type Overlay, type ViewLookup } from "../read/snapshot.js";
import type { EmbeddingCache } from "../search/embedder.js";
import { prepareSearchRequest, type SearchOptions } from "../search/request.js";
import { prepareAndSearch, type SearchPage, type SearchResult, search } from "../search/search.js";
import { versionsAndHead } from "../storage/versions.js";
import type { Store } from "../store.js";
import type { Json } from "../values.js";
import type { Contender } from "./contender.js";
import { waitForConflict } from "./early-abort.js";
import { FailedReads } from "./failed-reads.js";
import { type Fetch, type Fetched, fetchAtSnapshot, Reader } from "./reader.js";
import { Steps } from "./steps.js";
import type { Transaction } from "./transaction.js";

export interface AttemptSettings extends Idempotency {
  /** The snapshot to read from, or null to take one at the first read. */
  readonly snapshot: Snapshot | null;
  readonly agent: string | null;
  readonly signal: AbortSignal | undefined;
  readonly attempt: number;
  readonly lastConflict: Conflict | undefined;
  readonly contender: Contender | null;
  readonly embeddings: EmbeddingCache;
}

export class Attempt implements Transaction {
  readonly attempt: number;
  readonly lastConflict: Conflict | undefined;
  readonly failedReads: FailedReads;
  readonly steps = new Steps();
  readonly #store: Store;
  readonly #settings: AttemptSettings;
  readonly #reader: Reader;
  readonly #writes = new WriteSetBuilder(() => this.steps.current);
  /** The watch behind `signal`. It starts only once the callback asks for that. */
  #earlyAbort: { readonly signal: AbortSignal; stop(): void } | undefined;
  /** Set if a failed step could not be rolled back, since another write built on it. */
  #rollbackFailure: { readonly error: unknown } | undefined;
  #hasEnded = false;

  constructor(store: Store, settings: AttemptSettings) {
    this.#store = store;
    this.#settings = settings;
    this.#reader = new Reader(store, settings.snapshot, settings.contender);
    this.failedReads = new FailedReads(store.database.seams);
    this.attempt = settings.attempt;
    this.lastConflict = settings.lastConflict;
  }

  get signal(): AbortSignal {
    this.#earlyAbort ??= this.#watchForConflict();
    return this.#earlyAbort.signal;
  }

  async get<Value = Json>(key: string): Promise<Value | undefined> {
    return this.#readKeys([checkKey(key)], ([row]) => parseValue(row) as Value | undefined);
  }

  async peek<Value = Json>(key: string): Promise<Value | undefined> {
    const keys = [checkKey(key)];
    const found = await this.#fetchKeys(keys, this.#overlay(keys))(null);
    return parseValue(found.take().visible.get(key)) as Value | undefined;
  }

  async items<Value = Json>(keys: readonly string[]): Promise<(Item<Value> | undefined)[]> {
    return this.#readKeys(checkKeys(keys), (rows, overlay) => {
      const items = rows.map((row) => row && toItem<Value>(row));
      this.#recordCreationReads(overlay, items);
      return items;
    });
  }

  async list<Value = Json>(prefix = "", options: ListOptions = {}): Promise<ListPage<Value>> {
    return this.#list(checkPrefix(prefix), options);
  }

  async search<Value = Json>(query: string, options: SearchOptions = {}): Promise<SearchPage<Value>> {
    const overlay = this.#overlay();
    const { embeddings, signal } = this.#settings;
    const request = await prepareSearchRequest(query, options, this.#store.embedder, signal);
    // Whether a key that is appended to or incremented is a hit depends on what the store holds under it.
    const keysAddedTo = keysWithAdditions(overlay, request.prefix);
    // Whether the cursor is from this snapshot or an older one, and the store has had commits since. If such a cursor
    // is refused, another attempt may get past it.
    let isCursorOutdated = false;
    const fetch: Fetch<SearchResult<Value>> = (snapshot) =>
      prepareAndSearch(this.#store, request, embeddings, (context) => {
        const { seq } = context.head;
        isCursorOutdated =
          snapshot !== null && (request.cursor?.seq ?? Infinity) <= snapshot.seq && request.cursor?.seq !== seq;
        return fetchAtSnapshot(context.head, snapshot, (effective) =>
          search<Value>({ ...context, view: { ...effective, ...overlay } }, request),
        );
      });
    return this.#read([], keysAddedTo, fetch, (found) => {
      const { searches, implied } = this.#reads;
      searches.push(found.search);
      for (const { key, seq } of found.keys) this.#recordRead(overlay, key, seq);
      this.#recordCreationReads(overlay, found.page.hits);
      for (const key of [...found.neighbours, ...keysAddedTo]) if (isFromStore(overlay, key)) implied.set(key, query);
      return found.page;
    }).catch((error) => {
      if (isCursorOutdated && hasCode(error, "invalid_cursor"))
        this.failedReads.restartIfThrown(
          error,
          restartConflict("Another write reordered a search between two of its pages."),
        );
      throw error;
    });
  }

  put(key: string, value: unknown, options: PutOptions = {}): void {
    this.writes.put(key, value, options);
  }

  delete(key: string, options: VersionOptions = {}): void {
    this.writes.delete(key, options);
  }

  append(key: string, item: unknown): void {
    this.writes.append(key, item);
  }

  increment(key: string, by = 1): void {
    this.writes.increment(key, by);
  }

  async step<Result>(callback: (transaction: Transaction) => Result | Promise<Result>): Promise<Result> {
    const { writes } = this;
    const rollBack = (): void => {
      try {
        writes.rollBack();
      } catch (error) {
        this.#rollbackFailure = { error };
      }
    };
    return this.steps.run(() => callback(this), rollBack);
  }

  update<Value = Json, Changed extends Value | undefined = Value>(
    key: string,
    change: (value: Value | undefined) => Changed | Promise<Changed>,
  ): Promise<Changed> {
    return this.step(async () => {
      const item = await this.#readKeys([checkKey(key)], ([row]) => row && toItem<Value>(row));
      const value = await change(item?.value);
      if (value === undefined) this.delete(key);
      else this.put(key, value, optionsKeepingExpiry(item));
      return value;
    });
  }

  expect(key: string, version: number | null): void {
    this.writes.expect(key, version);
  }

  async tool<Value = Json>(name: string): Promise<Value | undefined> {
    return this.#readKeys([toolKey(name)], ([row]) => parseValue(row) as Value | undefined);
  }

  async tools<Value = Json>(): Promise<Item<Value>[]> {
    return (await this.#list<Value>(TOOL_PREFIX, {})).items;
  }

  putTool(name: string, definition: unknown): void {
    this.writes.putTool(name, definition);
  }

  deleteTool(name: string): void {
    this.writes.deleteTool(name);
  }

  effect(name: string, input: unknown = null, options: EffectOptions = {}): void {
    this.writes.effect(name, input, options);
  }

  /** Says which version of a key the agent had seen, or 0, where this transaction reads it on the agent's behalf. */
  noteShown(key: string, version: number): void {
    this.#reads.shown.set(key, version);
  }

  get writes(): WriteSetBuilder {
    this.checkOpen();
    return this.#writes;
  }

  get snapshot(): Snapshot | null {
    return this.#reader.snapshot;
  }

  end(): void {
    this.#hasEnded = true;
    this.#earlyAbort?.stop();
  }

  /** All that the attempt read and wrote. `result` is JSON to keep under the idempotency key. */
  toProposal(result: string | null): Proposal {
    if (this.#rollbackFailure !== undefined) throw this.#rollbackFailure.error;
    const { agent, idempotency_key, request_hash, contender } = this.#settings;
    return {
      scope: this.#store.scope,
      agent,
      snapshot: this.#reader.snapshot,
      readSet: this.#reader.reads.build(),
      writeSet: this.#writes.build(),
      idempotency_key,
      request_hash,
      result,
      contender: contender?.name ?? null,
    };
  }

  protected checkOpen(): void {
    if (!this.#hasEnded) return;
    throw new NoclobberError(
      "transaction_ended",
      "The transaction has ended. Await all its work inside it, or begin another.",
    );
  }

  get #reads(): ReadSetBuilder {
    this.checkOpen();
    return this.#reader.reads;
  }

  /** Starts a signal that aborts when the caller's does, or as soon as something that was read has changed. */
  #watchForConflict(): { signal: AbortSignal; stop(): void } {
    const controller = new AbortController();
    const callerSignal = this.#settings.signal;
    if (callerSignal?.aborted) controller.abort(callerSignal.reason);
    if (this.#hasEnded) return { signal: controller.signal, stop: () => {} };
    const stopListening = callerSignal && onAbort(callerSignal, () => controller.abort(callerSignal.reason));
    const stopWatching = new AbortController();
    // A transaction from `begin` may simply be dropped, and must not keep its process alive then.
    const isBackground = this.#settings.snapshot !== null;
    const abort = (error: unknown): void => {
      if (this.#hasEnded) return;
      // The callback may catch the abort and go on without its model's answer.
      this.failedReads.add(error);
      controller.abort(error);
    };
    waitForConflict(this.#store, this.#reader, { signal: stopWatching.signal, isBackground }).then(
      (conflict) => abort(conflictError(conflict)),
      abort,
    );
    const stop = (): void => {
      stopListening?.();
      stopWatching.abort();
    };
    return { signal: controller.signal, stop };
  }

  /**
   * A copy of the transaction's own edits, of all keys or of these. A read answers as of its call, whatever is put
   * while it waits.
   */
  #overlay(keys?: readonly string[]): Overlay {
    const { edits } = this.writes;
    const { agent } = this.#settings;
    if (keys === undefined) return { edits: new Map(edits), agent };
    const selected = new Map<string, Edit>();
    for (const key of keys) {
      const edit = edits.get(key);
      if (edit !== undefined) selected.set(key, edit);
    }
    return { edits: selected, agent };
  }

  #recordRead(overlay: Overlay, key: string, seq: number): void {
    if (isFromStore(overlay, key)) this.#reads.keys.set(key, seq);
  }

  /**
   * An item that the transaction has put still shows when the stored key was created, and so reveals whether there is
   * one. That makes it an implied read.
   */
  #recordCreationReads({ edits }: Overlay, items: readonly (Item<unknown> | undefined)[]): void {
    for (const item of items) {
      if (item === undefined) continue;
      const edit = edits.get(item.key);
      if (edit?.kind === "put" && !isFresh(edit)) this.#reads.implied.set(item.key, null);
    }
  }

  /**
   * Runs a read on the snapshot, and has `record` add it to the read set. `keysAddedTo` are the keys whose own appends
   * and increments the read applies. An error from one of those reveals what the key holds, and so counts as a read of
   * it.
   */
  #read<Value, Result>(
    keys: readonly string[],
    keysAddedTo: readonly string[],
    fetch: Fetch<Value>,
    record: (value: Value) => Result,
  ): Promise<Result> {
    const recordOrFail = (found: Fetched<Value>): Result => {
      try {
        return record(found.take());
      } catch (error) {
        if (hasCode(error, "wrong_type", "too_large"))
          for (const key of keysAddedTo) this.#reads.implied.set(key, null);
        throw error;
      }
    };
    return this.#reader.read(keys, fetch, recordOrFail).catch((error) => {
      this.failedReads.add(error);
      throw error;
    });
  }

  #fetchKeys(keys: readonly string[], overlay: Overlay): Fetch<ViewLookup> {
    return async (snapshot) => {
      const seq = snapshot?.seq ?? LATEST;
      const { head, versions } = await this.#store.readCommitted((session) => versionsAndHead(session, keys, seq));
      return { head, take: () => applyOverlay({ ...(snapshot ?? snapshotOf(head)), ...overlay }, keys, versions) };
    };
  }

  #readKeys<Result>(
    keys: readonly string[],
    toResult: (rows: (Version | undefined)[], overlay: Overlay) => Result,
  ): Promise<Result> {
    const overlay = this.#overlay(keys);
    const fromStore = keys.filter((key) => isFromStore(overlay, key));
    return this.#read(
      fromStore,
      keysWithAdditions(overlay, ""),
      this.#fetchKeys(keys, overlay),
      ({ visible, stored }) => {
        for (const key of fromStore) this.#reads.keys.set(key, stored.get(key)?.seq ?? 0);
        return toResult(
          keys.map((key) => visible.get(key)),
          overlay,
        );
      },
    );
  }

  #list<Value>(prefix: string, options: ListOptions): Promise<ListPage<Value>> {
    const overlay = this.#overlay();
    const listing = parseListing(prefix, options);
    const fetch: Fetch<ListResult<Value>> = (snapshot) =>
      this.#store.read((session, head) =>
        fetchAtSnapshot(head, snapshot, (effective) =>
          list<Value>(session, head, { ...effective, ...overlay }, listing),
        ),
      );
    return this.#read([], keysWithAdditions(overlay, prefix), fetch, ({ page, range, keys, following }) => {
      this.#reads.ranges.push(range);
      for (const { key, seq } of keys) this.#recordRead(overlay, key, seq);
      // The key after the page may expire or be purged, and neither of those is a write in the range.
      if (following !== undefined && isFromStore(overlay, following)) this.#reads.implied.set(following, null);
      return page;
    });
  }
}
