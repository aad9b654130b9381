import { foldCase } from "./names.js";
import { addAncestors, fileAt, parentOf, type Traits, type Tree } from "./trees.js";

/** Whether a side can take a new path: `now`, `later` once something in the way has gone, or never, for a reason. */
export type Availability = "now" | "later" | { reason: string };

/** The paths that are in use on one side, and those that this plan adds. It finds what is in the way of a new path. */
export class Namespace {
  readonly #tree: Tree;
  readonly #traits: Traits;
  readonly #pathsBeingRemoved: ReadonlySet<string>;
  /** The folders that this plan makes. Nothing is in the way of them, or of the folders above them. */
  readonly #claimedFolders = new Set<string>();
  #folders: Set<string> | undefined;
  /** On a side that ignores case, each path's spelling, by its case-folded form. */
  #spellings: Map<string, string> | undefined;

  constructor(tree: Tree, traits: Traits, pathsBeingRemoved: ReadonlySet<string>) {
    this.#tree = tree;
    this.#traits = traits;
    this.#pathsBeingRemoved = pathsBeingRemoved;
  }

  /** Reserves a path if it is free. For a move, `vacated` is the path that the file leaves. */
  claim(path: string, kind: "file" | "folder", vacated?: string): Availability {
    if (this.#tree.get(path)?.kind === kind) return "now";
    const reason = this.#traits.refuses?.(path) ?? null;
    if (reason !== null) return { reason };
    if (kind === "file" && this.#allFolders().has(path)) return "later";
    const unchecked: string[] = [];
    for (let prefix = path; prefix !== "" && !this.#claimedFolders.has(prefix); prefix = parentOf(prefix))
      unchecked.push(prefix);
    for (const prefix of unchecked) {
      if (fileAt(this.#tree, prefix) !== undefined) return "later";
      const spelling = this.#allSpellings()?.get(foldCase(prefix)) ?? prefix;
      if (spelling === prefix || (prefix === path && spelling === vacated)) continue;
      return this.#pathsBeingRemoved.has(spelling) ? "later" : { reason: "name_clash" };
    }
    for (const prefix of unchecked) this.#allSpellings()?.set(foldCase(prefix), prefix);
    if (kind === "folder") this.#claimedFolders.add(path);
    return "now";
  }

  #allFolders(): Set<string> {
    if (this.#folders !== undefined) return this.#folders;
    this.#folders = new Set();
    for (const [path, { kind }] of this.#tree) addAncestors(this.#folders, kind === "folder" ? `${path}/` : path);
    return this.#folders;
  }

  #allSpellings(): Map<string, string> | undefined {
    if (!this.#traits.ignoresCase) return undefined;
    this.#spellings ??= new Map([...this.#allFolders(), ...this.#tree.keys()].map((path) => [foldCase(path), path]));
    return this.#spellings;
  }
}
