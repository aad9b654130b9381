// Whether a text or a vector matches a search. Both databases, and validation, use these same functions.
import { matchDocument, parseQuery, type Query } from "@noclobber/epoch-index/internal";

/**
 * `text` finds all of the query's words, best first. `substring` finds the query as it stands, in the order of keys.
 * `keywords` finds any of its words, in any form, best first: it is for questions in plain words. `vector`
 * goes by meaning, and `hybrid` fuses that with `text`.
 */
export type SearchMode = "text" | "substring" | "keywords" | "vector" | "hybrid";

export const SEARCH_MODES: readonly SearchMode[] = ["text", "substring", "keywords", "vector", "hybrid"];

/** The matcher asks for a description of the document, which the memory has no use for. */
const BLANK_DOCUMENT = { key: "", version: "", path: "", line: 1, lang: null, kind: null, category: null };

/** The query that a hit's text must match, or null in a mode that does not match text. */
export function parseTextQuery(query: string, mode: SearchMode): Query | null {
  return mode === "vector" || mode === "keywords" ? null : parseQuery(query, { ranked: mode !== "substring" });
}

/** The line of `text` with the query's first match, or null. */
export function matchingLine(query: Query, text: string | null): string | null {
  if (text === null) return null;
  return matchDocument(query, BLANK_DOCUMENT, [{ text, from: 0, to: text.length, line: 0 }])?.snippet ?? null;
}

/** A vector of zeros is near to nothing. */
export function hasDirection(vector: Float32Array): boolean {
  return vector.some((component) => component !== 0);
}

/** The cosine of two vectors that are both of unit length. */
export function cosine(a: ArrayLike<number>, b: ArrayLike<number>): number {
  let sum = 0;
  for (let index = 0; index < a.length; index++) sum += (a[index] as number) * (b[index] as number);
  return sum;
}
