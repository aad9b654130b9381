// How one value differs from another, in lines that a person can read and a model can apply to the value that it holds.

import { isRecord } from "@noclobber/errors";
import { diffLines, splitLines } from "@noclobber/merge";
import { pluralize, truncate } from "@noclobber/text";
import type { Json } from "../values.js";

type JsonObject = { [field: string]: Json };

/** An excerpt starts this many characters before the first difference between two long texts. */
const CONTEXT_LENGTH = 20;

function isObject(value: Json | undefined): value is JsonObject {
  return isRecord(value);
}

function fieldOf(object: JsonObject, name: string): Json | undefined {
  return Object.hasOwn(object, name) ? object[name] : undefined;
}

/** About `width` characters of a text, from just before it first differs from the text that it replaces or is replaced by. */
function excerpt(text: string, counterpart: string | undefined, width: number): string {
  if (text.length <= width) return text;
  let shared = 0;
  while (shared < text.length && text[shared] === counterpart?.[shared]) shared++;
  if (shared <= CONTEXT_LENGTH) return truncate(text, width);
  return `…${truncate(text.slice(shared - CONTEXT_LENGTH).toWellFormed(), width)}`;
}

/**
 * Compares the items of two lists, or the lines of two texts. Each is numbered from 1, in the value that it belongs to.
 */
function partDifferences(place: string, before: readonly Json[], after: readonly Json[], width: number): string[] {
  const oldParts = before.map((part) => JSON.stringify(part));
  const newParts = after.map((part) => JSON.stringify(part));
  const numbered = (sign: string, start: number, parts: string[], counterparts: string[]): string[] =>
    parts.map((part, index) => `${sign} ${place} ${start + index + 1}: ${excerpt(part, counterparts[index], width)}`);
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
  const old = JSON.stringify(before);
  const fresh = JSON.stringify(after);
  if (old === fresh) return [];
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
    ...(before === undefined ? [] : [`- ${label}${excerpt(old, fresh, width)}`]),
    ...(after === undefined ? [] : [`+ ${label}${excerpt(fresh, old, width)}`]),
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
  const all = differenceAt("", before, after, width);
  return all.length <= lines ? all : [...all.slice(0, lines), `… and ${pluralize(all.length - lines, "more line")}`];
}
