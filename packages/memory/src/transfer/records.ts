// The lines of an export. apps/docs/pages/formats.md describes them.

import { quote } from "@noclobber/text";
import { NoclobberError } from "../errors.js";
import { MAX_KEY_BYTES } from "../keys.js";
import { SEARCH_MODES } from "../model/matching.js";
import { SCOPE_SEPARATOR } from "../scopes.js";
import { EFFECT_STATES } from "../storage/effects.js";
import type { Row } from "../storage/port.js";
import { toJson } from "../values.js";

export const EXPORT_FORMAT = "noclobber-memory";
export const EXPORT_VERSION = 2;

type Test = (value: unknown) => boolean;

const whole: Test = (value) => Number.isSafeInteger(value) && Number(value) >= 0;
/** The latest time that a `Date` can show. */
const MAX_TIME_MS = 8.64e15;
const time: Test = (value) => whole(value) && Number(value) <= MAX_TIME_MS;
const text: Test = (value) => typeof value === "string" && value.isWellFormed() && !value.includes("\0");
const key: Test = (value) => text(value) && value !== "" && Buffer.byteLength(value as string) <= MAX_KEY_BYTES + 1;
const listOf =
  (test: Test): Test =>
  (value) =>
    Array.isArray(value) && value.every(test);
const pair: Test = (value) => Array.isArray(value) && key(value[0]) && (value[1] === null || whole(value[1]));
const range: Test = (value) => text(Object(value).prefix) && Object.values(Object(value)).every(text);
const search: Test = (value) => {
  const { query = "", mode, ...bounds } = Object(value);
  return typeof query === "string" && SEARCH_MODES.includes(mode) && range(bounds);
};
const among =
  (...choices: unknown[]): Test =>
  (value) =>
    choices.includes(value);
const hexOf =
  (digits: number): Test =>
  (value) =>
    typeof value === "string" && value.length === digits && /^[\da-f]+$/.test(value);
const anything: Test = () => true;

/**
 * A field's test, and its flags. An `optional` field is left out where its column is null. A `json` field's column
 * holds it as JSON text.
 */
type Field = readonly [test: Test, ...flags: ("optional" | "json")[]];

const space: Test = (value) => {
  const { generation, model, dimensions, since } = Object(value);
  return whole(generation) && (model === null || text(model)) && whole(dimensions) && dimensions > 0 && whole(since);
};

const scopeName: Test = (value) => key(value) && !String(value).split(SCOPE_SEPARATOR).includes("");
const COUNTERS = { seq: [whole], writes: [whole], floor: [whole], purged: [whole] } as const;

/** The fields of each type of record, in the order in which a line has them. */
const TYPES = {
  head: {
    ...COUNTERS,
    retention_days: [(value) => typeof value === "number" && value >= 0],
    space: [space, "optional", "json"],
    store_id: [text, "optional"],
    requires_token: [among(true), "optional"],
  },
  token: {
    id: [hexOf(12)],
    hash: [hexOf(64)],
    agent: [key],
    scope: [(value) => value === "" || scopeName(value)],
    read_only: [among(0, 1)],
    created_at: [time],
    revoked_at: [time, "optional"],
  },
  scope: { name: [scopeName], ...COUNTERS, space: [space, "optional", "json"] },
  op: {
    seq: [whole],
    token: [text],
    kind: [among("commit", "read", "retract", "purge")],
    agent: [text, "optional"],
    at: [time],
    snapshot: [whole],
    reads: [listOf(pair), "json"],
    ranges: [listOf(range), "json"],
    writes: [whole],
    idempotency_key: [text, "optional"],
    result: [anything, "optional", "json"],
    retracted_by: [whole, "optional"],
    searches: [listOf(search), "optional", "json"],
    request_hash: [text, "optional"],
  },
  version: {
    id: [whole],
    key: [key],
    seq: [whole],
    previous: [whole],
    agent: [text, "optional"],
    at: [time],
    kind: [among("put", "delete", "append", "increment", "restore", "purge")],
    ordinal: [whole, "optional"],
    created_at: [time, "optional"],
    embeddable: [among(0, 1)],
    voided: [whole, "optional"],
    length: [whole, "optional"],
    delta: [anything, "optional", "json"],
    text: [text, "optional"],
    value: [anything, "optional", "json"],
    expires: [time, "optional"],
    list_bytes: [whole, "optional"],
    list_field: [text, "optional"],
  },
  effect: {
    seq: [whole],
    place: [whole],
    idempotency_key: [text],
    name: [key],
    pins: [listOf(pair), "json"],
    state: [among(...EFFECT_STATES)],
    attempts: [whole],
    reason: [text, "optional"],
    input: [anything, "json"],
    lane: [text, "optional"],
    result: [anything, "optional", "json"],
  },
  vector: { id: [whole], ended: [whole, "optional"], weight: [Number.isFinite, "optional"], vector: [text] },
} satisfies Record<string, Record<string, Field>>;

export type RecordType = keyof typeof TYPES;

export function isRecordType(type: unknown): type is RecordType {
  return typeof type === "string" && Object.hasOwn(TYPES, type);
}

function fieldsOf(type: RecordType): [string, Field][] {
  return Object.entries(TYPES[type]);
}

/** A row as a line of the export. A column that holds JSON text goes in as it is. */
export function lineOf(type: RecordType, row: object): string {
  const parts = fieldsOf(type).flatMap(([name, field]) => {
    const column = (row as Row)[name] ?? null;
    return column === null ? [] : [`"${name}":${field.includes("json") ? column : JSON.stringify(column)}`];
  });
  return `{"type":"${type}",${parts.join()}}\n`;
}

export function notImported(problem: string): NoclobberError {
  return new NoclobberError("invalid_import", `Nothing was imported. ${problem}`);
}

export function badLine(line: number, problem: string): NoclobberError {
  return notImported(`Line ${line}: ${problem}`);
}

/** Checks a line's record, and gives it as a row. */
export function rowOf(type: RecordType, record: Record<string, unknown>, line: number): Row {
  const columns = fieldsOf(type).map(([name, field]) => {
    const value = record[name];
    if (value === undefined && field.includes("optional")) return [name, null];
    if (value === undefined || !field[0](value))
      throw badLine(line, `the ${type}'s ${quote(name)} is missing or wrong.`);
    if (!field.includes("json")) return [name, value];
    return [name, name === "value" ? toJson(value, () => `The value on line ${line}`) : JSON.stringify(value)];
  });
  return Object.fromEntries(columns);
}
