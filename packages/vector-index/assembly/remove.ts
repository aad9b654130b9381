// A removed node is left out of every result at once, and the links to it from nearby nodes are repaired then. The few
// links from far away are repaired by a sweep over all slots, which each removal advances a little. Only after that is
// the slot used again.
import { write } from "./access";
import { fieldOf, idOf, isNode, levelOf, listOf, rootField, setRootField } from "./addresses";
import { nodeDistance } from "./distance";
import { markDirty } from "./journal";
import { Field, MAX_BEAM, NONE, Part, Root, State } from "./layout";
import { addLink, adjustInLinks, hasFewInLinks, isOccluded } from "./links";
import { appendLink, hasLink, linkAt, listCapacity, listLength, setListLength } from "./list";
import { entryAt, insertEntry, packEntry, unpackNode } from "./pool";
import { leaveRing } from "./rings";
import { candidates } from "./scratch";
import { releaseSlot } from "./slots";
import { addToTable, findSlotById, removeFromTable } from "./tables";
import { clearVisited, visit } from "./visited";

/** A duplicate is not in the ring of nodes, so it uses that field for the node that it shares. */
export const DUPLICATE_OF: u32 = Field.NodeRing;
/**
 * How many slots the sweep checks for each removal. A removed slot waits for two passes at most, so at most one slot in
 * 16 is waiting.
 */
const SWEPT_PER_REMOVAL: u32 = 32;

export function nodeOfSlot(slot: u32): u32 {
  return fieldOf(slot, Field.State) === State.Duplicate ? fieldOf(slot, DUPLICATE_OF) : slot;
}

/** Replaces a node's links to removed nodes with links to their neighbours. */
function repairLinks(node: u32, level: u32): void {
  markDirty(node);
  const list = listOf(node, level);
  const oldLength = listLength(list);
  clearVisited();
  visit(node);
  for (let index: u32 = 0; index < oldLength; index++) visit(linkAt(list, index));

  let count: u32 = 0;
  setListLength(list, 0);
  for (let index: u32 = 0; index < oldLength; index++) {
    const link = linkAt(list, index);
    if (isNode(link)) {
      appendLink(list, link);
      continue;
    }
    const replacements = listOf(link, level);
    for (let position: u32 = 0; position < listLength(replacements) && count < MAX_BEAM; position++) {
      const replacement = linkAt(replacements, position);
      if (visit(replacement) && isNode(replacement))
        insertEntry(candidates, count++, packEntry(nodeDistance(node, replacement), replacement));
    }
  }
  for (let position: u32 = 0; position < count && listLength(list) < listCapacity(list); position++) {
    const candidate = entryAt(candidates, position);
    if (position > 0 && isOccluded(node, list, candidate)) continue;
    appendLink(list, unpackNode(candidate));
    adjustInLinks(unpackNode(candidate), level, 1);
  }
}

/** Repairs each node in a list that links to `removed`. */
function repairListed(list: u32, level: u32, removed: u32): void {
  for (let index: u32 = 0; index < listLength(list); index++) {
    const node = linkAt(list, index);
    if (isNode(node) && hasLink(listOf(node, level), removed)) repairLinks(node, level);
  }
}

/** Adds links to a node from its own neighbours, until it has enough incoming links. */
function restoreInLinks(node: u32): void {
  const list = listOf(node, 0);
  for (let index: u32 = 0; index < listLength(list) && hasFewInLinks(node, 0); index++) {
    const neighbour = linkAt(list, index);
    if (isNode(neighbour) && !hasLink(listOf(neighbour, 0), node)) addLink(neighbour, 0, node);
  }
}

/** Repairs the links to a removed node from the nodes within two links of it. */
function repairAround(removed: u32, level: u32): void {
  const list = listOf(removed, level);
  repairListed(list, level, removed);
  for (let index: u32 = 0; index < listLength(list); index++) {
    const neighbour = linkAt(list, index);
    if (!isNode(neighbour)) continue;
    repairListed(listOf(neighbour, level), level, removed);
    adjustInLinks(neighbour, level, -1);
    if (level === 0) restoreInLinks(neighbour);
  }
}

/** Chooses the next entry node: the one with the highest level among the old entry's neighbours. */
function chooseNextEntry(entry: u32): u32 {
  let best = fieldOf(entry, Field.NodeRing);
  if (best === entry) return NONE;
  for (let level: u32 = 0; level <= levelOf(entry); level++) {
    const list = listOf(entry, level);
    for (let index: u32 = 0; index < listLength(list); index++) {
      const node = linkAt(list, index);
      if (isNode(node) && levelOf(node) > levelOf(best)) best = node;
    }
  }
  return best;
}

function removeNode(node: u32): void {
  if (rootField(Root.Entry) === node) setRootField(Root.Entry, chooseNextEntry(node));
  if (rootField(Root.NewestNode) === node) setRootField(Root.NewestNode, NONE);
  removeFromTable(Field.ByContent, node);
  leaveRing(Field.NodeRing, node);
  releaseSlot(node);
  for (let level: u32 = 0; level <= levelOf(node); level++) repairAround(node, level);
}

/** Drops a node's own id. The node stays, and takes the id of its first duplicate. */
function promoteDuplicate(node: u32): void {
  const duplicate = fieldOf(node, Field.DuplicateRing);
  removeFromTable(Field.ById, duplicate);
  write<f64>(Part.Record, markDirty(node), Field.Id, idOf(duplicate));
  addToTable(Field.ById, node);
  leaveRing(Field.DuplicateRing, duplicate);
  releaseSlot(duplicate);
}

function linksToRemoved(list: u32): bool {
  for (let index: u32 = 0; index < listLength(list); index++) {
    if (!isNode(linkAt(list, index))) return true;
  }
  return false;
}

function sweep(): void {
  const from = rootField(Root.SweepCursor);
  const to = min(from + SWEPT_PER_REMOVAL, rootField(Root.UsedSlots));
  for (let slot = from + 1; slot <= to; slot++) {
    if (!isNode(slot)) continue;
    for (let level: u32 = 0; level <= levelOf(slot); level++) {
      if (linksToRemoved(listOf(slot, level))) repairLinks(slot, level);
    }
  }
  const isPassFinished = to === rootField(Root.UsedSlots);
  setRootField(Root.SweepCursor, isPassFinished ? 0 : to);
  setRootField(Root.SweepPass, rootField(Root.SweepPass) + u32(isPassFinished));
}

/** Returns whether the id was there. */
export function remove(id: f64): bool {
  const slot = findSlotById(id);
  if (slot === NONE) return false;
  removeFromTable(Field.ById, slot);
  setRootField(Root.Size, rootField(Root.Size) - 1);
  if (nodeOfSlot(slot) !== slot) {
    leaveRing(Field.DuplicateRing, slot);
    releaseSlot(slot);
  } else if (fieldOf(slot, Field.DuplicateRing) !== slot) {
    promoteDuplicate(slot);
  } else {
    removeNode(slot);
  }
  sweep();
  return true;
}
