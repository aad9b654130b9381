// Reading the versions of keys.
import { keyBounds, PURGED_PREFIX, type Range } from "../keys.js";
import type { Head } from "../model/head.js";
import { OPERATORS } from "../model/operators.js";
import { LATEST, type Version, type VersionHeader, type WriteKind } from "../model/version.js";
import { HEAD_COLUMNS, HEAD_TABLES, type HeadRow, headFromRow } from "./head.js";
import type { Session } from "./port.js";
import type { Program } from "./program.js";

const HEADER = `v.id, v.key, v.seq, v.previous, v.kind, v.agent, v.at, v.ordinal, v.created_at, v.embeddable, v.expires,
  v.list_bytes, v.list_field, CASE WHEN v.text = '' THEN 1 ELSE 0 END AS is_hidden`;

/** The last whole copy of a list, and then the items of each append since, a line each. JSON has no line breaks. */
const LIST_PARTS = `SELECT string_agg(coalesce(part.value, part.delta), '\n' ORDER BY part.seq) FROM {versions} part
  WHERE part.key = v.key AND part.seq <= v.seq AND part.seq >= (
    SELECT seq FROM {versions} whole WHERE key = v.key AND seq < v.seq AND value IS NOT NULL ORDER BY seq DESC LIMIT 1)`;
/** Format 1 kept a list only in the last of a run of appends. The earlier ones have their length. */
const LONGER_LIST = `SELECT value FROM {versions} later
  WHERE key = v.key AND seq > v.seq AND value IS NOT NULL ORDER BY seq LIMIT 1`;
const COLUMNS = `${HEADER}, v.length, v.text, CASE WHEN v.value IS NOT NULL THEN v.value
  WHEN v.list_bytes IS NOT NULL THEN (${LIST_PARTS}) WHEN v.length IS NOT NULL THEN (${LONGER_LIST}) END AS value`;

function idAsOf(key: string): string {
  return `SELECT id FROM {versions} own WHERE seq <= ? AND key = ${key} ORDER BY seq DESC LIMIT 1`;
}

/** A query for the versions of some keys in a snapshot. Most are for one key, which needs no table of keys. */
class SnapshotQuery {
  readonly #oneKeySql: string;
  readonly #manyKeysSql: string;

  /** `select` ends where a condition on the versions `v` can follow. */
  constructor(select: string) {
    this.#oneKeySql = `${select} v.id = (${idAsOf("?")})`;
    this.#manyKeysSql = `${select} v.id IN {{ SELECT (${idAsOf("wanted.value")}) FROM {texts} AS wanted }}`;
  }

