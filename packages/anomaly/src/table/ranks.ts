// Stores the times of a trace exactly, and replaces them with integer ranks, so that the rules compare only integers.
import { compareTimes, type Instant } from "../time.js";
import { Column, grow } from "./lists.js";
import { sortedIndices } from "./sort.js";

/** Each op's two times as ranks, where equal times have equal ranks, and the ops sorted by each time. */
export interface Ranks {
  readonly readAt: Int32Array;
  readonly commitAt: Int32Array;
  readonly byRead: Int32Array;
  readonly byCommit: Int32Array;
}

const BILLION = 1e9;
const DIGITS_BELOW_BILLION = 9;
const DIGIT_ZERO = 0x30;
/** Below this, a whole number of billions is exact as a double. In nanoseconds since 1970, that is until 2115. */
const MAX_BILLIONS = 4.6e9;

/** Parses the digits in [from, to) as an integer. Returns NaN if there is a decimal point among them. */
function parseDigits(text: string, from: number, to: number): number {
  let value = 0;
  for (let index = from; index < to; index++) {
    const digit = text.charCodeAt(index) - DIGIT_ZERO;
    value = digit >= 0 ? 10 * value + digit : Number.NaN;
  }
  return value;
}

/** The contents of `TimeColumn`, as plain data. */
export interface TimeData {
  readonly rounded: Float64Array;
  readonly remainders: Int32Array;
  readonly exact: readonly (string | undefined)[];
}

/** One time for each op, stored as the nearest double together with whatever that rounding loses. */
export class TimeColumn {
  #rounded = new Float64Array(0);
  #length = 0;
  /** For an integer above 2^53, the time minus its double. A string for each would burden the garbage collector. */
  readonly #remainders = new Column();
  /** The exact text of any other time that a double would round. */
  readonly #exact: (string | undefined)[] = [];

  push(instant: Instant): void {
    if (this.#length === this.#rounded.length) this.#rounded = grow(this.#rounded, Float64Array);
    this.#rounded[this.#length] = typeof instant === "number" ? instant : this.#roundAndKeepRemainder(instant);
    this.#length++;
  }

  toData(): TimeData {
    return {
      rounded: this.#rounded.subarray(0, this.#length),
      remainders: this.#remainders.view(),
      exact: this.#exact,
    };
  }

  append({ rounded, remainders, exact }: TimeData): void {
    if (remainders.length > 0) {
      this.#remainders.padTo(this.#length, 0);
      this.#remainders.pushAll(remainders);
    }
    while (exact.length > 0 && this.#exact.length < this.#length) this.#exact.push(undefined);
    for (const text of exact) this.#exact.push(text);
    while (this.#length + rounded.length > this.#rounded.length) this.#rounded = grow(this.#rounded, Float64Array);
    this.#rounded.set(rounded, this.#length);
    this.#length += rounded.length;
  }

  at(op: number): Instant {
    const rounded = this.#rounded[op]!;
    if (op < this.#exact.length && this.#exact[op] !== undefined) return this.#exact[op]!;
    return rounded > Number.MAX_SAFE_INTEGER ? String(BigInt(rounded) + BigInt(this.#remainders.at(op))) : rounded;
  }

  /** Returns the double nearest to the next time, and stores what that loses. */
  #roundAndKeepRemainder(text: string): number {
    const cut = Math.max(0, text.length - DIGITS_BELOW_BILLION);
    const billions = parseDigits(text, 0, cut);
    const units = parseDigits(text, cut, text.length);
    const rounded = billions * BILLION + units;
    if (billions < MAX_BILLIONS && rounded > Number.MAX_SAFE_INTEGER) {
      this.#remainders.padTo(this.#length, 0);
      this.#remainders.push(billions * BILLION - rounded + units);
      return rounded;
    }
    while (this.#exact.length < this.#length) this.#exact.push(undefined);
    this.#exact.push(text);
    return Number(text);
  }

  compare(op: number, others: TimeColumn, other: number): number {
    return this.#rounded[op]! - others.#rounded[other]! || compareTimes(this.at(op), others.at(other));
  }

  /** The ops in order of this time. */
  sorted(): Int32Array {
    const rounded = this.#rounded.subarray(0, this.#length);
    const order = sortedIndices(rounded);
    if (this.#exact.length === 0 && this.#remainders.length === 0) return order;
    // Times that round to the same double may differ, so each such run is sorted exactly.
    for (let from = 0, to = 1; to <= order.length; to++) {
      if (to < order.length && rounded[order[to]!] === rounded[order[from]!]) continue;
      if (to - from > 1) order.subarray(from, to).sort((a, b) => this.compare(a, this, b));
      from = to;
    }
    return order;
  }
}

/** Merges the reads and the commits of a trace into one order. */
export function rankTimes(reads: TimeColumn, commits: TimeColumn): Ranks {
  const byRead = reads.sorted();
  const byCommit = commits.sorted();
  const size = byRead.length;
  const readAt = new Int32Array(size);
  const commitAt = new Int32Array(size);
  let rank = 0;
  let previous = reads;
  let previousOp = byRead[0]!;
  // Reads go first on a tie, and no op commits before it reads, so the commits are the last to run out.
  for (let read = 0, commit = 0; commit < size; ) {
    const isRead = read < size && reads.compare(byRead[read]!, commits, byCommit[commit]!) <= 0;
    const times = isRead ? reads : commits;
    const op = isRead ? byRead[read++]! : byCommit[commit++]!;
    if (times.compare(op, previous, previousOp) > 0) rank++;
    if (isRead) readAt[op] = rank;
    else commitAt[op] = rank;
    previous = times;
    previousOp = op;
  }
  return { readAt, commitAt, byRead, byCommit };
}
