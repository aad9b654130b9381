import type { Writable } from "node:stream";
import { checkOptions, type OptionRule } from "@noclobber/errors";
import { type Collection, createCollection } from "./collection/collection.js";
import type { StandardSchema } from "./collection/schema.js";
import { commit, type Receipt, receiptOrThrow } from "./commit/commit.js";
import { type DispatchOptions, type DispatchReport, dispatch, type EffectHandlers } from "./effects/dispatch.js";
import { type Effect, type EffectsOptions, listEffects, resolveEffect } from "./effects/outbox.js";
import { type Change, listVersions, type VersionsOptions } from "./history/changes.js";
import { type ConflictsOptions, type LoggedConflict, listConflicts } from "./history/conflicts.js";
import { type Retraction, type RetractOptions, retract } from "./history/retract.js";
import { type HistoryOp, type HistoryOptions, readHistory } from "./history/trace.js";
import { type Watcher, type WatchOptions, watch } from "./history/watch.js";
import { attachStore } from "./identity.js";
import { checkKey, checkKeys, checkPrefix } from "./keys.js";
import { hashOfEdits, idempotencyHashes } from "./model/idempotency.js";
import type { Proposal } from "./model/proposal.js";
import { NO_READS } from "./model/read-set.js";
import { type Item, LATEST, parseValue, presentAt, toItem, type Version } from "./model/version.js";
import { DELETE_RULES, PUT_RULES, type PutOptions, type VersionOptions, WriteSetBuilder } from "./model/write-set.js";
import type { Queue, QueueOptions } from "./queue/api.js";
import { TaskQueue } from "./queue/queue.js";
import { snapshotForPage } from "./read/cursor.js";
import { type ListOptions, type ListPage, list, parseListing } from "./read/list.js";
import { NO_OVERLAY } from "./read/snapshot.js";
import { innerScope, relativeScope, SCOPE_SEPARATOR } from "./scopes.js";
import { EmbeddingCache } from "./search/embedder.js";
import { prepareSearchRequest, type SearchOptions } from "./search/request.js";
import { prepareAndSearch, type SearchPage, search } from "./search/search.js";
import type { MemorySession, SessionOptions } from "./session/api.js";
import { SessionRunner } from "./session/session.js";
import { innerScopes } from "./storage/head.js";
import type { LongOptions } from "./storage/port.js";
import { versionsAndHead } from "./storage/versions.js";
import type { Store } from "./store.js";
import { type BeginOptions, begin } from "./transaction/begin.js";
import type { GateOptions } from "./transaction/gate.js";
import { COMMIT_RULES, type CommitOptions, type TransactOptions, transact } from "./transaction/transact.js";
import type { ManualTransaction, Transaction } from "./transaction/transaction.js";
import { backup } from "./transfer/backup.js";
import { type ExportOptions, exportStore } from "./transfer/export.js";
import { type ImportOptions, importStore } from "./transfer/import.js";
import { LONG_RULES } from "./upkeep/progress.js";
import { type PurgeOptions, type PurgeReport, type PurgeTarget, purge, scrub } from "./upkeep/purge.js";
import { type ReembedOptions, reembed } from "./upkeep/reembed.js";
import { prune } from "./upkeep/retention.js";
import { type VerifyReport, verify } from "./upkeep/verify.js";
import type { Json } from "./values.js";

/** A value, and the version to pass as `ifVersion`. */
export interface Entry<Value = Json> {
  value: Value;
  version: number;
}

type Callback<Result> = (transaction: Transaction) => Result | Promise<Result>;

/** JSON values under string keys, shared by any number of agents and processes. */
export class Memory {
  readonly #store: Store;
  readonly #gate: GateOptions;

  /** @internal */
  constructor(store: Store, gate: GateOptions) {
    this.#store = store;
    this.#gate = gate;
    attachStore(this, store);
  }

