import { type EpochIndex, searchers } from "./epoch-index.js";
import { invalidValue } from "./errors.js";
import { multiIndexCodec } from "./paging/cursor.js";
import { type FanPage, type NamedSearcher, searchPage } from "./paging/page.js";
import { parseQuery, type SearchOptions } from "./query/query.js";

function invalidIndexesError(indexes: unknown): Error {
  const expected = "an object of one or more open indexes, by name";
  return invalidValue("invalid_option", "The indexes of searchMany()", expected, indexes);
}

/** Searches several indexes with one cursor. Hits come index by index, or by score if ranked; `project` is the name. */
export async function searchMany(
  indexes: Readonly<Record<string, EpochIndex>>,
  query: string,
  options: SearchOptions = {},
): Promise<FanPage> {
  const named: NamedSearcher[] = [];
  for (const [project, index] of Object.entries(indexes ?? {})) {
    const searcher = searchers.get(index);
    if (searcher === undefined || !project.isWellFormed()) throw invalidIndexesError(indexes);
    named.push({ project, searcher });
  }
  if (named.length === 0) throw invalidIndexesError(indexes);
  const parsed = parseQuery(query, options);
  return searchPage(named, parsed, multiIndexCodec(parsed, Object.keys(indexes)), options);
}
