// Chooses which links a node keeps.

import { fieldOf, isNode, listOf } from "./addresses";
import { nodeDistance, squaredNodeDistance } from "./distance";
import { markDirty, setField } from "./journal";
import { Field, isDot } from "./layout";
import { appendLink, linkAt, listCapacity, listLength, setListLength } from "./list";
import { entryAt, insertEntry, packEntry, unpackDistance, unpackNode } from "./pool";
import { candidates } from "./scratch";

/**
 * Pruning spares the links to a node that has no more incoming links than this. Otherwise all of an outlier's
 * neighbours would drop it.
 */
export const FEW_IN_LINKS: u32 = 4;
/**
 * A neighbour occludes a candidate only if it shortens the squared distance to this share. If any gain would do, a near
 * copy of a node would occlude half of all far candidates, and a clump of copies would have no way out.
 */
const OCCLUSION_RATIO: f32 = 0.97;

/**
 * HNSW's heuristic for diverse links: a candidate is occluded, and needs no link, if the list has a node that is nearer
 * to it. The test is Euclidean under every metric, since by the dot product one long vector would occlude all others.
 */
export function isOccluded(node: u32, list: u32, candidate: i64): bool {
  const threshold =
    OCCLUSION_RATIO * (isDot ? squaredNodeDistance(node, unpackNode(candidate)) : unpackDistance(candidate));
  for (let index: u32 = 0, count = listLength(list); index < count; index++) {
    if (squaredNodeDistance(unpackNode(candidate), linkAt(list, index)) < threshold) return true;
  }
  return false;
}

export function adjustInLinks(node: u32, level: u32, change: i32): void {
  if (level === 0) setField(node, Field.InLinks, fieldOf(node, Field.InLinks) + change);
}

/**
 * Whether a node's incoming links need protecting. They never do under the dot product: there a short vector is
 * nobody's nearest, and links to it would only crowd out useful ones.
 */
export function hasFewInLinks(node: u32, level: u32): bool {
  return level === 0 && !isDot && fieldOf(node, Field.InLinks) <= FEW_IN_LINKS;
}

/**
 * Selects a full list's links again, from those that it has and `added`. Up to half of the list is reserved for nodes
 * with few incoming links.
 */
function prune(node: u32, level: u32, added: u32): void {
  const list = listOf(node, level);
  const capacity = listCapacity(list);
  let count: u32 = 0;
  let protectedCount: u32 = 0;
  for (let index: u32 = 0; index <= capacity; index++) {
    const link = index < capacity ? linkAt(list, index) : added;
    if (!isNode(link)) continue;
    insertEntry(candidates, count++, packEntry(nodeDistance(node, link), link));
    protectedCount += u32(hasFewInLinks(link, level));
  }

  let reserved = min(protectedCount, capacity / 2);
  setListLength(list, 0);
  for (let index: u32 = 0; index < count; index++) {
    const candidate = entryAt(candidates, index);
    const link = unpackNode(candidate);
    if (reserved > 0 && hasFewInLinks(link, level)) {
      reserved--;
      appendLink(list, link);
    } else if (listLength(list) + reserved < capacity && !isOccluded(node, list, candidate)) {
      appendLink(list, link);
    } else {
      adjustInLinks(link, level, -1);
    }
  }
}

export function addLink(from: u32, level: u32, to: u32): void {
  markDirty(from);
  adjustInLinks(to, level, 1);
  const list = listOf(from, level);
  if (listLength(list) < listCapacity(list)) appendLink(list, to);
  else prune(from, level, to);
}
