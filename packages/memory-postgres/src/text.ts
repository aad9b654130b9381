// The rows and queries of the text index. Words are split here, as SQLite's index splits them, so the server's parser
// and locale play no part.
import {
  type Document,
  extractKeywords,
  foldCase,
  type Query,
  type Row,
  scopeTag,
  spaceWords,
} from "@noclobber/memory/internal";

/** These keep a tsvector under PostgreSQL's limits: 2 kB a word, and 1 MB in all. */
const MAX_WORD_CHARS = 100;
const MAX_TSVECTOR_CHARS = 200_000;
const MAX_POSITIONS = 32;
/**
 * Stands for all the words of a text that has too many, and every query matches it. No real word clashes with it, since
 * folded words have no small letters.
 */
const ANY_WORD = "'any'";

/** A folded text's words, as lexemes. They hold only letters, digits and marks, so quoting makes each a literal. */
function lexemes(scope: string, folded: string): string[] {
  const words = spaceWords(folded).match(/[A-Z\d\u0080-\u{10ffff}]+/gu) ?? [];
  const tag = scopeTag(scope);
  return words.map((word) => `'${tag}${word.slice(0, MAX_WORD_CHARS).toWellFormed()}'`);
}

function toTsvector(scope: string, folded: string): string {
  const positions = new Map<string, number[]>();
  for (const [index, word] of lexemes(scope, folded).entries()) {
    const earlier = positions.get(word) ?? [];
    if (earlier.length < MAX_POSITIONS) earlier.push(index + 1);
    positions.set(word, earlier);
  }
  const vector = Array.from(positions, ([word, wordPositions]) => `${word}:${wordPositions.join()}`).join(" ");
  return vector.length > MAX_TSVECTOR_CHARS ? ANY_WORD : vector;
}

/** The distinct terms, as PostgreSQL's text for an array. They hold no quotes or backslashes. */
export function keywordArray(scope: string, terms: readonly string[]): string {
  const tag = scopeTag(scope);
  return `{${Array.from(new Set(terms), (term) => `"${tag}${term}"`).join()}}`;
}

/** A document as a row of the table `texts`. */
export function textRow(scope: string, { key, id, text }: Document): Row {
  const folded = foldCase(text);
  return { key, id, folded, words: toTsvector(scope, folded), keywords: keywordArray(scope, extractKeywords(text)) };
}

/** A search's words as a tsquery, or null if the query is all punctuation. */
export function toTsquery(scope: string, { terms }: Query): string | null {
  const words = terms.flatMap(({ text, takesParticles }) =>
    lexemes(scope, foldCase(text)).map((word, index, termWords) =>
      takesParticles && index === termWords.length - 1 ? `${word}:*` : word,
    ),
  );
  return words.length === 0 ? null : `(${words.join(" & ")}) | ${ANY_WORD}`;
}

export function likePattern({ terms }: Query): string {
  return `%${foldCase(terms[0]?.text ?? "").replace(/[\\%_]/g, "\\$&")}%`;
}