  /**
   * A memory of its own inside this one, such as a tenant's. Its keys, searches, history, tools, effects and idempotency
   * keys are apart from all others'. It costs nothing until it is written to, and need not be closed.
   */
  scope(name: string): Memory {
    return new Memory(this.#store.inScope(innerScope(this.#store.scope, name)), this.#gate);
  }

  /** The names of the scopes inside this one that have been written to. */
  async scopes(): Promise<string[]> {
    const descendants = await this.#store.readCommitted(innerScopes);
    const paths = descendants.map((fullName) => relativeScope(this.#store.scope, fullName).split(SCOPE_SEPARATOR));
    return [...new Set(paths.flatMap((path) => path.slice(0, 1)))];
  }

  /** Whether it was opened with `embed`, and so can search by meaning. */
  get canEmbed(): boolean {
    return this.#store.embedder !== null;
  }

  /** Runs `callback` and commits its writes. It runs again if what it saw went stale, so it must do nothing else. */
  transact<Result>(callback: Callback<Result>): Promise<Result>;
  transact<Result>(options: TransactOptions, callback: Callback<Result>): Promise<Result>;
  transact<Result>(first: TransactOptions | Callback<Result>, second?: Callback<Result>): Promise<Result> {
    const [options, callback] = typeof first === "function" ? [second ?? {}, first] : [first, second];
    return transact(this.#store, this.#gate, options as TransactOptions, callback as Callback<Result>);
  }

  /** Starts a transaction to commit by hand. It is not retried, and takes no part in the queue or the policy. */
  begin(options: BeginOptions = {}): Promise<ManualTransaction> {
    return begin(this.#store, options);
  }

  /** What one agent has seen, for an agent that reads in one tool call and writes in another. */
  session(options: SessionOptions = {}): MemorySession {
    return new SessionRunner(this, options);
  }

  /** Tasks that agents claim, each with one owner at a time. */
  queue<Input = Json>(name: string, options: QueueOptions = {}): Queue<Input> {
    return new TaskQueue<Input>(this, name, options);
  }

  /** The keys under `prefix`, with values that `schema` types and checks. It takes any Standard Schema, such as zod's. */
  collection<Input, Output>(prefix: string, schema: StandardSchema<Input, Output>): Collection<Input, Output, Receipt> {
    return createCollection(this, prefix, schema);
  }

  async get<Value = Json>(key: string): Promise<Value | undefined> {
    const [row] = await this.#readLatest([checkKey(key)]);
    return parseValue(row) as Value | undefined;
  }

  async entry<Value = Json>(key: string): Promise<Entry<Value> | undefined> {
    const [row] = await this.#readLatest([checkKey(key)]);
    return row && { value: parseValue(row) as Value, version: row.seq };
  }

  /** Several keys as of one moment, with their versions, writers and times. */
  async items<Value = Json>(keys: readonly string[]): Promise<(Item<Value> | undefined)[]> {
    return (await this.#readLatest(checkKeys(keys))).map((row) => row && toItem(row));
  }

  /** The keys that start with `prefix`. All pages of one listing are as of its first. */
  async list<Value = Json>(prefix = "", options: ListOptions = {}): Promise<ListPage<Value>> {
    const listing = parseListing(checkPrefix(prefix), options);
    const listed = await this.#store.read((session, head) =>
      list<Value>(session, head, { ...snapshotForPage(listing.cursor, head), ...NO_OVERLAY }, listing),
    );
    return listed.page;
  }

  /** A page of the keys that match `query`, which is always plain text. A stale cursor throws `invalid_cursor`. */
  async search<Value = Json>(query: string, options: SearchOptions = {}): Promise<SearchPage<Value>> {
    const { embedder } = this.#store;
    const question = await prepareSearchRequest(query, options, embedder);
    const searched = await prepareAndSearch(this.#store, question, new EmbeddingCache(embedder), (context) =>
      search<Value>(
        { ...context, view: { ...snapshotForPage(question.cursor, context.head), ...NO_OVERLAY } },
        question,
      ),
    );
    return searched.page;
  }

  /** With no `ifVersion`, it is a deliberate overwrite. The old value stays among the key's `versions`. */
  put(key: string, value: unknown, options: PutOptions & CommitOptions = {}): Promise<Receipt> {
    return this.#commitOneWrite("put()", options, PUT_RULES, (writes, writeOptions) =>
      writes.put(key, value, writeOptions),
    );
  }

  delete(key: string, options: VersionOptions & CommitOptions = {}): Promise<Receipt> {
    return this.#commitOneWrite("delete()", options, DELETE_RULES, (writes, writeOptions) =>
      writes.delete(key, writeOptions),
    );
  }

  /** Adds an item to a list, which need not exist. */
  append(key: string, item: unknown, options: CommitOptions = {}): Promise<Receipt> {
    return this.#commitOneWrite("append()", options, {}, (writes) => writes.append(key, item));
  }

  /** Adds to a number, which need not exist. */
  increment(key: string, by = 1, options: CommitOptions = {}): Promise<Receipt> {
    return this.#commitOneWrite("increment()", options, {}, (writes) => writes.increment(key, by));
  }

  /** The retained commits, oldest first, as a trace for `analyze`. */
  async history(options: HistoryOptions = {}): Promise<HistoryOp[]> {
    return this.#store.read((session, head) => readHistory(session, head, options));
  }

  /** A key's retained versions, newest first. */
  async versions<Value = Json>(key: string, options: VersionsOptions = {}): Promise<Change<Value>[]> {
    return this.#store.readCommitted((session) => listVersions<Value>(session, key, options));
  }

  /** The latest refused commits, newest first. Up to 1,000 are kept. */
  async conflicts(options: ConflictsOptions = {}): Promise<LoggedConflict[]> {
    return this.#store.readCommitted((session) => listConflicts(session, options));
  }

  /** Reports every change that is committed once this has resolved, by any process. */
  watch<Value = Json>(options: WatchOptions<Value>): Promise<Watcher> {
    return watch(this.#store, options);
  }

  /** Undoes an op, given by its id or version, and every op that read from it. That is a new commit. */
  retract(op: string | number, options: RetractOptions = {}): Promise<Retraction> {
    return retract(this.#store, op, options);
  }

  /** Gives the pending effects to their handlers, each at least once. Within a lane, that is in the order of their commits. */
  dispatch(handlers: EffectHandlers, options: DispatchOptions = {}): Promise<DispatchReport> {
    return dispatch(this.#store, handlers, options);
  }

  /** The effects, oldest first. */
  async effects(options: EffectsOptions = {}): Promise<Effect[]> {
    return this.#store.readCommitted((session) => listEffects(session, options));
  }

  /** Makes a blocked or failed effect pending again, under the tools as they are now; or cancels an undelivered one. */
  async resolveEffect(id: string, decision: "retry" | "cancel"): Promise<void> {
    return this.#store.write((session) => resolveEffect(session, id, decision));
  }

  /** Erases keys and all their versions, for good. Unless `scrub` is false, it then rewrites the whole store's files. */
  purge(target: PurgeTarget, options: PurgeOptions = {}): Promise<PurgeReport> {
    return purge(this.#store, target, options);
  }

  /** Rewrites the whole store's files without the text that was purged, in any scope. */
  scrub(): Promise<void> {
    return scrub(this.#store);
  }

  /** Sweeps expired keys away and drops the history past retention, also in inner scopes. Commits do that too, a little at a time. */
  prune(options: LongOptions = {}): Promise<{ ops: number }> {
    return prune(this.#store, options);
  }

  /**
   * Embeds every key with this memory's embedder, then switches the store to those vectors in one step. After a
   * failure it goes on where it stopped, and `embedded` counts only the rest.
   */
  reembed(options: ReembedOptions = {}): Promise<{ embedded: number }> {
    return reembed(this.#store, options);
  }

  /** Writes this scope and those inside it as JSON Lines, as of one moment, to a new file or to a stream. */
  export(target: string | Writable, options: ExportOptions = {}): Promise<void> {
    return exportStore(this.#store, target, options);
  }

  /** Reads an export into a new store, or lines of `{ key, value }` into any. All is imported, or nothing. */
  import(source: string | AsyncIterable<Uint8Array | string>, options: ImportOptions = {}): Promise<{ keys: number }> {
    return importStore(this.#store, source, options);
  }

  /** Copies this scope and those inside it, as of one moment, to a new SQLite file. Writers go on meanwhile. */
  backup(file: string, options: LongOptions = {}): Promise<void> {
    return backup(this.#store, file, options);
  }

  /** Checks that history, rows and indexes agree. */
  async verify(options: LongOptions = {}): Promise<VerifyReport> {
    checkOptions("verify()", options, LONG_RULES);
    return this.#store.read((session, head) => verify(session, head, options), { isStreaming: true });
  }

  /** Ends its watches and dispatchers, and lets the writes that were asked for finish. Closing a scope leaves the store open. */
  close(): Promise<void> {
    return this.#store.close();
  }

  async #readLatest(keys: readonly string[]): Promise<(Version | undefined)[]> {
    const { head, versions } = await this.#store.readCommitted((session) => versionsAndHead(session, keys, LATEST));
    return keys.map((key) => presentAt(versions.get(key), head.now));
  }

  async #commitOneWrite(
    methodName: string,
    options: CommitOptions,
    writeRules: Readonly<Record<string, OptionRule>>,
    edit: (writes: WriteSetBuilder, writeOptions: PutOptions) => void,
  ): Promise<Receipt> {
    const startedAt = performance.now();
    checkOptions(methodName, options, { ...writeRules, ...COMMIT_RULES });
    const store = this.#store;
    const { agent = store.agent, idempotencyKey, signal, ...writeOptions } = options;
    const writes = new WriteSetBuilder();
    edit(writes, writeOptions);
    const writeSet = writes.build();
    const proposal: Proposal = {
      ...idempotencyHashes(idempotencyKey, idempotencyKey && hashOfEdits(writeSet)),
      scope: store.scope,
      agent,
      snapshot: null,
      readSet: NO_READS,
      writeSet,
      result: null,
      contender: null,
    };
    const outcome = await commit(store, proposal, new EmbeddingCache(store.embedder), signal);
    return receiptOrThrow(store, proposal, outcome, startedAt);
  }
}
