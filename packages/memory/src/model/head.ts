// The head is the one row of counters and settings that each scope has. Its fields are named as the columns are.

/** One set of vectors, all from the same model. `reembed` builds a new generation and then switches to it. */
export interface VectorGeneration {
  readonly generation: number;
  readonly model: string | null;
  readonly dimensions: number;
  /** The commit from which it has been in use. */
  readonly since: number;
}

/** The state of a scope at one moment. Every write to the scope locks it. */
export interface Head {
  /** The format of the whole store. */
  readonly format: number;
  /** How long the whole store keeps history. */
  readonly retention_days: number;
  /** The number of the last commit. */
  readonly seq: number;
  /** The id of the last version. */
  readonly writes: number;
  /** History up to and including this commit has been pruned. */
  readonly floor: number;
  /** The commit of the last purge. */
  readonly purged: number;
  /** The `VectorGeneration` in use, as JSON, or null if there are no vectors. */
  readonly space: string | null;
  /** The last generation of vectors that was begun. */
  readonly generations: number;
  /** The `VectorGeneration` that a `reembed` is building, as JSON, from its first stored vectors until it switches. */
  readonly building: string | null;
  /** A fencing token. A batch that was decided without the lock is refused once this has changed. */
  readonly epoch: number;
  /** The last commit that was followed by maintenance. */
  readonly maintained: number;
  /** The last commit that swept expired keys away. */
  readonly swept: number;
  /** No key expires before this time. Null if none has a time to live. */
  readonly next_expiry: number | null;
  /** No turn or hot key is leased past this time. */
  readonly leased_until: number;
  /** The last lease's fencing token. */
  readonly leases_granted: number;
  /** Grows whenever a lease is given up, so that waiters know when to look. */
  readonly leases_released: number;
  /** The database's clock, which all its clients share. */
  readonly now: number;
}

/** A moment in a scope's history. */
export interface Snapshot {
  /** The last commit that it sees. */
  readonly seq: number;
  /** Keys that had expired by this time are absent from it. */
  readonly time: number;
}

export function snapshotOf({ seq, now }: Head): Snapshot {
  return { seq, time: now };
}

export function activeVectors(head: Pick<Head, "space">): VectorGeneration | null {
  return head.space === null ? null : JSON.parse(head.space);
}

export function mayHaveExpired({ next_expiry }: Head, time: number): boolean {
  return next_expiry !== null && next_expiry <= time;
}
