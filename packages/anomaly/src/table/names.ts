import { Column, enlarged } from "./lists.js";

/** Enough look-ups for their cache misses to overlap, and few enough to stay in the cache themselves. */
export const BATCH_SIZE = 128;
const FIRST_BUCKETS = 16;
/** Longer names stay strings, which take half the memory and are rarely looked up twice. */
const MAX_PACKED_CHARS = 64;
/** A record is a name's number, its length, and then its characters, two to a word. */
const HEADER_WORDS = 2;
const MAX_TEXT_WORDS = MAX_PACKED_CHARS / 2;
/** Unknown to whoever wrote the trace, so that its names cannot be chosen to collide. No result depends on it. */
const SEED = Math.floor(Math.random() * 2 ** 30);

// Scratch for one batch. It is used without a pause, so all tables can share it.
const hashes = new Int32Array(BATCH_SIZE);
const packed = new Int32Array(BATCH_SIZE * MAX_TEXT_WORDS);
const fetched = new Int32Array(BATCH_SIZE);

function wordsOf({ length }: string): number {
  return length > MAX_PACKED_CHARS ? 0 : (length + 1) >> 1;
}

function packAndHash(text: string, item: number): void {
  const { length } = text;
  let at = item * MAX_TEXT_WORDS;
  let hash = (SEED + length) | 0;
  for (let index = 0; index < length; index += 2) {
    const word = text.charCodeAt(index) | (index + 1 < length ? text.charCodeAt(index + 1) << 16 : 0);
    if (length <= MAX_PACKED_CHARS) packed[at++] = word;
    hash = Math.imul(hash ^ word, 0x5bd1e995);
    hash = Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) ^ (hash >>> 13);
  }
  hashes[item] = hash;
}

/**
 * Gives each distinct string a number, from 0 up.
 *
 * A Map would do, but its cache misses, and the strings that it keeps alive, took a third of a large check. Here names
 * are packed side by side outside the collected heap, and looked up in batches.
 */
export class Names {
  /** Open addressing, at most half full. A bucket is a hash and where its record starts, or 0 for none. */
  #buckets = new Int32Array(2 * FIRST_BUCKETS);
  #records = new Int32Array(FIRST_BUCKETS);
  #end = 1;
  readonly #recordOf = new Column();
  readonly #long = new Map<number, string>();

  get size(): number {
    return this.#recordOf.length;
  }

  /** Appends the numbers of the first `count` texts, at most one batch, to `numbers`. */
  numberAll(texts: readonly string[], count: number, numbers: Column): void {
    for (let item = 0; item < count; item++) packAndHash(texts[item]!, item);
    // These two loops only fill the cache. No load waits for another, so the processor makes many at once.
    const [buckets, records] = [this.#buckets, this.#records];
    for (let item = 0; item < count; item++) fetched[item] = buckets[(hashes[item]! & (buckets.length - 2)) + 1]!;
    for (let item = 0; item < count; item++) fetched[item] = records[fetched[item]!]!;
    for (let item = 0; item < count; item++) numbers.push(this.#numberOf(texts[item]!, item));
  }

  textOf(number: number): string {
    const record = this.#recordOf.at(number);
    const length = this.#records[record + 1]!;
    if (length > MAX_PACKED_CHARS) return this.#long.get(number)!;
    let text = "";
    for (let index = 0; index < length; index++) {
      text += String.fromCharCode(this.#records[record + HEADER_WORDS + (index >> 1)]! >>> (16 * (index & 1)));
    }
    return text;
  }

  #numberOf(text: string, item: number): number {
    const hash = hashes[item]!;
    const buckets = this.#buckets;
    const mask = buckets.length - 2;
    let at = hash & mask;
    for (; buckets[at + 1] !== 0; at = (at + 2) & mask) {
      if (buckets[at] === hash && this.#holds(buckets[at + 1]!, text, item)) return this.#records[buckets[at + 1]!]!;
    }
    buckets[at] = hash;
    buckets[at + 1] = this.#end;
    return this.#addRecord(text, item);
  }

  #holds(record: number, text: string, item: number): boolean {
    const records = this.#records;
    if (records[record + 1] !== text.length) return false;
    for (let word = wordsOf(text) - 1; word >= 0; word--) {
      if (records[record + HEADER_WORDS + word] !== packed[item * MAX_TEXT_WORDS + word]) return false;
    }
    return text.length <= MAX_PACKED_CHARS || this.#long.get(records[record]!) === text;
  }

  #addRecord(text: string, item: number): number {
    const number = this.size;
    const record = this.#end;
    const words = wordsOf(text);
    this.#end += HEADER_WORDS + words;
    while (this.#end > this.#records.length) this.#records = enlarged(this.#records, Int32Array);
    const records = this.#records;
    records[record] = number;
    records[record + 1] = text.length;
    for (let word = 0; word < words; word++)
      records[record + HEADER_WORDS + word] = packed[item * MAX_TEXT_WORDS + word]!;
    if (text.length > MAX_PACKED_CHARS) this.#long.set(number, text);
    this.#recordOf.push(record);
    if (4 * this.size > this.#buckets.length) this.#growBuckets();
    return number;
  }

  #growBuckets(): void {
    const old = this.#buckets;
    const buckets = new Int32Array(2 * old.length);
    const mask = buckets.length - 2;
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue;
      let at = old[from]! & mask;
      while (buckets[at + 1] !== 0) at = (at + 2) & mask;
      buckets[at] = old[from]!;
      buckets[at + 1] = old[from + 1]!;
    }
    this.#buckets = buckets;
  }
}
