// Taint tracking: given which versions are tainted, in the order of commits, it tells which ops read one.
import { isWithin } from "../keys.js";
import { type Op, parseRanges, parseReads } from "../model/op.js";
import type { HistoryWrite } from "../storage/versions.js";

export class Taint {
  /** The keys whose latest version so far is tainted. */
  readonly latest = new Set<string>();
  /** The commits of each key's tainted versions. */
  readonly #versions = new Map<string, Set<number>>();
  /**
   * The keys of `latest` that are deleted or expire, and from what time. A listing that lacks such a key has read its
   * absence.
   */
  readonly #vanished = new Map<string, number>();

  mark({ key, seq, ordinal, expires }: HistoryWrite, isTainted: boolean): void {
    this.latest.delete(key);
    this.#vanished.delete(key);
    if (!isTainted) return;
    this.latest.add(key);
    if (ordinal === null) this.#vanished.set(key, 0);
    else if (expires !== null) this.#vanished.set(key, expires);
    this.#versions.set(key, (this.#versions.get(key) ?? new Set<number>()).add(seq));
  }

  /** Whether the op's agent was shown a tainted version. Ask before the op's own writes are marked. */
  wasReadBy(op: Op): boolean {
    if (parseReads(op).some(([key, seq, shown = seq]) => this.#versions.get(key)?.has(shown))) return true;
    return parseRanges(op).some((range) =>
      [...this.#vanished].some(([key, since]) => since <= op.at && isWithin(range, key)),
    );
  }
}
