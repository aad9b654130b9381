// Keeps all the reads of one attempt on one snapshot, which is taken at the first read. The snapshot moves forward only
// while everything that was read so far still holds, so the callback cannot tell that it moved.
import { validateReadsSoFar } from "../commit/validate.js";
import { hasCode } from "../errors.js";
import { type Conflict, conflictError } from "../model/conflict.js";
import { checkSnapshot } from "../model/decide.js";
import { type Head, mayHaveExpired, type Snapshot, snapshotOf } from "../model/head.js";
import { ReadSetBuilder } from "../model/read-set.js";
import type { Program } from "../storage/program.js";
import type { Store } from "../store.js";
import type { Contender } from "./contender.js";

/** What a read found, and the head of that moment. */
export interface Fetched<Value> {
  readonly head: Head;
  /**
   * Gives the value. It throws instead if the transaction's own edits could not be applied to the snapshot's values.
   */
  take(): Value;
}

/** Reads as of a snapshot or, given null, as of the head that it returns. */
export type Fetch<Value> = (snapshot: Snapshot | null) => Promise<Fetched<Value>>;

/** Throws if a snapshot can no longer be read. Returns false if a purge has changed it. */
export function isSnapshotIntact(head: Head, snapshot: Snapshot): boolean {
  const problem = checkSnapshot(head, snapshot.seq);
  if (problem !== null) throw conflictError(problem);
  return head.purged <= snapshot.seq;
}

/** Runs a listing or a search as a `Fetch`. An error that depends on the snapshot's values is deferred until `take`. */
export function* fetchAtSnapshot<Value>(
  head: Head,
  snapshot: Snapshot | null,
  read: (snapshot: Snapshot) => Program<Value>,
): Program<Fetched<Value>> {
  const failing = (error: unknown): Fetched<Value> => ({
    head,
    take: () => {
      throw error;
    },
  });
  if (snapshot !== null && !isSnapshotIntact(head, snapshot)) return failing(new Error("The snapshot has changed."));
  try {
    const value = yield* read(snapshot ?? snapshotOf(head));
    return { head, take: () => value };
  } catch (error) {
    if (!hasCode(error, "wrong_type", "too_large")) throw error;
    return failing(error);
  }
}

export class Reader {
  readonly reads = new ReadSetBuilder();
  /** Null until the first read. */
  snapshot: Snapshot | null;
  readonly #store: Store;
  readonly #contender: Contender | null;

  constructor(store: Store, snapshot: Snapshot | null, contender: Contender | null) {
    this.#store = store;
    this.snapshot = snapshot;
    this.#contender = contender;
  }

  /**
   * Fetches until the result belongs to the attempt's snapshot. It first waits for a turn if any of `keys` is hot.
   * `record` adds to the read set. It runs while the snapshot is sure to be the one that was read, and must not wait.
   */
  async read<Value, Result>(
    keys: readonly string[],
    fetch: Fetch<Value>,
    record: (fetched: Fetched<Value>) => Result,
  ): Promise<Result> {
    for (;;) {
      const used = this.snapshot;
      const found = await fetch(used);
      const { head } = found;
      if (used !== null && !isSnapshotIntact(head, used)) {
        const conflict = await this.#advanceSnapshot();
        if (conflict !== null) throw conflictError(conflict);
      } else if (await this.#contender?.waitIfHot(head, keys)) {
        // If an earlier read has gone stale meanwhile, the snapshot stays. It is still good for a transaction that only reads.
        await this.#advanceSnapshot();
      } else {
        const isOnSnapshot = used === null ? this.#adoptSnapshot(head) : used === this.snapshot;
        if (isOnSnapshot) return record(found);
      }
    }
  }

  /**
   * Takes the snapshot from a first read, unless a parallel one has done so. Returns whether this read saw the
   * snapshot's state.
   */
  #adoptSnapshot(head: Head): boolean {
    this.snapshot ??= snapshotOf(head);
    const { seq, time } = this.snapshot;
    return seq === head.seq && (time === head.now || !mayHaveExpired(head, Math.max(time, head.now)));
  }

  /** Moves the snapshot to the present, or returns why it cannot. */
  async #advanceSnapshot(): Promise<Conflict | null> {
    for (let from = this.snapshot; from !== null; from = this.snapshot) {
      const snapshot = from;
      const { size } = this.reads;
      const readSet = this.reads.build();
      const { head, conflict } = await this.#store.read(function* (session, head) {
        return { head, conflict: yield* validateReadsSoFar(session, head, readSet, snapshot, snapshot.seq) };
      });
      if (conflict !== null) return conflict;
      if (this.reads.size !== size || this.snapshot !== snapshot) continue;
      this.snapshot = snapshotOf(head);
      break;
    }
    return null;
  }
}
