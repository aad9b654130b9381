import { Policy } from '@noclobber/anomaly';
import type { ScheduleOp } from '@noclobber/anomaly';
import type { Writable } from 'node:stream';

/** Where a store is, if not in a file: what `postgres()` returns. */
export interface Backend {
    /** For `openMemory` alone. Its types are unstable. */
    connect(options: never): Promise<unknown>;
}

type Callback<Result> = (transaction: Transaction) => Result | Promise<Result>;

/** One write to one key. */
export interface Change<Value = Json> {
    /** After a purge, a stand-in such as `(purged 12.1)`. */
    key: string;
    kind: WriteKind;
    /** The whole value after it. Left out if the key is then absent. */
    value?: Value;
    version: number;
    op: string;
    agent: string | null;
    at: string;
}

/** Options of `begin`, and of writes outside a transaction. */
export interface CommitOptions {
    /** Who is writing, for history and for others' conflicts. */
    agent?: string | undefined;
    /** A second commit under this key writes nothing, and returns what the first did. */
    idempotencyKey?: string | undefined;
    signal?: AbortSignal | undefined;
}

/** Why a commit was refused. */
export interface Conflict {
    /** Empty if a purge or a `reembed` ended the snapshot. */
    changes: StaleRead[];
    /** Whether more changed than is listed. */
    truncated: boolean;
    explanation: string;
}

/** An error with the code `conflict`, `aborted` or `approval_required`. */
export interface ConflictError extends Error {
    readonly code: string;
    readonly conflict: Conflict;
}

/** Options of `dispatch`. */
export interface DispatchOptions {
    /** Waits for more effects, until `signal` aborts or the memory is closed. */
    follow?: boolean | undefined;
    /** How many deliveries an effect gets before a throw parks it as `failed`. Default 5. */
    maxAttempts?: number | undefined;
    /** How many milliseconds after a dispatcher dies another takes over. Default 10,000. */
    lease?: number | undefined;
    /** Stops it between two deliveries. */
    signal?: AbortSignal | undefined;
}

/** What one call of `dispatch` did. */
export interface DispatchReport {
    sent: number;
    blocked: Effect[];
    failed: Effect[];
}

/** Something to do in the world outside, once its transaction has committed. */
export interface Effect {
    /** Such as `op12.1`. */
    id: string;
    op: string;
    name: string;
    input: Json;
    /** The same in every delivery. Give it to the service that is called. */
    idempotency_key: string;
    state: EffectState;
    /** How many deliveries have begun. */
    attempts: number;
    /** Why it is blocked, or its handler's last error. */
    reason: string | null;
}

/** Options of `effects`. */
export interface EffectsOptions {
    state?: EffectState | undefined;
    /** Only those after the effect with this id. */
    after?: string | undefined;
    limit?: number | undefined;
}

/** `blocked`: a tool that it was planned with has changed. `failed`: its handler kept throwing. */
type EffectState = "pending" | "blocked" | "failed" | "sent" | "cancelled";

/** A function from texts to their vectors, LangChain's `Embeddings`, or an embedding model of the AI SDK. */
export type Embed = ((texts: string[], options: {
    signal: AbortSignal | undefined;
}) => Embedded | PromiseLike<Embedded>) | {
    embedDocuments(texts: string[]): PromiseLike<Vectors>;
    embedQuery?(text: string): PromiseLike<ArrayLike<number>>;
} | {
    doEmbed(options: {
        values: string[];
        abortSignal?: AbortSignal;
    }): PromiseLike<{
        embeddings: Vectors;
    }>;
};

type Embedded = Vectors | {
    embeddings: Vectors;
};

/** A value, and the version to pass as `ifVersion`. */
export interface Entry<Value = Json> {
    value: Value;
    version: number;
}

/** Options of `export`. */
export interface ExportOptions extends LongOptions {
    /** Writes only a line of `{ key, value }` for each key: no history, tools, effects or vectors. */
    entriesOnly?: boolean | undefined;
}

/** What to do about a conflict, where it is not simply to retry. */
interface GateOptions {
    /** As for `gate` in `@noclobber/anomaly`. With `{}`, a retraction aborts, and a stale read needs approval. */
    policy?: Policy | undefined;
    /** Asked where the policy requires approval. True runs the callback again; a stale commit is never let through. */
    approve?: ((conflict: Conflict) => boolean | Promise<boolean>) | undefined;
}

/** One commit. `commit_at` is twice its version, and `read_at` twice its snapshot's, plus one. */
export interface HistoryOp extends ScheduleOp {
    read_set: string[];
    write_set: string[];
    tools_read: string[];
    tools_written: string[];
    /** The ops that it read from, and the last writer of each key that it wrote. */
    depends_on: string[];
    read_at: number;
    commit_at: number;
    version: number;
    kind: "commit" | "retract" | "purge";
    /** The time, in ISO 8601. */
    at: string;
    retracted_by?: string;
}

