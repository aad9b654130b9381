import type { Item } from "../model/version.js";
import type { PutOptions, VersionOptions } from "../model/write-set.js";
import type { ListOptions, ListPage } from "../read/list.js";
import type { SearchOptions } from "../search/request.js";
import type { SearchPage } from "../search/search.js";
import type { Json } from "../values.js";
import type { SessionState } from "./state.js";

/** Options of `session`. */
export interface SessionOptions {
  /** Who is writing. Default: the agent in `state`, or else the memory's. */
  agent?: string | undefined;
  /** What `JSON.stringify(session)` gave, parsed. */
  state?: SessionState | null | undefined;
}

/** Options of a session's `step`. */
export interface StepOptions {
  /** How many times the callback may run. Default 50. Give 1 if it does more than use the memory. */
  maxAttempts?: number | undefined;
  signal?: AbortSignal | undefined;
}

/** What a session's write returns. */
export interface SessionReceipt {
  /** Its name in history. Null inside a step, which commits when it ends. */
  op: string | null;
  /** The key's new version. Null inside a step. */
  version: number | null;
  /** What `notices()` gives after the write. Show them to the model. */
  notices: string[];
}

/**
 * What one agent has seen of a memory. Each write commits at once, or rejects with the code `conflict` and a message
 * for the model, if it would replace a value that the agent has not read or duplicate one that its searches missed.
 */
export interface MemorySession {
  get<Value = Json>(key: string): Promise<Value | undefined>;
  /** Several keys at once, with their versions, writers and times. */
  items<Value = Json>(keys: readonly string[]): Promise<(Item<Value> | undefined)[]>;
  list<Value = Json>(prefix?: string, options?: ListOptions): Promise<ListPage<Value>>;
  search<Value = Json>(query: string, options?: SearchOptions): Promise<SearchPage<Value>>;
  /** With `ifVersion`, it needs no earlier read. */
  put(key: string, value: unknown, options?: PutOptions): Promise<SessionReceipt>;
  delete(key: string, options?: VersionOptions): Promise<SessionReceipt>;
  /** Adds an item to a list, which need not exist or have been read. */
  append(key: string, item: unknown): Promise<SessionReceipt>;
  /** Adds to a number, which need not exist or have been read. `by` defaults to 1. */
  increment(key: string, by?: number): Promise<SessionReceipt>;
  /**
   * Runs `callback` once the session's earlier steps have ended, and commits all of its writes or none. Every use of the
   * session inside it belongs to the step. It runs again if another agent changes what it read meanwhile.
   */
  step<Result>(callback: (session: MemorySession) => Result | Promise<Result>, options?: StepOptions): Promise<Result>;
  /** Puts what `change` makes of a key's present value, as one step, and returns it. `undefined` deletes the key. */
  update<Value = Json, Changed extends Value | undefined = Value>(
    key: string,
    change: (value: Value | undefined) => Changed | Promise<Changed>,
  ): Promise<Changed>;
  /** A sentence for each of the last 50 keys read that another agent has changed since. Each change is told once. */
  notices(): Promise<string[]>;
  /**
   * Says that the model has seen every result so far, so that conflicts and its own puts now count as read. From the
   * first call on, what one step reads counts for other steps only in a later turn. A repeat of the last `id` does nothing.
   */
  beginTurn(id?: string | number): void;
  toJSON(): SessionState;
}
