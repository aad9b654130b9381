import type { Instant } from "./time.js";
import type { KeyRange } from "./trace.js";

/** An op without its keys: who ran it, and its window from read to commit. */
export interface TimedOp {
  readonly id: string;
  readonly agent: string | null;
  readonly readAt: Instant;
  readonly commitAt: Instant;
}

/** A validated op of either model. Its lists hold no duplicates. */
export interface Op extends TimedOp {
  readonly reads: readonly string[];
  readonly writes: readonly string[];
  readonly toolsRead: readonly string[];
  readonly toolsWritten: readonly string[];
  /** Op ids in the `schedule` model, and `txn` ids in the `paper` model. */
  readonly dependsOn: readonly string[];
  /** Keys and tools whose write failed, and which the op did not write in another try. */
  readonly failedWrites: readonly string[];
  readonly ranges: readonly KeyRange[];
  /** How many searches the op made. The keys that they match are among its `reads`. */
  readonly searches: number;
  /** How many of the searches do not say which keys they match. */
  readonly unjudgedSearches: number;
  /** Keys where the op replaced another agent's value with no read on record. */
  readonly blindWrites: readonly string[];
  readonly paper: PaperDetail | null;
}

export type Effect = readonly [cell: string, value: string];

/** What only the `paper` model records. */
export interface PaperDetail {
  readonly txn: string | null;
  readonly aborted: boolean;
  /** The value of each of the op's `reads`, in the same order. `writeValues` is the same for its `writes`. */
  readonly readValues: readonly (string | undefined)[];
  readonly writeValues: readonly (string | undefined)[];
  readonly plannedTool: string | null;
  readonly toolsVisible: readonly string[];
  readonly toolsUsed: readonly string[];
  /** The op's effects in the order in which it issued them (`io`), and in which they were committed (`co`). */
  readonly issued: readonly Effect[];
  readonly committed: readonly Effect[];
}
