import { compareTimes, type Instant } from "../time.js";
import { type Entry, isRetained } from "./entry.js";

/** One op's read or write of one key or tool. */
export interface KeyAccess {
  readonly key: string;
  readonly entry: Entry;
  /** The value read or written, in the `paper` model. */
  readonly value: string | undefined;
  /** For a read, whether the op also writes the key. */
  readonly overwrites: boolean;
}

/**
 * For each key, its accesses by retained ops, in commit order. Ops arrive in nearly that order, so every search starts
 * from the end of a list.
 */
export class AccessIndex {
  readonly #byKey = new Map<string, KeyAccess[]>();

  add(access: KeyAccess): void {
    const list = this.#byKey.get(access.key) ?? [];
    const { commitAt } = access.entry.op;
    const previous = list.findLastIndex(({ entry }) => compareTimes(entry.op.commitAt, commitAt) <= 0);
    list.splice(previous + 1, 0, access);
    this.#byKey.set(access.key, list);
  }

  all(key: string): readonly KeyAccess[] {
    return this.#byKey.get(key) ?? [];
  }

  /** The accesses by ops that commit at `time` or later. */
  since(key: string, time: Instant): readonly KeyAccess[] {
    const list = this.all(key);
    return list.slice(list.findLastIndex(({ entry }) => compareTimes(entry.op.commitAt, time) < 0) + 1);
  }

  dropEvicted(): void {
    for (const [key, list] of this.#byKey) {
      const retained = list.filter(({ entry }) => isRetained(entry));
      if (retained.length > 0) this.#byKey.set(key, retained);
      else this.#byKey.delete(key);
    }
  }
}
