// Reads a local folder's exclude rules from disk.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { failedWith } from "@noclobber/errors";
import { NoclobberError } from "./errors.js";
import { compileExcludes, type Excludes, IGNORE_FILE } from "./exclude-patterns.js";
import { ignoredByGit } from "./gitignore.js";
import { isUnsafePath } from "./paths.js";

function readIgnoreFile(root: string): string {
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(join(root, IGNORE_FILE)));
    if (!text.includes("\0")) return text;
  } catch (error) {
    if (failedWith(error, "ENOENT")) return "";
    if (!(error instanceof TypeError)) throw error;
  }
  // Going on without the file's rules would upload what they are meant to keep back.
  throw new NoclobberError("invalid_option", `${join(root, IGNORE_FILE)} is not UTF-8 text. Save it as UTF-8.`);
}

/** The user's sync patterns win over git's, so `!.env` lets in a file that git ignores. */
export function loadExcludesWithGit(root: string, extraPatterns: readonly string[]): Excludes {
  const syncExcludes = loadExcludes(root, extraPatterns);
  const isIgnored = ignoredByGit(root);
  return (path) => {
    const verdict = syncExcludes(path);
    if (verdict !== null) return verdict;
    // A remote's name that leads out of the root must not send us looking for rules there.
    return !isUnsafePath(path.replace(/\/$/, "")) && isIgnored(path) ? "exclude" : null;
  };
}

/** Compiles the patterns of the root's `.noclobberignore`, followed by the caller's. */
export function loadExcludes(root: string, extraPatterns: readonly string[]): Excludes {
  return compileExcludes([readIgnoreFile(root), ...extraPatterns].join("\n"));
}
