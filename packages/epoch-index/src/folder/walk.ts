import { type Dirent, readdirSync, realpathSync } from "node:fs";
import { sep } from "node:path";
import { isSystemError } from "@noclobber/errors";
import { NoclobberError } from "../errors.js";
import { IgnoreRules } from "./gitignore.js";

/** These folders hold git's files and noclobber's, never the user's. */
export const NEVER_READ: ReadonlySet<string> = new Set([".git", ".noclobber"]);

export interface Visitor {
  /** Called before a folder is read. */
  folder?(path: string): void;
  /** Called for everything that is not a readable folder. The key is the path from the root, with slashes. */
  file?(key: string, path: string): void;
}

/** Visits every folder and file under a root that is not ignored. Links are not followed. */
export function walk(root: string, obeysIgnores: boolean, visitor: Visitor): void {
  function visit(folder: string, prefix: string, inherited: IgnoreRules): void {
    visitor.folder?.(folder);
    let children: Dirent[];
    let rules = inherited;
    try {
      children = readdirSync(folder, { withFileTypes: true });
      if (obeysIgnores && children.some(({ name }) => name === ".gitignore")) rules = inherited.withFileIn(folder);
    } catch (error) {
      if (prefix === "") throw error;
      visitor.file?.(prefix.slice(0, -1), folder);
      return;
    }
    for (const child of children) {
      const { name } = child;
      if (NEVER_READ.has(name) || rules.ignores(child.isDirectory() ? `${name}/` : name)) continue;
      if (child.isDirectory()) visit(folder + sep + name, `${prefix}${name}/`, rules.descend(name));
      else visitor.file?.(prefix + name, folder + sep + name);
    }
  }

  try {
    visit(root, "", obeysIgnores ? IgnoreRules.inheritedBy(realpathSync(root)) : IgnoreRules.NONE);
  } catch (error) {
    if (!isSystemError(error)) throw error;
    // An empty list would delete every document.
    throw new NoclobberError("no_source", `Cannot read the folder ${root}: ${error.message}. Check the path.`, {
      cause: error,
    });
  }
}
