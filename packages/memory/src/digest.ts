import { createHash } from "node:crypto";

/**
 * The first `length` characters of the SHA-256 of a value's JSON. Cursors and saved sessions hold such digests, so this
 * is a stored format. Unlike `canonicalHash`, it depends on the order of an object's fields.
 */
export function shortDigest(value: unknown, length: number): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("base64url").slice(0, length);
}
