import { isWithin, otherThan, type SideName } from "../plan/trees.js";
import type { BaseItem } from "../state.js";
import type { FileNode, Node } from "./survey.js";

export type Trees = Record<SideName, Map<string, Node>>;

function sizeAt(tree: ReadonlyMap<string, Node>, path: string): number | undefined {
  const node = tree.get(path);
  return node?.kind === "file" ? node.entry.size : undefined;
}

/** Only a file of the same size as a deleted one can be its new name. */
function sizesGoneFrom(tree: ReadonlyMap<string, Node>, base: ReadonlyMap<string, BaseItem>): Set<number> {
  const sizes = new Set<number>();
  for (const [path, item] of base) if (item.kind === "file" && sizeAt(tree, path) === undefined) sizes.add(item.size);
  return sizes;
}

/**
 * Gives each of a side's files the hash that its token vouches for, and returns those that have to be read. The rest
 * differ in size from all that they could equal, so they are hashed only as they are copied.
 */
export function identify(
  trees: Trees,
  side: SideName,
  base: ReadonlyMap<string, BaseItem>,
  frozen: ReadonlySet<string>,
): [string, FileNode][] {
  const unread: [string, FileNode][] = [];
  let gone: Set<number> | undefined;
  for (const [path, node] of trees[side]) {
    if (node.kind !== "file") continue;
    const item = base.get(path);
    const known = item?.kind === "file" ? item : undefined;
    const { token, size } = node.entry;
    if (known?.[side] === token && known.size === size) {
      node.hash = known.hash;
    } else if (!isWithin(frozen, path)) {
      gone ??= sizesGoneFrom(trees[side], base);
      if (size === known?.size || size === sizeAt(trees[otherThan(side)], path) || gone.has(size))
        unread.push([path, node]);
    }
  }
  return unread;
}
