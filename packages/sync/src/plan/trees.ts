// The planner's input and output, and functions on the paths in them.

export type SideName = "local" | "remote";

/** What is at a path. Files with equal hashes have equal bytes. A folder is `implied` if only its contents make it one. */
export type Item =
  { kind: "file"; hash: string; executable?: boolean | undefined } | { kind: "folder"; implied?: boolean | undefined };
export type FileItem = Extract<Item, { kind: "file" }>;

/** Items by path, with slashes. A tree may leave out the folders that its files imply. */
export type Tree = ReadonlyMap<string, Item>;

/** What a side can hold and do. */
export interface Traits {
  /** Default true. */
  hasFolders?: boolean | undefined;
  /** Default true. */
  canMove?: boolean | undefined;
  ignoresCase?: boolean | undefined;
  /** Why it cannot hold a path, or null if it can. */
  refuses?(path: string): string | null;
}

/** Both sides, and the state in which they last agreed. */
export interface Situation {
  local: Tree;
  remote: Tree;
  base: Tree;
  /** Paths of which nothing is known, or that must be left alone, with all that is under them. */
  frozen?: ReadonlySet<string> | undefined;
  traits?: Partial<Record<SideName, Traits>> | undefined;
}

/**
 * One step. `side` is the one that it changes. `record` and `forget` change only the base. The planner reads no text,
 * so it never gives a `merge`: a pass puts that in the place of a conflict, and it changes the remote and then the local side.
 */
export type Action =
  | { type: "copy" | "merge" | "make_folder" | "remove_folder"; side: SideName; path: string }
  | { type: "delete"; side: SideName; path: string; survives: boolean }
  | { type: "move" | "conflict"; side: SideName; path: string; to: string }
  | { type: "chmod"; side: SideName; path: string; executable: boolean; mode?: number }
  | { type: "record" | "forget"; path: string };

/** A path that is not synced, the side that is the cause, and why. */
export interface Skip {
  path: string;
  side: SideName;
  reason: string;
}

/** The steps that can be taken now, in order. If it is partial, plan again once they are done. */
export interface Plan {
  actions: Action[];
  skipped: Skip[];
  partial: boolean;
}

export const SIDES: readonly SideName[] = ["local", "remote"];

export function otherSide(side: SideName): SideName {
  return side === "local" ? "remote" : "local";
}

export function fileAt(tree: Tree, path: string): FileItem | undefined {
  const item = tree.get(path);
  return item?.kind === "file" ? item : undefined;
}

/** The folder that holds a path. The root is the empty path. */
export function parentOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")));
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** The path that an action writes to. For a move or a conflict, that is the new name. */
export function targetPath(action: Action): string {
  return "to" in action ? action.to : action.path;
}

/** Adds every folder above a path to a set. With a slash at its end, the path itself is added too. */
export function addAncestors(folders: Set<string>, path: string): void {
  for (let folder = parentOf(path); folder !== "" && !folders.has(folder); folder = parentOf(folder))
    folders.add(folder);
}

/** Whether a path is one of `paths`, or lies under one of them. */
export function isWithin(paths: ReadonlySet<string>, path: string): boolean {
  if (paths.size === 0) return false;
  for (let ancestor = path; ancestor !== ""; ancestor = parentOf(ancestor)) if (paths.has(ancestor)) return true;
  return false;
}

/** As `isWithin`, for many paths. Each folder's answer is remembered, so a deep tree costs no more than a wide one. */
export function createWithinTest(paths: ReadonlySet<string>): (path: string) => boolean {
  const folders = new Map([["", false]]);
  function isFolderWithin(folder: string): boolean {
    const answer = folders.get(folder) ?? (paths.has(folder) || isFolderWithin(parentOf(folder)));
    folders.set(folder, answer);
    return answer;
  }
  return (path) => paths.size > 0 && (paths.has(path) || isFolderWithin(parentOf(path)));
}
