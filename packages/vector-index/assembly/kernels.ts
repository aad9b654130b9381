// The SIMD loops. `src/testing/reference.ts` has the plain versions.
import { read, readWidened, write } from "./access";
import { Code, Part, paddedDimensions } from "./layout";
import { query, scores } from "./scratch";

export function sumOfFloats(lanes: v128): f32 {
  return (
    f32x4.extract_lane(lanes, 0) +
    f32x4.extract_lane(lanes, 1) +
    (f32x4.extract_lane(lanes, 2) + f32x4.extract_lane(lanes, 3))
  );
}

export function sumOfIntegers(lanes: v128): i32 {
  return (
    i32x4.extract_lane(lanes, 0) +
    i32x4.extract_lane(lanes, 1) +
    i32x4.extract_lane(lanes, 2) +
    i32x4.extract_lane(lanes, 3)
  );
}

function addProducts(sum: v128, code: u32, at: u32, low: v128, high: v128): v128 {
  const first = i32x4.dot_i16x8_s(readWidened(code, at + Code.Bytes), low);
  const second = i32x4.dot_i16x8_s(readWidened(code, at + Code.Bytes + 8), high);
  return i32x4.add(sum, i32x4.add(first, second));
}

/** Adds neighbouring lanes: the two sums of `a`, then the two of `b`. */
function addPairs(a: v128, b: v128): v128 {
  return i32x4.add(v128.shuffle<i32>(a, b, 0, 2, 4, 6), v128.shuffle<i32>(a, b, 1, 3, 5, 7));
}

/**
 * Writes the query's dot products with four codes to `scores`, from `index`. Reading four codes at once overlaps their
 * cache misses.
 */
export function dotQueryWithCodes(a: u32, b: u32, c: u32, d: u32, index: u32): void {
  const queryAddress = query;
  const end: u32 = paddedDimensions;
  let sumA = i32x4.splat(0);
  let sumB = sumA;
  let sumC = sumA;
  let sumD = sumA;
  let at: u32 = 0;
  do {
    const low = inline.always(read<v128>(Part.Query, queryAddress, 2 * at));
    const high = inline.always(read<v128>(Part.Query, queryAddress, 2 * at + 16));
    sumA = inline.always(addProducts(sumA, a, at, low, high));
    sumB = inline.always(addProducts(sumB, b, at, low, high));
    sumC = inline.always(addProducts(sumC, c, at, low, high));
    sumD = inline.always(addProducts(sumD, d, at, low, high));
    at += 16;
  } while (at < end);
  write<v128>(Part.NewNeighbours, scores, 4 * index, addPairs(addPairs(sumA, sumB), addPairs(sumC, sumD)));
}

export function dotCodes(a: u32, b: u32): i32 {
  const end: u32 = paddedDimensions;
  let sum = i32x4.splat(0);
  let at: u32 = 0;
  do {
    const low = readWidened(b, at + Code.Bytes);
    const high = readWidened(b, at + Code.Bytes + 8);
    sum = inline.always(addProducts(sum, a, at, low, high));
    at += 16;
  } while (at < end);
  return sumOfIntegers(sum);
}

function squaredDifference(a: u32, b: u32, at: u32): v128 {
  const difference = f32x4.sub(read<v128>(Part.Vector, a, at), read<v128>(Part.Vector, b, at));
  return f32x4.mul(difference, difference);
}

export function squaredDistance(a: u32, b: u32): f32 {
  const end: u32 = 4 * paddedDimensions;
  let sum = f32x4.splat(0);
  for (let at: u32 = 0; at < end; at += 64) {
    const low = f32x4.add(inline.always(squaredDifference(a, b, at)), inline.always(squaredDifference(a, b, at + 16)));
    const high = f32x4.add(
      inline.always(squaredDifference(a, b, at + 32)),
      inline.always(squaredDifference(a, b, at + 48)),
    );
    sum = f32x4.add(sum, f32x4.add(low, high));
  }
  return sumOfFloats(sum);
}

function product(a: u32, b: u32, at: u32): v128 {
  return f32x4.mul(read<v128>(Part.Vector, a, at), read<v128>(Part.Vector, b, at));
}

export function dotProduct(a: u32, b: u32): f32 {
  const end: u32 = 4 * paddedDimensions;
  let sum = f32x4.splat(0);
  for (let at: u32 = 0; at < end; at += 64) {
    const low = f32x4.add(inline.always(product(a, b, at)), inline.always(product(a, b, at + 16)));
    const high = f32x4.add(inline.always(product(a, b, at + 32)), inline.always(product(a, b, at + 48)));
    sum = f32x4.add(sum, f32x4.add(low, high));
  }
  return sumOfFloats(sum);
}
