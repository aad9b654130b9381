import {
  ANYTHING,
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
import { type CheckedEntry, normalizeText } from "../source.js";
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

/** A query is shorter than the shortest chunk, so a match lies within two chunks. */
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
  // The cursor's codec checks it, and has its own messages.
  cursor: ANYTHING,
  signal: SIGNAL,
};

/** A query, ready to run. */
export interface Query {
  readonly mode: Mode;
  /** A document matches only if it has all the terms. */
  readonly terms: readonly Term[];
  readonly foldsAccents: boolean;
  readonly matchesNames: boolean;
  readonly lines: SearchOptions["lines"];
  /** Equal for two queries exactly if they find the same documents in the same order. */
  readonly identity: string;
  /** Whether a document passes the filters, such as `lang` and `pathGlob`. */
  admits(document: CheckedEntry): boolean;
}

/**
 * Splits a ranked query into words. Quotes and a sentence's punctuation are stripped, but `c++` and `a.b(c)` stay
 * whole.
 */
function splitRankedQuery(text: string): string[] {
  const stripPunctuation = (piece: string): string =>
    piece.replace(/^["'“‘]{1,3}|["'”’.,;:?!。？！]{1,3}$/g, "") || piece;
  return [
    ...new Set(
      text
        .split(/[\s，、]/)
        .filter(Boolean)
        .map(stripPunctuation),
    ),
  ];
}

function createGlobTest(glob: string): (path: string) => boolean {
  const options = { dot: true, basename: !glob.includes("/") };
  return picomatch(glob.endsWith("/") ? `${glob}**` : glob, options);
}

function createFilter({ lang, pathGlob, kind, category }: SearchOptions): Query["admits"] {
  const isOneOf = (value: string | null, ...wanted: string[]): boolean =>
    wanted.some((choice) => choice.toLowerCase() === value?.toLowerCase());
  const matchesPath = pathGlob === undefined ? () => true : createGlobTest(pathGlob);
  return (document) =>
    (lang === undefined || isOneOf(document.lang, lang, languageNamed(lang))) &&
    (kind === undefined || isOneOf(document.kind, kind)) &&
    (category === undefined || isOneOf(document.category, category)) &&
    matchesPath(document.path);
}

function chooseMode({ ranked, wholeWord }: SearchOptions): Mode {
  if (ranked) return "ranked";
  return wholeWord ? "whole_word" : "substring";
}

export function parseQuery(text: string, options: SearchOptions): Query {
  checkOptions("search()", options, RULES);
  const mode = chooseMode(options);
  const isUsable = typeof text === "string" && text !== "" && text.length <= MAX_QUERY_LENGTH;
  if (!isUsable) throw invalidValue("invalid_query", "A query", `text of 1 to ${MAX_QUERY_LENGTH} characters`, text);
  const pieces = mode === "ranked" ? splitRankedQuery(normalizeText(text)) : [normalizeText(text)];
  if (pieces.length === 0) throw invalidValue("invalid_query", "A ranked query", "more than spaces", text);
  const { lang, pathGlob, kind, category, lines, foldAccents = false, names = false } = options;
  // These two are left out of the identity when they are off, so that a cursor from a release without them is still
  // accepted.
  const addedOptions = foldAccents || names ? [foldAccents, names] : [];
  return {
    mode,
    terms: pieces.map(
      (piece) =>
        new Term(piece, {
          isWholeWord: mode !== "substring",
          takesParticles: mode === "ranked" && mayTakeParticle(piece),
          foldsAccents: foldAccents,
        }),
    ),
    foldsAccents: foldAccents,
    matchesNames: names,
    lines,
    identity: JSON.stringify([mode, text, lang, pathGlob, kind, category, ...addedOptions]),
    admits: createFilter(options),
  };
}
