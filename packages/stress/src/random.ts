import { checkWholeNumber } from "@noclobber/errors";
import { uniformInt } from "pure-rand/distribution/uniformInt";
import { mersenne } from "pure-rand/generator/mersenne";

/** The only source of randomness in a search, so that its seed reproduces it. */
export class Random {
  readonly seed: number;
  #generator: ReturnType<typeof mersenne> | undefined;

  constructor(seed = 1) {
    this.seed = checkWholeNumber("seed", seed, 0, 2 ** 32 - 1);
  }

  /** An integer from 0 up to, but not including, `bound`. */
  below(bound: number): number {
    if (bound <= 1) return 0;
    // Unlike the quicker generators, this one gives unrelated numbers for neighbouring seeds from the start.
    this.#generator ??= mersenne(this.seed);
    return uniformInt(this.#generator, 0, bound - 1);
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)] as T;
  }

  /** `size` distinct integers below `bound`, or all of them if there are fewer, in random order. */
  sample(bound: number, size: number): number[] {
    // A partial Fisher-Yates shuffle, which stores only the entries that it has moved.
    const moved = new Map<number, number>();
    return Array.from({ length: Math.min(size, bound) }, (_, index) => {
      const picked = index + this.below(bound - index);
      const value = moved.get(picked) ?? picked;
      moved.set(picked, moved.get(index) ?? index);
      return value;
    });
  }
}
