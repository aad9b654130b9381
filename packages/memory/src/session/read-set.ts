// What one agent has seen. A read set is immutable, so that a write can be judged by the one from when it was called.
// A session has two rules. The key rule: a key may be replaced or deleted only if it is as the agent last read it.
// The search rule: a key may be created only if the agent's recent searches would find nothing new from another writer.
import { shortDigest } from "../digest.js";
import type { SearchOptions } from "../search/request.js";
import { type ForgottenFilter, mayBeForgotten, unionOfForgotten, withForgotten } from "./forgotten.js";

/** A session's state is saved at every step of an agent, so it is kept to about 150 kB. */
export const MAX_KEYS = 1000;
const MAX_KEY_CHARS = 64_000;
/**
 * Only this many searches are kept. Each is run again when a key is created, and a search by meaning then embeds its
 * query.
 */
export const MAX_SEARCHES = 8;
/** A search is checked this far down its ranking. */
export const MAX_HITS = 200;

/** One state of a key, as the agent was shown it. */
export interface Observation {
  /** The version that was shown, or null if the key was absent. */
  readonly version: number | null;
  /** A digest of the value, since a store that is restored from a backup uses versions again. Null if not all was shown. */
  readonly hash: string | null;
}

/** An observation, with the read set's clock when it was made. */
export interface TimedObservation extends Observation {
  readonly clock: number;
}

export interface KeyRecord {
  /** What a write of the key is checked against. */
  readonly read: TimedObservation | null;
  /** What the model will have seen once its next turn begins. */
  readonly pending: TimedObservation | null;
  /** The version of the session's own last write, or 0. */
  readonly written: number;
  /** The last version that a notice told of: 0 for none, and `NOTICED_DELETION` for a deletion. */
  readonly noticed: number;
}

export interface SearchRecord {
  readonly query: string;
  readonly prefix: string;
  readonly mode: NonNullable<SearchOptions["mode"]> | null;
  readonly minSimilarity: number | null;
  /** How far down the ranking the agent looked. */
  readonly limit: number;
  /** The search saw every commit up to this version. */
  readonly version: number;
  /** Digests of the keys that it found. */
  readonly hits: readonly string[];
}

export interface ReadSet {
  /** The model's present turn, or null if no adapter marks turns. */
  readonly turn: string | null;
  /** Orders observations when states are merged. It advances with each turn, or with each change if there are none. */
  readonly clock: number;
  /** Least recently used first. */
  readonly keys: ReadonlyMap<string, KeyRecord>;
  /** Oldest first. */
  readonly searches: readonly SearchRecord[];
  readonly forgotten: ForgottenFilter;
}

/** What one call adds to a read set. */
export interface ReadSetUpdate {
  /** Keys that count as read at once. */
  readonly read?: Iterable<readonly [string, Observation]>;
  /** Keys that count as read from the model's next turn. */
  readonly pending?: Iterable<readonly [string, Observation]>;
  readonly written?: Iterable<readonly [string, number]>;
  readonly noticed?: Iterable<readonly [string, number]>;
  readonly searches?: readonly SearchRecord[];
}

export const NOTICED_DELETION = -1;

export const NOTHING_READ: ReadSet = { turn: null, clock: 0, keys: new Map(), searches: [], forgotten: null };
const UNKNOWN_KEY: KeyRecord = { read: null, pending: null, written: 0, noticed: 0 };

const SESSION_DIGEST_CHARS = 16;

export function sessionDigest(value: unknown): string {
  return shortDigest(value, SESSION_DIGEST_CHARS);
}

export function toObservation(item: { version: number; value?: unknown } | undefined, isWhole = true): Observation {
  if (item?.value === undefined) return { version: null, hash: null };
  return { version: item.version, hash: isWhole ? sessionDigest(item.value) : null };
}

export function keyRecord(readSet: ReadSet, key: string): KeyRecord {
  return readSet.keys.get(key) ?? UNKNOWN_KEY;
}

function wasPresent({ read, pending, written }: KeyRecord): boolean {
  return written !== 0 || typeof read?.version === "number" || typeof pending?.version === "number";
}

/** The key rule: whether a key is as it was last read, or is absent and was never seen present. */
export function isAsRead(readSet: ReadSet, key: string, current: Observation): boolean {
  const record = keyRecord(readSet, key);
  if (record.read !== null) return record.read.version === current.version && record.read.hash === current.hash;
  return current.version === null && !wasPresent(record) && !mayBeForgotten(readSet.forgotten, key);
}

/** The observation to keep when `fresh` follows `old`. Seeing a part of a value does not undo having read all of it. */
function nextObservation(old: TimedObservation | null, fresh: TimedObservation): TimedObservation {
  return old?.version === fresh.version && fresh.hash === null ? { ...old, clock: fresh.clock } : fresh;
}

