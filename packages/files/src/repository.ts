import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { unlessMissing } from "./missing.js";

/**
 * Whether a folder is the top of a git repository. In a worktree or a submodule, `.git` is a file.
 * Git does not take a `.git` folder with no HEAD for a repository, and Codex's sandbox leaves such folders behind.
 */
export function isRepositoryRoot(folder: string): boolean {
  const dotGit = join(folder, ".git");
  if (!existsSync(dotGit)) return false;
  const isFile = unlessMissing(() => statSync(dotGit).isFile()) ?? false;
  return isFile || existsSync(join(dotGit, "HEAD"));
}
