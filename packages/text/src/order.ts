/**
 * Compares two strings by code point, which is how SQLite and PostgreSQL's "C" collation sort UTF-8.
 * JavaScript's `<` compares UTF-16 units, and so puts an emoji before U+FFFD.
 */
export function compareCodePoints(left: string, right: string): number {
  let index = 0;
  while (index < left.length && left.charCodeAt(index) === right.charCodeAt(index)) index++;
  return (left.codePointAt(index) ?? -1) - (right.codePointAt(index) ?? -1);
}
