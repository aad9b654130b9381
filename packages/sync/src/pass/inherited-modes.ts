// How open a local file may be when it comes from a side that keeps no permissions, such as S3.
import { accessThrough, PERMISSION_BITS, restrictMode } from "../modes.js";
import { isConflictCopy, withoutConflictMark } from "../plan/names.js";
import { parentOf } from "../plan/trees.js";
import type { TreeNode } from "./tree.js";

type Tree = ReadonlyMap<string, TreeNode>;

/** For each file that has conflict copies, the bits that all of those copies have. */
export function conflictCopyModes(tree: Tree): Map<string, number> {
  const modes = new Map<string, number>();
  for (const [path, { entry }] of tree) {
    if (entry.mode === undefined || !isConflictCopy(path)) continue;
    const original = withoutConflictMark(path);
    modes.set(original, entry.mode & (modes.get(original) ?? PERMISSION_BITS));
  }
  return modes;
}

/** The access that all the folders above a path let through. A folder that does not exist yet stops nobody. */
function accessToPath(tree: Tree, path: string): number {
  let access = PERMISSION_BITS;
  for (let folder = parentOf(path); folder !== ""; folder = parentOf(folder))
    access &= accessThrough(tree.get(folder)?.entry.mode ?? PERMISSION_BITS);
  return access;
}

/**
 * A file that was private only through its folder needs private bits of its own once it is moved out of that folder.
 */
export function modeAfterMove(tree: Tree, from: string, to: string, mode: number): number {
  return restrictMode("file", mode, accessToPath(tree, from) | ~accessToPath(tree, to));
}
