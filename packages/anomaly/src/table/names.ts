import { Column, grow } from "./lists.js";

/** A batch has enough look-ups for their cache misses to overlap, and is small enough to stay in the cache. */
export const BATCH_SIZE = 128;
const INITIAL_BUCKETS = 16;
/** Longer names stay strings, which take half the memory and are rarely looked up twice. */
const MAX_PACKED_CHARS = 64;
/** A record is a name's number, its length, and then its characters, two to a word. */
const HEADER_WORDS = 2;
/** Records start at word 1, because 0 marks an empty bucket. */
const FIRST_RECORD = 1;
const MAX_TEXT_WORDS = MAX_PACKED_CHARS / 2;
/** The seed is random, so that a trace cannot hold names chosen to collide. No result depends on it. */
const SEED = Math.floor(Math.random() * 2 ** 30);

// Scratch space for one batch. A batch is processed synchronously, so all interners can share it.
const hashes = new Int32Array(BATCH_SIZE);
const packed = new Int32Array(BATCH_SIZE * MAX_TEXT_WORDS);
const lengths = new Int32Array(BATCH_SIZE);
/** Set only for the names that are too long to pack. */
const longTexts = new Array<string>(BATCH_SIZE).fill("");
const fetched = new Int32Array(BATCH_SIZE);

/** The contents of a `NameInterner` as plain data, which a thread can post. */
export interface InternerData {
  readonly count: number;
  readonly records: Int32Array;
  readonly long: ReadonlyMap<number, string>;
}

function wordCount(length: number): number {
  return length > MAX_PACKED_CHARS ? 0 : (length + 1) >> 1;
}

function mixIn(hash: number, word: number): number {
  const mixed = Math.imul(hash ^ word, 0x5bd1e995);
  return Math.imul(mixed ^ (mixed >>> 15), 0x2c1b3c6d) ^ (mixed >>> 13);
}

function packAndHash(text: string, item: number): void {
  const { length } = text;
  let offset = item * MAX_TEXT_WORDS;
  let hash = (SEED + length) | 0;
  for (let index = 0; index < length; index += 2) {
    const word = text.charCodeAt(index) | (index + 1 < length ? text.charCodeAt(index + 1) << 16 : 0);
    if (length <= MAX_PACKED_CHARS) packed[offset++] = word;
    hash = mixIn(hash, word);
  }
  if (length > MAX_PACKED_CHARS) longTexts[item] = text;
  lengths[item] = length;
  hashes[item] = hash;
}

/** The same as `packAndHash`, for a name that is in another interner's record. */
function copyAndHash({ records, long }: InternerData, record: number, item: number): void {
  const length = records[record + 1]!;
  if (length > MAX_PACKED_CHARS) {
    packAndHash(long.get(records[record]!)!, item);
    return;
  }
  let hash = (SEED + length) | 0;
  for (let index = 0; index < wordCount(length); index++) {
    const word = records[record + HEADER_WORDS + index]!;
    packed[item * MAX_TEXT_WORDS + index] = word;
    hash = mixIn(hash, word);
  }
  lengths[item] = length;
  hashes[item] = hash;
}

/**
 * Interns strings: gives each distinct one a number, from 0 up, in order of first appearance.
 *
 * With a Map, cache misses and the strings that it keeps alive would take a third of a large check. So names are packed
 * side by side in a typed array, which the garbage collector does not scan, and are looked up in batches.
 */
export class NameInterner {
  /**
   * A hash table with open addressing, at most half full. A bucket is two words: a hash, and where its record starts.
   */
  #buckets = new Int32Array(2 * INITIAL_BUCKETS);
  #records = new Int32Array(INITIAL_BUCKETS);
  #recordsEnd = FIRST_RECORD;
  readonly #recordOf = new Column();
  readonly #longNames = new Map<number, string>();
  readonly #queuedTexts: string[] = [];
  readonly #queuedColumns: Column[] = [];
  #queuedCount = 0;

  get size(): number {
    return this.#recordOf.length;
  }

