// The names of scopes. A scope inside another has both names, joined by a character that no name may have.
import { createHash } from "node:crypto";
import { NoclobberError } from "./errors.js";
import { checkKey, MAX_KEY_BYTES, MAX_KEY_SUFFIX } from "./keys.js";

export const DEFAULT_SCOPE = "";
export const SCOPE_SEPARATOR = "\x01";

function prefixOf(outer: string): string {
  return outer === DEFAULT_SCOPE ? "" : outer + SCOPE_SEPARATOR;
}

/** The full name of the scope whose path from `outer` is `relative`. */
export function joinScopes(outer: string, relative: string): string {
  const fullName = prefixOf(outer) + relative;
  if (Buffer.byteLength(fullName) <= MAX_KEY_BYTES) return fullName;
  throw new NoclobberError("too_large", `The names of nested scopes can have ${MAX_KEY_BYTES} bytes in all.`);
}

export function innerScope(outer: string, name: string): string {
  return joinScopes(outer, checkKey(name, "A scope's name"));
}

export function relativeScope(outer: string, fullName: string): string {
  return fullName.slice(prefixOf(outer).length);
}

/** The least and the greatest full name that a scope inside `outer` can have. */
export function boundsOfScopesUnder(outer: string): [from: string, to: string] {
  return [`${prefixOf(outer)}\x02`, prefixOf(outer) + MAX_KEY_SUFFIX];
}

/**
 * The tag that goes before each of a scope's words in a text index, so that a search need not pass over other scopes'
 * words. If two scopes happen to share a tag, neither sees the other's keys. The tag is a stored format.
 */
export function scopeTag(scope: string): string {
  return scope === DEFAULT_SCOPE ? "" : createHash("sha256").update(scope).digest("hex").slice(0, 12).toUpperCase();
}
