import type { InputLocation } from "../errors.js";
import type { Op } from "../op.js";

/** An op that a monitor retains, with what the monitor knows about it. */
export interface Entry {
  readonly op: Op;
  readonly location: InputLocation;
  /** Whether the monitor had already evicted any op when this one arrived. */
  readonly arrivedAfterEviction: boolean;
  /** The retained ops that this one depends on directly, and those that depend on it. */
  causes: Entry[];
  dependents: Entry[];
  /** How many of this op's dependencies name no retained op. */
  missingCauses: number;
  /** The cells for which this op read a value that no retained op had written by then. */
  unexplainedReads: Set<string> | null;
  /** Whether a finding about this op may be missing or wrong, because an op that it needed was evicted. */
  isPastHorizon: boolean;
  /** Whether the conflict graph has a path from this op to an evicted op. */
  leadsToEvicted: boolean;
  isEvicted: boolean;
}

export function createEntry(op: Op, location: InputLocation, arrivedAfterEviction: boolean): Entry {
  return {
    // The lists are copied, since the caller may reuse its arrays.
    op: {
      ...op,
      reads: [...op.reads],
      writes: [...op.writes],
      toolsRead: [...op.toolsRead],
      toolsWritten: [...op.toolsWritten],
    },
    location,
    arrivedAfterEviction,
    causes: [],
    dependents: [],
    missingCauses: 0,
    unexplainedReads: null,
    isPastHorizon: false,
    leadsToEvicted: false,
    isEvicted: false,
  };
}

export function isRetained(entry: Entry): boolean {
  return !entry.isEvicted;
}
