// A proposal is a transaction that asks to commit. It is plain JSON, so it can be stored, or sent to another process.
import { isTool, isWithin, type Range, toolKey } from "../keys.js";
import type { Snapshot } from "./head.js";
import type { Idempotency } from "./idempotency.js";
import { keysRead, type ReadSet, rangesRead } from "./read-set.js";
import type { WriteSet } from "./write-set.js";

export interface Proposal extends Idempotency {
  readonly scope: string;
  readonly agent: string | null;
  /** The snapshot that it read from, or null if it read nothing. */
  readonly snapshot: Snapshot | null;
  readonly readSet: ReadSet;
  readonly writeSet: WriteSet;
  /** The callback's result, as JSON, to keep under the idempotency key. */
  readonly result: string | null;
  /** The transaction's name in the queue of contenders. With null it takes no part in the queue, and never waits. */
  readonly contender: string | null;
}

/** The keys and ranges whose state decides a proposal's outcome. */
export interface Footprint {
  readonly keys: readonly string[];
  readonly ranges: readonly Range[];
}

export function writtenKeys({ writeSet }: Proposal): string[] {
  return writeSet.edits.map(([key]) => key);
}

/** The tools that a proposal's effects are pinned to: those that it read, and those of the effects' names. */
export function pinnedTools({ readSet, writeSet }: Proposal): string[] {
  if (writeSet.effects.length === 0) return [];
  const read = readSet.keys.map(([key]) => key).filter(isTool);
  return [...new Set([...read, ...writeSet.effects.map(({ name }) => toolKey(name))])];
}

export function footprintOf(proposal: Proposal): Footprint {
  const expected = proposal.writeSet.expected.map(([key]) => key);
  return {
    keys: [...keysRead(proposal.readSet), ...expected, ...pinnedTools(proposal)],
    ranges: rangesRead(proposal.readSet),
  };
}

/**
 * Counts the leading proposals that can be decided against one state of the store. The run ends before the first
 * proposal whose outcome could depend on an earlier one's. Blind writes to the same key do not end it.
 */
export function countIndependent(proposals: readonly Proposal[]): number {
  const written = new Set<string>();
  const idempotencyKeys = new Set<string>();
  const dependsOnEarlier = (proposal: Proposal): boolean => {
    if (proposal.idempotency_key !== null && idempotencyKeys.has(proposal.idempotency_key)) return true;
    const { keys, ranges } = footprintOf(proposal);
    if (keys.some((key) => written.has(key))) return true;
    return ranges.length > 0 && [...written].some((key) => ranges.some((range) => isWithin(range, key)));
  };
  for (const [index, proposal] of proposals.entries()) {
    if (index > 0 && dependsOnEarlier(proposal)) return index;
    if (index === proposals.length - 1) break;
    for (const key of writtenKeys(proposal)) written.add(key);
    if (proposal.idempotency_key !== null) idempotencyKeys.add(proposal.idempotency_key);
  }
  return proposals.length;
}
