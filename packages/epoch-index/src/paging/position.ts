// Where a search has got to in one index, and whether it can go on from there. Every mode and filter comes through here.
import { createHash } from "node:crypto";
import { NoclobberError } from "../errors.js";
import type { Match } from "../query/hit.js";
import type { Query } from "../query/query.js";
import type { Swap } from "../store/catalog.js";

/** The stamp of a page that no index gave. */
export const NO_EPOCH = "00000000";

export interface Position {
  /** How many hits have been served. */
  readonly offset: number;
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
  /** In ranked order, the keys before them. */
  readonly earlier: readonly string[] | null;
}

export function hashOf(value: unknown, digits: number): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, digits);
}

function digestOf(keys: readonly string[]): string {
  return hashOf(keys, 16);
}

/** Throws if the position is of another epoch. Otherwise says whether it can be promised to neither repeat nor skip. */
export function verify({ stamp, offset, key, digest }: Position, epoch: Epoch | null, project: string): boolean {
  if (epoch === null || stamp === NO_EPOCH) return false;
  if (stamp === epoch.stamp) return offset === 0 || key !== undefined || digest !== undefined;
  throw new NoclobberError(
    "invalid_cursor",
    `The cursor is from before a ${epoch.swap} of the index ${JSON.stringify(project)}. Start again, with no cursor.`,
  );
}

/** The key to go on after, or null for ranked order. A ranked search that began as a scan stays in the order of keys. */
export function resumeKey({ mode }: Query, { key }: Position): string | null {
  return key ?? (mode === "ranked" ? null : "");
}

/** How many hits to pass over, where no key says where to go on. */
export function skipOf({ key, offset }: Position): number {
  return key === undefined ? offset : 0;
}

export function sliceOf(matches: Iterable<Match>, position: Position, count: number, isRanked: boolean): Slice {
  const [earlier, taken]: [string[], Match[]] = [[], []];
  for (const match of matches) {
    if (earlier.length < skipOf(position)) earlier.push(match.key);
    else if (taken.push(match) === count) break;
  }
  if (position.digest !== undefined && position.digest !== digestOf(earlier)) {
    throw new NoclobberError(
      "invalid_cursor",
      "A write has changed the ranking of the hits that were already served. Start again, with no cursor.",
    );
  }
  return { matches: taken, earlier: isRanked ? earlier : null };
}

/** The position after the first `count` of a slice. A scan passes on the stamp that it was given. */
export function advance(from: Position, { matches, earlier }: Slice, count: number, epoch: Epoch | null): Position {
  const stamp = epoch?.stamp ?? from.stamp;
  const keys = matches.slice(0, count).map(({ key }) => key);
  const offset = from.offset + count;
  if (count === 0) return { ...from, stamp };
  return earlier === null
    ? { offset, stamp, key: keys.at(-1) as string }
    : { offset, stamp, digest: digestOf([...earlier, ...keys]) };
}
