import type { Place } from "../errors.js";
import type { Op } from "../op.js";

/** An op that a monitor holds. */
export interface Entry {
  readonly op: Op;
  readonly place: Place;
  /** Whether the monitor had forgotten any op when this one came. */
  readonly followsForgotten: boolean;
  /** The held ops that it depends on directly, and those that depend on it. */
  causes: Entry[];
  dependents: Entry[];
  /** How many of its dependencies name no op that the monitor holds. */
  missing: number;
  /** The cells whose value, as it read it, no held write explains. */
  unexplained: Set<string> | null;
  /** Whether a finding that involves it may have been missed, or wrongly made, for want of a forgotten op. */
  reachedPast: boolean;
  /** Whether the conflict graph leads from it to a forgotten op. */
  leadsToForgotten: boolean;
  isForgotten: boolean;
}

export function createEntry(op: Op, place: Place, followsForgotten: boolean): Entry {
  return {
    // The lists may be the caller's own, who is free to reuse them.
    op: {
      ...op,
      reads: [...op.reads],
      writes: [...op.writes],
      toolsRead: [...op.toolsRead],
      toolsWritten: [...op.toolsWritten],
    },
    place,
    followsForgotten,
    causes: [],
    dependents: [],
    missing: 0,
    unexplained: null,
    reachedPast: false,
    leadsToForgotten: false,
    isForgotten: false,
  };
}

export function isHeld(entry: Entry): boolean {
  return !entry.isForgotten;
}