/** Options of `history`. */
export interface HistoryOptions {
    /** Only commits after this version. Default: all that are retained. */
    since?: number | undefined;
    limit?: number | undefined;
}

/** An item that a search found. */
export interface Hit<Value = Json> extends Item<Value> {
    /** Higher is better. In `vector` mode it is the cosine; otherwise it means something only within one search. */
    score: number;
    /** The line of its text with the first match, or else the start of the text. */
    snippet: string;
}

/** Options of `import`. */
export interface ImportOptions extends LongOptions {
    agent?: string | undefined;
    /** Lets plain entries replace other values. By default, that fails the import. */
    overwrite?: boolean | undefined;
}

/** A key, its value, and who wrote it. */
export interface Item<Value = Json> {
    key: string;
    value: Value;
    /** The number of the commit that wrote it, or 0 for a transaction's own write. */
    version: number;
    agent: string | null;
    created_at: string;
    updated_at: string;
    /** Grows in the order in which keys were created. */
    ordinal: number;
}

/** What the store holds. */
export type Json = null | boolean | number | string | Json[] | {
    [field: string]: Json;
};

/** Options of `list`. */
export interface ListOptions {
    /** The most items on a page. Default: all of them. */
    limit?: number | undefined;
    /** A page's `next_cursor`. */
    cursor?: string | null | undefined;
    /** Starts after this key, or in the order `created` after this ordinal. */
    after?: string | number | undefined;
    /** By code point, or oldest key first. Default `key`. */
    order?: "key" | "created" | undefined;
}

/** A page of a listing. */
export interface ListPage<Value = Json> {
    items: Item<Value>[];
    /** Null on the last page. */
    next_cursor: string | null;
}

/** Options of the calls that go through the whole store. */
export interface LongOptions {
    signal?: AbortSignal | undefined;
    onProgress?: ((progress: {
        done: number;
        total: number;
    }) => void) | undefined;
}

/** A transaction from `begin`. To give it up, just drop it. */
export interface ManualTransaction extends Transaction {
    /** Rejects with the code `conflict` if what it saw has changed. Gives null if it only read. */
    commit(): Promise<Receipt | null>;
}

/** JSON values under string keys, shared by any number of agents and processes. */
export class Memory {
    /** Whether it was opened with `embed`, and so can search by meaning. */
    get canEmbed(): boolean;
    /** Runs `callback` and commits its writes. It runs again if what it saw went stale, so it must do nothing else. */
    transact<Result>(callback: Callback<Result>): Promise<Result>;
    transact<Result>(options: TransactOptions, callback: Callback<Result>): Promise<Result>;
    /** Starts a transaction to commit by hand. It is not retried, and takes no part in the queue or the policy. */
    begin(options?: CommitOptions): Promise<ManualTransaction>;
    get<Value = Json>(key: string): Promise<Value | undefined>;
    entry<Value = Json>(key: string): Promise<Entry<Value> | undefined>;
    /** Several keys as of one moment, with their versions, writers and times. */
    items<Value = Json>(keys: readonly string[]): Promise<(Item<Value> | undefined)[]>;
    /** The keys that start with `prefix`. All pages of one listing are as of its first. */
    list<Value = Json>(prefix?: string, options?: ListOptions): Promise<ListPage<Value>>;
    /** A page of the keys that match `query`, which is always plain text. A stale cursor throws `invalid_cursor`. */
    search<Value = Json>(query: string, options?: SearchOptions): Promise<SearchPage<Value>>;
    /** With no `ifVersion`, it is a deliberate overwrite. The old value stays among the key's `versions`. */
    put(key: string, value: unknown, options?: PutOptions & CommitOptions): Promise<Receipt>;
    delete(key: string, options?: VersionOptions & CommitOptions): Promise<Receipt>;
    /** Adds an item to a list, which need not exist. */
    append(key: string, item: unknown, options?: CommitOptions): Promise<Receipt>;
    /** Adds to a number, which need not exist. */
    increment(key: string, by?: number, options?: CommitOptions): Promise<Receipt>;
    /** The retained commits, oldest first, as a trace for `analyze`. */
    history(options?: HistoryOptions): Promise<HistoryOp[]>;
    /** A key's retained versions, newest first. */
    versions<Value = Json>(key: string, options?: VersionsOptions): Promise<Change<Value>[]>;
    /** Reports every change that is committed once this has resolved, by any process. */
    watch<Value = Json>(options: WatchOptions<Value>): Promise<Watcher>;
    /** Undoes an op, given by its id or version, and every op that read from it. That is a new commit. */
    retract(op: string | number, options?: RetractOptions): Promise<Retraction>;
    /** Gives the pending effects to `handler`, in the order of their commits, each at least once. */
    dispatch(handler: (effect: Effect) => unknown, options?: DispatchOptions): Promise<DispatchReport>;
    /** The effects, oldest first. */
    effects(options?: EffectsOptions): Promise<Effect[]>;
    /** Makes a blocked or failed effect pending again, under the tools as they are now; or cancels an undelivered one. */
    resolveEffect(id: string, decision: "retry" | "cancel"): Promise<void>;
    /** Erases keys and all their versions, for good. It rewrites the whole store, so give it all keys at once. */
    purge(keys: string | readonly string[], options?: Pick<CommitOptions, "agent">): Promise<PurgeReport>;
    /** Drops the history that is past retention now. Commits do that too, a little at a time. */
    prune(options?: LongOptions): Promise<{
        ops: number;
    }>;
    /** Embeds every key with this memory's embedder, then switches the store to those vectors in one step. */
    reembed(options?: ReembedOptions): Promise<{
        embedded: number;
    }>;
    /** Writes the whole store as JSON Lines, as of one moment, to a new file or to a stream. */
    export(target: string | Writable, options?: ExportOptions): Promise<void>;
    /** Reads an export into a new store, or lines of `{ key, value }` into any. All is imported, or nothing. */
    import(source: string | AsyncIterable<Uint8Array | string>, options?: ImportOptions): Promise<{
        keys: number;
    }>;
    /** Copies the store, as of one moment, to a new SQLite file. Writers go on meanwhile. */
    backup(file: string, options?: LongOptions): Promise<void>;
    /** Checks that history, rows and indexes agree. */
    verify(options?: LongOptions): Promise<VerifyReport>;
    /** Ends its watches and dispatchers, and lets the writes that have reached the database finish. */
    close(): Promise<void>;
}

