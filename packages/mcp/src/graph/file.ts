// Reads the reference server's file. All that is whole in it is kept, and the rest is reported.
import { isUtf8 } from "node:buffer";
import type { Entity, Relation } from "./layout.js";

export interface Contents {
  readonly entities: Entity[];
  readonly relations: Relation[];
  readonly problems: string[];
}

/** Where one record follows another on a line. Inside a string, the quote would be escaped. */
const RECORD_START = /(?=\{\s*"type"\s*:)|(?<=\})(?=\{"\w)/;
const STRING_OR_BRACE = /"[^"\\]*(?:\\.[^"\\]*)*"?|[{}]/g;

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A piece up to the brace that closes its first. An overlapping write leaves the end of an older line after that. */
function firstObjectOf(piece: string): string {
  let depth = 0;
  for (const { 0: token, index } of piece.matchAll(STRING_OR_BRACE)) {
    depth += token === "{" ? 1 : token === "}" ? -1 : 0;
    if (depth === 0) return piece.slice(0, index + token.length);
  }
  return piece;
}

function isText(value: unknown): value is string {
  return typeof value === "string";
}

/** Returns what is wrong with a record, if anything. */
function take(record: unknown, { entities, relations }: Contents): string | undefined {
  const { type, name, entityType, observations, from, to, relationType } = Object(record);
  const kind = String(type).trim().toLowerCase();
  if (kind === "relation" && [from, to, relationType].every(isText))
    return void relations.push({ from, to, relationType });
  if (kind === "relation") return 'is a relation that lacks "from", "to" or "relationType", and was left out';
  if (kind !== "entity") return 'has no "type" of entity or relation, and was left out';
  if (!isText(name)) return 'is an entity with no "name", and was left out';
  const asText = (part: unknown): string => (isText(part) ? part : JSON.stringify(part));
  entities.push({ name, entityType: asText(entityType ?? ""), observations: [observations ?? []].flat().map(asText) });
  return isText(entityType) ? undefined : 'is an entity whose "entityType" is missing or no text; it was kept';
}

function problemsOf(bytes: Buffer, contents: Contents): (string | undefined)[] {
  // It drops a byte order mark too.
  const line = bytes.toString().trim();
  if (line === "") return [];
  const whole = parsed(line);
  const pieces = (): unknown[] => line.split(RECORD_START).map((piece) => parsed(firstObjectOf(piece)));
  const records = whole === undefined ? pieces().filter((piece) => typeof piece === "object") : [whole].flat();
  const kept =
    records.length === 0
      ? "nothing in it is whole"
      : `${records.length === 1 ? "1 whole record" : `${records.length} whole records`} in it could be read`;
  return [
    isUtf8(bytes) ? undefined : "is not UTF-8, so some of its characters are lost",
    whole === undefined ? `is damaged: ${kept}` : undefined,
    ...records.map((record) => take(record, contents)),
  ];
}

/** Split as bytes, so that a character which was cut in two spoils only its own line. An indented list is one line. */
function linesOf(bytes: Buffer): string[] {
  const all = bytes.toString("latin1");
  return Array.isArray(parsed(bytes.toString().trim())) ? [all] : all.split(/\r\n?|\n/);
}

export function contentsOf(bytes: Buffer): Contents {
  const contents: Contents = { entities: [], relations: [], problems: [] };
  for (const [at, line] of linesOf(bytes).entries()) {
    for (const problem of new Set(problemsOf(Buffer.from(line, "latin1"), contents)))
      if (problem !== undefined) contents.problems.push(`Line ${at + 1} ${problem}.`);
  }
  return contents;
}
