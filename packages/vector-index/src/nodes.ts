// Lists what a graph holds.
import type { Core } from "./wasm.js";

/** A node's own id, and those of its duplicates. */
export function listIds(core: Core, node: number): number[] {
  const ids = [core.idOf(node)];
  for (let duplicate = core.nextDuplicate(node); duplicate !== node; duplicate = core.nextDuplicate(duplicate))
    ids.push(core.idOf(duplicate));
  return ids;
}

export function listLinks(core: Core, node: number, level: number): number[] {
  const links: number[] = [];
  for (let index = 0; index < core.linkCount(node, level); index++) links.push(core.linkOf(node, level, index));
  return links;
}

export function listNodes(core: Core): Uint32Array {
  return Uint32Array.from({ length: core.lastSlot() }, (_, index) => index + 1).filter((slot) => core.isNode(slot));
}
