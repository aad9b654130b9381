// Distances from codes, and from floats where the codes are too coarse. A distance here is the squared Euclidean one,
// or minus the dot product.
import { read, write } from "./access";
import { codeOf } from "./addresses";
import { nodeFloats } from "./compact";
import { dotCodes, dotProduct, squaredDistance } from "./kernels";
import { Code, isCompact, isDot, Part, paddedDimensions } from "./layout";
import { decodedFirst, decodedSecond, query } from "./scratch";
import { quantizeAt, scaleFor, toShorts } from "./vectors";

/**
 * An estimate from codes is trusted only if the distance is more than six times the codes' error. This is 6, squared.
 */
const MIN_SQUARED_ERROR_RATIO: f64 = 36;

let target: u32 = 0;
let targetScale: f64 = 0;
let targetSquaredLength: f64 = 0;

/** Makes `vector` the target of the distances that follow, and quantizes it to 16 bits in `query`. */
export function setTarget(vector: u32): void {
  // The widest range in which a product with any code fits 32 bits.
  const scale = scaleFor(vector, f32(min<u32>(32767, 0x7fffffff / (128 * paddedDimensions))));
  let squares = i64x2.splat(0);
  for (let at: u32 = 0; at < paddedDimensions; at += 8) {
    const shorts = toShorts(quantizeAt(vector, 4 * at, scale), quantizeAt(vector, 4 * at + 16, scale));
    write<v128>(Part.Query, query, 2 * at, shorts);
    const pairs = i32x4.dot_i16x8_s(shorts, shorts);
    squares = i64x2.add(squares, i64x2.add(i64x2.extend_low_i32x4_u(pairs), i64x2.extend_high_i32x4_u(pairs)));
  }
  target = vector;
  targetScale = scale;
  targetSquaredLength =
    targetScale * targetScale * f64(i64x2.extract_lane(squares, 0) + i64x2.extract_lane(squares, 1));
}

function exactBetween(a: u32, b: u32): f32 {
  return isDot ? 0 - dotProduct(a, b) : squaredDistance(a, b);
}

export function exactDistance(node: u32): f32 {
  return exactBetween(target, nodeFloats(node, decodedFirst));
}

function scaleOf(code: u32): f64 {
  return read<f32>(Part.Code, code, Code.Scale);
}

function errorOf(code: u32): f64 {
  return read<f32>(Part.Code, code, Code.Error);
}

function squaredLengthOf(code: u32): f64 {
  const scale = scaleOf(code);
  return scale * scale * f64(read<i32>(Part.Code, code, Code.SumOfSquares));
}

/**
 * Estimates the target's distance to a node, given the query's dot product with the node's code. If the estimate cannot
 * be trusted, it returns the exact distance.
 */
export function estimateDistance(node: u32, code: u32, product: i32): f32 {
  const dot = targetScale * scaleOf(code) * f64(product);
  if (isDot) return f32(0 - dot);
  const squared = targetSquaredLength + inline.always(squaredLengthOf(code)) - 2 * dot;
  // The query's rounding adds an error too, even if the code is exact. Uniform rounding has a variance of 1/12 of a
  // step squared.
  const error = errorOf(code) + (targetScale * targetScale * f64(paddedDimensions)) / 12;
  return squared > MIN_SQUARED_ERROR_RATIO * error ? f32(squared - error) : exactDistance(node);
}

function productOf(codeA: u32, codeB: u32): f64 {
  return scaleOf(codeA) * scaleOf(codeB) * f64(dotCodes(codeA, codeB));
}

/** The squared Euclidean distance between two nodes, whatever the metric. */
export function squaredNodeDistance(a: u32, b: u32): f32 {
  const codeA = codeOf(a);
  const codeB = codeOf(b);
  const squared = squaredLengthOf(codeA) + squaredLengthOf(codeB) - 2 * productOf(codeA, codeB);
  const error = errorOf(codeA) + errorOf(codeB);
  return squared > MIN_SQUARED_ERROR_RATIO * error
    ? f32(squared - error)
    : squaredDistance(nodeFloats(a, decodedFirst), nodeFloats(b, decodedSecond));
}

/** The distance between two nodes under the index's metric, estimated from their codes. */
export function nodeDistance(a: u32, b: u32): f32 {
  return isDot ? f32(0 - productOf(codeOf(a), codeOf(b))) : squaredNodeDistance(a, b);
}

/** How far an estimate may be off: 3.5 standard deviations of the rounding error, which is uniform within one step. */
export function errorMargin(node: u32, distance: f32): f32 {
  // A compact index's codes are exact, so only the target's rounding is left.
  const step = isCompact ? 0 : scaleOf(codeOf(node));
  if (isDot) return f32(step * sqrt(targetSquaredLength) + targetScale * sqrt(squaredLengthOf(codeOf(node))));
  return f32(2 * (isCompact ? targetScale : step) * sqrt(f64(distance)));
}
