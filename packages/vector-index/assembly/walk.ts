// The beam search. One beam serves all levels, so that no distance is computed twice.
import { read, write } from "./access";
import { estimate, exactDistance, marginOf } from "./distance";
import { queryTimesCodes } from "./kernels";
import { Field, NONE, Part, Root } from "./layout";
import { countOf, linkAt } from "./list";
import { codeOf, fieldOf, hasRemoved, isNode, listOf, root } from "./places";
import { distanceIn, EXPANDED, entryAt, entryOf, insertEntry, nodeIn, setEntry } from "./pool";
import { beam, fresh, scores } from "./scratch";
import { forgetVisits, visit } from "./visited";

/** The fewest entries past the k-th that can show the codes to be too coarse. Fewer lie close by chance. */
const BLUR_WITNESSES: u32 = 8;

export let beamSize: u32 = 0;
let beamCapacity: u32 = 0;
let usesFloats = false;
/** WASM has no prefetch. A load serves as one, if something keeps its value. */
export let touched: u32 = 0;

export function beamNode(index: u32): u32 {
  return nodeIn(entryAt(beam, index));
}

function freshAt(index: u32): u32 {
  return read<u32>(Part.Fresh, fresh, 4 * index);
}

/** Lists a slot at `count` in `fresh`, and returns the new count: one more, unless it was visited. */
function consider(slot: u32, count: u32): u32 {
  write<u32>(Part.Fresh, fresh, 4 * count, slot);
  return count + inline.always(visit(slot));
}

/** Starts the page walks of all the fresh codes at once. To touch more than a code's first line measures slower. */
function touchCodes(count: u32): void {
  let sum: u32 = 0;
  for (let index: u32 = 0; index < count; index++)
    sum += read<u32>(Part.Code, inline.always(codeOf(freshAt(index))), 0);
  touched += sum;
}

/** Touches the links that will be followed next, unless a fresh node turns out nearer. */
function touchNextLinks(cursor: u32): void {
  let next = cursor;
  while (next < beamSize && entryAt(beam, next) & EXPANDED) next++;
  if (next === beamSize) return;
  const list = listOf(beamNode(next), 0);
  touched += countOf(list) + linkAt(list, 2);
}

function multiplyFresh(count: u32): void {
  touchCodes(count);
  const last = count - 1;
  for (let index: u32 = 0; index < count; index += 4) {
    queryTimesCodes(
      codeOf(freshAt(index)),
      codeOf(freshAt(min(index + 1, last))),
      codeOf(freshAt(min(index + 2, last))),
      codeOf(freshAt(min(index + 3, last))),
      index,
    );
  }
}

/** Offers the fresh nodes to the beam, and returns the first place that changed. */
function admitFresh(count: u32): u32 {
  const mayBeRemoved = hasRemoved();
  if (!usesFloats) multiplyFresh(count);
  let first = beamSize;
  for (let index: u32 = 0; index < count; index++) {
    const node = freshAt(index);
    const distance = usesFloats
      ? exactDistance(node)
      : inline.always(estimate(node, inline.always(codeOf(node)), read<i32>(Part.Fresh, scores, 4 * index)));
    const entry = entryOf(distance, node);
    if (beamSize === beamCapacity && entry > entryAt(beam, beamSize - 1)) continue;
    if (mayBeRemoved && !isNode(node)) continue;
    first = min(first, inline.always(insertEntry(beam, beamSize, entry)));
    beamSize = min(beamSize + 1, beamCapacity);
  }
  return first;
}

/** Adds a node to the beam. It must have all the levels that are still to be walked. */
export function offer(node: u32): void {
  if (node !== NONE) admitFresh(consider(node, 0));
}

/** Starts a walk towards the target, at the graph's entry. It keeps the nearest `capacity` nodes that it meets. */
export function startWalk(capacity: u32): void {
  forgetVisits();
  beamSize = 0;
  beamCapacity = capacity;
  usesFloats = false;
  offer(root(Root.Entry));
}

/** Follows links at one level, until those of the nearest `reach` nodes are all followed. */
export function walkLevel(level: u32, reach: u32): void {
  for (let index: u32 = 0; index < beamSize; index++) setEntry(beam, index, entryAt(beam, index) & ~EXPANDED);
  let cursor: u32 = 0;
  while (cursor < min(reach, beamSize)) {
    const entry = entryAt(beam, cursor++);
    if (entry & EXPANDED) continue;
    setEntry(beam, cursor - 1, entry | EXPANDED);
    const list = listOf(nodeIn(entry), level);
    let count: u32 = 0;
    for (let index: u32 = 0, links = countOf(list); index < links; index++) {
      count = inline.always(consider(linkAt(list, index), count));
    }
    if (level === 0) {
      count = consider(fieldOf(nodeIn(entry), Field.Tour), count);
      touchNextLinks(cursor);
    }
    if (count > 0) cursor = min(cursor, admitFresh(count));
  }
}

/** Whether the codes cannot tell the k-th node from the beam's last, so that a nearer one may have been left out. */
function isBlurred(k: u32): bool {
  if (beamSize < beamCapacity || beamSize < k + BLUR_WITNESSES) return false;
  const kth = entryAt(beam, k - 1);
  return distanceIn(entryAt(beam, beamSize - 1)) - distanceIn(kth) < marginOf(nodeIn(kth), distanceIn(kth));
}

/** Walks level 0, on the floats too if the codes are too coarse to find the nearest `k`. */
export function walkGround(k: u32): void {
  walkLevel(0, beamCapacity);
  if (!isBlurred(k)) return;
  forgetVisits();
  usesFloats = true;
  for (let index: u32 = 0; index < beamSize; index++) {
    const node = beamNode(index);
    visit(node);
    insertEntry(beam, index, entryOf(exactDistance(node), node));
  }
  walkLevel(0, beamCapacity);
}

/** How many nodes a walk follows at a level that it only passes through. One alone gets stuck among clusters. */
export function passingReach(): u32 {
  return 1 + beamCapacity / 8;
}
