// Circular doubly linked lists of slots. `ring` is the record's field for the next slot, and the word after it holds
// the previous one.

import { fieldOf } from "./addresses";
import { setField } from "./journal";
import { Field } from "./layout";

export function linkInRing(ring: Field, slot: u32, next: u32): void {
  setField(slot, ring, next);
  setField(next, ring + 4, slot);
}

export function insertAfter(ring: Field, previous: u32, slot: u32): void {
  linkInRing(ring, slot, fieldOf(previous, ring));
  linkInRing(ring, previous, slot);
}

export function previousInRing(ring: Field, slot: u32): u32 {
  return fieldOf(slot, ring + 4);
}

export function leaveRing(ring: Field, slot: u32): void {
  linkInRing(ring, previousInRing(ring, slot), fieldOf(slot, ring));
}
