// The planner's first step: decides each file by itself, without regard to what may be in its way.
import { type DecisionTable, decide } from "./table.js";
import {
  type Action,
  addAncestors,
  createWithinTest,
  type FileItem,
  fileAt,
  type SideName,
  type Situation,
} from "./trees.js";

/** For each path, the side that has to change. */
export type Targets = Map<string, SideName>;

export interface Decisions {
  readonly copies: Targets;
  readonly deletes: Targets;
  readonly conflicts: Targets;
  /** Changes to the base and to executable bits, which nothing can be in the way of. */
  readonly metadataActions: Action[];
  /** The folders that the surviving files need. */
  readonly neededFolders: Set<string>;
  /** Every path that is a folder in some tree. */
  readonly allFolders: Set<string>;
}

/**
 * The action, if any, for a file whose bytes are equal on both sides. If the executable bits differ, the side that
 * changed its bit wins. With no base, the bit is set.
 */
function reconcileEqualFiles(
  path: string,
  local: FileItem,
  remote: FileItem,
  base: FileItem | undefined,
): Action | null {
  if (local.executable !== undefined && remote.executable !== undefined && local.executable !== remote.executable) {
    const executable = !base?.executable;
    return { type: "chmod", side: local.executable === executable ? "remote" : "local", path, executable };
  }
  const isRecorded = local.hash === base?.hash && (local.executable ?? false) === (base.executable ?? false);
  return isRecorded ? null : { type: "record", path };
}

export function decideFiles({ local, remote, base, frozen = new Set() }: Situation, table: DecisionTable): Decisions {
  const decisions: Decisions = {
    copies: new Map(),
    deletes: new Map(),
    conflicts: new Map(),
    metadataActions: [],
    neededFolders: new Set(),
    allFolders: new Set(),
  };

  const isFrozen = createWithinTest(frozen);

  function decidePath(path: string): void {
    if (isFrozen(path)) return;
    const localFile = fileAt(local, path);
    const remoteFile = fileAt(remote, path);
    const baseFile = fileAt(base, path);
    if (localFile !== undefined && localFile.hash === remoteFile?.hash) {
      const action = reconcileEqualFiles(path, localFile, remoteFile, baseFile);
      if (action !== null) decisions.metadataActions.push(action);
      addAncestors(decisions.neededFolders, path);
      return;
    }
    if ([local, remote, base].some((tree) => tree.get(path)?.kind === "folder")) decisions.allFolders.add(path);
    const outcome = decide(table, localFile, remoteFile, baseFile);
    if (outcome === "forget") decisions.metadataActions.push({ type: "forget", path });
    if (outcome === "delete_local") decisions.deletes.set(path, "local");
    if (outcome === "delete_remote") decisions.deletes.set(path, "remote");
    if (outcome === "upload") decisions.copies.set(path, "remote");
    if (outcome === "download") decisions.copies.set(path, "local");
    // The remote's version keeps the name, since other clients may have it already.
    if (outcome === "conflict") decisions.conflicts.set(path, "local");
    if (decisions.copies.has(path) || outcome === "conflict") addAncestors(decisions.neededFolders, path);
  }

  for (const path of local.keys()) decidePath(path);
  for (const path of remote.keys()) if (!local.has(path)) decidePath(path);
  for (const path of base.keys()) if (!local.has(path) && !remote.has(path)) decidePath(path);
  return decisions;
}
