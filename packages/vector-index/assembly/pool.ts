// A pool is a short list of nodes, sorted by distance, such as a walk's beam. Each entry is one 64-bit integer: the
// distance, then the node, then a bit that says whether the walk has followed the node's links. So entries compare as
// integers, and ties always fall the same way.
import { read, write } from "./access";
import { Part } from "./layout";

export const EXPANDED: i64 = 1;

/** Flips a negative float's other bits, after which floats are ordered as integers. It is its own inverse. */
function toSortableBits(bits: i32): i32 {
  return bits ^ ((bits >> 31) & 0x7fffffff);
}

export function packEntry(distance: f32, node: u32): i64 {
  return (i64(toSortableBits(reinterpret<i32>(distance))) << 32) | i64(node << 1);
}

export function unpackDistance(entry: i64): f32 {
  return reinterpret<f32>(toSortableBits(i32(entry >> 32)));
}

export function unpackNode(entry: i64): u32 {
  return u32(entry) >> 1;
}

export function entryAt(pool: u32, index: u32): i64 {
  return read<i64>(Part.Pool, pool, 8 * index);
}

export function setEntry(pool: u32, index: u32, entry: i64): void {
  write<i64>(Part.Pool, pool, 8 * index, entry);
}

/** Inserts an entry in order among the first `size`, and returns its position. */
export function insertEntry(pool: u32, size: u32, entry: i64): u32 {
  let position = size;
  while (position >= 2 && entryAt(pool, position - 2) > entry) {
    write<v128>(Part.Pool, pool, 8 * position - 8, read<v128>(Part.Pool, pool, 8 * position - 16));
    position -= 2;
  }
  if (position > 0 && entryAt(pool, position - 1) > entry) {
    setEntry(pool, position, entryAt(pool, position - 1));
    position--;
  }
  setEntry(pool, position, entry);
  return position;
}
