// Reading versions of keys.
import { normalized } from "@noclobber/epoch-index/internal";
import { boundsOf, nameOf, type Range, TOOL } from "../keys.js";
import { type Json, textOf } from "../values.js";
import type { Program, Session } from "./driver.js";

/** A snapshot that sees every commit. */
export const LATEST = Number.MAX_SAFE_INTEGER;
/** Embedding models take about 8,000 tokens, and a character can be one. */
const EMBEDDED_LENGTH = 8000;

/** How a version came about. `restore` is written by `retract`, and `purge` is what a purge leaves. */
export type WriteKind = "put" | "delete" | "append" | "increment" | "restore" | "purge";

/** What a key holds. */
export interface Content {
  /** JSON, or null if the key is absent. */
  readonly value: string | null;
  /** The writer's choice of text to search: null for the value's own, and empty for none. */
  readonly text: string | null;
}

export interface VersionHeader {
  readonly id: number;
  readonly key: string;
  readonly seq: number;
  /** The commit of the version before, or 0. */
  readonly previous: number;
  readonly kind: WriteKind;
  readonly agent: string | null;
  readonly at: number;
  /** The id of the version that created the key. Null if it is absent. */
  readonly ordinal: number | null;
  readonly created_at: number | null;
  /** 1 if it has text to embed. */
  readonly embeddable: number;
}

export interface Version extends VersionHeader, Content {
  /** The items that an append added, or an increment's amount, as JSON. */
  readonly delta: string | null;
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

const HEADER = "v.id, v.key, v.seq, v.previous, v.kind, v.agent, v.at, v.ordinal, v.created_at, v.embeddable";
// A list that was only appended to is stored once, in its last version. The earlier ones keep their length.
const COLUMNS = `${HEADER}, v.length, v.delta, v.text, CASE WHEN v.value IS NULL AND v.length IS NOT NULL THEN (
  SELECT later.value FROM versions later WHERE later.key = v.key AND later.seq > v.seq AND later.value IS NOT NULL
  ORDER BY later.seq LIMIT 1
) ELSE v.value END AS value`;
const AS_OF = `FROM {texts} AS wanted CROSS JOIN versions v
  WHERE v.id = (SELECT id FROM versions WHERE key = wanted.value AND seq <= ? ORDER BY seq DESC LIMIT 1)`;

/** `source` is a FROM clause that calls the versions `v`, and whatever follows it. */
export function* selectVersions(session: Session, source: string, ...values: unknown[]): Program<Version[]> {
  const rows = yield* session.all<Version & { length: number | null }>(`SELECT ${COLUMNS} ${source}`, ...values);
  return rows.map((row) =>
    row.length === null || row.value === null ? row : { ...row, value: `${row.value.slice(0, row.length - 1)}]` },
  );
}

function byKey<Row extends { key: string }>(rows: readonly Row[]): Map<string, Row> {
  return new Map(rows.map((row) => [row.key, row]));
}

/** Each key's version in a snapshot. A deleted key has one too. */
export function* versionsAt(session: Session, keys: readonly string[], seq: number): Program<Map<string, Version>> {
  return byKey(keys.length === 0 ? [] : yield* selectVersions(session, AS_OF, keys, seq));
}

/** The same for the latest versions, without their values. */
export function* latestHeaders(session: Session, keys: readonly string[]): Program<Map<string, VersionHeader>> {
  return byKey(keys.length === 0 ? [] : yield* session.all<VersionHeader>(`SELECT ${HEADER} ${AS_OF}`, keys, LATEST));
}

/** The keys of a range that were written after a snapshot. */
export function* writtenSince(session: Session, range: Range, seq: number): Program<string[]> {
  // The concatenation keeps the planner off the index of keys: the cost must follow the writes, not the range.
  const rows = yield* session.all<{ name: string }>(
    "SELECT DISTINCT key || '' AS name FROM versions WHERE seq > ? AND key || '' BETWEEN ? AND ?",
    seq,
    ...boundsOf(range),
  );
  return rows.map(({ name }) => name);
}

export function isLive<Row extends Content>(row: Row | undefined): row is Row & { value: string } {
  return row !== undefined && row.value !== null;
}

export function parsed(row: Content | undefined): Json | undefined {
  return isLive(row) ? JSON.parse(row.value) : undefined;
}

export function itemOf<Value = Json>(version: Version): Item<Value> {
  return {
    key: nameOf(version.key),
    value: parsed(version) as Value,
    version: version.seq,
    agent: version.agent,
    created_at: new Date(version.created_at as number).toISOString(),
    updated_at: new Date(version.at).toISOString(),
    ordinal: version.ordinal as number,
  };
}

/** What full-text search finds a key by, and what is embedded for it. Null where it is left out. */
export function textsOf(key: string, content: Content): { searched: string | null; embedded: string | null } {
  if (!isLive(content) || content.text === "" || key.startsWith(TOOL)) return { searched: null, embedded: null };
  const { text, hasWords } =
    content.text === null ? textOf(JSON.parse(content.value)) : { text: content.text, hasWords: true };
  return {
    searched: normalized(`${text}\n${key}`),
    embedded: hasWords ? text.slice(0, EMBEDDED_LENGTH).toWellFormed() : null,
  };
}

/** An op's name in history. */
export function opId(seq: number): string {
  return `op${seq}`;
}

export function* batchesOf<Part>(all: readonly Part[], size: number): Generator<Part[]> {
  for (let start = 0; start < all.length; start += size) yield all.slice(start, start + size);
}

/** How many values are held at once by work that goes through many. */
export const VALUES_AT_ONCE = 128;
