import { errorCode, isNoclobberError } from "@noclobber/errors";
import { LRUCache } from "lru-cache";
import { type Epoch, type Position, resumeKey, type Slice, takeSlice, verifyPosition } from "./paging/position.js";
import type { Query } from "./query/query.js";
import { scan } from "./scan.js";
import type { Source } from "./source.js";
import { type Catalog, epochStamp, type Head } from "./store/catalog.js";
import { findMatches } from "./store/lookup.js";
import { retryWhileLocked, type Store } from "./store/store.js";

/**
 * How long a search waits for a lock before it scans. That is long enough for another connection's last checkpoint, and
 * short beside a scan.
 */
const READ_WAIT_MS = 250;
/** The cache holds about this many hits, in a few megabytes. */
const MAX_CACHED_HITS = 10_000;
/** Even an answer with no hits takes room, and counts as this many. */
const CACHE_ENTRY_OVERHEAD_HITS = 10;

/** Why an index could not answer, by the error that it gave. */
const REASONS = {
  index_locked: "locked",
  index_missing: "missing",
  index_corrupt: "corrupt",
  cannot_access: "unreadable",
  disk_full: "unreadable",
} as const;
type Unavailable = keyof typeof REASONS;

function isUnavailable(code: string): code is Unavailable {
  return Object.hasOwn(REASONS, code);
}

/** Where an answer came from. */
export interface State {
  source: "index" | "live_scan";
  /** Why it was a live scan. */
  reason: (typeof REASONS)[Unavailable] | null;
  index_locked: boolean;
  /** The answer includes every change to the source before this time. */
  indexed_at: string;
}

export interface SearchRequest {
  readonly project: string;
  readonly query: Query;
  readonly position: Position;
  readonly count: number;
  readonly signal: AbortSignal | undefined;
}

export interface SearchResult {
  readonly slice: Slice;
  readonly state: State;
  /** The index's epoch, or null if the index could not be read. */
  readonly epoch: Epoch | null;
  /** Whether the position was checked against the epoch, so that the slice neither repeats nor skips a hit. */
  readonly isVerified: boolean;
}

/** The parts of a search that a stress suite swaps for broken ones. */
export interface SearchSeams {
  stamp(head: Head, query: Query): string;
  /**
   * The part of a cache key that stands for the index's contents. A cached answer is used only while this stays equal.
   */
  freshness(head: Head): unknown;
  scan: typeof scan;
}

const DEFAULT_SEAMS: SearchSeams = { stamp: epochStamp, freshness: ({ epoch, revision }) => [epoch, revision], scan };

/** Answers from the index, or says that it could not and scans. */
export class Searcher {
  readonly #store: Store;
  readonly #source: (() => Source) | null;
  readonly #seams: SearchSeams;
  readonly #cache: LRUCache<string, Slice> | null;

  constructor(store: Store, source: (() => Source) | null, isCached: boolean, seams: Partial<SearchSeams>) {
    this.#store = store;
    this.#source = source;
    this.#seams = { ...DEFAULT_SEAMS, ...seams };
    const sizeCalculation = ({ matches, skippedKeys }: Slice): number =>
      matches.reduce(
        (size, { lines }) => size + 1 + (lines?.length ?? 0),
        CACHE_ENTRY_OVERHEAD_HITS + (skippedKeys?.length ?? 0),
      );
    this.#cache = isCached ? new LRUCache({ maxSize: MAX_CACHED_HITS, sizeCalculation }) : null;
  }

  async search(request: SearchRequest): Promise<SearchResult> {
    const { query, position, count, signal } = request;
    try {
      return await retryWhileLocked(READ_WAIT_MS, signal, () =>
        this.#store.snapshot((catalog) => this.#searchIndex(catalog, request)),
      );
    } catch (error) {
      const code = errorCode(error);
      if (!isNoclobberError(error) || !isUnavailable(code) || this.#source === null) throw error;
      const reason = REASONS[code];
      const state: State = {
        source: "live_scan",
        reason,
        index_locked: reason === "locked",
        indexed_at: new Date().toISOString(),
      };
      const matches = await this.#seams.scan(this.#source(), query, position, count, signal);
      return { slice: { matches, skippedKeys: null }, state, epoch: null, isVerified: false };
    }
  }

  #searchIndex(catalog: Catalog, { project, query, position, count }: SearchRequest): SearchResult {
    const head = this.#store.activeHead(catalog);
    const epoch = { stamp: this.#seams.stamp(head, query), swap: head.last_swap ?? "promotion" };
    const isVerified = verifyPosition(position, epoch, project);
    const cacheKey = JSON.stringify([this.#seams.freshness(head), query.identity, query.lines, position, count]);
    let slice = this.#cache?.get(cacheKey);
    if (slice === undefined) {
      const after = resumeKey(query, position);
      slice = takeSlice(
        findMatches(catalog.generation(head.active).tables, query, after),
        position,
        count,
        after === null,
      );
      this.#cache?.set(cacheKey, slice);
    }
    const state: State = { source: "index", reason: null, index_locked: false, indexed_at: head.indexed_at as string };
    return { slice, state, epoch, isVerified };
  }
}
