// What the checks find, as data. `explain.ts` turns it into sentences.
import type { TimedOp } from "../op.js";
import { compareCodeUnits } from "../order.js";
import { compareTimes } from "../time.js";
import type { Model } from "../trace.js";
import { ANOMALIES, type Anomaly } from "./levels.js";
import type { EdgeKind } from "./report.js";

/** One violation of a rule. A report shows it as a `Finding`. */
export interface Violation {
  readonly anomaly: Anomaly;
  readonly key: string;
  readonly op: TimedOp;
  /** The second op involved, or null if `op` shows the violation by itself. */
  readonly other: TimedOp | null;
  /** Whether `op` went on to write the key that it read stale. */
  readonly overwrote: boolean;
}

export function createViolation(
  anomaly: Anomaly,
  key: string,
  op: TimedOp,
  other: TimedOp | null,
  overwrote = false,
): Violation {
  return { anomaly, key, op, other, overwrote };
}

/** An edge of a cycle in the conflict graph. */
export interface ConflictEdge {
  readonly from: TimedOp;
  readonly to: TimedOp;
  readonly kind: EdgeKind;
  readonly key: string;
}

/** How many pairs of conflicting accesses have exactly the same time, and the key and ops of the first pair. */
export interface Ties {
  count: number;
  readonly key: string;
  readonly ops: readonly [TimedOp, TimedOp];
}

/** A violation's ops by commit time. Unlike `op` and `other`, this never depends on the order of the input. */
function inCommitOrder({ op, other }: Violation): { first: TimedOp; last: TimedOp } {
  if (other === null) return { first: op, last: op };
  return compareByCommit(op, other) >= 0 ? { first: other, last: op } : { first: op, last: other };
}

function compareByCommit(a: TimedOp, b: TimedOp): number {
  return compareTimes(a.commitAt, b.commitAt) || compareCodeUnits(a.id, b.id);
}

function compareViolations(a: Violation, b: Violation): number {
  const opsA = inCommitOrder(a);
  const opsB = inCommitOrder(b);
  return (
    compareByCommit(opsA.last, opsB.last) ||
    compareByCommit(opsA.first, opsB.first) ||
    compareCodeUnits(a.key, b.key) ||
    compareByCommit(a.op, b.op)
  );
}

/** Collects violations. Of each kind, it keeps only as many as a report with this limit could list. */
export class ViolationList {
  readonly #limit: number;
  readonly #byKind = new Map<Anomaly, Violation[]>();
  #hasOverflowed = false;

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** Returns false, and drops the violation, if the limit for its kind is reached. */
  add(violation: Violation): boolean {
    const kept = this.#byKind.get(violation.anomaly) ?? [];
    if (kept.length >= Math.max(1, this.#limit)) {
      this.#hasOverflowed = true;
      return false;
    }
    this.#byKind.set(violation.anomaly, kept);
    kept.push(violation);
    return true;
  }

  copy(): ViolationList {
    const copy = new ViolationList(this.#limit);
    for (const [anomaly, kept] of this.#byKind) copy.#byKind.set(anomaly, [...kept]);
    copy.#hasOverflowed = this.#hasOverflowed;
    return copy;
  }

  /** Lists one violation of each kind, and as many more as the limit allows, lowest level first. */
  list(model: Model): { violations: Violation[]; truncated: boolean } {
    let spareSlots = Math.max(0, this.#limit - this.#byKind.size);
    let truncated = this.#hasOverflowed;
    const violations = ANOMALIES[model].flatMap((anomaly) => {
      const kept = this.#byKind.get(anomaly) ?? [];
      const listed = kept.toSorted(compareViolations).slice(0, 1 + spareSlots);
      spareSlots -= Math.max(0, listed.length - 1);
      truncated ||= listed.length < kept.length;
      return listed;
    });
    return { violations, truncated };
  }
}
