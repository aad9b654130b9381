// What a callback of `transact`, or the caller of `begin`, can do.
import type { Receipt } from "../commit/commit.js";
import type { Conflict } from "../model/conflict.js";
import type { Item } from "../model/version.js";
import type { EffectOptions, PutOptions, VersionOptions } from "../model/write-set.js";
import type { ListOptions, ListPage } from "../read/list.js";
import type { SearchOptions } from "../search/request.js";
import type { SearchPage } from "../search/search.js";
import type { Json } from "../values.js";

/** Reads from one snapshot, and sees its own writes. It holds no lock and no connection. */
export interface Transaction {
  /** Which attempt of `transact` this is, from 1. */
  readonly attempt: number;
  /** What ended the attempt before. Show it to the model. */
  readonly lastConflict: Conflict | undefined;
  /**
   * Aborts once something that was read has changed, so that this attempt cannot commit. Give it to the model call. The
   * attempt then runs again whatever the callback does. It also aborts with the `signal` of the options.
   */
  readonly signal: AbortSignal;
  get<Value = Json>(key: string): Promise<Value | undefined>;
  /** A key's latest value, with this transaction's writes on top. It never waits, and a change to it is no conflict. */
  peek<Value = Json>(key: string): Promise<Value | undefined>;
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
  /**
   * Runs `callback` once earlier steps have ended, and drops its writes if it throws. Make each of an agent's parallel
   * tool calls a step, or they overwrite each other inside the transaction.
   */
  step<Result>(callback: (transaction: Transaction) => Result | Promise<Result>): Promise<Result>;
  /** Reads a key and puts what `change` returns, as one step. The key keeps its expiry. It returns that value, and `undefined` deletes the key. */
  update<Value = Json, Changed extends Value | undefined = Value>(
    key: string,
    change: (value: Value | undefined) => Changed | Promise<Changed>,
  ): Promise<Changed>;
  /** Commits only if a key is at a version that was read earlier, outside this transaction. Null means absent. */
  expect(key: string, version: number | null): void;
  /** A tool's definition. It is pinned: a change fails the commit, or blocks this transaction's effects. */
  tool<Value = Json>(name: string): Promise<Value | undefined>;
  /** All tools, pinned. An item's `key` is the tool's name. */
  tools<Value = Json>(): Promise<Item<Value>[]>;
  putTool(name: string, definition: unknown): void;
  deleteTool(name: string): void;
  /** Asks for something to be done after the commit, by `dispatch`. It pins the tool of that name. */
  effect(name: string, input?: unknown, options?: EffectOptions): void;
}

/** A transaction from `begin`. To give it up, just drop it. */
export interface ManualTransaction extends Transaction {
  /** Rejects with the code `conflict` if what it saw has changed. Gives null if it only read. */
  commit(): Promise<Receipt | null>;
}
