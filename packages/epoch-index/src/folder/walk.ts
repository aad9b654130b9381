import { type Dirent, readdirSync, realpathSync } from "node:fs";
import { sep } from "node:path";
import { NoclobberError } from "../errors.js";
import { IgnoreRules } from "./gitignore.js";

/** These hold git's files and ours, never the user's. */
export const NEVER_READ: ReadonlySet<string> = new Set([".git", ".noclobber"]);

export interface Visitor {
  /** Called before a folder is read. */
  folder?(path: string): void;
  /** Called for all that is not a readable folder. The key is the path from the root, with slashes. */
  file?(key: string, path: string): void;
}

export function isGone(error: unknown): boolean {
  return ["ENOENT", "ENOTDIR"].includes((error as NodeJS.ErrnoException).code ?? "");
}

/** Links are not followed. */
export function walk(root: string, obeysIgnores: boolean, visitor: Visitor): void {
  function visit(folder: string, prefix: string, outer: IgnoreRules): void {
    visitor.folder?.(folder);
    let children: Dirent[];
    let rules = outer;
    try {
      children = readdirSync(folder, { withFileTypes: true });
      if (obeysIgnores && children.some(({ name }) => name === ".gitignore")) rules = outer.withFileIn(folder);
    } catch (error) {
      if (prefix === "") throw error;
      visitor.file?.(prefix.slice(0, -1), folder);
      return;
    }
    for (const child of children) {
      const { name } = child;
      if (NEVER_READ.has(name) || rules.ignores(child.isDirectory() ? `${name}/` : name)) continue;
      if (child.isDirectory()) visit(folder + sep + name, `${prefix}${name}/`, rules.inside(name));
      else visitor.file?.(prefix + name, folder + sep + name);
    }
  }

  try {
    visit(root, "", obeysIgnores ? IgnoreRules.around(realpathSync(root)) : IgnoreRules.NONE);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).syscall === undefined) throw error;
    // An empty list would delete every document.
    throw new NoclobberError(
      "no_source",
      `Cannot read the folder ${root}: ${(error as Error).message}. Check the path.`,
      { cause: error },
    );
  }
}
