import { setImmediate } from "node:timers/promises";
import { compareCodePoints } from "@noclobber/text";
import { type Position, skipOf } from "./paging/position.js";
import { type Match, matchOf } from "./query/hit.js";
import type { Query } from "./query/query.js";
import { entriesOf, readFrom, type Source } from "./source.js";

/** How long a scan holds the event loop. */
const SPELL_MS = 20;

/** Searches the source itself, in the order of keys, for up to `count` matches after a position. */
export async function scan(
  source: Source,
  query: Query,
  position: Position,
  count: number,
  signal?: AbortSignal,
): Promise<Match[]> {
  const matches: Match[] = [];
  let toSkip = skipOf(position);
  let pausedAt = performance.now();
  for (const entry of entriesOf(source)) {
    if (compareCodePoints(entry.key, position.key ?? "") <= 0 || !query.admits(entry)) continue;
    if (performance.now() - pausedAt > SPELL_MS) {
      await setImmediate();
      pausedAt = performance.now();
    }
    signal?.throwIfAborted();
    const content = readFrom(source, entry.key);
    if (content === undefined) continue;
    const passages = "skipped" in content ? [] : [{ text: content.text, from: 0, to: content.text.length, line: 0 }];
    const match = matchOf(query, entry, passages);
    if (match !== null && toSkip-- <= 0 && matches.push(match) === count) break;
  }
  return matches;
}
