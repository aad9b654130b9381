// Settles conflict copies in the local folder. The next pass spreads the result.

import { checkOneOf } from "@noclobber/errors";
import { collectBytes, hashOf } from "./bytes.js";
import { NoclobberError, toUserError } from "./errors.js";
import { isExcluded, shouldEnter } from "./exclude-patterns.js";
import { loadExcludes } from "./excludes.js";
import { changeManually, withEachTextStore } from "./manual-changes.js";
import { restrictToAll } from "./modes.js";
import { MAX_MERGED_BYTES } from "./pass/text-reader.js";
import { normalizeName } from "./paths.js";
import { isConflictCopy, withoutConflictMark } from "./plan/names.js";
import { selectByPath } from "./selection.js";
import type { Bytes, FileEntry, HashedFile } from "./side.js";
import { type FolderSide, requireFolder } from "./sides/folder/folder.js";
import { listFolder } from "./sides/folder/list.js";
import { decodeText } from "./text/decode.js";
import { mergeTexts } from "./text/merge.js";

/** A conflict copy, and the file that it is a version of. */
export interface ConflictCopy {
  path: string;
  copy: string;
  /** Which of the two is this machine's: the copy, unless that was downloaded. */
  mine: string;
}

/** What became of a conflict copy. */
export interface Resolution extends ConflictCopy {
  /** Null if it is settled and gone. Otherwise, why both files are still there. */
  problem: string | null;
}

type Choice = "merge" | "mine" | "theirs";
type CopyWithAncestor = ConflictCopy & { ancestor: string | null };

const MERGE_FAILURES = {
  overlap: "Both versions change the same lines, or neighbouring ones.",
  same_change: "Both versions make the same change.",
  invalid_json: "The merged text would not be valid JSON.",
  too_large: "The text is too long to merge.",
};

function findCopies(root: string, within: string): CopyWithAncestor[] {
  const excludes = loadExcludes(root, []);
  const copies = listFolder(root, (name) => shouldEnter(excludes, name))
    .filter(({ kind, name }) => kind === "file" && isConflictCopy(name) && !isExcluded(excludes, name))
    .map(({ name }) => name)
    // The older copies of a file come first.
    .sort((left, right) => left.length - right.length || left.localeCompare(right));
  const originsByRemote = withEachTextStore(root, (texts) => copies.map((copy) => texts.conflict(normalizeName(copy))));
  const found = copies.map((copy, index): CopyWithAncestor => {
    const origins = originsByRemote.flatMap((ofRemote) => ofRemote[index] ?? []);
    const origin = origins.find(({ isLocalVersion }) => isLocalVersion) ?? origins[0];
    const unmarked = withoutConflictMark(copy);
    // The recorded path differs if a long name was cut to make room for the mark. Otherwise, use the copy's spelling,
    // which is the one on disk.
    const path = origin === undefined || origin.path === normalizeName(unmarked) ? unmarked : origin.path;
    return { path, copy, mine: origin?.isLocalVersion === false ? path : copy, ancestor: origin?.ancestor ?? null };
  });
  return selectByPath(found, root, within, ({ path, copy }) => [path, copy]);
}

/** The conflict copies in a synced folder: all, or those at or under `path`, which may name a file or its copy. */
export async function listConflicts(local: string, path = ""): Promise<ConflictCopy[]> {
  try {
    return findCopies(requireFolder(local), path).map(({ ancestor: _, ...conflict }) => conflict);
  } catch (error) {
    throw toUserError(error);
  }
}

/** One conflict copy and its file, as they are now. */
class ConflictPair {
  readonly #side: FolderSide;
  readonly #path: string;
  readonly #copy: HashedFile;
  readonly #file: HashedFile | null;

  private constructor(side: FolderSide, path: string, copy: HashedFile, file: HashedFile | null) {
    this.#side = side;
    this.#path = path;
    this.#copy = copy;
    this.#file = file;
  }

