// A session as JSON. This is a stored format: it lies in checkpoints, for as long as a human takes to answer.
import { NoclobberError } from "../errors.js";
import type { Json } from "../values.js";
import { FILTER_BYTES } from "./forgotten.js";
import {
  type KeyRecord,
  mergeReadSets,
  type ReadSet,
  type SearchRecord,
  sessionDigest,
  type TimedObservation,
} from "./read-set.js";

const FORMAT = "noclobber-session";
const VERSION = 1;

/** What `JSON.stringify(session)` gives, parsed. It holds keys and queries, but no values. Keep it as it is. */
export type SessionState = {
  format: typeof FORMAT;
  version: number;
  data: Json[];
  checksum: string;
};

export interface SavedSession {
  /** The identity of its store, or null if it has not used one yet. */
  readonly store: string | null;
  readonly agent: string | null;
  readonly readSet: ReadSet;
}

// Only lists are used, so the checksum holds in a database that reorders the fields of objects.
type ObservationRow = [version: number | null, hash: string | null, clock: number] | null;
type KeyRow = [key: string, read: ObservationRow, pending: ObservationRow, written: number, noticed: number];
type SearchRow = [
  query: string,
  prefix: string,
  mode: SearchRecord["mode"],
  minSimilarity: number | null,
  limit: number,
  version: number,
  hits: string[],
];
type Data = [
  store: string | null,
  agent: string | null,
  turn: string | null,
  clock: number,
  keys: KeyRow[],
  searches: SearchRow[],
  forgotten: string | null,
];

function encodeObservation(observation: TimedObservation | null): ObservationRow {
  return observation && [observation.version, observation.hash, observation.clock];
}

function decodeObservation(row: ObservationRow): TimedObservation | null {
  return row && { version: row[0], hash: row[1], clock: row[2] };
}

function encodeKey([key, { read, pending, written, noticed }]: [string, KeyRecord]): KeyRow {
  return [key, encodeObservation(read), encodeObservation(pending), written, noticed];
}

function decodeKey([key, read, pending, written, noticed]: KeyRow): [string, KeyRecord] {
  return [key, { read: decodeObservation(read), pending: decodeObservation(pending), written, noticed }];
}

function encodeSearch({ query, prefix, mode, minSimilarity, limit, version, hits }: SearchRecord): SearchRow {
  return [query, prefix, mode, minSimilarity, limit, version, [...hits]];
}

function decodeSearch([query, prefix, mode, minSimilarity, limit, version, hits]: SearchRow): SearchRecord {
  return { query, prefix, mode, minSimilarity, limit, version, hits: [...hits] };
}

export function encodeState({ store, agent, readSet }: SavedSession): SessionState {
  const { turn, clock, keys, searches, forgotten } = readSet;
  const filter = forgotten?.toString("base64") ?? null;
  const data: Data = [store, agent, turn, clock, Array.from(keys, encodeKey), searches.map(encodeSearch), filter];
  return { format: FORMAT, version: VERSION, data, checksum: sessionDigest(data) };
}

export function invalidSession(problem: string): NoclobberError {
  return new NoclobberError(
    "invalid_session",
    `The session's state ${problem}. Nothing was written. Start a session with no state, and read again.`,
  );
}

/** Null if the data is not what `encodeState` wrote. */
function decodeData({ data, checksum }: Partial<SessionState>): SavedSession | null {
  try {
    if (sessionDigest(data) !== checksum) return null;
    const [store, agent, turn, clock, keys, searches, filter] = data as Data;
    const forgotten = filter === null ? null : Buffer.from(filter, "base64");
    if (forgotten !== null && forgotten.length !== FILTER_BYTES) return null;
    const readSet = {
      turn,
      clock,
      keys: new Map(keys.map(decodeKey)),
      searches: searches.map(decodeSearch),
      forgotten,
    };
    return { store, agent, readSet };
  } catch {
    return null;
  }
}

export function decodeState(input: unknown): SavedSession {
  if (typeof input === "string") throw invalidSession("is text, so it has yet to go through JSON.parse");
  const state = (input ?? {}) as Partial<SessionState>;
  if (state.format !== FORMAT) throw invalidSession("is not what JSON.stringify(session) gave");
  if (typeof state.version === "number" && state.version > VERSION) {
    throw new NoclobberError(
      "unsupported_version",
      `The session's state has version ${state.version}, and this release reads up to ${VERSION}. Upgrade noclobber.`,
    );
  }
  const saved = state.version === VERSION ? decodeData(state) : null;
  if (saved === null) throw invalidSession("is damaged");
  return saved;
}

/** Joins the states that parallel calls of one agent ended with. It suits a reducer: either may be missing. */
export function mergeSessionStates(first: SessionState | null | undefined, second: SessionState): SessionState;
export function mergeSessionStates(
  first: SessionState | null | undefined,
  second: SessionState | null | undefined,
): SessionState | undefined;
export function mergeSessionStates(
  first: SessionState | null | undefined,
  second: SessionState | null | undefined,
): SessionState | undefined {
  if (!first || !second) return first ?? second ?? undefined;
  const firstSession = decodeState(first);
  const secondSession = decodeState(second);
  if (firstSession.store !== null && secondSession.store !== null && firstSession.store !== secondSession.store)
    throw invalidSession("cannot be merged with one from another store");
  return encodeState({
    store: firstSession.store ?? secondSession.store,
    agent: secondSession.agent ?? firstSession.agent,
    readSet: mergeReadSets(firstSession.readSet, secondSession.readSet),
  });
}
