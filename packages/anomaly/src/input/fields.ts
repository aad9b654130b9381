// Reads and validates the single fields of an op's record.
import { describeValue, isRecord } from "@noclobber/errors";
import { quote } from "@noclobber/text";
import { type InputLocation, inputError, type NoclobberError } from "../errors.js";
import type { Effect } from "../op.js";
import type { KeyRange } from "../trace.js";

const EMPTY_LIST: readonly never[] = [];
/** Up to this length, comparing every pair is quicker than building a Set. */
const MAX_PAIRWISE_LENGTH = 8;

/** The error for a field whose value has the wrong type. */
export function wrongTypeError(
  field: string,
  expected: string,
  value: unknown,
  location: InputLocation,
): NoclobberError {
  const problem = `"${field}" must be ${expected}, but it is ${describeValue(value)}.`;
  return inputError("invalid_field", location, problem, field);
}

/** The error for a list or an object that holds a value of the wrong type. */
function wrongEntryError(field: string, expected: string, entry: unknown, location: InputLocation): NoclobberError {
  const problem = `"${field}" must hold ${expected}, but it holds ${describeValue(entry)}.`;
  return inputError("invalid_field", location, problem, field);
}

export function isAbsent(value: unknown): value is null | undefined {
  return value === undefined || value === null;
}

function readList(value: unknown, field: string, location: InputLocation): readonly unknown[] {
  if (Array.isArray(value)) return value;
  if (isAbsent(value)) return EMPTY_LIST;
  if (value instanceof Set) return [...value];
  throw wrongTypeError(field, "a list", value, location);
}

function distinct(list: readonly string[]): readonly string[] {
  if (list.length > MAX_PAIRWISE_LENGTH) return [...new Set(list)];
  for (let index = 1; index < list.length; index++) {
    for (let earlier = 0; earlier < index; earlier++) if (list[earlier] === list[index]) return [...new Set(list)];
  }
  return list;
}

/** Reads the name of an op or an agent, which may be written as an integer. */
export function readName(value: unknown, field: string, location: InputLocation): string | null {
  if (typeof value === "string") return value;
  if (isAbsent(value)) return null;
  if (Number.isSafeInteger(value)) return String(value);
  throw wrongTypeError(field, "a string or an integer", value, location);
}

/** Reads a list of op names, and drops repeats. */
export function readNames(value: unknown, field: string, location: InputLocation): readonly string[] {
  const list = readList(value, field, location);
  if (list.length === 0) return EMPTY_LIST;
  const names: string[] = [];
  for (const entry of list) {
    if (typeof entry === "string") names.push(entry);
    else if (Number.isSafeInteger(entry)) names.push(String(entry));
    else throw wrongEntryError(field, "strings, or integers below 2^53", entry, location);
  }
  return distinct(names);
}

/** Reads a list of keys or tools, and drops repeats. */
export function readKeys(value: unknown, field: string, location: InputLocation): readonly string[] {
  if (value === undefined) return EMPTY_LIST;
  const list = readList(value, field, location);
  for (let index = 0; index < list.length; index++) {
    if (typeof list[index] !== "string") throw wrongEntryError(field, "strings", list[index], location);
  }
  return distinct(list as readonly string[]);
}

/** Reads the value of each of `cells`. It is undefined where the op recorded none. */
export function readValues(
  value: unknown,
  field: string,
  cells: readonly string[],
  location: InputLocation,
): (string | undefined)[] {
  if (!isRecord(value)) throw wrongTypeError(field, "an object of cells and their values", value, location);
  return cells.map((cell) => {
    const cellValue = Object.hasOwn(value, cell) ? value[cell] : undefined;
    if (cellValue === undefined || typeof cellValue === "string") return cellValue;
    throw wrongEntryError(field, `a string for ${quote(cell)}`, cellValue, location);
  });
}

export function readEffects(value: unknown, field: string, location: InputLocation): readonly Effect[] {
  const list = readList(value, field, location);
  for (const entry of list) {
    const isPair = Array.isArray(entry) && entry.length === 2 && entry.every((part) => typeof part === "string");
    if (!isPair) throw wrongEntryError(field, "[cell, value] pairs of strings", entry, location);
  }
  return list as readonly Effect[];
}

function isBound(value: unknown): value is string | null | undefined {
  return isAbsent(value) || typeof value === "string";
}

/** Reads the ranges of keys that an op listed. */
export function readRanges(value: unknown, field: string, location: InputLocation): readonly KeyRange[] {
  if (value === undefined) return EMPTY_LIST;
  return readList(value, field, location).map((entry) => {
    const range: Record<string, unknown> = isRecord(entry) ? entry : {};
    const { prefix, after, through } = range;
    if (typeof prefix !== "string" || !isBound(after) || !isBound(through))
      throw wrongEntryError(
        field,
        'objects with a "prefix", and perhaps "after" and "through", all strings',
        entry,
        location,
      );
    return { prefix, ...(!isAbsent(after) && { after }), ...(!isAbsent(through) && { through }) };
  });
}

interface Searches {
  /** The keys that any of the searches would match. */
  readonly matches: readonly string[];
  readonly count: number;
  /** How many of the searches do not say which keys they would match. */
  readonly unjudged: number;
}

const NO_SEARCHES: Searches = { matches: EMPTY_LIST, count: 0, unjudged: 0 };

export function readSearches(value: unknown, field: string, location: InputLocation): Searches {
  if (value === undefined) return NO_SEARCHES;
  const searches = readList(value, field, location).map((entry) => {
    if (!isRecord(entry)) throw wrongEntryError(field, "objects", entry, location);
    return entry;
  });
  return {
    matches: searches.flatMap(({ matches }) => readKeys(matches, `${field}.matches`, location)),
    count: searches.length,
    unjudged: searches.filter(({ matches }) => isAbsent(matches)).length,
  };
}
