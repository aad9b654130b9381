// Decides whether a proposal commits, from what the store holds now.
import { NoclobberError } from "../errors.js";
import { mustYield, type Turn } from "./claim.js";
import { type Conflict, restartConflict } from "./conflict.js";
import { activeVectors, type Head, type Snapshot } from "./head.js";
import { checkSameRequest, type EarlierCommit } from "./idempotency.js";
import { type Proposal, pinnedTools, writtenKeys } from "./proposal.js";
import { countReads, type Dependency, hasChanged, type LaterWrite, phantomTest, type ReadSet } from "./read-set.js";
import { presentAt, type VersionHeader } from "./version.js";
import { isEmpty } from "./write-set.js";

/** What validation needs to know of the store. */
export interface CurrentState {
  readonly head: Head;
  /** The latest version of each key that was read. */
  readonly latest: ReadonlyMap<string, VersionHeader>;
  /** The writes since the snapshot in the ranges that were listed or searched. Those that are no phantom may be left out. */
  readonly laterWrites: readonly LaterWrite[];
}

export interface DecisionInput extends CurrentState {
  /** The commit that has already used the proposal's idempotency key, if any. */
  readonly earlier: EarlierCommit | undefined;
  readonly turns: readonly Turn[];
}

/** The keys that have changed. Each has how it was relied on, and the commit as of which it was read. */
export type StaleKeys = ReadonlyMap<string, Dependency & { readonly seq: number }>;

/** Why a read set no longer holds: some keys have changed, or the snapshot as a whole is lost. */
export type Staleness = { readonly keys: StaleKeys; readonly snapshotTime: number } | { readonly conflict: Conflict };

export type Decision =
  | { readonly kind: "accept" }
  | { readonly kind: "repeated"; readonly op: EarlierCommit }
  /** `stale`: a read has changed, so a retry may succeed. `unexpected`: an `ifVersion` failed, which is final. */
  | { readonly kind: "stale" | "unexpected"; readonly staleness: Staleness }
  /** The writes would invalidate the reads of a contender that is ahead in the queue. */
  | { readonly kind: "queued" };

/** Throws if the snapshot's versions have been pruned. Returns a conflict if the store was restored from a backup. */
export function checkSnapshot(head: Head, seq: number): Conflict | null {
  if (seq > head.seq) return restartConflict("The store went back to an earlier state after the transaction began.");
  if (seq >= head.floor) return null;
  throw new NoclobberError(
    "past_retention",
    "The transaction's snapshot is older than the store keeps versions for. Start it again, or raise retentionDays.",
  );
}

/**
 * Whether a key that was read has been purged since. A purge leaves no version under the key's name, not even a delete.
 */
function hasReadPurged({ keys, implied }: ReadSet, { latest }: CurrentState): boolean {
  return keys.some(([key, seq]) => seq > 0 && !latest.has(key)) || implied.some(([key]) => !latest.has(key));
}

function lostSnapshotConflict(readSet: ReadSet, snapshot: Snapshot, current: CurrentState): Conflict | null {
  const { head } = current;
  const problem = checkSnapshot(head, snapshot.seq);
  if (problem !== null) return problem;
  if (head.purged > snapshot.seq && hasReadPurged(readSet, current))
    return restartConflict("A key was purged after the transaction read it.");
  // Generation 0 means that the store had no vectors at the search, so there were none to replace.
  const isReplaced = (generation: number): boolean =>
    generation !== 0 && generation !== activeVectors(head)?.generation;
  if (head.seq > snapshot.seq && readSet.searches.some(({ near }) => near !== null && isReplaced(near.generation)))
    return restartConflict("The store's vectors were replaced after the transaction searched them.");
  return null;
}

/** Checks a read set against the current state. Returns null if all that was read still holds. */
export function validate(readSet: ReadSet, snapshot: Snapshot, current: CurrentState): Staleness | null {
  if (countReads(readSet) === 0) return null;
  const conflict = lostSnapshotConflict(readSet, snapshot, current);
  if (conflict !== null) return { conflict };

  const stale = new Map<string, Dependency & { seq: number }>();
  const markStale = (key: string, dependency: Dependency | null): void => {
    if (dependency !== null && !stale.has(key)) stale.set(key, { ...dependency, seq: snapshot.seq });
  };
  const isChanged = (key: string): boolean => hasChanged(current.latest.get(key), snapshot, current.head.now);
  for (const [key] of readSet.keys) if (isChanged(key)) markStale(key, { via: "key" });
  if (current.laterWrites.length > 0) {
    const phantomOf = phantomTest(readSet, snapshot);
    for (const write of current.laterWrites) markStale(write.version.key, phantomOf(write));
  }
  for (const [key, query] of readSet.implied)
    if (isChanged(key)) markStale(key, query === null ? { via: "key" } : { via: "search", found_by: query });
  return stale.size === 0 ? null : { keys: stale, snapshotTime: snapshot.time };
}

function unexpectedVersions({ writeSet }: Proposal, { head, latest }: CurrentState): Staleness | null {
  const keys = new Map<string, Dependency & { seq: number }>();
  for (const [key, version] of writeSet.expected) {
    if ((presentAt(latest.get(key), head.now)?.seq ?? null) !== version)
      keys.set(key, { via: "version", seq: version ?? 0 });
  }
  return keys.size === 0 ? null : { keys, snapshotTime: 0 };
}

/** The proposal's reads, and the tools that its effects are named after, whether or not it looked those up. */
export function readsToValidate(proposal: Proposal): ReadSet {
  const { readSet, writeSet } = proposal;
  if (writeSet.effects.length === 0) return readSet;
  const alreadyCovered = new Set([...readSet.keys.map(([key]) => key), ...writtenKeys(proposal)]);
  const tools = pinnedTools(proposal).filter((key) => !alreadyCovered.has(key));
  return { ...readSet, keys: [...readSet.keys, ...tools.map((key) => [key, 0] as const)] };
}

/** Decides one proposal. `readSet` is `readsToValidate(proposal)`, unless a seam has replaced it. */
export function decide(proposal: Proposal, readSet: ReadSet, input: DecisionInput): Decision {
  if (input.earlier !== undefined) {
    checkSameRequest(input.earlier, proposal);
    return { kind: "repeated", op: input.earlier };
  }
  if (isEmpty(proposal.writeSet)) return { kind: "accept" };
  const stale = proposal.snapshot && validate(readSet, proposal.snapshot, input);
  if (stale) return { kind: "stale", staleness: stale };
  const unexpected = unexpectedVersions(proposal, input);
  if (unexpected) return { kind: "unexpected", staleness: unexpected };
  const { contender } = proposal;
  if (contender !== null && input.turns.length > 0 && mustYield(input.turns, contender, writtenKeys(proposal)))
    return { kind: "queued" };
  return { kind: "accept" };
}
