/** What the function that will be killed is given, in its own process. */
export interface Victim<Data = unknown> {
  /** The folder of this run, for its files. */
  readonly folder: string;
  readonly data: Data;
  /** A place where the process may be killed. Call it from the seam between your code and its storage. */
  point(label?: string): void;
  /** Says that a write was confirmed, so that the oracle can demand it. `value` is JSON. */
  acknowledge(value: unknown): void;
}

/** What the parent sends to a victim, to start it. */
export interface VictimJob {
  readonly parent: number;
  readonly module: string;
  readonly exportName: string;
  readonly folder: string;
  readonly data: unknown;
  /**
   * The file of `JournalEntry` lines. Unlike a message, a line survives a kill as soon as the call that writes it
   * returns.
   */
  readonly journal: string;
  /** The number of the point to die at, from 1, or 0 for none. */
  readonly killPoint: number;
  /** If true, the victim reports that point and continues until its parent kills it. If false, it kills itself. */
  readonly isKilledByParent: boolean;
}

/** A line of the journal: a point that the victim reached, or a value that it acknowledged. */
export type JournalEntry = { point: string } | { value: unknown };
