// Writes a store as JSON Lines: either all of it, with its history, or only its present keys and values.
import { createWriteStream } from "node:fs";
import type { Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { BOOLEAN, checkOptions } from "@noclobber/errors";
import { invalidValue } from "../errors.js";
import { isTool } from "../keys.js";
import type { Head } from "../model/head.js";
import { hasExpired, type Version } from "../model/version.js";
import { DEFAULT_SCOPE, relativeScope } from "../scopes.js";
import { readStoreId } from "../storage/head.js";
import type { Row, Session } from "../storage/port.js";
import { type Program, waitFor } from "../storage/program.js";
import { countRecords, visitRecords } from "../storage/records.js";
import { allTokens, readRequiresToken } from "../storage/tokens.js";
import type { Store } from "../store.js";
import { LONG_RULES, type LongOptions, reportProgress, visitEntries, withInnerSessions } from "../upkeep/progress.js";
import { createFile } from "./files.js";
import { EXPORT_FORMAT, EXPORT_VERSION, encodeRecord } from "./records.js";

/** Options of `export`. */
export interface ExportOptions extends LongOptions {
  /** Writes only a line of `{ key, value }` for each of this scope's keys: no history, tools, effects or vectors. */
  entriesOnly?: boolean | undefined;
}

type Sink = (text: string) => Program<void>;

function entryLine(version: Version, now: number): string {
  const { key, value, text, expires } = version;
  if (isTool(key) || hasExpired(version, now)) return "";
  const textField = text === null ? "" : `,"text":${JSON.stringify(text || false)}`;
  const expiryField = expires === null ? "" : `,"expires_at":"${new Date(expires).toISOString()}"`;
  return `{"key":${JSON.stringify(key)},"value":${value}${textField}${expiryField}}\n`;
}

function withBase64Vector(row: Row): Row {
  return { ...row, vector: Buffer.from((row.vector as Float32Array).buffer).toString("base64") };
}

function* writeWholeExport(outer: Session, outerHead: Head, sink: Sink, options: LongOptions): Program<void> {
  const scopes = yield* withInnerSessions(outer, outerHead);
  // A scope's export must not name other tenants, so it has no tokens. It still says that they are required.
  const tokens = outer.scope === DEFAULT_SCOPE ? yield* allTokens(outer) : [];
  const requires_token = (yield* readRequiresToken(outer)) || null;
  let total = scopes.length - 1 + tokens.length;
  for (const { session, head } of scopes) total += yield* countRecords(session, head);
  yield* sink(`${JSON.stringify({ format: EXPORT_FORMAT, version: EXPORT_VERSION, records: total })}\n`);
  // A scope's export becomes another store, whose versions must not be taken for this one's.
  const store_id = outer.scope === DEFAULT_SCOPE ? (yield* readStoreId(outer)) || null : null;

  let written = 0;
  for (const { session, head } of scopes) {
    if (session === outer) {
      yield* sink(encodeRecord("head", { ...head, store_id, requires_token }));
    } else {
      yield* sink(encodeRecord("scope", { ...head, name: relativeScope(outer.scope, session.scope) }));
      written++;
    }
    yield* visitRecords(session, head, function* (type, rows) {
      for (const row of rows) yield* sink(encodeRecord(type, type === "vector" ? withBase64Vector(row) : row));
      written += rows.length;
      yield* reportProgress(options, written, total);
    });
  }
  for (const token of tokens) yield* sink(encodeRecord("token", token));
}

const CHUNK_CHARS = 2 ** 16;

/** Writes an export to a stream, and leaves the stream open. */
async function exportTo(store: Store, stream: Writable, options: ExportOptions): Promise<void> {
  let pending = "";
  const flush = (): Promise<void> =>
    new Promise((resolve, reject) => {
      stream.write(pending, (error) => (error ? reject(error) : resolve()));
      pending = "";
    });
  function* sink(text: string): Program<void> {
    pending += text;
    if (pending.length >= CHUNK_CHARS) yield* waitFor(flush());
  }
  const writeEntries = (session: Session, { now }: Head): Program<void> =>
    visitEntries(session, options, function* (rows) {
      for (const row of rows) yield* sink(entryLine(row, now));
    });
  const writeWhole = (session: Session, head: Head): Program<void> => writeWholeExport(session, head, sink, options);
  await store.read(options.entriesOnly ? writeEntries : writeWhole, { isStreaming: true });
  await flush();
}

export async function exportStore(store: Store, target: string | Writable, options: ExportOptions): Promise<void> {
  checkOptions("export()", options, { ...LONG_RULES, entriesOnly: BOOLEAN });
  if (typeof target !== "string") {
    if (typeof target?.write !== "function")
      throw invalidValue("invalid_option", "An export's target", "a path or a stream", target);
    return exportTo(store, target, options);
  }
  const fill = async (temporary: string): Promise<void> => {
    const stream = createWriteStream(temporary);
    await Promise.all([exportTo(store, stream, options).finally(() => stream.end()), finished(stream)]);
  };
  await createFile(target, fill, store.driver.file ?? null);
}
