import { type EpochIndex, searchers } from "./epoch-index.js";
import { invalidValue } from "./errors.js";
import { fanDialect } from "./paging/cursor.js";
import { type FanPage, pageOf } from "./paging/page.js";
import { parseQuery, type SearchOptions } from "./query/query.js";
import type { Searcher } from "./searcher.js";

/** Searches several indexes with one cursor. Hits come index by index, or by score if ranked; `project` is the name. */
export async function searchMany(
  indexes: Readonly<Record<string, EpochIndex>>,
  query: string,
  options: SearchOptions = {},
): Promise<FanPage> {
  const named = Object.entries(indexes ?? {}).map(([project, index]) => [project, searchers.get(index)]);
  if (
    named.length === 0 ||
    named.some(([project, searcher]) => searcher === undefined || !String(project).isWellFormed())
  ) {
    throw invalidValue(
      "invalid_option",
      "The indexes of searchMany()",
      "an object of one or more open indexes, by name",
      indexes,
    );
  }
  const parsed = parseQuery(query, options);
  return pageOf(named as [string, Searcher][], parsed, fanDialect(parsed, Object.keys(indexes)), options);
}
