// The interface that a database's driver implements. The other files of this folder are the queries that both databases
// share.
import type { Query } from "@noclobber/epoch-index/internal";
import type { Range } from "../keys.js";
import type { Batch } from "../model/batch.js";
import type { Head, VectorGeneration } from "../model/head.js";
import type { Footprint } from "../model/proposal.js";
import type { Program } from "./program.js";

/** A key's text, as the text index holds it. */
export interface Document {
  readonly key: string;
  /** The id of the version that has the text. */
  readonly id: number;
  readonly text: string;
}

export interface Ranked {
  readonly key: string;
  /** Higher is better. */
  readonly score: number;
}

export type Row = Readonly<Record<string, string | number | Float32Array | null>>;

/** A connection to one scope, for the length of one program. */
export interface Session {
  readonly scope: string;
  /** The store's path or URL, for messages. */
  readonly location: string;
  /** The store's format, for which the session's queries are expanded. */
  readonly format: number;
  /** The same connection and transaction, in another scope. */
  inScope(scope: string): Session;
  /** Runs SQL that both databases understand, with the placeholders that sql.ts describes, and gives its rows. */
  all<Result = never>(sql: string, ...values: unknown[]): Program<Result[]>;
  /** Adds rows to this scope. They all have the same fields, in the same order. `clause` may say what a conflict does. */
  insert(table: string, rows: readonly Row[], clause?: string): Program<unknown>;
  /** Runs statements that make tables. `{integer}`, `{real}` and `{key}` are types, and `{clustered}` ends a table. */
  define(script: string): Program<unknown>;
  /** Appends a batch in one round trip, if the database can. Gives false if it cannot, and has then written nothing. */
  appendAtOnce(batch: Batch): Program<boolean>;
  /** Creates the text index of format 1. */
  createTextIndex(): Program<unknown>;
  /** Does this database's own part of the migration to format 2. `vectors` is the generation in use. */
  migrateToScopes(vectors: VectorGeneration | null): Program<unknown>;
  /** Creates the table for vectors of this length, unless it exists. */
  createVectorTable(dimensions: number): Program<unknown>;
  /** Adds or replaces documents in the text index, and removes those of the keys in `removed`. */
  index(documents: readonly Document[], removed: readonly string[]): Program<unknown>;
  /** The first `count` documents that match: best first if the query is ranked, and else by key. */
  findText(query: Query, range: Range, count: number): Program<Ranked[]>;
  /** For each term, how many of the scope's documents have it. */
  countKeywords(terms: readonly string[]): Program<number[]>;
  /** The keys of the `count` documents that have any of the terms and rank best, or nearly so, by BM25. */
  findKeywords(terms: readonly string[], range: Range, count: number): Program<string[]>;
  /** The live keys that are nearest, with the cosine as their score. */
  findNear(head: Head, vectors: VectorGeneration, vector: Float32Array, range: Range, count: number): Program<Ranked[]>;
  /** For `verify`: the keys of those documents that the text index lacks, or holds in another version. */
  misindexed(documents: readonly Document[]): Program<string[]>;
  /** For `verify`: how many documents the text index holds, other than those of the keys that it is behind on. */
  countDocuments(): Program<number>;
  /** For `verify`: what the database finds wrong with itself. */
  checkIntegrity(): Program<string[]>;
}

/** The body of a read or write transaction. It gets the head as of the transaction's start. */
export type Section<Value> = (session: Session, head: Head) => Program<Value>;

/** Options of the calls that go through the whole store. */
export interface LongOptions {
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: { done: number; total: number }) => void) | undefined;
}

export interface RunOptions {
  /** Default: the default scope, whose name is empty. */
  readonly scope?: string;
  /** When to stop waiting for a lock or a server, by `performance.now()`. Default: `lockTimeout` from now. */
  readonly deadline?: number;
  /** Set if every statement is quick, so that a server which is silent past the deadline can be taken for gone. */
  readonly isBrief?: boolean;
  /** Set if the program waits on other things than the database, such as a stream, and so cannot be run twice. */
  readonly isStreaming?: boolean;
  /** Set if the write need not be flushed to disk, because a crash may safely undo it. */
  readonly isDisposable?: boolean;
}

/** What must be untouched since a batch's base, for its decisions to stand. */
export interface Precondition extends Footprint {
  readonly idempotencyKeys: readonly string[];
  /** When the first of the keys expires, or null. */
  readonly validUntil: number | null;
}

/**
 * The outcome of `tryAppend`. With `afterSeq`, the batch follows that commit. With `overtaken`, nothing was written.
 * With `unknown`, the reply was lost, and the batch may have landed, or may yet land.
 */
export type AppendOutcome = { readonly afterSeq: number } | "overtaken" | "unknown";

export interface Driver {
  /** The store's path or URL, for messages. It holds no password. */
  readonly location: string;
  /** The store's file, if it has one. */
  readonly file?: string | undefined;
  /** Each statement sees what has been committed by its own start. */
  readCommitted<Value>(program: (session: Session) => Program<Value>, options?: RunOptions): Promise<Value>;
  /** All statements see one state. */
  read<Value>(section: Section<Value>, options?: RunOptions): Promise<Value>;
  /** Runs as the scope's only writer, and commits unless it throws. If the outcome was lost, it runs again. */
  write<Value>(section: Section<Value>, options?: RunOptions): Promise<Value>;
  /** For a server: locks the scope, checks the precondition, appends the batch and commits, all in one round trip. */
  tryAppend?: ((batch: Batch, precondition: Precondition, options: RunOptions) => Promise<AppendOutcome>) | undefined;
  /** Builds the vector index ahead of a search, so that `findNear` need not do so while it holds a connection. */
  warm(scope: string, signal?: AbortSignal): Promise<void>;
  /** Removes deleted text from the database's files. */
  scrub(): Promise<void>;
  /** A quicker way than an export to a copy of the whole store in a new SQLite file. */
  copyTo?: ((file: string, options: LongOptions) => Promise<void>) | undefined;
  close(): Promise<void>;
}

export interface ConnectOptions {
  readonly create: boolean;
  readonly lockTimeout: number;
}

/** Where a store is, if not in a file: what `postgres()` returns. */
export interface Backend {
  /** For `openMemory` alone. Its types are unstable. */
  connect(options: never): Promise<unknown>;
}
