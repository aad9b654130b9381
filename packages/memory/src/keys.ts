// Keys, and ranges of them. Tools are stored in the same table as keys, behind a character that no key may have.

import type { OptionRule } from "@noclobber/errors";
import { compareCodePoints, quote } from "@noclobber/text";
import { invalidValue, NoclobberError } from "./errors.js";

/** A key has to fit in an entry of a PostgreSQL B-tree. */
export const MAX_KEY_BYTES = 1024;
/** A tool is stored under this prefix and its name. */
export const TOOL = "\x01";
/** A purged key's history is kept under an alias, which has this prefix. */
export const PURGED = "\x01\x01";
/** A prefix followed by this sorts after every key that has the prefix. */
export const LAST = "\u{10ffff}".repeat(MAX_KEY_BYTES / 4 + 1);

/** The keys that start with `prefix`, are greater than `after`, and are not greater than `through`. */
export interface Range {
  readonly prefix: string;
  readonly after?: string | undefined;
  readonly through?: string | undefined;
}

export function isStorable(text: unknown): text is string {
  return typeof text === "string" && text.isWellFormed() && !text.includes("\0") && !text.includes(TOOL);
}

export function checkedPrefix(prefix: string, name = "A prefix"): string {
  if (!isStorable(prefix)) throw invalidValue("invalid_key", name, "well-formed text with no U+0000 or U+0001", prefix);
  if (Buffer.byteLength(prefix) <= MAX_KEY_BYTES) return prefix;
  throw new NoclobberError(
    "too_large",
    `${name} can have ${MAX_KEY_BYTES} bytes, but ${quote(prefix)} has ${Buffer.byteLength(prefix)}. Shorten it.`,
  );
}

export function checkedKey(key: string, name = "A key"): string {
  if (key === "") throw invalidValue("invalid_key", name, "some text", key);
  return checkedPrefix(key, name);
}

export function checkedKeys(keys: readonly string[]): string[] {
  if (!Array.isArray(keys)) throw invalidValue("invalid_key", "keys", "a list", keys);
  return Array.from(keys, (key) => checkedKey(key));
}

/** The rule for the name of an agent, a model, a lane or a task. */
export const NAME: OptionRule = {
  expected: `text of 1 to ${MAX_KEY_BYTES} bytes`,
  accepts: (value) => isStorable(value) && value !== "" && Buffer.byteLength(value) <= MAX_KEY_BYTES,
};

export function toolKey(name: string): string {
  return TOOL + checkedKey(name, "A tool's name");
}

export function isTool(stored: string): boolean {
  return stored.startsWith(TOOL) && !stored.startsWith(PURGED);
}

/** The key, or the tool's name, as the user knows it. */
export function nameOf(stored: string): string {
  if (stored.startsWith(PURGED)) return `(purged ${stored.slice(PURGED.length)})`;
  return isTool(stored) ? stored.slice(TOOL.length) : stored;
}

/** The least and the greatest text that a key in the range can be. */
export function boundsOf({ prefix, after, through }: Range): [from: string, to: string] {
  // U+0002 is the least character that a key can have. Starting there leaves out tools and purged keys' aliases.
  const first = prefix === "" || prefix === TOOL ? `${prefix}\x02` : prefix;
  return [after === undefined ? first : `${after}\x01`, through ?? prefix + LAST];
}

export function isWithin(range: Range, key: string): boolean {
  if (!key.startsWith(range.prefix)) return false;
  const [from, to] = boundsOf(range);
  return compareCodePoints(from, key) <= 0 && compareCodePoints(key, to) <= 0;
}

/** The least and the greatest text that a key in any of the ranges can be. */
export function coveringBounds(ranges: readonly Range[]): [from: string, to: string] {
  return ranges
    .map(boundsOf)
    .reduce(([from, to], [first, last]) => [
      compareCodePoints(first, from) < 0 ? first : from,
      compareCodePoints(last, to) > 0 ? last : to,
    ]);
}
