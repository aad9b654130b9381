// A short list of nodes, sorted by distance. An entry is one integer: the distance, the node, and a last bit that says
// whether a walk has followed its links. So ties fall the same way every time.
import { read, write } from "./access";
import { Part } from "./layout";

export const EXPANDED: i64 = 1;

/** Flips a negative float's other bits, after which floats are ordered as integers. It is its own inverse. */
function ordered(bits: i32): i32 {
  return bits ^ ((bits >> 31) & 0x7fffffff);
}

export function entryOf(distance: f32, node: u32): i64 {
  return (i64(ordered(reinterpret<i32>(distance))) << 32) | i64(node << 1);
}

export function distanceIn(entry: i64): f32 {
  return reinterpret<f32>(ordered(i32(entry >> 32)));
}

export function nodeIn(entry: i64): u32 {
  return u32(entry) >> 1;
}

export function entryAt(pool: u32, index: u32): i64 {
  return read<i64>(Part.Pool, pool, 8 * index);
}

export function setEntry(pool: u32, index: u32, entry: i64): void {
  write<i64>(Part.Pool, pool, 8 * index, entry);
}

/** Puts an entry among the first `size`, moving the later ones up, and returns its place. */
export function insertEntry(pool: u32, size: u32, entry: i64): u32 {
  let place = size;
  while (place >= 2 && entryAt(pool, place - 2) > entry) {
    write<v128>(Part.Pool, pool, 8 * place - 8, read<v128>(Part.Pool, pool, 8 * place - 16));
    place -= 2;
  }
  if (place > 0 && entryAt(pool, place - 1) > entry) {
    setEntry(pool, place, entryAt(pool, place - 1));
    place--;
  }
  setEntry(pool, place, entry);
  return place;
}
