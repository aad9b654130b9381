// How the `keywords` mode cuts text into terms, and scores them. The terms are a stored format.
import { stemmer } from "stemmer";
import { termWeight } from "./scoring.js";

/** Scripts that put no space between words. */
const UNSPACED = String.raw`\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const LETTER = String.raw`[\p{L}\p{N}\p{M}]`;
const WORD = new RegExp(
  String.raw`(\p{sc=Hangul}+)|((?:(?=[${UNSPACED}])${LETTER})+)|(?:(?![${UNSPACED}\p{sc=Hangul}])${LETTER})+`,
  "gu",
);
const ASCII_WORD = /[A-Za-z\d]+/g;
const NOT_ASCII = /[^\0-\x7f]/;
const ACCENTS = /([\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\p{sc=Arabic}\p{sc=Hebrew}])\p{M}+/gu;
/** Letters whose stroke or ligature Unicode does not take apart. */
const PLAIN_LETTERS: Record<string, string> = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" };
/** The boundary inside a camel-case word: between `refresh` and `Token`, and between `HTTP` and `Server`. */
const CAMEL_CASE_BOUNDARY = /(?<=[\p{Ll}\d])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;
/** The most syllables that a Korean particle or ending is taken to have. */
const MAX_PARTICLE_SYLLABLES = 3;
const MAX_TERM_CHARS = 64;

const STOP_WORDS = new Set(
  `a about am an and any are as at be been being but by can could d did do does for from had has have he her him his how
  i if in into is it its ll m me my of on or our re s she should so t than that the their them there these they this
  those to ve was we were what when where which who whom whose why will with would you your`.split(/\s+/),
);

/** A cache of each word's terms. Stemming is most of the cost, and most words come again. */
const termCache = new Map<string, readonly string[]>();
const MAX_CACHED_WORDS = 50_000;

function normalizeWord(word: string): string {
  const lowerCase = word.toLowerCase().replace(/[ßæœøłđıς]/g, (letter) => PLAIN_LETTERS[letter] as string);
  return /^[a-z]+$/.test(lowerCase) ? stemmer(lowerCase) : lowerCase;
}

/** An identifier counts as a whole, and as each of its parts. */
function termsOfWord(fullWord: string): readonly string[] {
  const word = fullWord.slice(0, MAX_TERM_CHARS).toWellFormed();
  let terms = termCache.get(word);
  if (terms === undefined) {
    // A slice would keep its whole text alive in the cache.
    const copy = structuredClone(word);
    const parts = copy.split(CAMEL_CASE_BOUNDARY);
    terms = (parts.length > 1 ? [copy, ...parts] : parts).map(normalizeWord);
    if (termCache.size === MAX_CACHED_WORDS) termCache.clear();
    termCache.set(copy, terms);
  }
  return terms;
}

/** A Korean word's terms: the word itself, and what is left after cutting off each possible particle. */
function termsOfKorean(word: string): string[] {
  const longest = Math.min(word.length, MAX_TERM_CHARS);
  return Array.from({ length: Math.min(longest, MAX_PARTICLE_SYLLABLES + 1) }, (_, cut) =>
    word.slice(0, longest - cut),
  );
}

/** The terms of text with no spaces between its words: each character, and each pair of neighbours. */
function termsOfUnspaced(run: string): string[] {
  const characters = [...run];
  return characters.flatMap((character, index) =>
    index === 0 ? [character] : [characters[index - 1] + character, character],
  );
}

function tokenize(text: string, isKept: (word: string) => boolean): string[] {
  const terms: string[] = [];
  if (!NOT_ASCII.test(text)) {
    for (const word of text.match(ASCII_WORD) ?? []) if (isKept(word)) terms.push(...termsOfWord(word));
    return terms;
  }
  const unaccented = text.normalize("NFKD").replace(ACCENTS, "$1").normalize("NFC");
  for (const [word, korean, unspaced] of unaccented.matchAll(WORD)) {
    if (!isKept(word)) continue;
    let wordTerms: readonly string[];
    if (korean) wordTerms = termsOfKorean(word);
    else if (unspaced) wordTerms = termsOfUnspaced(word);
    else wordTerms = termsOfWord(word);
    for (const term of wordTerms) terms.push(term);
  }
  return terms;
}

/** A text's terms, with repeats. Each has only small letters, digits and marks. */
export function extractKeywords(text: string): string[] {
  return tokenize(text, () => true);
}

/** A query's distinct terms. Stop words count only if it has nothing else, or if they are in capitals, as in `IT`. */
export function queryKeywords(query: string): string[] {
  const isAcronym = (word: string): boolean => /^[A-Z]{2,}$/.test(word) && /[a-z]/.test(query);
  const significant = tokenize(query, (word) => !STOP_WORDS.has(word.toLowerCase()) || isAcronym(word));
  return [...new Set(significant.length > 0 ? significant : extractKeywords(query))];
}

/** All that BM25 needs to score any text for one query. It is plain JSON. */
export interface KeywordWeights {
  /** Each term of the query, with its inverse document frequency. */
  readonly terms: readonly (readonly [term: string, idf: number])[];
  /** The mean number of terms in a text. */
  readonly meanLength: number;
}

/** BM25's inverse document frequency, in the form that is never negative. */
export function inverseDocumentFrequency(documentsWithTerm: number, documents: number): number {
  return Math.log(1 + (Math.max(documents - documentsWithTerm, 0) + 0.5) / (documentsWithTerm + 0.5));
}

/** How often a text has each of some terms, and how many terms it has in all. */
export interface TermCounts {
  readonly counts: ReadonlyMap<string, number>;
  readonly length: number;
}

export function countTerms(text: string | null, wanted: ReadonlySet<string>): TermCounts {
  const terms = extractKeywords(text ?? "");
  const counts = new Map<string, number>();
  for (const term of terms) if (wanted.has(term)) counts.set(term, (counts.get(term) ?? 0) + 1);
  return { counts, length: terms.length };
}

/** A text's BM25 score. It is 0 for a text that has none of the query's terms. */
export function keywordScore({ terms, meanLength }: KeywordWeights, { counts, length }: TermCounts): number {
  return terms.reduce((sum, [term, idf]) => sum + idf * termWeight(counts.get(term) ?? 0, length / meanLength), 0);
}
