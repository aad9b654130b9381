// The exports with which JavaScript reads the graph field by field, and rebuilds it from its serialized form.

import { fieldOf, listOf, rootField, setRootField } from "./addresses";
import { inputAsStored, nodeFloats } from "./compact";
import { addDuplicate, addPending } from "./insert";
import { markDirty, setField } from "./journal";
import { Field, NONE, Root, State } from "./layout";
import { adjustInLinks } from "./links";
import { appendLink, linkAt, listLength } from "./list";
import { nodeOfSlot } from "./remove";
import { linkInRing } from "./rings";
import { input } from "./scratch";
import { allocateSlot, takeSlot } from "./slots";
import { findSlotById } from "./tables";
import { copyVector, hashVector } from "./vectors";

export function size(): u32 {
  return rootField(Root.Size);
}

export function lastSlot(): u32 {
  return rootField(Root.UsedSlots);
}

export function entryNode(): u32 {
  return rootField(Root.Entry);
}

export function has(id: f64): bool {
  return findSlotById(id) !== NONE;
}

/** The node that holds an id's vector, or none. */
export function nodeOfId(id: f64): u32 {
  const slot = findSlotById(id);
  return slot === NONE ? NONE : nodeOfSlot(slot);
}

export function nextDuplicate(slot: u32): u32 {
  return fieldOf(slot, Field.DuplicateRing);
}

export function nextInRing(node: u32): u32 {
  return fieldOf(node, Field.NodeRing);
}

export function inLinksOf(node: u32): u32 {
  return fieldOf(node, Field.InLinks);
}

export function linkCount(node: u32, level: u32): u32 {
  return listLength(listOf(node, level));
}

export function linkOf(node: u32, level: u32, index: u32): u32 {
  return linkAt(listOf(node, level), index);
}

export function copyToInput(node: u32): void {
  copyVector(input, nodeFloats(node, input));
}

/** Adds the input as the next node of a new graph. All nodes must be restored before any duplicate. */
export function restoreNode(id: f64, level: u32): void {
  allocateSlot(level);
  const node = takeSlot();
  const vector = inputAsStored();
  addPending(node, id, vector, hashVector(vector));
  setField(node, Field.State, State.Node);
}

export function restoreDuplicate(id: f64, node: u32): void {
  addDuplicate(takeSlot(), id, node);
}

export function restoreLink(node: u32, level: u32, to: u32): void {
  markDirty(node);
  appendLink(listOf(node, level), to);
  adjustInLinks(to, level, 1);
}

export function restoreRing(node: u32, next: u32): void {
  linkInRing(Field.NodeRing, node, next);
}

export function restoreEntry(node: u32): void {
  setRootField(Root.Entry, node);
}