/** Options of `openMemory`. `policy` and `approve` are the defaults of `transact`. */
export interface MemoryOptions extends GateOptions {
    /** Turns on vector and hybrid search. */
    embed?: Embed | undefined;
    /** The length of its vectors. Default: that of the first. */
    dimensions?: number | undefined;
    /** Its model's name, so that another model is noticed. Default: the `model` or `modelId` of `embed`, if it has one. */
    model?: string | undefined;
    /** The default `agent` of writes. */
    agent?: string | undefined;
    /** Sets how long the store, for all its users, keeps history and old versions. A new store keeps 30 days. */
    retentionDays?: number | undefined;
    /** How many milliseconds to wait for a lock, or for a server to come back. Default 10,000. */
    lockTimeout?: number | undefined;
    /** With false, a store that does not exist is an error. Default true. */
    create?: boolean | undefined;
}

/** Opens a store in an SQLite file, in `":memory:"`, or on `postgres(url)`. It is created if need be. */
export function openMemory(place: string | Backend, options?: MemoryOptions): Promise<Memory>;

/** What a purge did. */
export interface PurgeReport extends Receipt {
    /** How many versions it erased. */
    versions: number;
}

/** Options of `put`. */
export interface PutOptions extends VersionOptions {
    /** The text to search and embed, in place of the value's own. With false, searches leave the key out. */
    text?: string | false | undefined;
}

/** What a write returns. */
export interface Receipt {
    /** Its name in history, for `retract`. */
    op: string;
    /** The version of every key that it wrote. */
    version: number;
}

/** Options of `reembed`. */
export interface ReembedOptions extends LongOptions {
    /** Removes the vectors, and builds none. */
    drop?: boolean | undefined;
}

/** What a retraction did, or would do. */
export interface Retraction {
    /** Its own op, or null in a dry run. */
    op: string | null;
    /** The op, and all that read from it, in order. */
    retracted: string[];
    /** The keys and tools that it rewrote. A value is left out where the key is absent. */
    restored: {
        key: string;
        is_tool: boolean;
        old_value?: Json;
        new_value?: Json;
    }[];
    cancelled_effects: Effect[];
    /** Those whose delivery had begun. They cannot be called back, and are not tried again. */
    sent_effects: Effect[];
}

/** Options of `retract`. */
export interface RetractOptions {
    agent?: string | undefined;
    /** Only says what would be done. */
    dryRun?: boolean | undefined;
    /** A dry run's `retracted`. If any other op would be undone, nothing is. */
    ifOps?: readonly string[] | undefined;
    signal?: AbortSignal | undefined;
}

/**
 * `text` finds all of the query's words, best first. `substring` finds the query as it stands, in the order of keys.
 * `vector` goes by meaning, and `hybrid` fuses that with `text`.
 */
type SearchMode = "text" | "substring" | "vector" | "hybrid";

