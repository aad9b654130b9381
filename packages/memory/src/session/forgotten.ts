// The keys that a session saw present and has since forgotten, as a Bloom filter. It has a fixed size, and its only
// mistake is to name a key that was never added, which costs a conflict and loses nothing. The layout is a stored format.
import { createHash } from "node:crypto";

/** After 2,000 forgotten keys, 1 new key in 200 is mistaken for one of them. */
export const FILTER_BYTES = 4096;
const BITS_PER_KEY = 3;

/** The filter's bits, or null while nothing is forgotten. A filter is never changed in place. */
export type ForgottenFilter = Buffer | null;

function bitsOf(key: string): { byte: number; mask: number }[] {
  const hash = createHash("sha256").update(key).digest();
  return Array.from({ length: BITS_PER_KEY }, (_, index) => {
    const bit = hash.readUInt32BE(4 * index) % (8 * FILTER_BYTES);
    return { byte: bit >> 3, mask: 1 << (bit & 7) };
  });
}

export function withForgotten(filter: ForgottenFilter, keys: readonly string[]): ForgottenFilter {
  if (keys.length === 0) return filter;
  const grown = filter === null ? Buffer.alloc(FILTER_BYTES) : Buffer.from(filter);
  for (const { byte, mask } of keys.flatMap(bitsOf)) grown.writeUInt8(grown.readUInt8(byte) | mask, byte);
  return grown;
}

export function mayBeForgotten(filter: ForgottenFilter, key: string): boolean {
  return filter !== null && bitsOf(key).every(({ byte, mask }) => (filter.readUInt8(byte) & mask) !== 0);
}

export function unionOfForgotten(first: ForgottenFilter, second: ForgottenFilter): ForgottenFilter {
  if (first === null || second === null) return first ?? second;
  return Buffer.from(first.map((byte, index) => byte | second.readUInt8(index)));
}
