import { compareTimes, type Instant } from "../time.js";
import { accumulate, enlarged } from "./lists.js";

/** Each op's two times as small integers in the same order, ties kept, and the ops sorted by each. */
export interface Ranks {
  readonly readAt: Int32Array;
  readonly commitAt: Int32Array;
  readonly byRead: Int32Array;
  readonly byCommit: Int32Array;
}

const DIGIT_BITS = 11;
const DIGIT_MASK = 2 ** DIGIT_BITS - 1;
/** Below this many values, clearing the digit counts costs more than a comparison sort. */
const RADIX_THRESHOLD = 256;
const LOW_WORD = new Uint32Array(new Float64Array([1]).buffer)[0] === 0 ? 0 : 1;

/** The indices of `values` in ascending order, stably. Doubles from 0 up sort as their bits do. */
function sortedIndices(values: Float64Array): Int32Array {
  let order = new Int32Array(values.length);
  for (let index = 0; index < order.length; index++) order[index] = index;
  if (values.length < RADIX_THRESHOLD) return order.sort((a, b) => values[a]! - values[b]!);

  const words = new Int32Array(values.buffer, values.byteOffset, values.length * 2);
  let keys = new Int32Array(values.length);
  let spareKeys = new Int32Array(values.length);
  let spareOrder = new Int32Array(values.length);
  for (const word of [LOW_WORD, 1 - LOW_WORD]) {
    for (let index = 0; index < keys.length; index++) keys[index] = words[2 * order[index]! + word]!;
    for (let shift = 0; shift < 32; shift += DIGIT_BITS) {
      if (!sortByDigit(keys, order, shift, spareKeys, spareOrder)) continue;
      [keys, spareKeys, order, spareOrder] = [spareKeys, keys, spareOrder, order];
    }
  }
  return order;
}

/** One pass of a radix sort. Returns false, having moved nothing, if every key has the same digit. */
function sortByDigit(
  keys: Int32Array,
  order: Int32Array,
  shift: number,
  toKeys: Int32Array,
  toOrder: Int32Array,
): boolean {
  const next = new Int32Array(DIGIT_MASK + 2);
  for (let index = 0; index < keys.length; index++) next[((keys[index]! >>> shift) & DIGIT_MASK) + 1]!++;
  if (next.includes(keys.length)) return false;
  accumulate(next);
  for (let index = 0; index < keys.length; index++) {
    const key = keys[index]!;
    const to = next[(key >>> shift) & DIGIT_MASK]!++;
    toKeys[to] = key;
    toOrder[to] = order[index]!;
  }
  return true;
}

/** The times of a trace. Op `i` has events `2i`, its read, and `2i + 1`, its commit. */
export class Events {
  #rounded = new Float64Array(0);
  #length = 0;
  /** Empty until some time is too long for a double. */
  readonly #exact: (string | undefined)[] = [];

  push(instant: Instant): void {
    if (typeof instant === "string") {
      while (this.#exact.length < this.#length) this.#exact.push(undefined);
      this.#exact.push(instant);
    }
    if (this.#length === this.#rounded.length) this.#rounded = enlarged(this.#rounded, Float64Array);
    this.#rounded[this.#length++] = Number(instant);
  }

  at(event: number): Instant {
    return this.#exact[event] ?? this.#rounded[event]!;
  }

  rank(): Ranks {
    const rounded = this.#rounded.subarray(0, this.#length);
    const order = sortedIndices(rounded);
    const isExact = this.#exact.length === 0;
    if (!isExact) this.#sortRoundedTies(order, rounded);

    const ops = order.length / 2;
    const [readAt, commitAt] = [new Int32Array(ops), new Int32Array(ops)];
    const [byRead, byCommit] = [new Int32Array(ops), new Int32Array(ops)];
    let rank = 0;
    let reads = 0;
    let commits = 0;
    for (let index = 0; index < order.length; index++) {
      const event = order[index]!;
      const previous = order[Math.max(0, index - 1)]!;
      if (rounded[previous] !== rounded[event] || (!isExact && this.#compare(previous, event) !== 0)) rank++;
      const op = event >> 1;
      if (event & 1) {
        commitAt[op] = rank;
        byCommit[commits++] = op;
      } else {
        readAt[op] = rank;
        byRead[reads++] = op;
      }
    }
    return { readAt, commitAt, byRead, byCommit };
  }

  #compare(a: number, b: number): number {
    return compareTimes(this.at(a), this.at(b));
  }

  #sortRoundedTies(order: Int32Array, rounded: Float64Array): void {
    let from = 0;
    for (let to = 1; to <= order.length; to++) {
      if (to < order.length && rounded[order[to]!] === rounded[order[from]!]) continue;
      if (to - from > 1) order.subarray(from, to).sort((a, b) => this.#compare(a, b));
      from = to;
    }
  }
}
