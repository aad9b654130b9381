// The parts of BM25, and the order of hits.
import { compareCodePoints } from "@noclobber/text";

/** BM25's usual constants: how soon repeats of a word stop counting, and how much a text's length counts against it. */
const K1 = 1.2;
const B = 0.75;

interface Scored {
  readonly key: string;
  readonly score: number;
}

/** The weight of a word that a text has `count` times. `relativeLength` is the text's length over the mean. */
export function termWeight(count: number, relativeLength: number): number {
  return (count * (K1 + 1)) / (count + K1 * (1 - B + B * relativeLength));
}

export function bestFirst(a: Scored, b: Scored): number {
  return b.score - a.score || compareCodePoints(a.key, b.key);
}
