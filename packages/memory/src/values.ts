// Checks that a value is JSON that the store can hold, and gives the text by which a search finds it.
import { describeValue } from "@noclobber/errors";
import { pluralize, truncate } from "@noclobber/text";
import { NoclobberError } from "./errors.js";

/** What the store holds. */
export type Json = null | boolean | number | string | Json[] | { [field: string]: Json };

/** Values are bounded because each is parsed, indexed and shown in a conflict as a whole. */
export const MAX_VALUE_BYTES = 2 ** 22;
const MAX_DEPTH = 100;
/** One UTF-16 unit takes at most this many bytes of UTF-8, so a short text needs no counting. */
const MAX_BYTES_PER_UNIT = 3;
/** An error shows this much of the path to the field that is wrong. */
const MAX_SHOWN_PATH_STEPS = 8;

function describeType(value: unknown): string {
  if (typeof value === "bigint") return "a BigInt";
  return typeof value === "object" ? `an instance of ${value?.constructor?.name}` : describeValue(value);
}

function isPlainObject(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  // Another realm's objects have another Object.prototype.
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

export function tooLarge(what: string): NoclobberError {
  return new NoclobberError(
    "too_large",
    `${what} is over ${pluralize(MAX_VALUE_BYTES, "byte")}. Split it over more keys.`,
  );
}

export function checkSize(text: string, what: () => string): string {
  if (text.length * MAX_BYTES_PER_UNIT > MAX_VALUE_BYTES && Buffer.byteLength(text) > MAX_VALUE_BYTES)
    throw tooLarge(what());
  return text;
}

/** `value` as JSON text. An `undefined` field is left out. Anything else that JSON would drop or change is refused. */
export function toJson(value: unknown, what: () => string): string {
  const path: (string | number)[] = [];
  // A structure that shares its parts can be small in memory and vast as text. The budget ends the walk of such a one.
  let budget = MAX_VALUE_BYTES;
  const refuse = (problem: string): never => {
    const where = path.length === 0 ? "" : ` at ${path.slice(0, MAX_SHOWN_PATH_STEPS).join(".")}`;
    throw new NoclobberError(
      "invalid_value",
      `${what()} ${problem}${where}, which JSON cannot hold. Convert it first.`,
    );
  };
  const visit = (part: unknown): void => {
    budget -= typeof part === "string" ? part.length + 2 : 1;
    if (budget < 0) throw tooLarge(what());
    if (part === null || typeof part === "string" || typeof part === "boolean" || Number.isFinite(part)) return;
    const isList = Array.isArray(part);
    if (!isList && !(typeof part === "object" && isPlainObject(part))) refuse(`has ${describeType(part)}`);
    if (path.length >= MAX_DEPTH) refuse(`has a cycle, or over ${MAX_DEPTH} levels,`);
    for (const name of isList ? part.keys() : Object.keys(part as object)) {
      const member = (part as Record<string | number, unknown>)[name];
      budget -= isList ? 0 : (name as string).length;
      if (member === undefined && !isList) continue;
      path.push(name);
      visit(member);
      path.pop();
    }
  };
  visit(value);
  return checkSize(JSON.stringify(value), what);
}

const STRING_OR_LONG_INTEGER = /"[^"\\]*(?:\\.[^"\\]*)*"|(?<![\d.eE+-])-?\d{16,}(?![\d.eE])/g;

/** `JSON.parse`, but an integer that it would round, such as a long id, is an error too. */
export function parseExactly(text: string): unknown {
  const value = JSON.parse(text);
  if (!/\d{16}/.test(text)) return value;
  for (const [token] of text.matchAll(STRING_OR_LONG_INTEGER)) {
    if (!token.startsWith('"') && String(Number(token)) !== token)
      throw new SyntaxError(`the number ${truncate(token)} would be rounded, so it needs quotes`);
  }
  return value;
}

/** The text that a value is searched by: a line for each string, number and boolean, after the name of its field. */
export function valueAsText(value: Json): { text: string; hasWords: boolean } {
  const lines: string[] = [];
  let hasWords = false;
  const visit = (part: Json, label: string): void => {
    if (typeof part !== "object" || part === null) {
      hasWords ||= typeof part === "string" && part.trim() !== "";
      lines.push(label + part);
    } else if (Array.isArray(part)) {
      if (label !== "") lines.push(label.trimEnd());
      for (const item of part) visit(item, "");
    } else {
      if (label !== "") lines.push(label.trimEnd());
      for (const [name, field] of Object.entries(part)) visit(field, `${name}: `);
    }
  };
  visit(value, "");
  return { text: lines.join("\n"), hasWords };
}
