// What should happen to folders, once the files are decided.
import type { Targets, Wishes } from "./files.js";
import { addAncestors, otherThan, SIDES, type SideName, type Situation, type Tree } from "./trees.js";

export interface FolderWishes {
  readonly made: [string, SideName][];
  readonly removed: Targets;
}

function holdsFolder(tree: Tree, path: string): boolean {
  const item = tree.get(path);
  return item?.kind === "folder" && !item.implied;
}

/** Adds the folders that stay for their own sake to `wishes.needed`. */
function keepUndeleted({ local, remote, base, traits }: Situation, { folders, needed, deletes }: Wishes): void {
  // A side with no folders cannot say that one was deleted, so one goes with its last file.
  const emptied = new Set<string>();
  for (const [path, side] of deletes) if (traits?.[otherThan(side)]?.hasFolders === false) addAncestors(emptied, path);
  for (const path of folders) {
    const holders = [local, remote].filter((tree) => holdsFolder(tree, path)).length;
    const isNew = holders === 1 && !holdsFolder(base, path) && !emptied.has(path);
    if (holders === 2 || isNew) addAncestors(needed, `${path}/`);
  }
}

/** Also turns the copy of a file into a conflict, where a folder stays under its name. */
export function folderWishesOf(situation: Situation, wishes: Wishes): FolderWishes {
  const { base, frozen = new Set<string>(), traits } = situation;
  keepUndeleted(situation, wishes);
  const aroundFrozen = new Set<string>();
  for (const path of frozen) addAncestors(aroundFrozen, path);
  for (const [path, side] of wishes.copies) {
    if (!wishes.needed.has(path) && !aroundFrozen.has(path)) continue;
    wishes.copies.delete(path);
    wishes.conflicts.set(path, otherThan(side));
  }

  const result: FolderWishes = { made: [], removed: new Map() };
  for (const path of [...wishes.folders].sort()) {
    const [holder, second] = SIDES.filter((side) => holdsFolder(situation[side], path));
    const isKnown = holdsFolder(base, path);
    if (holder === undefined) {
      if (isKnown) wishes.notes.push({ type: "forget", path });
    } else if (second !== undefined) {
      if (!isKnown) wishes.notes.push({ type: "record", path });
    } else if (!wishes.needed.has(path)) {
      if (!aroundFrozen.has(path)) result.removed.set(path, holder);
    } else if (traits?.[otherThan(holder)]?.hasFolders !== false) {
      result.made.push([path, otherThan(holder)]);
    }
  }
  return result;
}
