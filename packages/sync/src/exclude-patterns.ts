import ignore from "ignore";
import { isGitFolder, isMetadataPath, normalizeName } from "./paths.js";

/**
 * What the user's patterns say about a path. A folder's path ends with a slash. "include" means that a `!` pattern lets
 * the path in, even if sync would skip it by default. Null means that no pattern matches.
 */
export type Excludes = (path: string) => "exclude" | "include" | null;

/** Whether a change at a name cannot matter, because the name is excluded or is sync's own. */
export function isExcluded(excludes: Excludes, name: string): boolean {
  return isMetadataPath(name) || excludes(normalizeName(name)) === "exclude";
}

/** Whether a listing should look inside a folder. */
export function shouldEnter(excludes: Excludes, name: string): boolean {
  const verdict = excludes(`${normalizeName(name)}/`);
  if (isMetadataPath(name) || verdict === "exclude") return false;
  return verdict === "include" || !isGitFolder(name);
}

/** The file in the local root that lists what to leave out. */
export const IGNORE_FILE = ".noclobberignore";

/** Compiles patterns that are written as in `.gitignore`, one on each line. */
export function compileExcludes(text: string): Excludes {
  const patterns = text.replaceAll("\r", "\n").normalize("NFC");
  if (patterns.trim() === "") return () => null;
  const rules = ignore({ ignorecase: false, allowRelativePaths: true }).add(patterns);
  return (path) => {
    const { ignored, unignored } = rules.test(path);
    if (ignored) return "exclude";
    return unignored ? "include" : null;
  };
}
