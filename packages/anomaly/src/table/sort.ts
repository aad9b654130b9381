import { prefixSum } from "./lists.js";

const DIGIT_BITS = 11;
const DIGIT_MASK = 2 ** DIGIT_BITS - 1;
/**
 * How far insertion sort may move a value, on average. A trace is usually nearly sorted: an op is out of place by about
 * the number of agents at work.
 */
const MOVES_PER_VALUE = 32;
/** Which 32-bit half of a double holds its low bits, in this machine's byte order. */
const LOW_WORD = new Uint32Array(new Float64Array([1]).buffer)[0] === 0 ? 0 : 1;

/** Returns the indices of `values` in ascending order of value. The sort is stable. No value may be negative. */
export function sortedIndices(values: Float64Array): Int32Array {
  return insertionSort(values) ?? radixSort(values);
}

/** Gives up, and returns null, as soon as the values prove far from sorted. */
function insertionSort(values: Float64Array): Int32Array | null {
  const order = new Int32Array(values.length);
  let movesLeft = MOVES_PER_VALUE ** 2;
  for (let index = 0; index < values.length; index++) {
    let position = index;
    for (; position > 0 && values[order[position - 1]!]! > values[index]!; position--)
      order[position] = order[position - 1]!;
    order[position] = index;
    movesLeft += MOVES_PER_VALUE - (index - position);
    if (movesLeft < 0) return null;
  }
  return order;
}

/** Sorts by the bits of the doubles, which is their numeric order as long as none is negative. */
function radixSort(values: Float64Array): Int32Array {
  let order = new Int32Array(values.length).map((_, index) => index);
  const words = new Int32Array(values.buffer, values.byteOffset, values.length * 2);
  let keys = new Int32Array(values.length);
  let spareKeys = new Int32Array(values.length);
  let spareOrder = new Int32Array(values.length);
  for (const word of [LOW_WORD, 1 - LOW_WORD]) {
    for (let index = 0; index < keys.length; index++) keys[index] = words[2 * order[index]! + word]!;
    for (let shift = 0; shift < 32; shift += DIGIT_BITS) {
      const hasMoved = sortByDigit(keys, order, shift, spareKeys, spareOrder);
      if (!hasMoved) continue;
      [keys, spareKeys] = [spareKeys, keys];
      [order, spareOrder] = [spareOrder, order];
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
  prefixSum(next);
  for (let index = 0; index < keys.length; index++) {
    const key = keys[index]!;
    const to = next[(key >>> shift) & DIGIT_MASK]!++;
    toKeys[to] = key;
    toOrder[to] = order[index]!;
  }
  return true;
}
