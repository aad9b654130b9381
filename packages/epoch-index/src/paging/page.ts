// Makes one page from any number of indexes.
import type { Hit } from "../query/hit.js";
import type { MatchingLine } from "../query/lines.js";
import { DEFAULT_LIMIT, type Query, type SearchOptions } from "../query/query.js";
import type { Searcher, SearchResult, State } from "../searcher.js";
import { type CursorCodec, malformedCursorError } from "./cursor.js";
import { advance, type Position, START } from "./position.js";

/** A page of hits. Empty `hits` means that nothing matched as of `indexed_at`. */
export interface Page extends State {
  hits: Hit[];
  /** Null on the last page. */
  next_cursor: string | null;
  /** False if a cursor was given, and it could not be checked. The page may then repeat or skip. */
  cursor_verified: boolean;
}

/** A page of several indexes. Its own state is the worst of theirs. */
export interface FanPage extends Page {
  indexes: (State & { project: string; cursor_verified: boolean })[];
}

/** An index's searcher, and the `project` of its hits. */
export interface NamedSearcher {
  readonly project: string;
  readonly searcher: Searcher;
}

function copyLine<Line extends MatchingLine>(line: Line): Line {
  return { ...line, highlights: line.highlights.map((span) => [...span]) };
}

/** Takes hits in the order of the indexes, or by score, and counts how many came from each. */
function mergeHits(
  projects: readonly string[],
  results: readonly SearchResult[],
  limit: number,
): { hits: Hit[]; takenCounts: number[] } {
  const takenCounts = results.map(() => 0);
  const hits: Hit[] = [];
  while (hits.length < limit) {
    const nextMatches = results.map(({ slice }, index) => slice.matches[takenCounts[index] as number]);
    // Hits with no score tie, and a tie goes to the earlier index.
    const scores = nextMatches.map((match) => (match === undefined ? -Infinity : (match.score ?? -1)));
    const best = scores.indexOf(Math.max(...scores));
    const match = nextMatches[best];
    if (match === undefined) break;
    // A copy, since the cache holds the match too.
    const hit: Hit = { project: projects[best] as string, ...copyLine(match) };
    if (match.lines !== undefined) hit.lines = match.lines.map(copyLine);
    hits.push(hit);
    (takenCounts[best] as number)++;
  }
  return { hits, takenCounts };
}

function worstState(states: readonly State[]): State {
  const scanned = states.find(({ source }) => source === "live_scan");
  return {
    source: scanned?.source ?? "index",
    reason: scanned?.reason ?? null,
    index_locked: states.some(({ index_locked }) => index_locked),
    indexed_at: states.map(({ indexed_at }) => indexed_at).sort()[0] as string,
  };
}

export async function searchPage(
  searchers: readonly NamedSearcher[],
  query: Query,
  codec: CursorCodec,
  { cursor = null, limit = DEFAULT_LIMIT, signal }: SearchOptions,
): Promise<FanPage> {
  if (cursor !== null && typeof cursor !== "string") throw malformedCursorError();
  const positions = cursor === null ? [] : codec.decode(cursor);
  const positionOf = (index: number): Position => positions[index] ?? START;
  // Each index is asked for one hit more than the page holds, which shows whether another page follows. All are waited
  // for, so that none is still running after an error.
  const searches = searchers.map(({ project, searcher }, index) =>
    searcher.search({ project, query, position: positionOf(index), count: limit + 1, signal }),
  );
  await Promise.allSettled(searches);
  const results = await Promise.all(searches);

  const projects = searchers.map(({ project }) => project);
  const { hits, takenCounts } = mergeHits(projects, results, limit);
  const hasMore = results.some(({ slice }, index) => slice.matches.length > (takenCounts[index] as number));
  const nextCursor = (): string =>
    codec.encode(
      results.map(({ slice, epoch }, index) => advance(positionOf(index), slice, takenCounts[index] as number, epoch)),
    );
  const indexes = results.map(({ state, isVerified }, index) => ({
    project: projects[index] as string,
    ...state,
    cursor_verified: cursor === null || isVerified,
  }));
  return {
    hits,
    next_cursor: hasMore ? nextCursor() : null,
    ...worstState(indexes),
    cursor_verified: indexes.every(({ cursor_verified }) => cursor_verified),
    indexes,
  };
}
