// Circular lists through a pair of fields of the records.
import { setField } from "./journal";
import { Field } from "./layout";
import { fieldOf } from "./places";

export function joinRing(ring: Field, slot: u32, next: u32): void {
  setField(slot, ring, next);
  setField(next, ring + 4, slot);
}

export function insertAfter(ring: Field, previous: u32, slot: u32): void {
  joinRing(ring, slot, fieldOf(previous, ring));
  joinRing(ring, previous, slot);
}

export function previousIn(ring: Field, slot: u32): u32 {
  return fieldOf(slot, ring + 4);
}

export function leaveRing(ring: Field, slot: u32): void {
  joinRing(ring, previousIn(ring, slot), fieldOf(slot, ring));
}