/** Options of `search`. */
export interface SearchOptions {
    /** Only keys that start with it. */
    prefix?: string | undefined;
    /** Default: `hybrid` given an embedder, and else `text`. */
    mode?: SearchMode | undefined;
    /** The most hits on a page. Default 20. */
    limit?: number | undefined;
    /** A page's `next_cursor`. */
    cursor?: string | null | undefined;
    /** A hit by meaning needs at least this cosine, from -1 to 1. */
    minSimilarity?: number | undefined;
    signal?: AbortSignal | undefined;
}

/** A page of a search. */
export interface SearchPage<Value = Json> {
    hits: Hit<Value>[];
    /** Null on the last page. */
    next_cursor: string | null;
}

/** One thing that changed between a transaction's snapshot and its commit. */
export interface StaleRead {
    /** What committing anyway would have been. */
    anomaly: "stale_generation" | "phantom_tool" | "causal_cascade";
    /** How the transaction depended on it. `version` is an `ifVersion`. */
    via: "key" | "version" | "range" | "search" | "tool";
    /** The key, or the tool's name. */
    key: string;
    /** The prefix that was listed, or the query. */
    found_by?: string;
    /** Left out where the key was absent. */
    old_value?: Json;
    new_value?: Json;
    /** The version to pass as `ifVersion` now. */
    version: number | null;
    /** Who changed it. */
    agent: string | null;
    op: string | null;
}

/** Reads from one snapshot, and sees its own writes. It holds no lock and no connection. */
export interface Transaction {
    /** Which attempt of `transact` this is, from 1. */
    readonly attempt: number;
    /** What ended the attempt before. Show it to the model. */
    readonly lastConflict: Conflict | undefined;
    get<Value = Json>(key: string): Promise<Value | undefined>;
    /** Several keys at once, with their versions, writers and times. */
    items<Value = Json>(keys: readonly string[]): Promise<(Item<Value> | undefined)[]>;
    list<Value = Json>(prefix?: string, options?: ListOptions): Promise<ListPage<Value>>;
    search<Value = Json>(query: string, options?: SearchOptions): Promise<SearchPage<Value>>;
    put(key: string, value: unknown, options?: PutOptions): void;
    delete(key: string, options?: VersionOptions): void;
    /** Adds an item to a list, which need not exist. It is no read, so it never conflicts. */
    append(key: string, item: unknown): void;
    /** Adds to a number, as `append` does to a list. `by` defaults to 1. */
    increment(key: string, by?: number): void;
    /** Commits only if a key is at a version that was read earlier, outside this transaction. Null means absent. */
    expect(key: string, version: number | null): void;
    /** A tool's definition. It is pinned: a change fails the commit, or blocks this transaction's effects. */
    tool<Value = Json>(name: string): Promise<Value | undefined>;
    /** All tools, pinned. An item's `key` is the tool's name. */
    tools<Value = Json>(): Promise<Item<Value>[]>;
    putTool(name: string, definition: unknown): void;
    deleteTool(name: string): void;
    /** Asks for something to be done after the commit, by `dispatch`. It pins the tool of that name. */
    effect(name: string, input?: unknown): void;
}

/** Options of `transact`. */
export interface TransactOptions extends CommitOptions, GateOptions {
    /** How many times the callback may run. Default 10. */
    maxAttempts?: number | undefined;
}

type Vectors = readonly ArrayLike<number>[];

/** What `verify` found. */
export interface VerifyReport {
    ok: boolean;
    keys: number;
    /** How many ops history holds. */
    ops: number;
    vectors: number;
    problems: string[];
}

/** Options of `delete`. */
export interface VersionOptions {
    /** Write only if this is the key's version, or with null only if the key is absent. */
    ifVersion?: number | null | undefined;
}

/** Options of `versions`. */
export interface VersionsOptions {
    /** Only versions below this one. */
    before?: number | undefined;
    /** Default 100. */
    limit?: number | undefined;
}

/** A running watch. */
export interface Watcher {
    close(): void;
}

/** Options of `watch`. */
export interface WatchOptions<Value = Json> {
    /** Called for each change, in the order of commits. The next waits for a promise that it returns. */
    onChange(change: Change<Value>): unknown;
    /** Called with the error that ended the watch. Without it, that is an unhandled rejection. */
    onError?: ((error: unknown) => void) | undefined;
    /** Only keys that start with it. Purges come whatever it is, since their keys are no longer known. */
    prefix?: string | undefined;
    /** Starts after this version. Default: now. */
    since?: number | undefined;
    /** How many milliseconds pass between looks. Default 50. */
    interval?: number | undefined;
}

/** How a version came about. `restore` is written by `retract`, and `purge` is what a purge leaves. */
type WriteKind = "put" | "delete" | "append" | "increment" | "restore" | "purge";
