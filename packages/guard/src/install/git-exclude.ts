// Keeps the files that `install` creates in a project out of git. They name this machine's paths, and an agent's
// `git clean` or `git stash -u` would otherwise take the guard away.
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { unlessMissing } from "@noclobber/files";
import { findExcludeFile, findRepositoryRoot, gitPath } from "../git.js";

/** The lines that exclude a path, and the file of git's that they go in. Outside a repository there are none. */
function findExcludeEntry(path: string): { file: string; entry: string } | undefined {
  const root = findRepositoryRoot(path);
  if (root === undefined) return undefined;
  const file = findExcludeFile(root);
  return file === undefined ? undefined : { file, entry: `\n# noclobber guard\n/${gitPath(root, path)}\n` };
}

export function excludeFromGit(path: string): void {
  const found = findExcludeEntry(path);
  if (found) unlessMissing(() => appendFileSync(found.file, found.entry));
}

export function stopExcluding(path: string): void {
  const found = findExcludeEntry(path);
  const text = found && unlessMissing(() => readFileSync(found.file, "latin1"));
  if (found && text?.includes(found.entry)) writeFileSync(found.file, text.replace(found.entry, ""), "latin1");
}
