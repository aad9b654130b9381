// Settles conflict copies in the local folder. The next pass spreads the result.
import { checkOneOf } from "@noclobber/errors";
import { changeByHand, withEachTextStore } from "./by-hand.js";
import { hashOf } from "./bytes.js";
import { explained, NoclobberError } from "./errors.js";
import { excludesOf } from "./excludes.js";
import { restrict } from "./modes.js";
import { isEntered, isLeftOut, pathOf } from "./pass/survey.js";
import { MAX_MERGED_BYTES } from "./pass/texts.js";
import { isConflictCopy, withoutConflictMark } from "./plan/names.js";
import { selectByPath } from "./selection.js";
import type { Bytes, Entry, FileEntry, Seen } from "./side.js";
import { existingFolder, type FolderSide } from "./sides/folder/folder.js";
import { listFolder } from "./sides/folder/list.js";
import { collect, textIn } from "./text/decode.js";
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
type Found = ConflictCopy & { ancestor: string | null };

const CLASHES = {
  overlap: "Both versions change the same lines, or neighbouring ones.",
  same_change: "Both versions make the same change.",
  invalid_json: "The merged text would not be valid JSON.",
  too_large: "The text is too long to merge.",
};

function findCopies(root: string, within: string): Found[] {
  const excludes = excludesOf(root, []);
  const copies = listFolder(root, (name) => isEntered(excludes, name))
    .filter(({ kind, name }) => kind === "file" && isConflictCopy(name) && !isLeftOut(excludes, name))
    .map(({ name }) => name)
    // The older copies of a file come first.
    .sort((one, other) => one.length - other.length || one.localeCompare(other));
  const origins = withEachTextStore(root, (texts) => copies.map((copy) => texts.conflict(pathOf(copy))));
  const found = copies.map((copy, index): Found => {
    const known = origins.flatMap((ofRemote) => ofRemote[index] ?? []);
    const origin = known.find(({ isOurs }) => isOurs) ?? known[0];
    const unmarked = withoutConflictMark(copy);
    // A long name was cut to make room for the mark. Otherwise the copy's own spelling is the one on disk.
    const path = origin === undefined || origin.path === pathOf(unmarked) ? unmarked : origin.path;
    return { path, copy, mine: origin?.isOurs === false ? path : copy, ancestor: origin?.ancestor ?? null };
  });
  return selectByPath(found, root, within, ({ path, copy }) => [path, copy]);
}

/** The conflict copies in a synced folder: all, or those at or under `path`, which may name a file or its copy. */
export async function listConflicts(local: string, path = ""): Promise<ConflictCopy[]> {
  try {
    return findCopies(existingFolder(local), path).map(({ ancestor: _, ...conflict }) => conflict);
  } catch (error) {
    throw explained(error);
  }
}

/** One conflict copy and its file, as they are now. */
class Pair {
  readonly #side: FolderSide;
  readonly #path: string;
  readonly #copy: Seen;
  readonly #file: Seen | null;

  private constructor(side: FolderSide, path: string, copy: Seen, file: Seen | null) {
    this.#side = side;
    this.#path = path;
    this.#copy = copy;
    this.#file = file;
  }

  static async open(side: FolderSide, { path, copy }: ConflictCopy): Promise<Pair | null> {
    const seenAt = async (name: string): Promise<Seen | null> => {
      const [entry]: (Entry | undefined)[] = await side.lookUp(name, () => false);
      return entry?.kind === "file" ? { ...entry, hash: await hashOf(side.read(entry)) } : null;
    };
    const seenCopy = await seenAt(copy);
    return seenCopy && new Pair(side, path, seenCopy, await seenAt(path));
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
    const ours = await this.#textOf(this.#copy);
    const theirs = await this.#textOf(this.#file);
    if (ours === null || theirs === null) return "One of them is not UTF-8 text, or is too long to merge.";
    if (ancestor === null)
      return "The text that both were made from is not known here. If another machine made the copy, merge it there.";
    const merged = mergeTexts(this.#path, ancestor, ours, theirs);
    if (!merged.clean) return CLASHES[merged.reason];
    return this.#replace([Buffer.from(merged.text)], { ...this.#file, mtimeMs: undefined });
  }

  async #textOf(file: FileEntry): Promise<string | null> {
    return file.size > MAX_MERGED_BYTES ? null : textIn(await collect(this.#side.read(file)));
  }

  /** The copy goes last, so a kill in between leaves it to be settled again. */
  async #replace(bytes: Bytes, like: FileEntry): Promise<null> {
    const limits = [this.#copy.mode, this.#file?.mode];
    const mode = limits.reduce<number>((own, limit) => restrict("file", own, limit), like.mode ?? 0o600);
    await this.#side.write(this.#path, bytes, { ...like, mode }, this.#file);
    return this.keepFile();
  }
}

async function settle(side: FolderSide, found: Found, choice: Choice): Promise<string | null> {
  try {
    const pair = await Pair.open(side, found);
    if (pair === null) return null;
    if (choice === "merge") return await pair.merge(found.ancestor);
    const keepsCopy = (choice === "mine") === (found.mine === found.copy);
    return await (keepsCopy ? pair.keepCopy() : pair.keepFile());
  } catch (error) {
    return explained(error).message;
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
  const root = existingFolder(local);
  return changeByHand(root, async (side, markAsMeant) => {
    const resolutions: Resolution[] = [];
    for (const found of findCopies(root, path)) {
      const problem = await settle(side, found, choice);
      if (problem === null) markAsMeant(found.path);
      resolutions.push({ path: found.path, copy: found.copy, mine: found.mine, problem });
    }
    return resolutions;
  }).catch((error) => Promise.reject(explained(error)));
}