/** Forgets the least recently used keys and the oldest searches, down to the limits. */
function trimToLimits(readSet: ReadSet): ReadSet {
  const keys = new Map(readSet.keys);
  const dropped: string[] = [];
  let chars = 0;
  for (const key of keys.keys()) chars += key.length;
  for (const [key, record] of keys) {
    if (keys.size <= MAX_KEYS && chars <= MAX_KEY_CHARS) break;
    keys.delete(key);
    chars -= key.length;
    if (wasPresent(record)) dropped.push(key);
  }
  const searches = readSet.searches.slice(-MAX_SEARCHES);
  return { ...readSet, keys, searches, forgotten: withForgotten(readSet.forgotten, dropped) };
}

export function isSameSearch(first: SearchRecord, second: SearchRecord): boolean {
  return (
    first.query === second.query &&
    first.prefix === second.prefix &&
    first.mode === second.mode &&
    first.minSimilarity === second.minSimilarity
  );
}

/** Drops each search that was made again later, at least as far down its ranking. */
function withoutRepeats(searches: readonly SearchRecord[]): SearchRecord[] {
  return searches.filter(
    (search, index) =>
      !searches.slice(index + 1).some((later) => isSameSearch(search, later) && later.limit >= search.limit),
  );
}

export function withUpdate(readSet: ReadSet, update: ReadSetUpdate): ReadSet {
  const hasTurns = readSet.turn !== null;
  const clock = hasTurns ? readSet.clock : readSet.clock + 1;
  const keys = new Map(readSet.keys);
  const change = (key: string, fieldsOf: (record: KeyRecord) => Partial<KeyRecord>): void => {
    const record = keys.get(key) ?? UNKNOWN_KEY;
    keys.delete(key);
    keys.set(key, { ...record, ...fieldsOf(record) });
  };
  for (const [key, observation] of update.read ?? [])
    change(key, ({ read }) => ({ read: nextObservation(read, { ...observation, clock }), pending: null }));
  for (const [key, observation] of update.pending ?? [])
    change(key, ({ pending }) => ({ pending: nextObservation(pending, { ...observation, clock }) }));
  for (const [key, written] of update.written ?? []) change(key, () => ({ written }));
  for (const [key, noticed] of update.noticed ?? []) change(key, () => ({ noticed }));
  const searches = [...readSet.searches, ...(update.searches ?? [])];
  // The model has not seen a search of its present turn, so that cannot stand in for an earlier one yet.
  return trimToLimits({ ...readSet, clock, keys, searches: hasTurns ? searches : withoutRepeats(searches) });
}

/** The read set once the model has seen every result so far. */
export function withNewTurn(readSet: ReadSet, turn: string): ReadSet {
  if (turn === readSet.turn) return readSet;
  const keys = new Map(readSet.keys);
  for (const [key, record] of keys) {
    const { read, pending } = record;
    if (pending === null) continue;
    // A merge can bring back what was pending in an earlier turn.
    const isOutdated = read !== null && read.clock > pending.clock;
    keys.set(key, { ...record, read: isOutdated ? read : nextObservation(read, pending), pending: null });
  }
  return { ...readSet, turn, clock: readSet.clock + 1, keys, searches: withoutRepeats(readSet.searches) };
}

/**
 * The later of two observations. The agent saw both, so either is safe to keep, but the older would cost a needless
 * conflict.
 */
function laterObservation(first: TimedObservation | null, second: TimedObservation | null): TimedObservation | null {
  if (first === null || second === null) return first ?? second;
  const order = first.clock - second.clock || (first.version ?? 0) - (second.version ?? 0);
  return order > 0 || (order === 0 && second.hash === null) ? first : second;
}

function lastUse({ read, pending }: KeyRecord): number {
  return Math.max(read?.clock ?? 0, pending?.clock ?? 0);
}

/** All that either of two read sets of one agent has seen. */
export function mergeReadSets(first: ReadSet, second: ReadSet): ReadSet {
  const keys = new Map(first.keys);
  for (const [key, record] of second.keys) {
    const firstRecord = keyRecord(first, key);
    keys.set(key, {
      read: laterObservation(firstRecord.read, record.read),
      pending: laterObservation(firstRecord.pending, record.pending),
      written: Math.max(firstRecord.written, record.written),
      noticed: record.noticed || firstRecord.noticed,
    });
  }
  const searches = new Map([...first.searches, ...second.searches].map((search) => [sessionDigest(search), search]));
  const { turn, clock } = first.clock > second.clock ? first : second;
  return trimToLimits({
    turn,
    clock,
    keys: new Map([...keys].sort(([, a], [, b]) => lastUse(a) - lastUse(b))),
    searches: [...searches.values()].sort((a, b) => a.version - b.version),
    forgotten: unionOfForgotten(first.forgotten, second.forgotten),
  });
}
