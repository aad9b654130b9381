// Matches a letter with or without its accents, in Latin, Greek and Cyrillic. In other scripts a mark makes another letter.

const ACCENT = String.raw`[\u0300-\u036f]`;
const ACCENTS = new RegExp(ACCENT, "gu");
/** Letters with a stroke, which Unicode does not take apart. */
const STROKED: Readonly<Record<string, string>> = { ø: "o", ł: "l", đ: "d", ħ: "h" };
/** The blocks that hold those scripts' accented letters. */
const BLOCKS = [
  [0xc0, 0x52f],
  [0x1e00, 0x1fff],
] as const;

function withoutAccents(character: string): string {
  const bare = character.normalize("NFD").replace(ACCENTS, "").normalize("NFC");
  return STROKED[bare.toLowerCase()] ?? bare;
}

/** A key that is equal for a letter with any accents, in both cases, and for both forms of the Greek sigma. */
function baseLetterKey(character: string): string {
  return withoutAccents(character).toUpperCase();
}

let accentedForms: Map<string, string> | undefined;

function accentedFormsOf(letter: string): string {
  if (accentedForms === undefined) {
    accentedForms = new Map();
    for (const [first, last] of BLOCKS) {
      for (let code = first; code <= last; code++) {
        const form = String.fromCodePoint(code);
        const key = baseLetterKey(form);
        if (/\p{L}/u.test(form)) accentedForms.set(key, (accentedForms.get(key) ?? "") + form);
      }
    }
  }
  return accentedForms.get(baseLetterKey(letter)) ?? "";
}

/** The source of a regular expression for the text with any accents. `literal` gives that of one character as it is. */
export function withAnyAccents(text: string, literal: (character: string) => string): string {
  const parts = [...text].map(withoutAccents).map((bare) => {
    return /^\p{L}$/u.test(bare) ? `[${bare}${accentedFormsOf(bare)}]${ACCENT}*` : literal(bare);
  });
  return parts.join("") || literal(text);
}
