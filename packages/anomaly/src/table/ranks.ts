import { compareTimes, type Instant } from "../time.js";
import { enlarged } from "./lists.js";
import { sortedIndices } from "./sort.js";

/** Each op's two times as small integers in the same order, ties kept, and the ops sorted by each. */
export interface Ranks {
  readonly readAt: Int32Array;
  readonly commitAt: Int32Array;
  readonly byRead: Int32Array;
  readonly byCommit: Int32Array;
}

/** One time for each op. */
export class Times {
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

  at(op: number): Instant {
    return (op < this.#exact.length ? this.#exact[op] : undefined) ?? this.#rounded[op]!;
  }

  compare(op: number, others: Times, other: number): number {
    return this.#rounded[op]! - others.#rounded[other]! || compareTimes(this.at(op), others.at(other));
  }

  /** The ops in order of this time. */
  sorted(): Int32Array {
    const rounded = this.#rounded.subarray(0, this.#length);
    const order = sortedIndices(rounded);
    if (this.#exact.length === 0) return order;
    for (let from = 0, to = 1; to <= order.length; to++) {
      if (to < order.length && rounded[order[to]!] === rounded[order[from]!]) continue;
      if (to - from > 1) order.subarray(from, to).sort((a, b) => this.compare(a, this, b));
      from = to;
    }
    return order;
  }
}

/** Merges the reads and the commits of a trace into one order. */
export function rankTimes(reads: Times, commits: Times): Ranks {
  const [byRead, byCommit] = [reads.sorted(), commits.sorted()];
  const size = byRead.length;
  const [readAt, commitAt] = [new Int32Array(size), new Int32Array(size)];
  let rank = 0;
  let previous = reads;
  let previousOp = byRead[0]!;
  // Reads go first on a tie, and no op commits before it reads, so the commits are the last to run out.
  for (let read = 0, commit = 0; commit < size; ) {
    const isRead = read < size && reads.compare(byRead[read]!, commits, byCommit[commit]!) <= 0;
    const times = isRead ? reads : commits;
    const op = isRead ? byRead[read++]! : byCommit[commit++]!;
    if (times.compare(op, previous, previousOp) > 0) rank++;
    (isRead ? readAt : commitAt)[op] = rank;
    previous = times;
    previousOp = op;
  }
  return { readAt, commitAt, byRead, byCommit };
}
