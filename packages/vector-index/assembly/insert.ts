// An insert has three steps. `stage` gives a vector its slot. `plan` finds its neighbours, and changes only the new
// node's own lists, so the nodes of a batch can be planned on several threads. `link` makes the node part of the
// draft's graph.
import { read, write } from "./access";
import { codeOf, levelOf, listOf, rootField, setRootField, vectorOf } from "./addresses";
import { inputAsStored, nodeFloats } from "./compact";
import { nodeDistance, setTarget } from "./distance";
import { markDirty, setField } from "./journal";
import { BATCH, efConstruction, Field, isCompact, m, NONE, Part, Root, State } from "./layout";
import { addLink, adjustInLinks, FEW_IN_LINKS, isOccluded } from "./links";
import { appendLink, hasLink, initList, linkAt, listLength } from "./list";
import { entryAt, insertEntry, packEntry, setEntry, unpackNode } from "./pool";
import { DUPLICATE_OF, nodeOfSlot, remove } from "./remove";
import { insertAfter, linkInRing, previousInRing } from "./rings";
import { beam, candidates, decodedTarget } from "./scratch";
import { takeSlot } from "./slots";
import { addToTable, findNodeByVector, findSlotById } from "./tables";
import { copyVector, encode, hashVector } from "./vectors";
import { addToBeam, beamSize, startWalk, upperLevelReach, walkBaseLevel, walkLevel } from "./walk";

/** What `stage` did. */
export enum Staged {
  /** The id already has this vector, or has become a duplicate, so there is no new node to plan. */
  Done,
  NeedsPlan,
  NoRoom,
}

function batchAt(index: u32): u32 {
  return read<u32>(Part.Batch, BATCH, 4 * index);
}

function registerId(slot: u32, id: f64, state: State): void {
  write<f64>(Part.Record, markDirty(slot), Field.Id, id);
  setField(slot, Field.State, state);
  addToTable(Field.ById, slot);
  setRootField(Root.Size, rootField(Root.Size) + 1);
}

/** Copies of a vector share one node, so they cannot use up each other's links or fill a beam. */
export function addDuplicate(slot: u32, id: f64, node: u32): void {
  registerId(slot, id, State.Duplicate);
  setField(slot, DUPLICATE_OF, node);
  insertAfter(Field.DuplicateRing, previousInRing(Field.DuplicateRing, node), slot);
}

/** Stores a vector in a slot, with no links. */
export function addPending(slot: u32, id: f64, vector: u32, hash: u32): void {
  registerId(slot, id, State.Pending);
  if (!isCompact) copyVector(vectorOf(slot), vector);
  encode(codeOf(slot), vector);
  setField(slot, Field.ContentHash, hash);
  setField(slot, Field.InLinks, 0);
  addToTable(Field.ByContent, slot);
  linkInRing(Field.DuplicateRing, slot, slot);
  for (let level: u32 = 0; level <= levelOf(slot); level++) initList(listOf(slot, level), level === 0 ? 2 * m : m);
}

/** Makes the input the vector of `id`. If it needs a plan, it is the batch's node at `index`. */
export function stage(id: f64, index: u32): Staged {
  const vector = inputAsStored();
  const hash = hashVector(vector);
  const equalNode = findNodeByVector(vector, hash);
  const oldSlot = findSlotById(id);
  if (oldSlot !== NONE && nodeOfSlot(oldSlot) === equalNode) return Staged.Done;
  const slot = takeSlot();
  if (slot === NONE) return Staged.NoRoom;
  if (oldSlot !== NONE) remove(id);
  if (equalNode !== NONE) {
    addDuplicate(slot, id, equalNode);
    return Staged.Done;
  }
  addPending(slot, id, vector, hash);
  write<u32>(Part.Batch, BATCH, 4 * index, slot);
  return Staged.NeedsPlan;
}

/**
 * Selects a node's links at one level. The candidates are the first `found` entries of the beam, and the batch's
 * earlier nodes, which a walk cannot reach because they are not linked yet.
 */
function selectNeighbours(index: u32, level: u32, found: u32): void {
  const node = batchAt(index);
  let count = found;
  for (let position: u32 = 0; position < found; position++) setEntry(candidates, position, entryAt(beam, position));
  for (let earlier: u32 = 0; earlier < index; earlier++) {
    const peer = batchAt(earlier);
    if (levelOf(peer) < level) continue;
    insertEntry(candidates, count, packEntry(nodeDistance(node, peer), peer));
    count = min(count + 1, efConstruction);
  }
  const list = listOf(node, level);
  for (let position: u32 = 0; position < count && listLength(list) < m; position++) {
    if (!isOccluded(node, list, entryAt(candidates, position)))
      appendLink(list, unpackNode(entryAt(candidates, position)));
  }
  // Seen from an outlier, all other nodes lie in one direction, so one link occludes the rest. The outlier would then
  // get only one link back, which a walk can miss. So a few more are added.
  for (let position: u32 = 0; position < count && level === 0 && listLength(list) < min(FEW_IN_LINKS, m); position++) {
    const candidate = unpackNode(entryAt(candidates, position));
    if (!hasLink(list, candidate)) appendLink(list, candidate);
  }
}

/** Finds the neighbours of the batch's node at `index`, at each of its levels. */
export function plan(index: u32): void {
  const node = batchAt(index);
  const nodeLevel = i32(levelOf(node));
  const topLevel = rootField(Root.Entry) === NONE ? -1 : i32(levelOf(rootField(Root.Entry)));
  setTarget(nodeFloats(node, decodedTarget));
  startWalk(efConstruction);
  for (let level = max(nodeLevel, topLevel); level >= 0; level--) {
    if (level === 0) {
      // Similar vectors often arrive in a run, and the first of a run have too few links for a walk to be sure of
      // finding them. So the walk also starts from the newest node.
      addToBeam(rootField(Root.NewestNode));
      walkBaseLevel(m);
    } else if (level <= topLevel) {
      walkLevel(level, level > nodeLevel ? upperLevelReach() : efConstruction);
    }
    if (level <= nodeLevel) selectNeighbours(index, level, level <= topLevel ? beamSize : 0);
  }
}

/** Adds the links back to a planned node. Call it for each node in the batch's order. */
export function link(index: u32): void {
  const node = batchAt(index);
  const entry = rootField(Root.Entry);
  setField(node, Field.State, State.Node);
  if (entry === NONE) linkInRing(Field.NodeRing, node, node);
  else insertAfter(Field.NodeRing, linkAt(listOf(node, 0), 0), node);
  for (let level: u32 = 0; level <= levelOf(node); level++) {
    const list = listOf(node, level);
    for (let position: u32 = 0; position < listLength(list); position++) {
      adjustInLinks(linkAt(list, position), level, 1);
      addLink(linkAt(list, position), level, node);
    }
  }
  setRootField(Root.NewestNode, node);
  if (entry === NONE || levelOf(node) > levelOf(entry)) setRootField(Root.Entry, node);
}
