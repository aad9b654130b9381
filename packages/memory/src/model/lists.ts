// Keeps an append cheap, however long its list is. An append stores only its own items and, once the list is long,
// embeds only those.
import { MAX_EMBEDDED_CHARS, type VersionHeader } from "./version.js";

/**
 * The whole value is stored again each time it has grown by this factor. A read then joins at most a third of the
 * items, and all the copies together take three times the list's size.
 */
const GROWTH_FACTOR = 1.5;

/**
 * A unit vector, and the length of the sum that it was scaled from. If `weight` is null, it is estimated from the
 * text's size.
 */
export interface WeightedVector {
  readonly vector: Float32Array;
  readonly weight: number | null;
}

/** A short list is embedded whole. */
export function isShortList(bytes: number | null): boolean {
  return bytes !== null && bytes <= MAX_EMBEDDED_CHARS;
}

/** Whether an append takes a list past a power of `GROWTH_FACTOR`, so that the whole value is to be stored again. */
export function isDueForCopy(oldBytes: number, newBytes: number): boolean {
  const stepOf = (bytes: number): number => Math.floor(Math.log(bytes) / Math.log(GROWTH_FACTOR));
  return stepOf(newBytes) > stepOf(oldBytes);
}

/** Whether a version's header alone shows that it holds a list in `field` or, with no field, that it is a list. */
export function isListAt(version: VersionHeader, field: string | undefined): boolean {
  return version.list_bytes !== null && version.list_field === (field ?? null);
}

/** The size of a list that is not empty, after the items of `delta` are added. Two brackets become a comma. */
export function bytesAfterAppend(oldBytes: number, delta: string): number {
  return oldBytes + Buffer.byteLength(delta) - 1;
}

/** A sum of word vectors grows about as the square root of the text's length, so that is a part's weight. */
function weightOf(size: number): number {
  return Math.sqrt(Math.min(size, MAX_EMBEDDED_CHARS));
}

/** A long list's vector is the weighted mean of its parts', so it does not depend on the order of the appends. */
export function addToMeanVector(
  list: WeightedVector,
  listSize: number,
  part: Float32Array,
  partSize: number,
): WeightedVector {
  const listWeight = list.weight ?? weightOf(listSize);
  const partWeight = weightOf(partSize);
  const sum = part.map((value, index) => value * partWeight + (list.vector[index] as number) * listWeight);
  const weight = Math.sqrt(sum.reduce((squares, value) => squares + value * value, 0));
  return { vector: sum.map((value) => value / (weight || 1)), weight };
}
