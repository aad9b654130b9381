// Turns a side's listing into a tree for the planner, with one spelling for each path. What must be left alone is
// frozen.

import { isOpenDatabase, SQLITE_SIDECAR } from "../databases.js";
import type { Excludes } from "../exclude-patterns.js";
import { isExecutable } from "../modes.js";
import { isAscii, isGitFolder, isMetadataPath, isUnsafePath, normalizeName } from "../paths.js";
import { parentOf, type SideName, type Skip } from "../plan/trees.js";
import type { Entry, FileEntry, FolderEntry } from "../side.js";

/** A file in a side's tree. Until the file is read, `hash` is the name of its side, which equals no other hash. */
export type FileNode = { kind: "file"; hash: string; executable: boolean | undefined; entry: FileEntry };
export type TreeNode = FileNode | { kind: "folder"; implied: boolean; entry: FolderEntry };

export type Trees = Record<SideName, Map<string, TreeNode>>;

export interface SideTree {
  readonly tree: Map<string, TreeNode>;
  /** The paths that this round must not touch on either side, with all that is under them. */
  readonly frozen: Set<string>;
  readonly skipped: Skip[];
  /** Databases that seem to be in use, and that a pattern lets in all the same. */
  readonly includedDatabases: Set<string>;
  readonly failures: [path: string, error: unknown][];
}

/** The reason for a path that is skipped without being reported. */
const SILENTLY = "";

/** Why an entry is not synced, or null if it is. */
function reasonToSkip(entry: Entry, path: string, excludes: Excludes): string | null {
  if (isMetadataPath(path)) return SILENTLY;
  if (isUnsafePath(path)) return "name_unsafe";
  const verdict = excludes(entry.kind === "file" ? path : `${path}/`);
  if (verdict === "exclude") return SILENTLY;
  if (entry.kind === "other") return entry.reason;
  return verdict === null && entry.kind === "folder" && isGitFolder(path) ? "git_folder" : null;
}

export function buildTree(entries: readonly Entry[], side: SideName, excludes: Excludes, hasModes: boolean): SideTree {
  const result: SideTree = {
    tree: new Map(),
    frozen: new Set(),
    skipped: [],
    includedDatabases: new Set(),
    failures: [],
  };
  const { tree, frozen } = result;
  const freeze = (path: string, reason: string): void => {
    if (reason !== SILENTLY && !frozen.has(path)) result.skipped.push({ path, side, reason });
    frozen.add(path);
  };
  // SQLite's sidecar files. Excluded ones count too: a pattern such as `*-wal` must not make a database look closed.
  const sidecars = new Set<string>();
  for (const entry of entries) {
    const path = normalizeName(entry.name);
    if (SQLITE_SIDECAR.test(path) && entry.kind !== "folder") sidecars.add(path);
    const reason = reasonToSkip(entry, path, excludes) ?? (tree.has(path) ? "name_clash" : null);
    const hasFailed = reason !== SILENTLY && entry.kind === "other" && entry.error !== undefined;
    if (hasFailed) result.failures.push([path, entry.error]);
    if (reason !== null) {
      freeze(path, hasFailed ? SILENTLY : reason);
    } else if (entry.kind === "file") {
      const executable = hasModes && entry.mode !== undefined ? isExecutable(entry.mode) : undefined;
      tree.set(path, { kind: "file", hash: side, executable, entry });
    } else if (entry.kind === "folder") {
      tree.set(path, { kind: "folder", implied: entry.implied === true, entry });
    }
  }
  for (const sidecar of sidecars) {
    const database = sidecar.replace(SQLITE_SIDECAR, "");
    const isOpen = isOpenDatabase(database, (path) => sidecars.has(path));
    const databaseExists = tree.get(database)?.kind === "file";
    if (!isOpen && !databaseExists) continue;
    if (!isOpen && excludes(database) === "include") result.includedDatabases.add(database);
    else for (const path of databaseExists ? [database, sidecar] : [sidecar]) freeze(path, "database_in_use");
  }
  return result;
}

/**
 * The name for a new path on a side. It uses that side's spelling for the folders that it has, and the source's for the
 * rest.
 */
export function spellNameOn(tree: ReadonlyMap<string, TreeNode>, name: string): string {
  if (isAscii(name)) return name;
  for (let ancestor = name; ancestor !== ""; ancestor = parentOf(ancestor)) {
    const spelled = tree.get(normalizeName(ancestor))?.entry.name;
    if (spelled !== undefined) return spelled + name.slice(ancestor.length);
  }
  return name;
}
