import type { TimedOp } from "../op.js";
import type { Violation } from "../report/violation.js";
import type { KeyRange } from "../trace.js";
import type { PackedLists } from "./lists.js";
import type { NameInterner } from "./names.js";
import type { Ranks } from "./ranks.js";

/** Stands for an op or a position that is not there. */
export const NONE = -1;

/**
 * A whole trace as columns. Ops are numbered in input order, and keys and tools in the order in which they first
 * appear.
 */
export interface Table extends Ranks {
  readonly size: number;
  readonly keys: NameInterner;
  readonly tools: NameInterner;
  readonly reads: PackedLists;
  readonly writes: PackedLists;
  /** The ranges of each op that listed any. */
  readonly ranges: ReadonlyMap<number, readonly KeyRange[]>;
  readonly toolsRead: PackedLists;
  readonly toolsWritten: PackedLists;
  /** The ops that each op depends on directly. Unknown ones are left out, and warned of. */
  readonly causes: PackedLists;
  readonly paper: PaperColumns | null;
  readonly warnings: readonly string[];
  /** Returns an op's id, agent and real times, for a report. */
  timedOp(op: number): TimedOp;
}

/** What only a `paper` trace has. */
export interface PaperColumns {
  readonly aborted: Int32Array;
  /**
   * For each slot of `reads`, a number that stands for that cell with that value, below `valueCount`. `writeValues` is
   * the same for `writes`.
   */
  readonly readValues: Int32Array;
  readonly writeValues: Int32Array;
  readonly valueCount: number;
  /** For each slot of `reads`, 1 if some write has to explain the value that was read. */
  readonly needsWrite: Int32Array;
  /** The violations that single ops show by themselves, found as the ops were read. */
  readonly violations: readonly SingleOpViolation[];
}

export type SingleOpViolation = Pick<Violation, "anomaly" | "key"> & { readonly op: number };
