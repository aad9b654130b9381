// Gives a round's files their hashes, and reads as few of them as it can.

import { hashOf } from "../bytes.js";
import { isWithin, otherSide, type SideName } from "../plan/trees.js";
import type { BaseItem } from "../state.js";
import type { PassSetup } from "./setup.js";
import type { FileNode, TreeNode, Trees } from "./tree.js";
import type { WorkPool } from "./work-pool.js";

function sizeAt(tree: ReadonlyMap<string, TreeNode>, path: string): number | undefined {
  const node = tree.get(path);
  return node?.kind === "file" ? node.entry.size : undefined;
}

/** Only a file of the same size as a deleted one can be its new name. */
function sizesOfDeletedFiles(tree: ReadonlyMap<string, TreeNode>, base: ReadonlyMap<string, BaseItem>): Set<number> {
  const sizes = new Set<number>();
  for (const [path, item] of base) if (item.kind === "file" && sizeAt(tree, path) === undefined) sizes.add(item.size);
  return sizes;
}

/**
 * Gives the base's hash to each file whose token is unchanged, and returns the files that have to be read. The
 * remaining files differ in size from every file that they could equal, so they are hashed only as they are copied.
 */
function reuseKnownHashes(
  trees: Trees,
  side: SideName,
  base: ReadonlyMap<string, BaseItem>,
  frozen: ReadonlySet<string>,
): [string, FileNode][] {
  const unread: [string, FileNode][] = [];
  let deletedSizes: Set<number> | undefined;
  for (const [path, node] of trees[side]) {
    if (node.kind !== "file") continue;
    const item = base.get(path);
    const baseFile = item?.kind === "file" ? item : undefined;
    const { token, size } = node.entry;
    if (baseFile?.[side] === token && baseFile.size === size) {
      node.hash = baseFile.hash;
    } else if (!isWithin(frozen, path)) {
      deletedSizes ??= sizesOfDeletedFiles(trees[side], base);
      if (size === baseFile?.size || size === sizeAt(trees[otherSide(side)], path) || deletedSizes.has(size))
        unread.push([path, node]);
    }
  }
  return unread;
}

/** Hashes the files of one side whose hashes the planner needs. A file that cannot be read is frozen. */
export async function hashFiles(
  { sides, base, signal }: PassSetup,
  trees: Trees,
  side: SideName,
  frozen: Set<string>,
  pool: WorkPool,
): Promise<void> {
  const hashFile = async ([path, node]: [string, FileNode]): Promise<void> => {
    const isRead = await pool.tryPath(path, async () => {
      node.hash = await hashOf(sides[side].read(node.entry), () => signal?.throwIfAborted());
    });
    if (!isRead) frozen.add(path);
  };
  await pool.forEachBySize(reuseKnownHashes(trees, side, base, frozen), ([, node]) => node.entry.size, hashFile);
}
