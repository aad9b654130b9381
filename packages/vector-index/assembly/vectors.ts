// Checks, compares and encodes whole vectors.
import { read, write } from "./access";
import { dotProduct, sumOfFloats, sumOfIntegers } from "./kernels";
import { Code, isCompact, Part, paddedDimensions } from "./layout";
import { input } from "./scratch";

/** The largest magnitude in a vector, or NaN if it has one. */
export function maxMagnitude(vector: u32): f32 {
  // Without their signs, floats are ordered as their bits are, with NaN above infinity.
  const withoutSign = i32x4.splat(0x7fffffff);
  let peaks = i32x4.splat(0);
  for (let at: u32 = 0; at < 4 * paddedDimensions; at += 16) {
    peaks = i32x4.max_s(peaks, v128.and(read<v128>(Part.Vector, vector, at), withoutSign));
  }
  const low = max(i32x4.extract_lane(peaks, 0), i32x4.extract_lane(peaks, 1));
  return reinterpret<f32>(max(low, max(i32x4.extract_lane(peaks, 2), i32x4.extract_lane(peaks, 3))));
}

function divideInput(divisor: f32): void {
  for (let at: u32 = 0; at < 4 * paddedDimensions; at += 16) {
    write<v128>(Part.Vector, input, at, f32x4.div(read<v128>(Part.Vector, input, at), f32x4.splat(divisor)));
  }
}

export function peakOfInput(): f32 {
  return maxMagnitude(input);
}

/** Gives the input a length of 1. Dividing by its peak first keeps the squares within a float's range. */
export function normalizeInput(peak: f32): void {
  divideInput(peak);
  divideInput(sqrt(dotProduct(input, input)));
}

/** A 64-bit integer hash. */
export function mix64(value: u64): u64 {
  const once = (value ^ (value >> 32)) * 0xd6e8feb86659fd93;
  const twice = (once ^ (once >> 32)) * 0xd6e8feb86659fd93;
  return twice ^ (twice >> 32);
}

export function hashVector(vector: u32): u32 {
  let lanes = i32x4.splat(1);
  for (let at: u32 = 0; at < 4 * paddedDimensions; at += 16) {
    // Adding zero turns -0 into 0.
    const bits = f32x4.add(read<v128>(Part.Vector, vector, at), f32x4.splat(0));
    lanes = i32x4.mul(v128.xor(lanes, bits), i32x4.splat(0x2c1b3c6d));
    lanes = v128.xor(lanes, i32x4.shr_u(lanes, 15));
  }
  return u32(mix64(mix64(i64x2.extract_lane(lanes, 0)) + i64x2.extract_lane(lanes, 1)));
}

export function areEqual(a: u32, b: u32): bool {
  for (let at: u32 = 0; at < 4 * paddedDimensions; at += 16) {
    if (v128.any_true(f32x4.ne(read<v128>(Part.Vector, a, at), read<v128>(Part.Vector, b, at)))) return false;
  }
  return true;
}

export function copyVector(to: u32, from: u32): void {
  for (let at: u32 = 0; at < 4 * paddedDimensions; at += 16)
    write<v128>(Part.Vector, to, at, read<v128>(Part.Vector, from, at));
}

/** The step that spreads a vector over whole numbers up to `range`. It is never so small as to be imprecise. */
export function scaleFor(vector: u32, range: f32): f32 {
  return max<f32>(maxMagnitude(vector) / range, f32.MIN_NORMAL_VALUE);
}

/**
 * The scale of a vector's code. A compact index cuts it to 16 significant bits. Its multiples are then exact floats, so
 * rounding a vector twice changes nothing.
 */
export function codeScaleFor(vector: u32): f32 {
  const scale = scaleFor(vector, 127);
  return isCompact ? reinterpret<f32>(reinterpret<u32>(scale) & ~0xff) : scale;
}

/** Four values of a vector, each rounded to a whole number of steps of `scale`. */
export function quantizeAt(vector: u32, at: u32, scale: f32): v128 {
  return f32x4.nearest(f32x4.div(read<v128>(Part.Vector, vector, at), f32x4.splat(scale)));
}

export function toShorts(low: v128, high: v128): v128 {
  return i16x8.narrow_i32x4_s(i32x4.trunc_sat_f32x4_s(low), i32x4.trunc_sat_f32x4_s(high));
}

function squaredError(vector: u32, at: u32, steps: v128, scale: f32): v128 {
  const difference = f32x4.sub(read<v128>(Part.Vector, vector, at), f32x4.mul(steps, f32x4.splat(scale)));
  return f32x4.mul(difference, difference);
}

/**
 * Writes a vector's code. Each vector has its own scale, so nothing is trained, and no later data can fall outside the
 * range.
 */
export function encode(code: u32, vector: u32): void {
  const scale = codeScaleFor(vector);
  let squares = i32x4.splat(0);
  let errors = f32x4.splat(0);
  for (let at: u32 = 0; at < paddedDimensions; at += 8) {
    const low = quantizeAt(vector, 4 * at, scale);
    const high = quantizeAt(vector, 4 * at + 16, scale);
    const shorts = toShorts(low, high);
    write<i64>(Part.Code, code, Code.Bytes + at, i64x2.extract_lane(i8x16.narrow_i16x8_s(shorts, shorts), 0));
    squares = i32x4.add(squares, i32x4.dot_i16x8_s(shorts, shorts));
    errors = f32x4.add(errors, squaredError(vector, 4 * at, low, scale));
    errors = f32x4.add(errors, squaredError(vector, 4 * at + 16, high, scale));
  }
  write<f32>(Part.Code, code, Code.Scale, scale);
  write<i32>(Part.Code, code, Code.SumOfSquares, sumOfIntegers(squares));
  write<f32>(Part.Code, code, Code.Error, sumOfFloats(errors));
}
