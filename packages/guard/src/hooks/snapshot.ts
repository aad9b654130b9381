// A snapshot is the state, before a command, of the files in which it could destroy work.
import { relative, sep } from "node:path";
import { failedWith } from "@noclobber/errors";
import { lstatIfExists, MAX_HASHED_BYTES, readContent, realPath, statSignature } from "../disk.js";
import { findRepositoryRoot, gitStatus, type StatusEntry } from "../git.js";
import type { FileState, FileStates, SnapshotCache } from "../store/records.js";
import type { Context } from "./context.js";

/** With more untracked files than this, the largest folders of them count as ignored: they are builds or packages. */
const MAX_UNTRACKED_FILES = 1000;
/** One hook reads no more than this. The files that are left over are copied by the next ones. */
const MAX_BYTES_READ = 64 * 2 ** 20;
/** The cache names copies in the store, so it must not outlive them. */
const CACHE_TTL_MS = 60 * 60_000;

/** What `git status` tells of one repository. */
export interface Repository {
  readonly root: string;
  readonly head: string;
  /** The files that differ from HEAD. */
  readonly uncommitted: ReadonlyMap<string, StatusEntry["state"]>;
  /** The top-level folders whose untracked files were left out. `""` is the root itself. */
  readonly skipped: readonly string[];
}

/** The name of the repository's top-level folder that holds a path, or `""` for a file in the root itself. */
export function topFolderOf(root: string, path: string): string {
  const [first = "", ...deeper] = relative(root, path).split(sep);
  return deeper.length > 0 ? first : "";
}

/** Asks git about each repository that holds one of these folders. */
export function readRepositories(folders: readonly string[]): Repository[] {
  const roots = new Set(folders.flatMap((folder) => findRepositoryRoot(realPath(folder)) ?? []));
  return [...roots].map((root) => {
    const { head, entries } = gitStatus(root);
    const files = entries.filter(({ isFolder }) => !isFolder);
    const skipped = foldersToSkip(root, files);
    const kept = files.filter(({ path, state }) => state !== "untracked" || !skipped.includes(topFolderOf(root, path)));
    return { root, head, skipped, uncommitted: new Map(kept.map(({ path, state }) => [path, state])) };
  });
}

/** The top-level folders with the most untracked files, as many as it takes to bring the rest within the limit. */
function foldersToSkip(root: string, files: readonly StatusEntry[]): string[] {
  const untracked = files.filter(({ state }) => state === "untracked");
  if (untracked.length <= MAX_UNTRACKED_FILES) return [];
  const counts = new Map<string, number>();
  for (const folder of untracked.map(({ path }) => topFolderOf(root, path)))
    counts.set(folder, (counts.get(folder) ?? 0) + 1);
  const smallestFirst = [...counts].sort(([, left], [, right]) => left - right);
  const skipped: string[] = [];
  let total = 0;
  for (const [folder, count] of smallestFirst) {
    total += count;
    if (total > MAX_UNTRACKED_FILES) skipped.push(folder);
  }
  return skipped;
}

/** Runs an operation on a file, and returns `undefined` if the user may not read it or the word is no path at all. */
export function ifAccessible<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (failedWith(error, "EACCES", "EPERM", "ENAMETOOLONG", "ELOOP", "ERR_INVALID_ARG_VALUE")) return undefined;
    throw error;
  }
}

/** Keeps a copy of each file. One that is unchanged since the agent's last command is not read again. */
export function snapshotFiles({ records, agent, clock }: Context, paths: Iterable<string>): FileStates {
  const stored = records.snapshotCache(agent);
  const cache: SnapshotCache =
    stored && clock.now() - stored.at < CACHE_TTL_MS ? stored : { at: clock.now(), files: {} };
  const files: FileStates = {};
  let bytesRead = 0;
  for (const path of paths) {
    files[path] ??=
      ifAccessible((): FileState => {
        const stats = lstatIfExists(path);
        const signature = statSignature(stats);
        const cached = cache.files[path];
        if (signature !== undefined && signature === cached?.signature && cached.content !== undefined) return cached;
        if (bytesRead > MAX_BYTES_READ) return { signature };
        bytesRead += Math.min(stats?.size ?? 0, MAX_HASHED_BYTES);
        return { signature, content: records.saveContent(readContent(path)) };
      }) ?? {};
  }
  const hasNewStates = Object.entries(files).some(
    ([path, state]) => state.signature !== undefined && state !== cache.files[path],
  );
  // A plain redirect looks at one file, and must not push a whole repository out of the cache.
  if (hasNewStates && Object.keys(files).length > 1) records.putSnapshotCache(agent, { at: cache.at, files });
  return files;
}