  run<Row>(session: Session, keys: readonly string[], seq: number): Program<Row[]> {
    return keys.length === 1
      ? session.all<Row>(this.#oneKeySql, seq, keys[0])
      : session.all<Row>(this.#manyKeysSql, seq, keys);
  }
}

const VERSIONS = new SnapshotQuery(`SELECT ${COLUMNS} FROM {versions} v WHERE`);
const HEADERS = new SnapshotQuery(`SELECT ${HEADER} FROM {versions} v WHERE`);
const VERSIONS_AND_HEAD = new SnapshotQuery(
  `SELECT ${HEAD_COLUMNS}, ${COLUMNS} FROM ${HEAD_TABLES} LEFT JOIN {versions} v ON`,
);
const HEADERS_AND_HEAD = new SnapshotQuery(
  `SELECT ${HEAD_COLUMNS}, ${HEADER} FROM ${HEAD_TABLES} LEFT JOIN {versions} v ON`,
);

type StoredVersion = Version & { readonly length: number | null };

/**
 * Gives a version its whole value, where the row holds a list in parts or, in format 1, as the start of a longer one.
 */
function withWholeValue(row: StoredVersion): Version {
  if (row.value === null) return row;
  if (row.length !== null) return { ...row, value: `${row.value.slice(0, row.length - 1)}]` };
  if (row.list_bytes === null) return row;
  const [copy = "", ...parts] = row.value.split("\n");
  if (parts.length === 0) return row;
  const delta = `[${parts.map((part) => part.slice(1, -1)).join()}]`;
  return {
    ...row,
    value: OPERATORS.append(row.key, copy, { kind: "append", delta, field: row.list_field ?? undefined }),
  };
}

/**
 * Reads versions with their whole values. `source` is a FROM clause that calls the versions `v`, and whatever follows
 * it.
 */
export function* selectVersions(session: Session, source: string, ...values: unknown[]): Program<Version[]> {
  return (yield* session.all<StoredVersion>(`SELECT ${COLUMNS} ${source}`, ...values)).map(withWholeValue);
}

function byKey<Row extends { key: string }>(rows: readonly Row[]): Map<string, Row> {
  return new Map(rows.map((row) => [row.key, row]));
}

/** Each key's version in a snapshot. A deleted key has one too, and so has one that has expired. */
export function* versionsAt(session: Session, keys: readonly string[], seq: number): Program<Map<string, Version>> {
  return byKey(keys.length === 0 ? [] : (yield* VERSIONS.run<StoredVersion>(session, keys, seq)).map(withWholeValue));
}

/** Each key's latest version, without its value. */
export function* latestHeaders(session: Session, keys: readonly string[]): Program<Map<string, VersionHeader>> {
  return byKey(keys.length === 0 ? [] : yield* HEADERS.run<VersionHeader>(session, keys, LATEST));
}

/** Versions, and the head of the same moment. */
export interface WithHead<Row> {
  readonly head: Head;
  readonly versions: Map<string, Row>;
}

/** As `versionsAt`, in one statement with the head, so it needs no transaction. */
export function* versionsAndHead(session: Session, keys: readonly string[], seq: number): Program<WithHead<Version>> {
  const rows = yield* VERSIONS_AND_HEAD.run<StoredVersion & HeadRow>(session, keys, seq);
  return {
    head: headFromRow(session, rows[0]),
    versions: byKey(rows.filter(({ id }) => id !== null).map(withWholeValue)),
  };
}

/** As `latestHeaders`, in one statement with the head. */
export function* headersAndHead(session: Session, keys: readonly string[]): Program<WithHead<VersionHeader>> {
  const rows = yield* HEADERS_AND_HEAD.run<VersionHeader & HeadRow>(session, keys, LATEST);
  return { head: headFromRow(session, rows[0]), versions: byKey(rows.filter(({ id }) => id !== null)) };
}

export function versionsById(session: Session, ids: readonly number[]): Program<Version[]> {
  return selectVersions(session, "FROM {versions} v WHERE v.id IN {numbers}", ids);
}

/** The keys between two bounds that were written after a snapshot. */
export function* writtenSince(session: Session, bounds: [from: string, to: string], seq: number): Program<string[]> {
  // The concatenation keeps the planner off the index of keys: the cost must follow the writes, not the range.
  const sql = "SELECT DISTINCT key || '' AS name FROM {versions} v WHERE seq > ? AND key || '' BETWEEN ? AND ?";
  return (yield* session.all<{ name: string }>(sql, seq, ...bounds)).map(({ name }) => name);
}

/** A key's versions below `before`, newest first. */
export function versionsOfKey(session: Session, key: string, before: number, limit: number): Program<Version[]> {
  const source = "FROM {versions} v WHERE v.key = ? AND v.seq < ? ORDER BY v.seq DESC LIMIT ?";
  return selectVersions(session, source, key, before, limit);
}

/** The id of the first version that was written after a commit. */
export function* firstIdAfter(session: Session, seq: number): Program<number | undefined> {
  const sql = `SELECT min(id + 0) AS id FROM {versions} v
    WHERE seq = (SELECT seq FROM {versions} later WHERE seq > ? ORDER BY seq LIMIT 1)`;
  return (yield* session.all<{ id: number | null }>(sql, seq))[0]?.id ?? undefined;
}

/** The versions after an id, in order, that are in the range or are what a purge left. */
export function versionsAfter(session: Session, id: number, range: Range, limit: number): Program<Version[]> {
  const source = `FROM {versions} v WHERE v.id > ? AND (v.key || '' BETWEEN ? AND ? OR v.key || '' BETWEEN ? AND ?)
    ORDER BY v.id LIMIT ?`;
  return selectVersions(session, source, id, ...keyBounds(range), ...keyBounds({ prefix: PURGED_PREFIX }), limit);
}

/** The columns of a version that history needs. `voided` is the retraction that undid its value, if any. */
export type HistoryWrite = Pick<
  VersionHeader,
  "id" | "key" | "seq" | "previous" | "kind" | "ordinal" | "embeddable" | "expires" | "list_field"
> & { readonly voided: number | null };

const SELECT_WRITES =
  "SELECT id, key, seq, previous, kind, ordinal, embeddable, expires, list_field, voided FROM {versions} v";

/** What the commits from `first` to `last` wrote, in order. */
export function writesBetween(session: Session, first: number, last: number): Program<HistoryWrite[]> {
  return session.all<HistoryWrite>(`${SELECT_WRITES} WHERE seq BETWEEN ? AND ? ORDER BY seq, id`, first, last);
}

export function writesOfCommits(session: Session, commits: readonly number[]): Program<HistoryWrite[]> {
  return session.all<HistoryWrite>(`${SELECT_WRITES} WHERE seq IN {numbers}`, commits);
}

/**
 * The ids of the versions, in the commits from `first` to `last`, that overwrote or deleted another agent's value. A
 * write with no agent's name counts as another's.
 */
export function* overwritesBetween(session: Session, first: number, last: number): Program<Set<number>> {
  const sql = `SELECT v.id FROM {versions} v CROSS JOIN {versions} old
    WHERE v.seq BETWEEN ? AND ? AND v.kind IN ('put', 'delete') AND old.key = v.key AND old.seq = v.previous
    AND old.ordinal IS NOT NULL AND coalesce(old.expires > v.at, TRUE) AND coalesce(v.agent <> old.agent, TRUE)`;
  return new Set((yield* session.all<{ id: number }>(sql, first, last)).map(({ id }) => id));
}

/** One entry in a key's chain of versions, with whether its op has been retracted. */
export interface ChainEntry {
  readonly seq: number;
  readonly kind: WriteKind;
  readonly at: number;
  readonly expires: number | null;
  readonly delta: string | null;
  readonly list_field: string | null;
  readonly voided: number | null;
  readonly retracted_by: number | null;
}

/** All the versions of a key, newest first. */
export function readVersionChain(session: Session, key: string): Program<ChainEntry[]> {
  const sql = `SELECT v.seq, v.kind, v.at, v.expires, v.delta, v.list_field, v.voided, o.retracted_by
    FROM {versions} v LEFT JOIN {ops} o ON o.seq = v.seq WHERE v.key = ? ORDER BY v.seq DESC`;
  return session.all<ChainEntry>(sql, key);
}
