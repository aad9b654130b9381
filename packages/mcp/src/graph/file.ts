// Parses the reference server's file, which has a JSON record on each line. Its parallel writes can damage the file, so
// every record that is intact is kept, and the rest is reported.
import { isUtf8 } from "node:buffer";
import type { Entity, Relation } from "./layout.js";

export interface GraphFile {
  readonly entities: Entity[];
  readonly relations: Relation[];
  readonly problems: string[];
}

/**
 * Matches where one record follows another on the same line. It cannot match inside a string, where the quote would be
 * escaped.
 */
const RECORD_START = /(?=\{\s*"type"\s*:)|(?<=\})(?=\{"\w)/;
const STRING_OR_BRACE = /"[^"\\]*(?:\\.[^"\\]*)*"?|[{}]/g;

function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/**
 * Cuts a text after the brace that closes its first object. Overlapping writes can leave the end of an older line
 * there.
 */
function cutAfterFirstObject(piece: string): string {
  let depth = 0;
  for (const { 0: token, index } of piece.matchAll(STRING_OR_BRACE)) {
    if (token === "{") depth++;
    else if (token === "}") depth--;
    if (depth === 0) return piece.slice(0, index + token.length);
  }
  return piece;
}

function isText(value: unknown): value is string {
  return typeof value === "string";
}

function toText(value: unknown): string {
  return isText(value) ? value : JSON.stringify(value);
}

/** Adds a record to the entities or the relations, if it can be used. Returns what is wrong with it, if anything. */
function addRecord(record: unknown, { entities, relations }: GraphFile): string | undefined {
  const { type, name, entityType, observations, from, to, relationType } = Object(record);
  const kind = String(type).trim().toLowerCase();
  if (kind === "relation") {
    if (![from, to, relationType].every(isText))
      return 'is a relation that lacks "from", "to" or "relationType", and was left out';
    relations.push({ from, to, relationType });
    return undefined;
  }
  if (kind !== "entity") return 'has no "type" of entity or relation, and was left out';
  if (!isText(name)) return 'is an entity with no "name", and was left out';
  entities.push({ name, entityType: toText(entityType ?? ""), observations: [observations ?? []].flat().map(toText) });
  return isText(entityType) ? undefined : 'is an entity whose "entityType" is missing or no text; it was kept';
}

/** The records that are intact in a line that is not valid JSON. */
function salvageRecords(line: string): unknown[] {
  const pieces = line.split(RECORD_START).map((piece) => tryParseJson(cutAfterFirstObject(piece)));
  return pieces.filter((piece) => typeof piece === "object");
}

function describeDamage(salvagedCount: number): string {
  if (salvagedCount === 0) return "is damaged: nothing in it is whole";
  const records = salvagedCount === 1 ? "1 whole record" : `${salvagedCount} whole records`;
  return `is damaged: ${records} in it could be read`;
}

/** Adds a line's records to `contents`, and returns the line's problems. */
function addLine(bytes: Buffer, contents: GraphFile): Set<string> {
  const problems = new Set<string>();
  // `trim` drops a byte order mark too.
  const line = bytes.toString().trim();
  if (line === "") return problems;
  if (!isUtf8(bytes)) problems.add("is not UTF-8, so some of its characters are lost");
  const json = tryParseJson(line);
  const records = json === undefined ? salvageRecords(line) : [json].flat();
  if (json === undefined) problems.add(describeDamage(records.length));
  for (const record of records) {
    const problem = addRecord(record, contents);
    if (problem !== undefined) problems.add(problem);
  }
  return problems;
}

/**
 * Splits the file into lines of Latin-1, which keeps each byte as it is. So a character that was cut in two spoils only
 * its own line. A file that is one JSON list counts as one line, even if it is indented.
 */
function splitLines(bytes: Buffer): string[] {
  const text = bytes.toString("latin1");
  return Array.isArray(tryParseJson(bytes.toString().trim())) ? [text] : text.split(/\r\n?|\n/);
}

export function parseGraphFile(bytes: Buffer): GraphFile {
  const contents: GraphFile = { entities: [], relations: [], problems: [] };
  for (const [index, line] of splitLines(bytes).entries()) {
    const problems = addLine(Buffer.from(line, "latin1"), contents);
    for (const problem of problems) contents.problems.push(`Line ${index + 1} ${problem}.`);
  }
  return contents;
}
