// A version is one write to one key.
import { normalizeText } from "@noclobber/epoch-index/internal";
import { displayName, TOOL_PREFIX } from "../keys.js";
import { type Json, valueAsText } from "../values.js";

/** A snapshot that sees every commit. */
export const LATEST = Number.MAX_SAFE_INTEGER;
/**
 * Only this many characters of a text are embedded. Models take about 8,000 tokens, and one character can be a token.
 */
export const MAX_EMBEDDED_CHARS = 8000;
/** Work that goes through many values holds this many in memory at a time. */
export const VALUES_PER_BATCH = 128;

/** How a version came about. `restore` is written by `retract`, and `purge` is what a purge leaves. */
export type WriteKind = "put" | "delete" | "append" | "increment" | "restore" | "purge";

/** What a key holds. */
export interface Content {
  /** JSON, or null if the key is absent. */
  readonly value: string | null;
  /** The writer's choice of text to search: null for the value's own, and empty for none. */
  readonly text: string | null;
  /** When the value expires, if ever. On the delete that sweeps an expired key away, it is when that expired. */
  readonly expires: number | null;
}

export const ABSENT: Content = { value: null, text: null, expires: null };

/** A version without its value. */
export interface VersionHeader extends Pick<Content, "expires"> {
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
  /** 1 if searches leave it out. */
  readonly is_hidden: number;
  /** After an append, the size of the whole value, which the version itself may not hold. */
  readonly list_bytes: number | null;
  /** The field that an append added to, or null if the value is the list. On a put, the field of its `ListChange`. */
  readonly list_field: string | null;
}

export interface Version extends VersionHeader, Content {}

/** A key, its value, and who wrote it. */
export interface Item<Value = Json> {
  key: string;
  value: Value;
  /** The number of the commit that wrote it, or 0 for a transaction's own write. */
  version: number;
  agent: string | null;
  created_at: string;
  updated_at: string;
  /** Present if it was put with a `ttl`. */
  expires_at?: string;
  /** Grows in the order in which keys were created. */
  ordinal: number;
}

/** Whether a row holds a value. It may have expired. */
export function isLive<Row extends Content>(row: Row | undefined): row is Row & { value: string } {
  return row !== undefined && row.value !== null;
}

/** Whether a write is the delete by which maintenance removed an expired key. */
export function isSweep({ kind, expires }: Pick<VersionHeader, "kind" | "expires">): boolean {
  return kind === "delete" && expires !== null;
}

export function hasExpired({ expires }: Pick<Content, "expires">, time: number): boolean {
  return expires !== null && expires <= time;
}

/** The version, unless it is a delete or has expired by `time`. */
export function presentAt<Row extends VersionHeader>(row: Row | undefined, time: number): Row | undefined {
  return row === undefined || row.ordinal === null || hasExpired(row, time) ? undefined : row;
}

export function parseValue(row: Content | undefined): Json | undefined {
  return isLive(row) ? JSON.parse(row.value) : undefined;
}

export function toItem<Value = Json>(version: Version): Item<Value> {
  return {
    key: displayName(version.key),
    value: parseValue(version) as Value,
    version: version.seq,
    agent: version.agent,
    created_at: new Date(version.created_at as number).toISOString(),
    updated_at: new Date(version.at).toISOString(),
    ...(version.expires !== null && { expires_at: new Date(version.expires).toISOString() }),
    ordinal: version.ordinal as number,
  };
}

type TextColumns = Pick<Content, "value" | "text">;

function contentText(key: string, { value, text }: TextColumns): ReturnType<typeof valueAsText> | null {
  if (value === null || text === "" || key.startsWith(TOOL_PREFIX)) return null;
  return text === null ? valueAsText(JSON.parse(value)) : { text, hasWords: true };
}

/** The text that full-text search finds a key by, or null if searches leave the key out. */
export function searchedText(key: string, content: TextColumns): string | null {
  const body = contentText(key, content);
  return body && normalizeText(`${body.text}\n${key}`);
}

/** The text that is embedded for a key, or null if it has no words or searches leave it out. */
export function embeddedText(key: string, content: TextColumns): string | null {
  const body = contentText(key, content);
  return body?.hasWords ? body.text.slice(0, MAX_EMBEDDED_CHARS).toWellFormed() : null;
}

/** An op's name in history. */
export function opId(seq: number): string {
  return `op${seq}`;
}

export function* batchesOf<Part>(items: readonly Part[], size: number): Generator<Part[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}
