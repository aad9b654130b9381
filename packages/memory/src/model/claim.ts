// A claim says what a contender will most likely read and write. It decides who waits for whom, and never what commits.
import { compareCodePoints } from "@noclobber/text";
import { isWithin, type Range } from "../keys.js";
import type { ReadSet } from "./read-set.js";

/** Every commit reads the claims, so more keys or ranges than this are claimed as one range. */
export const MAX_CLAIMED = 200;

export interface Claim {
  readonly keys: readonly string[];
  readonly ranges: readonly Range[];
  /**
   * The ranges that it searched. Few writes change a search's hits, so these only decide the order among contenders.
   * Once a write has changed one of its searches, they are put in `ranges` too.
   */
  readonly searched: readonly Range[];
  readonly writes: readonly string[];
  /**
   * Set if the contender queued only because it read a hot key. Such a claim does not make others queue, or readers
   * would keep each other waiting for ever.
   */
  readonly isGuess?: boolean;
}

/** A contender's place in the queue. */
export interface Turn {
  readonly contender: string;
  /** Lower tickets go first. */
  readonly ticket: number;
  readonly expires: number;
  readonly claim: Claim;
}

/** One range that holds all the keys with any of these prefixes. */
function coveringRange(prefixes: readonly string[]): Range {
  const sorted = prefixes.toSorted(compareCodePoints);
  const first = [...(sorted[0] ?? "")];
  const last = [...(sorted.at(-1) ?? "")];
  const sharedLength = first.findIndex((character, index) => character !== last[index]);
  return { prefix: first.slice(0, sharedLength === -1 ? first.length : sharedLength).join("") };
}

function limitRanges(ranges: readonly Range[]): readonly Range[] {
  return ranges.length <= MAX_CLAIMED ? ranges : [coveringRange(ranges.map(({ prefix }) => prefix))];
}

export function claimOfKeys(keys: readonly string[]): Claim {
  return { keys, ranges: [], searched: [], writes: keys };
}

/** `hasLostSearch` says that another write has changed one of the transaction's searches. */
export function claimOfAttempt(readSet: ReadSet, writes: readonly string[], hasLostSearch: boolean): Claim {
  const written = new Set(writes);
  const read = readSet.keys.map(([key]) => key);
  const keys = [...read.filter((key) => written.has(key)), ...read.filter((key) => !written.has(key))];
  const searched = readSet.searches.map(({ range }) => range);
  const overflow = keys.length > MAX_CLAIMED ? [coveringRange(keys.slice(MAX_CLAIMED))] : [];
  return {
    keys: keys.slice(0, MAX_CLAIMED),
    ranges: limitRanges([...readSet.ranges, ...overflow, ...(hasLostSearch ? searched : [])]),
    searched: limitRanges(searched),
    writes: writes.slice(0, MAX_CLAIMED),
  };
}

function invalidates(writes: readonly string[], keys: readonly string[], ranges: readonly Range[]): boolean {
  return writes.some((key) => keys.includes(key) || ranges.some((range) => isWithin(range, key)));
}

/** Whether either contender's writes would invalidate the other's reads. */
export function claimsConflict(a: Claim, b: Claim): boolean {
  return (
    invalidates(a.writes, b.keys, [...b.ranges, ...b.searched]) ||
    invalidates(b.writes, a.keys, [...a.ranges, ...a.searched])
  );
}

/** The turns that come before a contender's. If it has none, all do. */
export function turnsAhead(turns: readonly Turn[], contender: string): Turn[] {
  const ownTicket = turns.find((turn) => turn.contender === contender)?.ticket ?? Infinity;
  return turns.filter(({ ticket }) => ticket < ownTicket);
}

/** Whether these writes would invalidate the reads of a contender that is ahead in the queue. */
export function mustYield(turns: readonly Turn[], contender: string, writes: readonly string[]): boolean {
  return turnsAhead(turns, contender).some(({ claim }) => invalidates(writes, claim.keys, claim.ranges));
}
