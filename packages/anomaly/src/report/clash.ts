import type { Span } from "../op.js";
import { compareText, compareTimes } from "../time.js";
import type { Model } from "../trace.js";
import { ANOMALIES, type Anomaly } from "./levels.js";
import type { EdgeKind } from "./report.js";

/** The evidence for a finding. */
export interface Clash {
  readonly anomaly: Anomaly;
  readonly key: string;
  readonly op: Span;
  readonly other: Span | null;
  /** Whether `op` went on to write the key that it read stale. */
  readonly overwrote: boolean;
}

export function clashOf(anomaly: Anomaly, key: string, op: Span, other: Span | null, overwrote = false): Clash {
  return { anomaly, key, op, other, overwrote };
}

/** The evidence for an edge of a cycle. */
export interface Conflict {
  readonly from: Span;
  readonly to: Span;
  readonly kind: EdgeKind;
  readonly key: string;
}

/** How often ops clash on a key at the very same time, and the first such clash. */
export interface Ties {
  count: number;
  readonly key: string;
  readonly ops: readonly [Span, Span];
}

/** The ops of a clash, last to commit first. Unlike `op` and `other`, this never depends on the input's order. */
function latestFirst({ op, other }: Clash): [Span, Span] {
  return compareSpans(op, other ?? op) >= 0 ? [op, other ?? op] : [other ?? op, op];
}

function compareSpans(a: Span, b: Span): number {
  return compareTimes(a.commitAt, b.commitAt) || compareText(a.id, b.id);
}

function compareClashes(a: Clash, b: Clash): number {
  const [[lastA, firstA], [lastB, firstB]] = [latestFirst(a), latestFirst(b)];
  return (
    compareSpans(lastA, lastB) || compareSpans(firstA, firstB) || compareText(a.key, b.key) || compareSpans(a.op, b.op)
  );
}

/** Collects clashes, and keeps of each kind only what a report with this limit could list. */
export class ClashList {
  readonly #limit: number;
  readonly #byKind = new Map<Anomaly, Clash[]>();
  #overflowed = false;

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** Returns false, and drops the clash, once its kind is full. */
  add(clash: Clash): boolean {
    const kept = this.#byKind.get(clash.anomaly) ?? [];
    if (kept.length >= Math.max(1, this.#limit)) {
      this.#overflowed = true;
      return false;
    }
    this.#byKind.set(clash.anomaly, kept);
    kept.push(clash);
    return true;
  }

  copy(): ClashList {
    const copy = new ClashList(this.#limit);
    for (const [anomaly, kept] of this.#byKind) copy.#byKind.set(anomaly, [...kept]);
    copy.#overflowed = this.#overflowed;
    return copy;
  }

  /** One clash of each kind, then as many more as the limit allows, lowest level first. */
  list(model: Model): { clashes: Clash[]; truncated: boolean } {
    let room = Math.max(0, this.#limit - this.#byKind.size);
    let truncated = this.#overflowed;
    const clashes = ANOMALIES[model].flatMap((anomaly) => {
      const kept = this.#byKind.get(anomaly) ?? [];
      const listed = kept.toSorted(compareClashes).slice(0, 1 + room);
      room -= Math.max(0, listed.length - 1);
      truncated ||= listed.length < kept.length;
      return listed;
    });
    return { clashes, truncated };
  }
}
