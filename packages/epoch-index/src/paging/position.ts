// Where a search has got to in one index, and whether it can go on from there. Every mode and filter comes through here.
import { createHash } from "node:crypto";
import { NoclobberError } from "../errors.js";
import type { Match } from "../query/hit.js";
import type { Query } from "../query/query.js";
import type { Swap } from "../store/catalog.js";

/** The stamp of a page that no index gave. */
export const NO_EPOCH = "00000000";
const DIGEST_DIGITS = 16;

/** Where a search has got to in one index. A cursor holds one of these for each index. */
export interface Position {
  /** How many hits have been served. */
  readonly offset: number;
  /** The epoch in which those hits were served. */
  readonly stamp: string;
  /** In the order of keys: the last key served. */
  readonly key?: string;
  /** In ranked order: a digest of all the keys served. */
  readonly digest?: string;
}

export const START: Position = { offset: 0, stamp: NO_EPOCH };

/** An index's epoch, as a cursor sees it. */
export interface Epoch {
  readonly stamp: string;
  readonly swap: Swap;
}

/** The hits that follow a position. */
export interface Slice {
  readonly matches: readonly Match[];
  /** In ranked order, the keys of the hits before the matches. In the order of keys, null. */
  readonly skippedKeys: readonly string[] | null;
}

export function shortHash(value: unknown, digits: number): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, digits);
}

function digestKeys(keys: readonly string[]): string {
  return shortHash(keys, DIGEST_DIGITS);
}

/**
 * Throws if the position is from another epoch. Otherwise returns whether the next page is sure to neither repeat nor
 * skip a hit.
 */
export function verifyPosition(
  { stamp, offset, key, digest }: Position,
  epoch: Epoch | null,
  project: string,
): boolean {
  if (epoch === null || stamp === NO_EPOCH) return false;
  if (stamp === epoch.stamp) return offset === 0 || key !== undefined || digest !== undefined;
  throw new NoclobberError(
    "invalid_cursor",
    `The cursor is from before a ${epoch.swap} of the index ${JSON.stringify(project)}. Start again, with no cursor.`,
  );
}

/**
 * The key after which the search resumes, or null for ranked order. A ranked search that began as a scan stays in the
 * order of keys.
 */
export function resumeKey({ mode }: Query, { key }: Position): string | null {
  return key ?? (mode === "ranked" ? null : "");
}

/** How many hits to skip. A position with a key needs none, since the search resumes after that key. */
export function hitsToSkip({ key, offset }: Position): number {
  return key === undefined ? offset : 0;
}

/**
 * Takes up to `count` matches after a position. It throws if the ranking of the hits before the position has changed.
 */
export function takeSlice(matches: Iterable<Match>, position: Position, count: number, isRanked: boolean): Slice {
  const skippedKeys: string[] = [];
  const taken: Match[] = [];
  for (const match of matches) {
    if (skippedKeys.length < hitsToSkip(position)) {
      skippedKeys.push(match.key);
      continue;
    }
    taken.push(match);
    if (taken.length === count) break;
  }
  if (position.digest !== undefined && position.digest !== digestKeys(skippedKeys)) {
    throw new NoclobberError(
      "invalid_cursor",
      "A write has changed the ranking of the hits that were already served. Start again, with no cursor.",
    );
  }
  return { matches: taken, skippedKeys: isRanked ? skippedKeys : null };
}

/** The position after the first `count` of a slice. A scan passes on the stamp that it was given. */
export function advance(from: Position, { matches, skippedKeys }: Slice, count: number, epoch: Epoch | null): Position {
  const stamp = epoch?.stamp ?? from.stamp;
  const keys = matches.slice(0, count).map(({ key }) => key);
  const offset = from.offset + count;
  if (count === 0) return { ...from, stamp };
  return skippedKeys === null
    ? { offset, stamp, key: keys.at(-1) as string }
    : { offset, stamp, digest: digestKeys([...skippedKeys, ...keys]) };
}
