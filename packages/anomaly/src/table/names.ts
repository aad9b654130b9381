/** V8 hashes a string longer than 16,383 characters by its length alone, which would make a Map of them quadratic. */
const LONGEST_HASHED = 16_000;

/** Numbers strings in the order that they first appear. */
export class Names {
  readonly texts: string[] = [];
  readonly #numbers = new Map<string, number>();
  #long: { pieces: Names; numbers: Map<string, number> } | undefined;

  get size(): number {
    return this.texts.length;
  }

  numberOf(text: string): number {
    if (text.length <= LONGEST_HASHED) return this.#lookUp(this.#numbers, text, text);
    this.#long ??= { pieces: new Names(), numbers: new Map() };
    const pieces: number[] = [];
    for (let at = 0; at < text.length; at += LONGEST_HASHED) {
      pieces.push(this.#long.pieces.numberOf(text.slice(at, at + LONGEST_HASHED)));
    }
    return this.#lookUp(this.#long.numbers, pieces.join(), text);
  }

  #lookUp(numbers: Map<string, number>, key: string, text: string): number {
    const known = numbers.get(key);
    if (known !== undefined) return known;
    numbers.set(key, this.texts.length);
    return this.texts.push(text) - 1;
  }
}
