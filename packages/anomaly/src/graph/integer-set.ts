import { NONE } from "../table/table.js";

/**
 * A sorted set of integers below a bound, as a hierarchical bitset. The lowest level has a bit for each integer. Each
 * level above has a bit for each 32-bit word of the level below, which is set if that word is not zero.
 */
export class IntegerSet {
  readonly #levels: Int32Array[] = [];

  constructor(bound: number) {
    let words = bound;
    do {
      words = Math.ceil(words / 32);
      this.#levels.push(new Int32Array(words));
    } while (words > 1);
  }

  get isEmpty(): boolean {
    return this.#levels[this.#levels.length - 1]![0] === 0;
  }

  add(value: number): void {
    for (let level = 0, bit = value; level < this.#levels.length; level++, bit >>= 5) {
      this.#levels[level]![bit >> 5]! |= 1 << bit;
    }
  }

  delete(value: number): void {
    for (let level = 0, bit = value; level < this.#levels.length; level++, bit >>= 5) {
      const words = this.#levels[level]!;
      words[bit >> 5]! &= ~(1 << bit);
      if (words[bit >> 5] !== 0) return;
    }
  }

  /** The nearest member above `value` if `upward`, else below it, or NONE. */
  neighbour(value: number, upward: boolean): number {
    for (let level = 0, bit = value; level < this.#levels.length; level++, bit >>= 5) {
      // The bits of this word that are above `bit`, or below it. A shift uses only the low five bits of its count.
      const candidates = this.#levels[level]![bit >> 5]! & (upward ? -2 << bit : ~(-1 << bit));
      if (candidates === 0) continue;
      let found = (bit & ~31) | nearestBit(candidates, upward);
      for (let below = level - 1; below >= 0; below--)
        found = (found << 5) | nearestBit(this.#levels[below]![found]!, upward);
      return found;
    }
    return NONE;
  }
}

function nearestBit(word: number, lowest: boolean): number {
  return 31 - Math.clz32(lowest ? word & -word : word);
}
