import { accumulate } from "./lists.js";

const DIGIT_BITS = 11;
const DIGIT_MASK = 2 ** DIGIT_BITS - 1;
/** An op is logged close to its place in time: about as far from it as there are agents at work. */
const MOVES_PER_VALUE = 32;
const LOW_WORD = new Uint32Array(new Float64Array([1]).buffer)[0] === 0 ? 0 : 1;

/** The indices of `values`, which are 0 or more, in ascending order. Equal values keep their order. */
export function sortedIndices(values: Float64Array): Int32Array {
  return insertionSort(values) ?? radixSort(values);
}

/** Gives up, and returns null, as soon as the values prove far from sorted. */
function insertionSort(values: Float64Array): Int32Array | null {
  const order = new Int32Array(values.length);
  let movesLeft = MOVES_PER_VALUE ** 2;
  for (let index = 0; index < values.length; index++) {
    let at = index;
    for (; at > 0 && values[order[at - 1]!]! > values[index]!; at--) order[at] = order[at - 1]!;
    order[at] = index;
    movesLeft += MOVES_PER_VALUE - (index - at);
    if (movesLeft < 0) return null;
  }
  return order;
}

/** Doubles from 0 up sort as their bits do. */
function radixSort(values: Float64Array): Int32Array {
  let order = new Int32Array(values.length).map((_, index) => index);
  const words = new Int32Array(values.buffer, values.byteOffset, values.length * 2);
  let keys = new Int32Array(values.length);
  let spareKeys = new Int32Array(values.length);
  let spareOrder = new Int32Array(values.length);
  for (const word of [LOW_WORD, 1 - LOW_WORD]) {
    for (let index = 0; index < keys.length; index++) keys[index] = words[2 * order[index]! + word]!;
    for (let shift = 0; shift < 32; shift += DIGIT_BITS) {
      if (!sortByDigit(keys, order, shift, spareKeys, spareOrder)) continue;
      [keys, spareKeys, order, spareOrder] = [spareKeys, keys, spareOrder, order];
    }
  }
  return order;
}

/** One pass of a radix sort. Returns false, having moved nothing, if every key has the same digit. */
function sortByDigit(
  keys: Int32Array,
  order: Int32Array,
  shift: number,
  toKeys: Int32Array,
  toOrder: Int32Array,
): boolean {
  const next = new Int32Array(DIGIT_MASK + 2);
  for (let index = 0; index < keys.length; index++) next[((keys[index]! >>> shift) & DIGIT_MASK) + 1]!++;
  if (next.includes(keys.length)) return false;
  accumulate(next);
  for (let index = 0; index < keys.length; index++) {
    const key = keys[index]!;
    const to = next[(key >>> shift) & DIGIT_MASK]!++;
    toKeys[to] = key;
    toOrder[to] = order[index]!;
  }
  return true;
}