  /** Appends a text's number to `numbers`, once its batch is full or `flush` is called. */
  enqueue(text: string, numbers: Column): void {
    this.#queuedTexts[this.#queuedCount] = text;
    this.#queuedColumns[this.#queuedCount] = numbers;
    if (++this.#queuedCount === BATCH_SIZE) this.flush();
  }

  flush(): void {
    const count = this.#queuedCount;
    this.#queuedCount = 0;
    for (let item = 0; item < count; item++) packAndHash(this.#queuedTexts[item]!, item);
    this.#prefetch(count);
    for (let item = 0; item < count; item++) this.#queuedColumns[item]!.push(this.#intern(item));
  }

  toData(): InternerData {
    this.flush();
    return { count: this.size, records: this.#records, long: this.#longNames };
  }

  /** Adds another interner's names. Returns the number that each of them has here. */
  merge(other: InternerData): Int32Array {
    this.flush();
    const numbers = new Column();
    let record = FIRST_RECORD;
    while (numbers.length < other.count) {
      const count = Math.min(BATCH_SIZE, other.count - numbers.length);
      for (let item = 0; item < count; item++) {
        copyAndHash(other, record, item);
        record += HEADER_WORDS + wordCount(lengths[item]!);
      }
      this.#prefetch(count);
      for (let item = 0; item < count; item++) numbers.push(this.#intern(item));
    }
    return numbers.view();
  }

  #prefetch(count: number): void {
    // These two loops only fill the cache. No load waits for another, so the processor makes many at once.
    const buckets = this.#buckets;
    const records = this.#records;
    for (let item = 0; item < count; item++) fetched[item] = buckets[(hashes[item]! & (buckets.length - 2)) + 1]!;
    for (let item = 0; item < count; item++) fetched[item] = records[fetched[item]!]!;
  }

  textOf(number: number): string {
    const record = this.#recordOf.at(number);
    const length = this.#records[record + 1]!;
    if (length > MAX_PACKED_CHARS) return this.#longNames.get(number)!;
    let text = "";
    for (let index = 0; index < length; index++) {
      text += String.fromCharCode(this.#records[record + HEADER_WORDS + (index >> 1)]! >>> (16 * (index & 1)));
    }
    return text;
  }

  #intern(item: number): number {
    const hash = hashes[item]!;
    const buckets = this.#buckets;
    const mask = buckets.length - 2;
    let offset = hash & mask;
    for (; buckets[offset + 1] !== 0; offset = (offset + 2) & mask) {
      if (buckets[offset] === hash && this.#recordMatches(buckets[offset + 1]!, item))
        return this.#records[buckets[offset + 1]!]!;
    }
    buckets[offset] = hash;
    buckets[offset + 1] = this.#recordsEnd;
    return this.#addRecord(item);
  }

  #recordMatches(record: number, item: number): boolean {
    const length = lengths[item]!;
    const records = this.#records;
    if (records[record + 1] !== length) return false;
    for (let word = wordCount(length) - 1; word >= 0; word--) {
      if (records[record + HEADER_WORDS + word] !== packed[item * MAX_TEXT_WORDS + word]) return false;
    }
    return length <= MAX_PACKED_CHARS || this.#longNames.get(records[record]!) === longTexts[item];
  }

  #addRecord(item: number): number {
    const length = lengths[item]!;
    const number = this.size;
    const record = this.#recordsEnd;
    const words = wordCount(length);
    this.#recordsEnd += HEADER_WORDS + words;
    while (this.#recordsEnd > this.#records.length) this.#records = grow(this.#records, Int32Array);
    const records = this.#records;
    records[record] = number;
    records[record + 1] = length;
    for (let word = 0; word < words; word++)
      records[record + HEADER_WORDS + word] = packed[item * MAX_TEXT_WORDS + word]!;
    if (length > MAX_PACKED_CHARS) this.#longNames.set(number, longTexts[item]!);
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
      let offset = old[from]! & mask;
      while (buckets[offset + 1] !== 0) offset = (offset + 2) & mask;
      buckets[offset] = old[from]!;
      buckets[offset + 1] = old[from + 1]!;
    }
    this.#buckets = buckets;
  }
}
