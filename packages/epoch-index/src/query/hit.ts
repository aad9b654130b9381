// Decides whether a document matches, and where. The index only proposes documents, so it and the scan cannot disagree.
import type { Described } from "../source.js";
import type { Query } from "./query.js";
import type { Span } from "./term.js";

/** A document that matches, at its first match. */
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
}

/** A hit before it is given a project. */
export type Match = Omit<Hit, "project">;

/** The part of `text` in which to look for the start of a match. The rest is context. `line` counts from 0, at `from`. */
export interface Passage {
  readonly text: string;
  readonly from: number;
  readonly to: number;
  readonly line: number;
}

const [SNIPPET_LENGTH, SNIPPET_LEAD] = [200, 60];

export function countLines(text: string, from: number, to: number): number {
  let count = 0;
  for (let at = text.indexOf("\n", from); at !== -1 && at < to; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

/** Moves a cut off the middle of a surrogate pair. */
export function wholeCut(text: string, at: number): number {
  return (text.codePointAt(at - 1) ?? 0) > 0xffff ? at - 1 : at;
}

function snippetAround(text: string, at: number): Span {
  const lineStart = at === 0 ? 0 : text.lastIndexOf("\n", at - 1) + 1;
  const lineEnd = (text.indexOf("\n", at) + 1 || text.length + 1) - 1;
  const cut =
    lineEnd - lineStart <= SNIPPET_LENGTH ? lineStart : wholeCut(text, Math.max(lineStart, at - SNIPPET_LEAD));
  const start = at - text.slice(cut, at).trimStart().length;
  return [start, wholeCut(text, Math.min(lineEnd, start + SNIPPET_LENGTH))];
}

function highlightsIn({ terms }: Query, text: string, [start, end]: Span): Span[] {
  const spans: Span[] = [];
  for (const term of terms) {
    const near = text.slice(0, end + term.text.length + 2);
    for (let span = term.find(near, start, end); span !== null; span = term.find(near, span[1], end)) spans.push(span);
  }
  const merged: Span[] = [];
  for (const span of spans.sort((a, b) => a[0] - b[0])) {
    const [from, to] = [span[0] - start, Math.min(span[1], end) - start];
    const last = merged.at(-1);
    if (last !== undefined && from < last[1]) last[1] = Math.max(last[1], to);
    else merged.push([from, to]);
  }
  return merged;
}

function matchAt(query: Query, { key, path, line }: Described, passage: Passage, at: number): Match {
  const snippet = snippetAround(passage.text, at);
  return {
    key,
    path,
    line: line + passage.line + countLines(passage.text, passage.from, at),
    // A slice would keep its whole document alive.
    snippet: structuredClone(passage.text.slice(...snippet)),
    highlights: highlightsIn(query, passage.text, snippet),
  };
}

/** `passages` are in order, and are read only until every term is found. */
export function matchOf(query: Query, document: Described, passages: Iterable<Passage>): Match | null {
  let missing = query.terms;
  let first: [Passage, number] | undefined;
  for (const passage of passages) {
    const starts = missing.map((term) => term.find(passage.text, passage.from, passage.to)?.[0] ?? Infinity);
    if (Math.min(...starts) < Infinity) first ??= [passage, Math.min(...starts)];
    missing = missing.filter((_, index) => starts[index] === Infinity);
    if (first !== undefined && missing.length === 0) return matchAt(query, document, ...first);
  }
  return null;
}
