// A walk is a beam search through the graph, towards the target. One beam serves all levels, so that no distance is
// computed twice.
import { read, write } from "./access";
import { codeOf, fieldOf, hasRemoved, isNode, listOf, rootField } from "./addresses";
import { errorMargin, estimateDistance, exactDistance } from "./distance";
import { dotQueryWithCodes } from "./kernels";
import { Field, NONE, Part, Root } from "./layout";
import { linkAt, listLength } from "./list";
import { EXPANDED, entryAt, insertEntry, packEntry, setEntry, unpackDistance, unpackNode } from "./pool";
import { beam, newNeighbours, scores } from "./scratch";
import { clearVisited, visit } from "./visited";

/**
 * The beam needs this many entries past the k-th to show that the codes are too coarse. Fewer could lie close together
 * by chance.
 */
const MIN_ENTRIES_PAST_K: u32 = 8;

export let beamSize: u32 = 0;
let beamCapacity: u32 = 0;
let usesFloats = false;
/**
 * WASM has no prefetch, so a load serves as one. The loaded values are added up here, to keep the compiler from
 * dropping the loads.
 */
export let touched: u32 = 0;

export function beamNode(index: u32): u32 {
  return unpackNode(entryAt(beam, index));
}

function newNeighbourAt(index: u32): u32 {
  return read<u32>(Part.NewNeighbours, newNeighbours, 4 * index);
}

/** Appends a slot to `newNeighbours`, unless it was visited, and returns the new count. */
function addIfUnvisited(slot: u32, count: u32): u32 {
  write<u32>(Part.NewNeighbours, newNeighbours, 4 * count, slot);
  return count + inline.always(visit(slot));
}

/**
 * Prefetches the first line of each new neighbour's code, so that their TLB misses overlap. Prefetching more lines is
 * slower.
 */
function prefetchCodes(count: u32): void {
  let sum: u32 = 0;
  for (let index: u32 = 0; index < count; index++)
    sum += read<u32>(Part.Code, inline.always(codeOf(newNeighbourAt(index))), 0);
  touched += sum;
}

/** Prefetches the links that will be followed next, unless a new neighbour turns out nearer. */
function prefetchNextLinks(cursor: u32): void {
  let next = cursor;
  while (next < beamSize && entryAt(beam, next) & EXPANDED) next++;
  if (next === beamSize) return;
  const list = listOf(beamNode(next), 0);
  touched += listLength(list) + linkAt(list, 2);
}

function scoreNewNeighbours(count: u32): void {
  prefetchCodes(count);
  const last = count - 1;
  for (let index: u32 = 0; index < count; index += 4) {
    dotQueryWithCodes(
      codeOf(newNeighbourAt(index)),
      codeOf(newNeighbourAt(min(index + 1, last))),
      codeOf(newNeighbourAt(min(index + 2, last))),
      codeOf(newNeighbourAt(min(index + 3, last))),
      index,
    );
  }
}

/** Adds the new neighbours that are near enough to the beam, and returns the beam's first position that changed. */
function admitNewNeighbours(count: u32): u32 {
  const mayBeRemoved = hasRemoved();
  if (!usesFloats) scoreNewNeighbours(count);
  let first = beamSize;
  for (let index: u32 = 0; index < count; index++) {
    const node = newNeighbourAt(index);
    const distance = usesFloats
      ? exactDistance(node)
      : inline.always(
          estimateDistance(node, inline.always(codeOf(node)), read<i32>(Part.NewNeighbours, scores, 4 * index)),
        );
    const entry = packEntry(distance, node);
    if (beamSize === beamCapacity && entry > entryAt(beam, beamSize - 1)) continue;
    if (mayBeRemoved && !isNode(node)) continue;
    first = min(first, inline.always(insertEntry(beam, beamSize, entry)));
    beamSize = min(beamSize + 1, beamCapacity);
  }
  return first;
}

/** Adds a node to the beam. It must have all the levels that are still to be walked. */
export function addToBeam(node: u32): void {
  if (node !== NONE) admitNewNeighbours(addIfUnvisited(node, 0));
}

/** Starts a walk towards the target, at the graph's entry. It keeps the nearest `capacity` nodes that it meets. */
export function startWalk(capacity: u32): void {
  clearVisited();
  beamSize = 0;
  beamCapacity = capacity;
  usesFloats = false;
  addToBeam(rootField(Root.Entry));
}

/** Follows links at one level, until those of the nearest `reach` nodes are all followed. */
export function walkLevel(level: u32, reach: u32): void {
  for (let index: u32 = 0; index < beamSize; index++) setEntry(beam, index, entryAt(beam, index) & ~EXPANDED);
  let cursor: u32 = 0;
  while (cursor < min(reach, beamSize)) {
    const entry = entryAt(beam, cursor++);
    if (entry & EXPANDED) continue;
    setEntry(beam, cursor - 1, entry | EXPANDED);
    const list = listOf(unpackNode(entry), level);
    let count: u32 = 0;
    for (let index: u32 = 0, links = listLength(list); index < links; index++) {
      count = inline.always(addIfUnvisited(linkAt(list, index), count));
    }
    if (level === 0) {
      count = addIfUnvisited(fieldOf(unpackNode(entry), Field.NodeRing), count);
      prefetchNextLinks(cursor);
    }
    if (count > 0) cursor = min(cursor, admitNewNeighbours(count));
  }
}

/** Whether the codes cannot tell the k-th node from the beam's last, so that a nearer one may have been left out. */
function areCodesTooCoarse(k: u32): bool {
  if (beamSize < beamCapacity || beamSize < k + MIN_ENTRIES_PAST_K) return false;
  const kth = entryAt(beam, k - 1);
  return (
    unpackDistance(entryAt(beam, beamSize - 1)) - unpackDistance(kth) <
    errorMargin(unpackNode(kth), unpackDistance(kth))
  );
}

/** Walks level 0, on the floats too if the codes are too coarse to find the nearest `k`. */
export function walkBaseLevel(k: u32): void {
  walkLevel(0, beamCapacity);
  if (!areCodesTooCoarse(k)) return;
  clearVisited();
  usesFloats = true;
  for (let index: u32 = 0; index < beamSize; index++) {
    const node = beamNode(index);
    visit(node);
    insertEntry(beam, index, packEntry(exactDistance(node), node));
  }
  walkLevel(0, beamCapacity);
}

/**
 * How many nodes a walk expands at a level that it only passes through. With just one, it gets stuck among clusters.
 */
export function upperLevelReach(): u32 {
  return 1 + beamCapacity / 8;
}
