import { setImmediate } from "node:timers/promises";
import { compareCodePoints } from "@noclobber/text";
import { hitsToSkip, type Position } from "./paging/position.js";
import { type Match, matchDocument } from "./query/hit.js";
import type { Query } from "./query/query.js";
import { listEntries, readContent, type Source } from "./source.js";

/** How long a scan holds the event loop. */
const TIME_SLICE_MS = 20;

/** Searches the source itself, in the order of keys, for up to `count` matches after a position. */
export async function scan(
  source: Source,
  query: Query,
  position: Position,
  count: number,
  signal?: AbortSignal,
): Promise<Match[]> {
  const matches: Match[] = [];
  let toSkip = hitsToSkip(position);
  let pausedAt = performance.now();
  for (const entry of listEntries(source)) {
    if (compareCodePoints(entry.key, position.key ?? "") <= 0 || !query.admits(entry)) continue;
    if (performance.now() - pausedAt > TIME_SLICE_MS) {
      await setImmediate();
      pausedAt = performance.now();
    }
    signal?.throwIfAborted();
    const content = readContent(source, entry.key);
    if (content === undefined) continue;
    const passages = "skipped" in content ? [] : [{ text: content.text, from: 0, to: content.text.length, line: 0 }];
    const match = matchDocument(query, entry, passages);
    if (match === null) continue;
    if (toSkip > 0) {
      toSkip--;
      continue;
    }
    matches.push(match);
    if (matches.length === count) break;
  }
  return matches;
}
