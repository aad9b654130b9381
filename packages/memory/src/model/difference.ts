// How one value differs from another, in lines that a person can read and a model can apply to the value that it holds.

import { isRecord } from "@noclobber/errors";
import { diffLines, splitLines } from "@noclobber/merge";
import { pluralize, truncate } from "@noclobber/text";
import type { Json } from "../values.js";

type JsonObject = { [field: string]: Json };

/** An excerpt starts this many characters before the first difference between two long texts. */
const CONTEXT_CHARS = 20;

function isObject(value: Json | undefined): value is JsonObject {
  return isRecord(value);
}

function fieldOf(object: JsonObject, name: string): Json | undefined {
  return Object.hasOwn(object, name) ? object[name] : undefined;
}

/** About `width` characters of a text, from just before it first differs from the text that it replaces or is replaced by. */
function excerpt(text: string, counterpart: string | undefined, width: number): string {
  if (text.length <= width) return text;
  let sharedLength = 0;
  while (sharedLength < text.length && text[sharedLength] === counterpart?.[sharedLength]) sharedLength++;
  if (sharedLength <= CONTEXT_CHARS) return truncate(text, width);
  return `…${truncate(text.slice(sharedLength - CONTEXT_CHARS).toWellFormed(), width)}`;
}

/**
 * Compares the items of two lists, or the lines of two texts. Each is numbered from 1, in the value that it belongs to.
 */
function partDifferences(label: string, before: readonly Json[], after: readonly Json[], width: number): string[] {
  const oldParts = before.map((part) => JSON.stringify(part));
  const newParts = after.map((part) => JSON.stringify(part));
  const numbered = (sign: string, start: number, parts: string[], counterparts: string[]): string[] =>
    parts.map((part, index) => `${sign} ${label} ${start + index + 1}: ${excerpt(part, counterparts[index], width)}`);
  return diffLines(oldParts, newParts).flatMap(({ beforeStart, beforeLength, afterStart, afterLength }) => {
    const removed = oldParts.slice(beforeStart, beforeStart + beforeLength);
    const added = newParts.slice(afterStart, afterStart + afterLength);
    return [...numbered("-", beforeStart, removed, added), ...numbered("+", afterStart, added, removed)];
  });
}

function differenceAt(path: string, before: Json | undefined, after: Json | undefined, width: number): string[] {
  if (isObject(before) && isObject(after)) {
    const names = new Set([...Object.keys(before), ...Object.keys(after)]);
    return [...names].flatMap((name) => {
      const step = /^\w+$/.test(name) ? `.${name}` : `[${JSON.stringify(name)}]`;
      return differenceAt(path + step, fieldOf(before, name), fieldOf(after, name), width);
    });
  }
  const oldJson = JSON.stringify(before);
  const newJson = JSON.stringify(after);
  if (oldJson === newJson) return [];
  if (Array.isArray(before) && Array.isArray(after))
    return partDifferences(`${path} item`.trimStart(), before, after, width);
  if (typeof before === "string" && typeof after === "string") {
    const oldLines = splitLines(before);
    const newLines = splitLines(after);
    if (oldLines.length + newLines.length > 2)
      return partDifferences(`${path} line`.trimStart(), oldLines, newLines, width);
  }
  const label = path === "" ? "" : `${path}: `;
  return [
    ...(before === undefined ? [] : [`- ${label}${excerpt(oldJson, newJson, width)}`]),
    ...(after === undefined ? [] : [`+ ${label}${excerpt(newJson, oldJson, width)}`]),
  ];
}

/** How much of a difference is shown. By default, all of it. */
export interface DifferenceLimits {
  /** A longer field, item or line is cut to the part that differs. */
  readonly width?: number;
  /** Past this many, one more line counts the rest. */
  readonly lines?: number;
}

/** A line for each field, item or line of text that was removed (`-`) or added (`+`). Values stay quoted as JSON. */
export function differenceOf(
  before: Json | undefined,
  after: Json | undefined,
  { width = Infinity, lines = Infinity }: DifferenceLimits = {},
): string[] {
  const differences = differenceAt("", before, after, width);
  return differences.length <= lines
    ? differences
    : [...differences.slice(0, lines), `… and ${pluralize(differences.length - lines, "more line")}`];
}
