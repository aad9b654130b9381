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

const isCount: Test = (value) => Number.isSafeInteger(value) && Number(value) >= 0;
/** The latest time that a `Date` can show. */
const MAX_TIME_MS = 8.64e15;
const isTime: Test = (value) => isCount(value) && Number(value) <= MAX_TIME_MS;
const isText: Test = (value) => typeof value === "string" && value.isWellFormed() && !value.includes("\0");
const isKey: Test = (value) => isText(value) && value !== "" && Buffer.byteLength(value as string) <= MAX_KEY_BYTES + 1;
const listOf =
  (test: Test): Test =>
  (value) =>
    Array.isArray(value) && value.every(test);
const isKeyAndVersion: Test = (value) =>
  Array.isArray(value) && isKey(value[0]) && (value[1] === null || isCount(value[1]));
const isRange: Test = (value) => isText(Object(value).prefix) && Object.values(Object(value)).every(isText);
const isSearch: Test = (value) => {
  const { query = "", mode, ...bounds } = Object(value);
  return typeof query === "string" && SEARCH_MODES.includes(mode) && isRange(bounds);
};
const oneOf =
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

const isVectorGeneration: Test = (value) => {
  const { generation, model, dimensions, since } = Object(value);
  return (
    isCount(generation) && (model === null || isText(model)) && isCount(dimensions) && dimensions > 0 && isCount(since)
  );
};

const isScopeName: Test = (value) => isKey(value) && !String(value).split(SCOPE_SEPARATOR).includes("");
const COUNTERS = { seq: [isCount], writes: [isCount], floor: [isCount], purged: [isCount] } as const;

/** The fields of each type of record, in the order in which a line has them. */
const RECORD_FIELDS = {
  head: {
    ...COUNTERS,
    retention_days: [(value) => typeof value === "number" && value >= 0],
    space: [isVectorGeneration, "optional", "json"],
    store_id: [isText, "optional"],
    requires_token: [oneOf(true), "optional"],
  },
  token: {
    id: [hexOf(12)],
    hash: [hexOf(64)],
    agent: [isKey],
    scope: [(value) => value === "" || isScopeName(value)],
    read_only: [oneOf(0, 1)],
    created_at: [isTime],
    revoked_at: [isTime, "optional"],
  },
  scope: { name: [isScopeName], ...COUNTERS, space: [isVectorGeneration, "optional", "json"] },
  op: {
    seq: [isCount],
    token: [isText],
    kind: [oneOf("commit", "read", "retract", "purge")],
    agent: [isText, "optional"],
    at: [isTime],
    snapshot: [isCount],
    reads: [listOf(isKeyAndVersion), "json"],
    ranges: [listOf(isRange), "json"],
    writes: [isCount],
    idempotency_key: [isText, "optional"],
    result: [anything, "optional", "json"],
    retracted_by: [isCount, "optional"],
    searches: [listOf(isSearch), "optional", "json"],
    request_hash: [isText, "optional"],
  },
  version: {
    id: [isCount],
    key: [isKey],
    seq: [isCount],
    previous: [isCount],
    agent: [isText, "optional"],
    at: [isTime],
    kind: [oneOf("put", "delete", "append", "increment", "restore", "purge")],
    ordinal: [isCount, "optional"],
    created_at: [isTime, "optional"],
    embeddable: [oneOf(0, 1)],
    voided: [isCount, "optional"],
    length: [isCount, "optional"],
    delta: [anything, "optional", "json"],
    text: [isText, "optional"],
    value: [anything, "optional", "json"],
    expires: [isTime, "optional"],
    list_bytes: [isCount, "optional"],
    list_field: [isText, "optional"],
  },
  effect: {
    seq: [isCount],
    place: [isCount],
    idempotency_key: [isText],
    name: [isKey],
    pins: [listOf(isKeyAndVersion), "json"],
    state: [oneOf(...EFFECT_STATES)],
    attempts: [isCount],
    reason: [isText, "optional"],
    input: [anything, "json"],
    lane: [isText, "optional"],
    result: [anything, "optional", "json"],
  },
  vector: { id: [isCount], ended: [isCount, "optional"], weight: [Number.isFinite, "optional"], vector: [isText] },
} satisfies Record<string, Record<string, Field>>;

export type RecordType = keyof typeof RECORD_FIELDS;

export function isRecordType(type: unknown): type is RecordType {
  return typeof type === "string" && Object.hasOwn(RECORD_FIELDS, type);
}

function fieldsOf(type: RecordType): [string, Field][] {
  return Object.entries(RECORD_FIELDS[type]);
}

/** A row as a line of the export. A column that holds JSON text goes in as it is. */
export function encodeRecord(type: RecordType, row: object): string {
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
export function decodeRecord(type: RecordType, record: Record<string, unknown>, line: number): Row {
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
