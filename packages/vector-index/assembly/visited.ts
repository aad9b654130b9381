// The set of slots that a walk has seen.
import { read, write } from "./access";
import { MAX_TRAIL, Part, sizeOfPart } from "./layout";
import { trail, visited } from "./scratch";

/**
 * This starts at the limit, which forces a full clearing, since a thread that died may have left this scratch in any
 * state.
 */
let trailLength: u32 = MAX_TRAIL;

export function clearVisited(): void {
  if (trailLength >= MAX_TRAIL) {
    for (let at: u32 = 0, end = sizeOfPart(Part.Visited); at < end; at += 8) {
      // Only words that are not zero are written, since a page that is only read takes no memory.
      if (read<u64>(Part.Visited, visited, at) !== 0) write<u64>(Part.Visited, visited, at, 0);
    }
  } else {
    for (let index: u32 = 0; index < trailLength; index++) {
      write<u8>(Part.Visited, visited, read<u32>(Part.Trail, trail, 4 * index) >> 3, 0);
    }
  }
  trailLength = 0;
}

/** Marks a slot, and returns 1 if it was new, or else 0. It has no branch, because the CPU could not predict one. */
export function visit(slot: u32): u32 {
  const byte = u32(read<u8>(Part.Visited, visited, slot >> 3));
  const isNew = (~byte >> (slot & 7)) & 1;
  write<u32>(Part.Trail, trail, 4 * (trailLength % MAX_TRAIL), slot);
  trailLength += isNew;
  write<u8>(Part.Visited, visited, slot >> 3, u8(byte | (1 << (slot & 7))));
  return isNew;
}
