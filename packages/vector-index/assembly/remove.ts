// A removed node is out of every answer at once, and the links to it from nearby are mended then. The few from afar are
// mended by a sweep, which each removal moves on a little, and only then is its slot used again.
import { write } from "./access";
import { between } from "./distance";
import { edit } from "./journal";
import { Field, MAX_BEAM, NONE, Part, Root, State } from "./layout";
import { addLink, countInLink, isCovered, isLonely } from "./links";
import { capacityOf, contains, countOf, linkAt, push, setCount } from "./list";
import { fieldOf, idOf, isNode, levelOf, listOf, root, setRoot } from "./places";
import { entryAt, entryOf, insertEntry, nodeIn } from "./pool";
import { leaveRing } from "./rings";
import { candidates } from "./scratch";
import { releaseSlot } from "./slots";
import { addTo, slotOf, takeFrom } from "./tables";
import { forgetVisits, visit } from "./visited";

/** A twin is not on the tour, so it keeps its node in that field. */
export const TWIN_OF: u32 = Field.Tour;
/** A slot waits for two passes at most, so at most one in 16 is waiting. */
const SWEPT_PER_REMOVAL: u32 = 32;

export function nodeOfSlot(slot: u32): u32 {
  return fieldOf(slot, Field.State) === State.Twin ? fieldOf(slot, TWIN_OF) : slot;
}

/** Replaces a node's links to removed nodes with links to their neighbours. */
function mend(node: u32, level: u32): void {
  edit(node);
  const list = listOf(node, level);
  const before = countOf(list);
  forgetVisits();
  visit(node);
  for (let index: u32 = 0; index < before; index++) visit(linkAt(list, index));

  let count: u32 = 0;
  setCount(list, 0);
  for (let index: u32 = 0; index < before; index++) {
    const link = linkAt(list, index);
    if (isNode(link)) {
      push(list, link);
      continue;
    }
    const heirs = listOf(link, level);
    for (let place: u32 = 0; place < countOf(heirs) && count < MAX_BEAM; place++) {
      const heir = linkAt(heirs, place);
      if (visit(heir) && isNode(heir)) insertEntry(candidates, count++, entryOf(between(node, heir), heir));
    }
  }
  for (let place: u32 = 0; place < count && countOf(list) < capacityOf(list); place++) {
    const candidate = entryAt(candidates, place);
    if (place > 0 && isCovered(node, list, candidate)) continue;
    push(list, nodeIn(candidate));
    countInLink(nodeIn(candidate), level, 1);
  }
}

/** Mends those in a list that link to `removed`. */
function mendAmong(list: u32, level: u32, removed: u32): void {
  for (let index: u32 = 0; index < countOf(list); index++) {
    const node = linkAt(list, index);
    if (isNode(node) && contains(listOf(node, level), removed)) mend(node, level);
  }
}

/** Has a node's own neighbours link back to it, until it has enough links. */
function befriend(node: u32): void {
  const list = listOf(node, 0);
  for (let index: u32 = 0; index < countOf(list) && isLonely(node, 0); index++) {
    const neighbour = linkAt(list, index);
    if (isNode(neighbour) && !contains(listOf(neighbour, 0), node)) addLink(neighbour, 0, node);
  }
}

function mendAround(removed: u32, level: u32): void {
  const list = listOf(removed, level);
  mendAmong(list, level, removed);
  for (let index: u32 = 0; index < countOf(list); index++) {
    const neighbour = linkAt(list, index);
    if (!isNode(neighbour)) continue;
    mendAmong(listOf(neighbour, level), level, removed);
    countInLink(neighbour, level, -1);
    if (level === 0) befriend(neighbour);
  }
}

/** The highest node that the old entry knew. */
function successorOf(entry: u32): u32 {
  let best = fieldOf(entry, Field.Tour);
  if (best === entry) return NONE;
  for (let level: u32 = 0; level <= levelOf(entry); level++) {
    const list = listOf(entry, level);
    for (let index: u32 = 0; index < countOf(list); index++) {
      const node = linkAt(list, index);
      if (isNode(node) && levelOf(node) > levelOf(best)) best = node;
    }
  }
  return best;
}

function removeNode(node: u32): void {
  if (root(Root.Entry) === node) setRoot(Root.Entry, successorOf(node));
  if (root(Root.Newest) === node) setRoot(Root.Newest, NONE);
  takeFrom(Field.ByContent, node);
  leaveRing(Field.Tour, node);
  releaseSlot(node);
  for (let level: u32 = 0; level <= levelOf(node); level++) mendAround(node, level);
}

/** Drops a node's own id. The node stays, with the id of its first twin. */
function promoteTwin(node: u32): void {
  const twin = fieldOf(node, Field.Twins);
  takeFrom(Field.ById, twin);
  write<f64>(Part.Record, edit(node), Field.Id, idOf(twin));
  addTo(Field.ById, node);
  leaveRing(Field.Twins, twin);
  releaseSlot(twin);
}

function linksToRemoved(list: u32): bool {
  for (let index: u32 = 0; index < countOf(list); index++) {
    if (!isNode(linkAt(list, index))) return true;
  }
  return false;
}

function sweep(): void {
  const from = root(Root.SweepCursor);
  const to = min(from + SWEPT_PER_REMOVAL, root(Root.Used));
  for (let slot = from + 1; slot <= to; slot++) {
    if (!isNode(slot)) continue;
    for (let level: u32 = 0; level <= levelOf(slot); level++) {
      if (linksToRemoved(listOf(slot, level))) mend(slot, level);
    }
  }
  const isOver = to === root(Root.Used);
  setRoot(Root.SweepCursor, isOver ? 0 : to);
  setRoot(Root.SweepPass, root(Root.SweepPass) + u32(isOver));
}

/** Returns whether the id was there. */
export function remove(id: f64): bool {
  const slot = slotOf(id);
  if (slot === NONE) return false;
  takeFrom(Field.ById, slot);
  setRoot(Root.Size, root(Root.Size) - 1);
  if (nodeOfSlot(slot) !== slot) {
    leaveRing(Field.Twins, slot);
    releaseSlot(slot);
  } else if (fieldOf(slot, Field.Twins) !== slot) {
    promoteTwin(slot);
  } else {
    removeNode(slot);
  }
  sweep();
  return true;
}
