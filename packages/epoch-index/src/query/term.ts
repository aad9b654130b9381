import { withAnyAccents } from "./accents.js";
import { isWholeWordAt } from "./words.js";

/** From a match's first character to just past its last. */
export type Span = [start: number, end: number];

function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

interface TermOptions {
  readonly isWholeWord: boolean;
  readonly takesParticles: boolean;
  readonly foldsAccents: boolean;
}

/** Literal text to find, in any letter case. */
export class Term {
  readonly text: string;
  /** Whether it also matches with a Korean particle written onto its end. */
  readonly takesParticles: boolean;
  readonly #isWholeWord: boolean;
  readonly #pattern: RegExp;

  constructor(text: string, { isWholeWord, takesParticles, foldsAccents }: TermOptions) {
    this.takesParticles = takesParticles;
    this.text = text;
    this.#isWholeWord = isWholeWord;
    this.#pattern = new RegExp(foldsAccents ? withAnyAccents(text, escapeRegExp) : escapeRegExp(text), "giu");
  }

  /** The first match that starts at `from` or later, and before `to`. */
  find(text: string, from: number, to: number): Span | null {
    const pattern = this.#pattern;
    pattern.lastIndex = from;
    for (let match = pattern.exec(text); match !== null && match.index < to; match = pattern.exec(text)) {
      const start = match.index;
      if (!this.#isWholeWord || isWholeWordAt(text, start, pattern.lastIndex, this.takesParticles))
        return [start, pattern.lastIndex];
      // The next match may overlap this one.
      pattern.lastIndex = start + ((text.codePointAt(start) as number) > 0xffff ? 2 : 1);
    }
    return null;
  }
}