  static async open(side: FolderSide, { path, copy }: ConflictCopy): Promise<ConflictPair | null> {
    const hashFileAt = async (name: string): Promise<HashedFile | null> => {
      const [entry] = await side.lookUp(name, () => false);
      return entry?.kind === "file" ? { ...entry, hash: await hashOf(side.read(entry)) } : null;
    };
    const hashedCopy = await hashFileAt(copy);
    return hashedCopy && new ConflictPair(side, path, hashedCopy, await hashFileAt(path));
  }

  // Each of these returns the problem, or null once the copy is gone.

  async keepFile(): Promise<null> {
    await this.#side.remove(this.#copy);
    return null;
  }

  async keepCopy(): Promise<string | null> {
    const isTaken = this.#file === null && (await this.#side.lookUp(this.#path, () => false)).length > 0;
    if (isTaken) return "Something other than a file has its name. Rename the copy instead.";
    return this.#replace(this.#side.read(this.#copy), this.#copy);
  }

  async merge(ancestor: string | null): Promise<string | null> {
    if (this.#file === null) return "There is no file to merge it with.";
    if (this.#file.hash === this.#copy.hash) return this.keepFile();
    const ours = await this.#readText(this.#copy);
    const theirs = await this.#readText(this.#file);
    if (ours === null || theirs === null) return "One of them is not UTF-8 text, or is too long to merge.";
    if (ancestor === null)
      return "The text that both were made from is not known here. If another machine made the copy, merge it there.";
    const merged = mergeTexts(this.#path, ancestor, ours, theirs);
    if (!merged.clean) return MERGE_FAILURES[merged.reason];
    return this.#replace([Buffer.from(merged.text)], { ...this.#file, mtimeMs: undefined });
  }

  async #readText(file: FileEntry): Promise<string | null> {
    return file.size > MAX_MERGED_BYTES ? null : decodeText(await collectBytes(this.#side.read(file)));
  }

  /**
   * Replaces the file, and only then removes the copy, so that a kill in between leaves the conflict to be resolved
   * again.
   */
  async #replace(bytes: Bytes, template: FileEntry): Promise<null> {
    const mode = restrictToAll(template.mode ?? 0o600, [this.#copy.mode, this.#file?.mode]);
    await this.#side.write(this.#path, bytes, { ...template, mode }, this.#file);
    return this.keepFile();
  }
}

async function resolveConflict(side: FolderSide, found: CopyWithAncestor, choice: Choice): Promise<string | null> {
  try {
    const pair = await ConflictPair.open(side, found);
    if (pair === null) return null;
    if (choice === "merge") return await pair.merge(found.ancestor);
    const keepsCopy = (choice === "mine") === (found.mine === found.copy);
    return await (keepsCopy ? pair.keepCopy() : pair.keepFile());
  } catch (error) {
    return toUserError(error).message;
  }
}

/** Settles the copies that `listConflicts` gives. Whatever is replaced or removed becomes a kept version. */
export async function resolveConflicts(
  local: string,
  choice: "merge" | "mine" | "theirs",
  path = "",
): Promise<Resolution[]> {
  checkOneOf("choice", choice, ["merge", "mine", "theirs"]);
  if ((await listConflicts(local, path)).length === 0) {
    if (path === "") return [];
    throw new NoclobberError(
      "unknown_conflict",
      `There is no conflict copy of ${path}. List the conflicts to see their paths.`,
    );
  }
  const root = requireFolder(local);
  return changeManually(root, async (side, markAsIntended) => {
    const resolutions: Resolution[] = [];
    for (const found of findCopies(root, path)) {
      const problem = await resolveConflict(side, found, choice);
      if (problem === null) markAsIntended(found.path);
      resolutions.push({ path: found.path, copy: found.copy, mine: found.mine, problem });
    }
    return resolutions;
  }).catch((error) => Promise.reject(toUserError(error)));
}
