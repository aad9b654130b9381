// A compact index, with `storage: "int8"`, keeps no floats. A vector is rounded to its code on the way in, and from
// then on that code is the vector.
import { read, readWidened, write } from "./access";
import { codeOf, vectorOf } from "./addresses";
import { Code, isCompact, Part, paddedDimensions } from "./layout";
import { input, roundedInput } from "./scratch";
import { codeScaleFor, quantizeAt } from "./vectors";

/** The address of a node's floats. A compact index decodes them into `scratch`. */
export function nodeFloats(node: u32, scratch: u32): u32 {
  if (!isCompact) return vectorOf(node);
  const code = codeOf(node);
  const scale = f32x4.splat(read<f32>(Part.Code, code, Code.Scale));
  for (let at: u32 = 0; at < paddedDimensions; at += 8) {
    const shorts = readWidened(code, Code.Bytes + at);
    const low = f32x4.convert_i32x4_s(i32x4.extend_low_i16x8_s(shorts));
    const high = f32x4.convert_i32x4_s(i32x4.extend_high_i16x8_s(shorts));
    write<v128>(Part.Vector, scratch, 4 * at, f32x4.mul(low, scale));
    write<v128>(Part.Vector, scratch, 4 * at + 16, f32x4.mul(high, scale));
  }
  return scratch;
}

/** The address of the input as the index would store it. The input itself is left as it is. */
export function inputAsStored(): u32 {
  if (!isCompact) return input;
  const scale = codeScaleFor(input);
  for (let at: u32 = 0; at < 4 * paddedDimensions; at += 16)
    write<v128>(Part.Vector, roundedInput, at, f32x4.mul(quantizeAt(input, at, scale), f32x4.splat(scale)));
  return roundedInput;
}

export function scaleOfNode(node: u32): f32 {
  return read<f32>(Part.Code, codeOf(node), Code.Scale);
}
