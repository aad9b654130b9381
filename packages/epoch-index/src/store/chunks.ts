// A document is stored, and indexed for substrings, in chunks. So a search reads a few kilobytes of a large file, and
// the trigram index needs no positions, which would make it several times as large.
import { avoidSplittingPair, countLineBreaks } from "../query/lines.js";
import { foldCase } from "../query/words.js";

const MIN_CHUNK_LENGTH = 2048;
const MAX_CHUNK_LENGTH = 4000;
/** Only this many of a term's first characters are looked up, and each chunk is indexed with that much of the next. */
const LOOKUP_CHARACTERS = 32;
/** More trigrams than this cost more to look up than the chunks that they rule out. */
const MAX_TRIGRAMS = 12;

export interface Chunk {
  readonly text: string;
  /** How many line breaks come before it. */
  readonly line: number;
  readonly isMidLine: boolean;
  /** The text that goes into the trigram index: the chunk and the start of the next, folded. */
  readonly indexedText: string;
}

function endOfChunk(text: string, start: number): number {
  if (text.length - start <= MAX_CHUNK_LENGTH) return text.length;
  const lineBreak = text.slice(start + MIN_CHUNK_LENGTH, start + MAX_CHUNK_LENGTH).lastIndexOf("\n");
  return lineBreak === -1
    ? avoidSplittingPair(text, start + MAX_CHUNK_LENGTH)
    : start + MIN_CHUNK_LENGTH + lineBreak + 1;
}

export function* splitIntoChunks(text: string): Generator<Chunk> {
  for (let start = 0, line = 0; start < text.length; ) {
    const end = endOfChunk(text, start);
    const chunkText = text.slice(start, end);
    // The padding makes the last two characters each the start of a trigram.
    const indexedText = `${foldCase(text.slice(start, avoidSplittingPair(text, end + 2 * LOOKUP_CHARACTERS + 1)))}\n\n`;
    yield { text: chunkText, line, isMidLine: start > 0 && text[start - 1] !== "\n", indexedText };
    line += countLineBreaks(chunkText, 0, chunkText.length);
    start = end;
  }
}

/**
 * What the chunk in which a term starts must have: all of some trigrams or, for a short term, one that begins with
 * `prefix`.
 */
export function trigramLookupFor(term: string): { trigrams: string[] } | { prefix: string } {
  const characters = [...foldCase([...term].slice(0, LOOKUP_CHARACTERS).join(""))];
  if (characters.length < 3) return { prefix: characters.join("") };
  const trigrams = [...new Set(characters.slice(2).map((_, index) => characters.slice(index, index + 3).join("")))];
  // If there are too many, the ones that are used are spread evenly over the term.
  const count = Math.min(trigrams.length, MAX_TRIGRAMS);
  return {
    trigrams: Array.from(
      { length: count },
      (_, index) => trigrams[Math.floor((index * trigrams.length) / count)] as string,
    ),
  };
}
