// Decides whether a document matches, and where. The index only proposes documents, so it and the scan cannot disagree.
import type { CheckedEntry } from "../source.js";
import { findLineMatches, type LineMatch, type MatchingLine, type Passage, toMatchingLine } from "./lines.js";
import type { Query } from "./query.js";
import type { Term } from "./term.js";

/** A document that matches, at its first match. If only its name matches, the snippet is empty. */
export interface Hit {
  project: string;
  key: string;
  path: string;
  line: number;
  /** That line, or the part of it around the match. It is plain text. */
  snippet: string;
  /** Where the query is in the snippet, as arguments of `slice`. */
  highlights: [start: number, end: number][];
  /** In ranked order only. Higher is better. */
  score?: number;
  /** With the option `lines`: how many further lines match. */
  more_lines?: number;
  /** With `lines: "all"`: every line that matches, the first included. */
  lines?: MatchingLine[];
  /** With the option `names`: whether the file's name holds the query, or one of a ranked query's words. */
  in_name?: boolean;
}

/** A hit before it is given a project. */
export type Match = Omit<Hit, "project">;

/** The terms that a document's name holds, if the query looks at names. */
export function termsInName({ terms, matchesNames }: Query, { path }: CheckedEntry): Term[] {
  if (!matchesNames) return [];
  // macOS has long stored the accents of names apart from their letters.
  const name = path.slice(path.lastIndexOf("/") + 1).normalize("NFC");
  return terms.filter((term) => term.find(name, 0, name.length) !== null);
}

/**
 * Returns a document's match, or null. `passages` must be in order. Unless the query asks for further lines, they are
 * read only until every term is found.
 */
export function matchDocument(query: Query, document: CheckedEntry, passages: Iterable<Passage>): Match | null {
  const { terms } = query;
  const termsFoundInName = termsInName(query, document);
  let missingTerms = terms.filter((term) => !termsFoundInName.includes(term));
  const lineMatches: LineMatch[] = [];
  for (const passage of passages) {
    const needsLines = query.lines !== undefined || lineMatches.length === 0;
    for (const lineMatch of needsLines ? findLineMatches(terms, passage) : []) {
      // A long line runs through several passages.
      if (lineMatch.line !== lineMatches.at(-1)?.line) lineMatches.push(lineMatch);
      if (query.lines === undefined) break;
    }
    if (lineMatches.length === 0) continue;
    const isFound = (term: Term): boolean =>
      terms.length === 1 || term.find(passage.text, passage.from, passage.to) !== null;
    missingTerms = missingTerms.filter((term) => !isFound(term));
    if (missingTerms.length === 0 && query.lines === undefined) break;
  }
  if (missingTerms.length > 0) return null;

  const toLine = (lineMatch: LineMatch): MatchingLine => toMatchingLine(terms, lineMatch, document.line);
  const [first] = lineMatches;
  return {
    key: document.key,
    path: document.path,
    ...(first === undefined ? { line: document.line, snippet: "", highlights: [] } : toLine(first)),
    ...(query.lines !== undefined && { more_lines: Math.max(lineMatches.length - 1, 0) }),
    ...(query.lines === "all" && { lines: lineMatches.map(toLine) }),
    ...(query.matchesNames && { in_name: termsFoundInName.length > 0 }),
  };
}
