import {
  BOOLEAN,
  checkOptions,
  NON_EMPTY_STRING,
  type OptionRule,
  SIGNAL,
  wholeNumberBetween,
} from "@noclobber/errors";
import picomatch from "picomatch";
import { invalidValue } from "../errors.js";
import { languageNamed } from "../folder/languages.js";
import { type Described, normalized } from "../source.js";
import { Term } from "./term.js";
import { mayTakeParticle } from "./words.js";

/** Options of `search` and `searchMany`. */
export interface SearchOptions {
  /** The query must not be part of a longer word. */
  wholeWord?: boolean | undefined;
  /** Finds documents that have all of the query's words, in any order, best first by BM25. */
  ranked?: boolean | undefined;
  /** A letter matches with any accent or none. The index cannot help with that, so every document's text is read. */
  foldAccents?: boolean | undefined;
  /** A document also matches by its file name, even one whose text is not searched. */
  names?: boolean | undefined;
  /** Also counts each hit's further matching lines, or gives them all. */
  lines?: "count" | "all" | undefined;
  lang?: string | undefined;
  /** A glob for the whole path, or for the file's name if it has no slash. */
  pathGlob?: string | undefined;
  kind?: string | undefined;
  category?: string | undefined;
  /** The most hits on a page. Default 20. */
  limit?: number | undefined;
  /** A page's `next_cursor`. */
  cursor?: string | null | undefined;
  signal?: AbortSignal | undefined;
}

export type Mode = "substring" | "whole_word" | "ranked";

/** It is less than the shortest chunk, so a match lies within two. */
const MAX_QUERY_LENGTH = 2000;
const MAX_GLOB_LENGTH = 1000;
export const DEFAULT_LIMIT = 20;
const MAX_LIMIT = 100_000;

const GLOB: OptionRule = {
  expected: `a glob of up to ${MAX_GLOB_LENGTH} characters`,
  accepts: (value) => NON_EMPTY_STRING.accepts(value) && String(value).length <= MAX_GLOB_LENGTH,
};
const RULES: Record<keyof SearchOptions, OptionRule> = {
  wholeWord: BOOLEAN,
  ranked: BOOLEAN,
  foldAccents: BOOLEAN,
  names: BOOLEAN,
  lines: { expected: '"count" or "all"', accepts: (value) => value === "count" || value === "all" },
  lang: NON_EMPTY_STRING,
  pathGlob: GLOB,
  kind: NON_EMPTY_STRING,
  category: NON_EMPTY_STRING,
  limit: wholeNumberBetween(1, MAX_LIMIT),
  // The cursor's own reader has the words for a wrong one.
  cursor: { expected: "anything", accepts: () => true },
  signal: SIGNAL,
};

/** A query, ready to run. */
export interface Query {
  readonly mode: Mode;
  /** A document must have them all. */
  readonly terms: readonly Term[];
  readonly foldsAccents: boolean;
  readonly matchesNames: boolean;
  readonly lines: SearchOptions["lines"];
  /** Equal for two queries exactly if they find the same documents in the same order. */
  readonly identity: string;
  admits(document: Described): boolean;
}

/** The marks of a sentence are no part of its words, though `c++` and `a.b(c)` keep theirs. */
function wordsOf(text: string): string[] {
  const bare = (piece: string): string => piece.replace(/^["'“‘]{1,3}|["'”’.,;:?!。？！]{1,3}$/g, "") || piece;
  return [
    ...new Set(
      text
        .split(/[\s，、]/)
        .filter(Boolean)
        .map(bare),
    ),
  ];
}

function globTest(glob: string): (path: string) => boolean {
  const options = { dot: true, basename: !glob.includes("/") };
  return picomatch(glob.endsWith("/") ? `${glob}**` : glob, options);
}

function filterOf({ lang, pathGlob, kind, category }: SearchOptions): Query["admits"] {
  const isOneOf = (value: string | null, ...wanted: string[]): boolean =>
    wanted.some((one) => one.toLowerCase() === value?.toLowerCase());
  const matchesPath = pathGlob === undefined ? () => true : globTest(pathGlob);
  return (document) =>
    (lang === undefined || isOneOf(document.lang, lang, languageNamed(lang))) &&
    (kind === undefined || isOneOf(document.kind, kind)) &&
    (category === undefined || isOneOf(document.category, category)) &&
    matchesPath(document.path);
}

export function parseQuery(text: string, options: SearchOptions): Query {
  checkOptions("search()", options, RULES);
  const mode = options.ranked ? "ranked" : options.wholeWord ? "whole_word" : "substring";
  const isUsable = typeof text === "string" && text !== "" && text.length <= MAX_QUERY_LENGTH;
  if (!isUsable) throw invalidValue("invalid_query", "A query", `text of 1 to ${MAX_QUERY_LENGTH} characters`, text);
  const pieces = mode === "ranked" ? wordsOf(normalized(text)) : [normalized(text)];
  if (pieces.length === 0) throw invalidValue("invalid_query", "A ranked query", "more than spaces", text);
  const { lang, pathGlob, kind, category, lines, foldAccents = false, names = false } = options;
  // These are left out when they are off, so that cursors from releases without them still fit.
  const addedOptions = foldAccents || names ? [foldAccents, names] : [];
  return {
    mode,
    terms: pieces.map(
      (piece) => new Term(piece, mode !== "substring", mode === "ranked" && mayTakeParticle(piece), foldAccents),
    ),
    foldsAccents: foldAccents,
    matchesNames: names,
    lines,
    identity: JSON.stringify([mode, text, lang, pathGlob, kind, category, ...addedOptions]),
    admits: filterOf(options),
  };
}
