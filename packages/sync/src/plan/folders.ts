// The planner's second step: decides the folders, once the files are decided.
import type { Decisions, Targets } from "./files.js";
import { addAncestors, otherSide, SIDES, type SideName, type Situation, type Tree } from "./trees.js";

export interface FolderDecisions {
  readonly toCreate: [string, SideName][];
  readonly toRemove: Targets;
}

function holdsFolder(tree: Tree, path: string): boolean {
  const item = tree.get(path);
  return item?.kind === "folder" && !item.implied;
}

/** Marks as needed the folders that stay even if they are empty: those on both sides, and those that are new on one. */
function markSurvivingFolders(
  { local, remote, base, traits }: Situation,
  { allFolders, neededFolders, deletes }: Decisions,
): void {
  // A side with no folders cannot show that one was deleted, so there a folder is deleted with its last file.
  const emptied = new Set<string>();
  for (const [path, side] of deletes) if (traits?.[otherSide(side)]?.hasFolders === false) addAncestors(emptied, path);
  for (const path of allFolders) {
    const holderCount = [local, remote].filter((tree) => holdsFolder(tree, path)).length;
    const isNew = holderCount === 1 && !holdsFolder(base, path) && !emptied.has(path);
    if (holderCount === 2 || isNew) addAncestors(neededFolders, `${path}/`);
  }
}

/**
 * Decides which folders to create and remove. A file that would be copied onto a surviving folder becomes a conflict.
 */
export function decideFolders(situation: Situation, decisions: Decisions): FolderDecisions {
  const { base, frozen = new Set<string>(), traits } = situation;
  markSurvivingFolders(situation, decisions);
  const foldersAboveFrozen = new Set<string>();
  for (const path of frozen) addAncestors(foldersAboveFrozen, path);
  for (const [path, side] of decisions.copies) {
    if (!decisions.neededFolders.has(path) && !foldersAboveFrozen.has(path)) continue;
    decisions.copies.delete(path);
    decisions.conflicts.set(path, otherSide(side));
  }

  const result: FolderDecisions = { toCreate: [], toRemove: new Map() };
  for (const path of [...decisions.allFolders].sort()) {
    const [firstHolder, secondHolder] = SIDES.filter((side) => holdsFolder(situation[side], path));
    const isInBase = holdsFolder(base, path);
    if (firstHolder === undefined) {
      if (isInBase) decisions.metadataActions.push({ type: "forget", path });
    } else if (secondHolder !== undefined) {
      if (!isInBase) decisions.metadataActions.push({ type: "record", path });
    } else if (!decisions.neededFolders.has(path)) {
      if (!foldersAboveFrozen.has(path)) result.toRemove.set(path, firstHolder);
    } else if (traits?.[otherSide(firstHolder)]?.hasFolders !== false) {
      result.toCreate.push([path, otherSide(firstHolder)]);
    }
  }
  return result;
}
