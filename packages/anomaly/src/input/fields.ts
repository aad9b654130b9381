import { describeValue } from "@noclobber/errors";
import { quote } from "@noclobber/text";
import { inputError, type NoclobberError, type Place } from "../errors.js";
import type { Effect } from "../op.js";

const NONE: readonly never[] = [];
/** Up to this length, comparing every pair is quicker than building a Set. */
const SHORT_LIST = 8;

export function wrongType(field: string, expected: string, value: unknown, place: Place): NoclobberError {
  return inputError(
    "invalid_field",
    place,
    `"${field}" must be ${expected}, but it is ${describeValue(value)}.`,
    field,
  );
}

export function wrongEntry(field: string, expected: string, entry: unknown, place: Place): NoclobberError {
  return inputError(
    "invalid_field",
    place,
    `"${field}" must hold ${expected}, but it holds ${describeValue(entry)}.`,
    field,
  );
}

export function isAbsent(value: unknown): value is null | undefined {
  return value === undefined || value === null;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function listOf(value: unknown, field: string, place: Place): readonly unknown[] {
  if (Array.isArray(value)) return value;
  if (isAbsent(value)) return NONE;
  if (value instanceof Set) return [...value];
  throw wrongType(field, "a list", value, place);
}

function distinct(list: readonly string[]): readonly string[] {
  if (list.length > SHORT_LIST) return [...new Set(list)];
  for (let index = 1; index < list.length; index++) {
    for (let earlier = 0; earlier < index; earlier++) if (list[earlier] === list[index]) return [...new Set(list)];
  }
  return list;
}

/** The name of an op or an agent, which may be written as an integer. */
export function readName(value: unknown, field: string, place: Place): string | null {
  if (typeof value === "string") return value;
  if (isAbsent(value)) return null;
  if (Number.isSafeInteger(value)) return String(value);
  throw wrongType(field, "a string or an integer", value, place);
}

/** A set of op names. */
export function readNames(value: unknown, field: string, place: Place): readonly string[] {
  const list = listOf(value, field, place);
  if (list.length === 0) return NONE;
  const names: string[] = [];
  for (const entry of list) {
    if (typeof entry === "string") names.push(entry);
    else if (Number.isSafeInteger(entry)) names.push(String(entry));
    else throw wrongEntry(field, "strings, or integers below 2^53", entry, place);
  }
  return distinct(names);
}

/** A set of keys or tools. */
export function readKeys(value: unknown, field: string, place: Place): readonly string[] {
  if (value === undefined) return NONE;
  const list = listOf(value, field, place);
  for (let index = 0; index < list.length; index++) {
    if (typeof list[index] !== "string") throw wrongEntry(field, "strings", list[index], place);
  }
  return distinct(list as readonly string[]);
}

/** The value of each of `cells`, or undefined where the op recorded none. */
export function readValues(
  value: unknown,
  field: string,
  cells: readonly string[],
  place: Place,
): (string | undefined)[] {
  if (!isRecord(value)) throw wrongType(field, "an object of cells and their values", value, place);
  return cells.map((cell) => {
    const held = Object.hasOwn(value, cell) ? value[cell] : undefined;
    if (held === undefined || typeof held === "string") return held;
    throw wrongEntry(field, `a string for ${quote(cell)}`, held, place);
  });
}

export function readEffects(value: unknown, field: string, place: Place): readonly Effect[] {
  const list = listOf(value, field, place);
  for (const entry of list) {
    const isPair = Array.isArray(entry) && entry.length === 2 && entry.every((part) => typeof part === "string");
    if (!isPair) throw wrongEntry(field, "[cell, value] pairs of strings", entry, place);
  }
  return list as readonly Effect[];
}
