// Where the matches are in a document's text, and how each of their lines is shown.
import type { Span, Term } from "./term.js";

/** A line that holds a match. */
export interface MatchingLine {
  line: number;
  /** That line, or the part of it around the match. It is plain text. */
  snippet: string;
  /** Where the query is in the snippet, as arguments of `slice`. */
  highlights: [start: number, end: number][];
}

/** The part of `text` in which to look for the start of a match. The rest is context. `line` counts from 0, at `from`. */
export interface Passage {
  readonly text: string;
  readonly from: number;
  readonly to: number;
  readonly line: number;
}

const SNIPPET_LENGTH = 200;
const SNIPPET_CHARS_BEFORE_MATCH = 60;

export function countLineBreaks(text: string, from: number, to: number): number {
  let count = 0;
  for (let offset = text.indexOf("\n", from); offset !== -1 && offset < to; offset = text.indexOf("\n", offset + 1))
    count++;
  return count;
}

/** Returns an offset at which text can be cut: the given one, or one less if that is inside a surrogate pair. */
export function avoidSplittingPair(text: string, offset: number): number {
  return (text.codePointAt(offset - 1) ?? 0) > 0xffff ? offset - 1 : offset;
}

function snippetAround(text: string, offset: number): Span {
  const lineStart = offset === 0 ? 0 : text.lastIndexOf("\n", offset - 1) + 1;
  const lineBreak = text.indexOf("\n", offset);
  const lineEnd = lineBreak === -1 ? text.length : lineBreak;
  const cut =
    lineEnd - lineStart <= SNIPPET_LENGTH
      ? lineStart
      : avoidSplittingPair(text, Math.max(lineStart, offset - SNIPPET_CHARS_BEFORE_MATCH));
  const start = offset - text.slice(cut, offset).trimStart().length;
  return [start, avoidSplittingPair(text, Math.min(lineEnd, start + SNIPPET_LENGTH))];
}

function findHighlights(terms: readonly Term[], text: string, [start, end]: Span): Span[] {
  const spans: Span[] = [];
  for (const term of terms) {
    // The search stops a little past the snippet: far enough for a match that starts in it, even if each letter has two
    // combining accents.
    const searched = text.slice(0, end + 3 * term.text.length + 2);
    for (let span = term.find(searched, start, end); span !== null; span = term.find(searched, span[1], end))
      spans.push(span);
  }
  const merged: Span[] = [];
  for (const span of spans.sort((a, b) => a[0] - b[0])) {
    const from = span[0] - start;
    const to = Math.min(span[1], end) - start;
    const last = merged.at(-1);
    if (last !== undefined && from < last[1]) last[1] = Math.max(last[1], to);
    else merged.push([from, to]);
  }
  return merged;
}

/** The first match on a line. `line` counts from 0, at the start of the document. */
export interface LineMatch {
  readonly passage: Passage;
  readonly offset: number;
  readonly line: number;
}

/** The first match on each line of a passage on which one of the terms starts. */
export function* findLineMatches(terms: readonly Term[], passage: Passage): Generator<LineMatch> {
  const { text, to } = passage;
  const nextStart = (term: Term, from: number): number => term.find(text, from, to)?.[0] ?? Infinity;
  let starts = terms.map((term) => nextStart(term, passage.from));
  let { line, from: countedTo } = passage;
  for (let offset = Math.min(...starts); offset < Infinity; offset = Math.min(...starts)) {
    line += countLineBreaks(text, countedTo, offset);
    countedTo = offset;
    yield { passage, offset, line };
    const nextLine = text.indexOf("\n", offset) + 1 || text.length;
    starts = starts.map((start, index) => (start < nextLine ? nextStart(terms[index] as Term, nextLine) : start));
  }
}

/** Makes the snippet and the highlights for a match. `firstLine` is the number of the document's first line. */
export function toMatchingLine(
  terms: readonly Term[],
  { passage, offset, line }: LineMatch,
  firstLine: number,
): MatchingLine {
  const snippet = snippetAround(passage.text, offset);
  return {
    line: firstLine + line,
    // The snippet is copied, since V8 would keep the whole document alive for a slice of it.
    snippet: structuredClone(passage.text.slice(...snippet)),
    highlights: findHighlights(terms, passage.text, snippet),
  };
}
