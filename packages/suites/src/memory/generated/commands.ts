// What a generated program is made of. There are few keys and words, so that agents often collide.

export const WORDS = ["tea", "coffee", "milk"] as const;
export type Word = (typeof WORDS)[number];
export const NOTE_KEYS = ["a/1", "a/2", "a/3", "b/1"] as const;
export const COUNTER_KEY = "count";
export const LIST_KEY = "log";
export const KEYS: readonly string[] = [...NOTE_KEYS, COUNTER_KEY, LIST_KEY];
export const TOOL = "mail";
/** How far the clock moves at a time. A key is swept, and a contender's turn runs out, after two ticks. */
export const TICK_MS = 700;

export interface Paging {
  readonly prefix: string;
  readonly limit: number;
  /** How many pages to ask for, if there are that many. */
  readonly pages: number;
}

export type SearchMode = "text" | "keywords" | "substring" | "vector" | "hybrid";
export type Listing = { call: "list"; order: "key" | "created" } & Paging;
export type Search = { call: "search"; mode: SearchMode; word: Word; minSimilarity: number } & Paging;

/** The reads that a memory and a transaction both have. */
export type KeyRead = { call: "get"; key: string } | { call: "items"; keys: readonly string[] } | Listing | Search;

/**
 * The writes that a memory and a transaction both have. For a conditional one, the agent first asks for the key's
 * version, outside any transaction, and passes it as `ifVersion`.
 */
export type KeyWrite =
  | { call: "put"; key: string; word: Word; isSearchable: boolean; isConditional: boolean; ttl: number | undefined }
  /** Puts an empty list or a zero that expires, for later appends and increments to build on. */
  | { call: "reset"; key: typeof COUNTER_KEY | typeof LIST_KEY; ttl: number }
  | { call: "delete"; key: string; isConditional: boolean }
  | { call: "append"; item: number }
  | { call: "increment"; by: number };

/** One call inside a transaction. `put-invalid` puts a value that is not JSON, and so has to throw. */
export type Step =
  | KeyRead
  | KeyWrite
  | { call: "expect" | "peek"; key: string }
  | { call: "put-invalid"; key: string }
  | { call: "putTool"; definition: number }
  | { call: "tool" | "tools" | "deleteTool" | "effect" };

export interface TransactionCommand {
  readonly call: "transact" | "begin";
  readonly steps: readonly Step[];
  /** Whether the callback goes on after a step throws, as an agent framework does after a tool's error. */
  readonly catchesErrors: boolean;
  readonly idempotencyKey: string | undefined;
  /** The keys for which `transact` waits its turn first. */
  readonly claim?: readonly string[] | undefined;
}

export type MaintenanceCommand =
  | { call: "purge"; key: string }
  /** `back` counts commits back from the latest. */
  | { call: "retract"; back: number }
  | { call: "dispatch" | "resolveEffect" | "prune" | "reembed" | "verify" };

export type Command =
  | TransactionCommand
  | { call: "read"; step: KeyRead | { call: "export" } }
  | { call: "write"; step: KeyWrite; idempotencyKey: string | undefined }
  /** These go through the agent's session, which is saved as JSON between them. */
  | { call: "session-read"; step: Exclude<KeyRead, { call: "get" }> }
  | { call: "session-write"; step: KeyWrite }
  /** Moves the store's clock on. */
  | { call: "tick" }
  | MaintenanceCommand;

/** A move is the commands that an agent starts at the same moment, on one `Memory`. */
export type Move = readonly Command[];

export interface Agent {
  /** The name of its scope, or null for the default one. */
  readonly scope: string | null;
  readonly moves: readonly Move[];
}

/** What a program has most of. One that had as much of everything would seldom reach any rare branch. */
export const THEMES = ["transactions", "batches", "expiry", "scopes", "sessions", "upkeep"] as const;
export type Theme = (typeof THEMES)[number];

export interface Program {
  readonly hasEmbedder: boolean;
  /** The note under each of `NOTE_KEYS` at the start, if there is one. */
  readonly notes: readonly (Word | undefined)[];
  /** The time to live of those notes. */
  readonly ttl: number | undefined;
  readonly agents: readonly Agent[];
}
