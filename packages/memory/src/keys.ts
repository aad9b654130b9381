// Keys, and ranges of them. Tools are stored in the same table as keys, behind a character that no key may have.

import type { OptionRule } from "@noclobber/errors";
import { compareCodePoints, quote } from "@noclobber/text";
import { invalidValue, NoclobberError } from "./errors.js";

/** A key has to fit in an entry of a PostgreSQL B-tree. */
export const MAX_KEY_BYTES = 1024;
/** A tool is stored under this prefix and its name. */
export const TOOL_PREFIX = "\x01";
/** A purged key's history is kept under an alias, which has this prefix. */
export const PURGED_PREFIX = "\x01\x01";
/** A prefix followed by this sorts after every key that has the prefix. */
export const MAX_KEY_SUFFIX = "\u{10ffff}".repeat(MAX_KEY_BYTES / 4 + 1);

/** The keys that start with `prefix`, are greater than `after`, and are not greater than `through`. */
export interface Range {
  readonly prefix: string;
  readonly after?: string | undefined;
  readonly through?: string | undefined;
}

export function isStorable(text: unknown): text is string {
  return typeof text === "string" && text.isWellFormed() && !text.includes("\0") && !text.includes(TOOL_PREFIX);
}

export function checkPrefix(prefix: string, name = "A prefix"): string {
  if (!isStorable(prefix)) throw invalidValue("invalid_key", name, "well-formed text with no U+0000 or U+0001", prefix);
  if (Buffer.byteLength(prefix) <= MAX_KEY_BYTES) return prefix;
  throw new NoclobberError(
    "too_large",
    `${name} can have ${MAX_KEY_BYTES} bytes, but ${quote(prefix)} has ${Buffer.byteLength(prefix)}. Shorten it.`,
  );
}

export function checkKey(key: string, name = "A key"): string {
  if (key === "") throw invalidValue("invalid_key", name, "some text", key);
  return checkPrefix(key, name);
}

export function checkKeys(keys: readonly string[]): string[] {
  if (!Array.isArray(keys)) throw invalidValue("invalid_key", "keys", "a list", keys);
  return Array.from(keys, (key) => checkKey(key));
}

/** The rule for the name of an agent, a model, a lane or a task. */
export const NAME: OptionRule = {
  expected: `text of 1 to ${MAX_KEY_BYTES} bytes`,
  accepts: (value) => isStorable(value) && value !== "" && Buffer.byteLength(value) <= MAX_KEY_BYTES,
};

export function toolKey(name: string): string {
  return TOOL_PREFIX + checkKey(name, "A tool's name");
}

export function isTool(storedKey: string): boolean {
  return storedKey.startsWith(TOOL_PREFIX) && !storedKey.startsWith(PURGED_PREFIX);
}

/** The key, or the tool's name, as the user knows it. */
export function displayName(storedKey: string): string {
  if (storedKey.startsWith(PURGED_PREFIX)) return `(purged ${storedKey.slice(PURGED_PREFIX.length)})`;
  return isTool(storedKey) ? storedKey.slice(TOOL_PREFIX.length) : storedKey;
}

/** The least and the greatest text that a key in the range can be. */
export function keyBounds({ prefix, after, through }: Range): [from: string, to: string] {
  // U+0002 is the least character that a key can have. Starting there leaves out tools and purged keys' aliases.
  const first = prefix === "" || prefix === TOOL_PREFIX ? `${prefix}\x02` : prefix;
  return [after === undefined ? first : `${after}\x01`, through ?? prefix + MAX_KEY_SUFFIX];
}

export function isWithin(range: Range, key: string): boolean {
  if (!key.startsWith(range.prefix)) return false;
  const [from, to] = keyBounds(range);
  return compareCodePoints(from, key) <= 0 && compareCodePoints(key, to) <= 0;
}

/** The least and the greatest text that a key in any of the ranges can be. */
export function coveringBounds(ranges: readonly Range[]): [from: string, to: string] {
  return ranges
    .map(keyBounds)
    .reduce(([from, to], [first, last]) => [
      compareCodePoints(first, from) < 0 ? first : from,
      compareCodePoints(last, to) > 0 ? last : to,
    ]);
}
