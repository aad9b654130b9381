// What counts as the same letter, and as a word. The index and the live scan both go by this file.

/** Scripts that put no space between words. Each of their characters is taken for a word. */
const UNSPACED = String.raw`\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const LETTER = String.raw`\p{L}\p{N}\p{M}`;
const UNSPACED_LETTER = `(?=[${UNSPACED}])[${LETTER}]`;
const WORD_CHARACTER = `(?![${UNSPACED}])[${LETTER}_]`;

const STARTS_UNSPACED = new RegExp(`^${UNSPACED_LETTER}`, "u");
const ENDS_UNSPACED = new RegExp(`${UNSPACED_LETTER}$`, "u");
const AFTER_WORD = new RegExp(`(?<=${WORD_CHARACTER})`, "uy");
const BEFORE_WORD = new RegExp(WORD_CHARACTER, "uy");
const BEFORE_HANGUL = /\p{sc=Hangul}/uy;
const NOT_ASCII = /[^\0-\x7f]+/g;
const NEEDS_SPACES = new RegExp(`(${UNSPACED_LETTER})|[^${LETTER}]`, "gu");

/**
 * Folds case: all the forms that a case-insensitive match takes for one letter become the same text. Neither direction
 * alone does that: ſ has no other lower case, and the Kelvin sign no other upper case. Three characters that FTS5 would
 * not keep as they are become spaces.
 */
export function foldCase(text: string): string {
  return text
    .toLowerCase()
    .toUpperCase()
    .replace(/[\0\ufffe\uffff]/g, " ");
}

/**
 * Puts spaces around the words of folded text, for FTS5's `ascii` tokenizer, which takes every character outside ASCII
 * for a letter.
 */
export function spaceWords(folded: string): string {
  return folded.replace(NOT_ASCII, (run) => run.replace(NEEDS_SPACES, " $1 "));
}

/** Puts a tag before each word that `spaceWords` has set apart, so that one index can keep several vocabularies. */
export function tagWords(spaced: string, tag: string): string {
  return tag === "" ? spaced : spaced.replace(/[A-Z\d\u0080-\uffff]+/g, `${tag}$&`);
}

function matchesAt(pattern: RegExp, text: string, offset: number): boolean {
  pattern.lastIndex = offset;
  return pattern.test(text);
}

/** Korean writes a particle onto the end of its noun, with no space. */
export function mayTakeParticle(word: string): boolean {
  return /\p{sc=Hangul}$/u.test(word);
}

/** Whether a match, from `start` to `end`, is no part of a longer word. With `takesParticles`, more Korean may follow it. */
export function isWholeWordAt(text: string, start: number, end: number, takesParticles = false): boolean {
  const match = text.slice(start, end);
  const joinsBefore = matchesAt(AFTER_WORD, text, start) && !STARTS_UNSPACED.test(match);
  if (takesParticles && matchesAt(BEFORE_HANGUL, text, end)) return !joinsBefore;
  return !joinsBefore && !(matchesAt(BEFORE_WORD, text, end) && !ENDS_UNSPACED.test(match));
}
