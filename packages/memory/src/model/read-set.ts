// A read set is everything that a transaction has read: keys, listed ranges and searches. This file also says which
// later writes make it stale.
import { isWithin, type Range } from "../keys.js";
import type { Snapshot } from "./head.js";
import { countTerms, type KeywordWeights, keywordScore } from "./keywords.js";
import { cosine, hasDirection, matchingLine, parseTextQuery, type SearchMode } from "./matching.js";
import { hasExpired, searchedText, type Version, type VersionHeader } from "./version.js";

/**
 * A key, and the commit of the version that was read, or 0 if it had none. Where a server read it on an agent's behalf,
 * `shown` is the version that the agent itself had seen, or 0. A retraction follows that one.
 */
export type Read = readonly [key: string, seq: number, shown?: number];

/** A search, and what would have changed its hits. */
export interface SearchRead {
  readonly query: string;
  readonly mode: SearchMode;
  readonly range: Range;
  /** For a search by meaning: a row would be a hit if its cosine to `vector` is at least `least`. */
  readonly near: { readonly vector: readonly number[]; readonly generation: number; readonly least: number } | null;
  /** For a search by keywords: a row would be a hit if it scores above 0, and at least `least`. */
  readonly keywords: (KeywordWeights & { readonly least: number }) | null;
}

/** It is plain JSON. */
export interface ReadSet {
  readonly keys: readonly Read[];
  /** The ranges that were listed. */
  readonly ranges: readonly Range[];
  readonly searches: readonly SearchRead[];
  /**
   * Keys that a read did not return, but that shaped its answer, such as the hit that a `next_cursor` stands for. Each
   * has the query that it shaped, if any. They are validated like reads, but a retraction does not follow them.
   */
  readonly implied: readonly (readonly [key: string, query: string | null])[];
}

export const NO_READS: ReadSet = { keys: [], ranges: [], searches: [], implied: [] };

/** How a transaction depended on a key. */
export interface Dependency {
  readonly via: "key" | "version" | "range" | "search";
  /** The prefix that was listed, or the query. */
  readonly found_by?: string;
}

/**
 * The latest version of a key that was written after a snapshot. It has its value and vector if a search covers the
 * key.
 */
export interface LaterWrite {
  readonly version: VersionHeader | Version;
  readonly vector?: Float32Array | undefined;
}

/** The vector index rounds a cosine differently from this file. With this margin, a tie counts as a hit. */
const COSINE_TOLERANCE = 1e-5;

export function createRead(key: string, seq: number, shown: number | undefined): Read {
  return shown === undefined || shown === seq ? [key, seq] : [key, seq, shown];
}

export function countReads({ keys, ranges, searches, implied }: ReadSet): number {
  return keys.length + ranges.length + searches.length + implied.length;
}

export function keysRead({ keys, implied }: ReadSet): string[] {
  return [...keys, ...implied].map(([key]) => key);
}

/** The ranges in which a new key could be a phantom. */
export function rangesRead({ ranges, searches }: ReadSet): Range[] {
  return [...ranges, ...searches.map(({ range }) => range)];
}

/**
 * Whether a version only deletes a value that had already expired in the snapshot, and so changes nothing for its
 * reader.
 */
function isSweepOfExpired(version: VersionHeader, { seq, time }: Snapshot): boolean {
  return version.seq > seq && version.kind === "delete" && version.previous <= seq && hasExpired(version, time);
}

/** Whether a key, given its latest version, reads differently at the time `now` than in the snapshot. */
export function hasChanged(latest: VersionHeader | undefined, snapshot: Snapshot, now: number): boolean {
  if (latest === undefined) return false;
  if (latest.seq > snapshot.seq) return !isSweepOfExpired(latest, snapshot);
  return latest.ordinal !== null && hasExpired(latest, now) && !hasExpired(latest, snapshot.time);
}

/**
 * Whether a written text may be a hit of a search by meaning. One with no comparable vector cannot be ruled out. That
 * happens only in a store that had no vectors at the search.
 */
function mayBeNear({ vector, least }: NonNullable<SearchRead["near"]>, candidate: Float32Array | undefined): boolean {
  return (
    candidate?.length !== vector.length ||
    (hasDirection(candidate) && cosine(vector, candidate) >= least - COSINE_TOLERANCE)
  );
}

function hitTest({ query, mode, range, near, keywords }: SearchRead): (write: LaterWrite) => boolean {
  const text = parseTextQuery(query, mode);
  const terms = new Set(keywords?.terms.map(([term]) => term));
  return ({ version, vector }) => {
    if (!isWithin(range, version.key) || !("value" in version)) return false;
    if (keywords !== null) {
      const score = keywordScore(keywords, countTerms(searchedText(version.key, version), terms));
      return score > 0 && score >= keywords.least;
    }
    if (text !== null && matchingLine(text, searchedText(version.key, version)) !== null) return true;
    return near !== null && version.embeddable === 1 && mayBeNear(near, vector);
  };
}

/** Gives a function that says which listing or search, if any, a later write is a phantom of. */
export function phantomTest(
  { ranges, searches }: ReadSet,
  snapshot: Snapshot,
): (write: LaterWrite) => Dependency | null {
  const tests = searches.map((search) => ({ query: search.query, isHit: hitTest(search) }));
  return (write) => {
    if (isSweepOfExpired(write.version, snapshot)) return null;
    const range = ranges.find((listed) => isWithin(listed, write.version.key));
    if (range !== undefined) return { via: "range", found_by: range.prefix };
    const search = tests.find(({ isHit }) => isHit(write));
    return search === undefined ? null : { via: "search", found_by: search.query };
  };
}

export class ReadSetBuilder {
  readonly keys = new Map<string, number>();
  readonly ranges: Range[] = [];
  readonly searches: SearchRead[] = [];
  readonly implied = new Map<string, string | null>();
  /** The versions that the agent itself had seen, for keys that were read on its behalf. See `Read`. */
  readonly shown = new Map<string, number>();

  get size(): number {
    return this.keys.size + this.ranges.length + this.searches.length + this.implied.size;
  }

  build(): ReadSet {
    const keys = Array.from(this.keys, ([key, seq]) => createRead(key, seq, this.shown.get(key)));
    return { keys, ranges: [...this.ranges], searches: [...this.searches], implied: [...this.implied] };
  }
}
