import { compareTimes, type Instant } from "../time.js";
import { type Entry, isHeld } from "./entry.js";

/** One op's use of one key or tool. */
export interface Posting {
  readonly entry: Entry;
  /** The value read or written, in the `paper` model. */
  readonly value: string | undefined;
  /** For a read, whether the op also writes the key. */
  readonly overwrites: boolean;
}

/** For each key, the held ops that use it, in commit order. Ops arrive in nearly that order, so work is at the end. */
export class Postings {
  readonly #byKey = new Map<string, Posting[]>();

  add(key: string, posting: Posting): void {
    const list = this.#byKey.get(key) ?? [];
    const { commitAt } = posting.entry.op;
    list.splice(list.findLastIndex(({ entry }) => compareTimes(entry.op.commitAt, commitAt) <= 0) + 1, 0, posting);
    this.#byKey.set(key, list);
  }

  all(key: string): readonly Posting[] {
    return this.#byKey.get(key) ?? [];
  }

  /** The uses by ops that commit at `moment` or later. */
  since(key: string, moment: Instant): readonly Posting[] {
    const list = this.all(key);
    return list.slice(list.findLastIndex(({ entry }) => compareTimes(entry.op.commitAt, moment) < 0) + 1);
  }

  dropForgotten(): void {
    for (const [key, list] of this.#byKey) {
      const held = list.filter(({ entry }) => isHeld(entry));
      if (held.length > 0) this.#byKey.set(key, held);
      else this.#byKey.delete(key);
    }
  }
}
