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

/** A victim's orders. */
export interface VictimJob {
  readonly parent: number;
  readonly module: string;
  readonly exportName: string;
  readonly folder: string;
  readonly data: unknown;
  /** The file of its `Entry` lines. Unlike a message, a line is delivered when the call that writes it returns. */
  readonly journal: string;
  /** The number of the point to die at, from 1, or 0 for none. */
  readonly fatalPoint: number;
  /** Whether it runs on from there, until its parent kills it. */
  readonly runsOn: boolean;
}

export type Entry = { point: string } | { value: unknown };
