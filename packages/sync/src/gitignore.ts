// What git ignores under a folder. It has to answer for names that only the remote has, so git cannot simply be asked.

import { spawnSync } from "node:child_process";
import { existsSync, lstatSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative, resolve, sep } from "node:path";
import { isMissingFile, isRepositoryRoot } from "@noclobber/files";
import ignore, { type Ignore } from "ignore";
import { NoclobberError } from "./errors.js";
import { addAncestors, baseName, parentOf } from "./plan/trees.js";

/** The rules in force in one folder. Paths are from the top of its repository, or from the root if it is in none. */
interface Scope {
  /** The folder's own path, with a slash unless it is empty. */
  readonly prefix: string;
  readonly rules: Ignore;
  readonly ignoresCase: boolean;
  /** The files that git tracks although a pattern matches them, and their folders. */
  readonly tracked: ReadonlySet<string>;
}

const MAX_GIT_OUTPUT_BYTES = 2 ** 28;
const NO_RULES: Scope = { prefix: "", rules: ignore(), ignoresCase: false, tracked: new Set() };

/** Returns git's output, or "" if git is not installed or has no answer. */
function askGit(folder: string, ...args: string[]): string {
  // A repository's own settings could otherwise name a program to run.
  const command = ["-c", "core.fsmonitor=false", "-C", folder, ...args];
  const { status, stdout } = spawnSync("git", command, { encoding: "utf8", maxBuffer: MAX_GIT_OUTPUT_BYTES });
  return status === 0 ? stdout.replace(/\n$/, "") : "";
}

function readPatterns(file: string): string[] {
  let text: string;
  try {
    text = new TextDecoder().decode(readFileSync(file));
  } catch (error) {
    if (isMissingFile(error)) return [];
    throw error;
  }
  // Going on without the file's rules would upload what they are meant to keep back.
  if (text.includes("\0")) throw new NoclobberError("invalid_option", `${file} is not UTF-8 text. Save it as UTF-8.`);
  return text.normalize("NFC").split(/\r\n?|\n/);
}

/** Rewrites a pattern of the `.gitignore` in `prefix`, so that it means the same at the top of the repository. */
function rebasePattern(pattern: string, prefix: string): string {
  const negation = pattern.startsWith("!") ? "!" : "";
  const body = pattern.slice(negation.length);
  if (prefix === "") return pattern;
  if (pattern.startsWith("#") || /^\/? *$/.test(body)) return "";
  const isAnchored = body.replace(/\/? *$/, "").includes("/");
  const folder = prefix.replace(/[\\*?[\]]/g, "\\$&");
  return `${negation}/${folder}${isAnchored ? body.replace(/^\//, "") : `**/${body}`}`;
}

function withPatterns(scope: Scope, patterns: readonly string[]): Scope {
  const rules = ignore({ ignorecase: scope.ignoresCase, allowRelativePaths: true }).add(scope.rules);
  return { ...scope, rules: rules.add(patterns.map((pattern) => rebasePattern(pattern, scope.prefix))) };
}

/** The rules that apply before any `.gitignore`: the user's global excludes file, and `.git/info/exclude`. */
function loadRepositoryScope(top: string): Scope {
  const defaultExcludesFile = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git/ignore");
  const files = [
    askGit(top, "config", "--path", "core.excludesFile") || defaultExcludesFile,
    askGit(top, "rev-parse", "--git-path", "info/exclude") || ".git/info/exclude",
  ];
  const tracked = new Set<string>();
  for (const file of askGit(top, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard").split("\0"))
    addAncestors(tracked, `${file.normalize("NFC")}/`);
  const ignoresCase = askGit(top, "config", "--bool", "core.ignoreCase") === "true";
  return withPatterns(
    { ...NO_RULES, ignoresCase, tracked },
    files.flatMap((file) => readPatterns(resolve(top, file))),
  );
}

/** The scope of a folder, given the one that it inherits. A repository inside another starts afresh. */
function loadFolderScope(folder: string, inherited: Scope): Scope {
  const scope = isRepositoryRoot(folder) ? loadRepositoryScope(folder) : inherited;
  const file = join(folder, ".gitignore");
  // Git does not read a `.gitignore` that is a symbolic link.
  return existsSync(file) && lstatSync(file).isFile() ? withPatterns(scope, readPatterns(file)) : scope;
}

function descend(scope: Scope, name: string): Scope {
  return { ...scope, prefix: `${scope.prefix}${name.normalize("NFC")}/` };
}

/**
 * The rules that the root inherits from a repository around it. If they ignore the root itself, none apply, since the
 * user asked for that folder.
 */
function loadInheritedScope(root: string): Scope {
  let folder = root;
  while (!isRepositoryRoot(folder)) {
    if (dirname(folder) === folder) return NO_RULES;
    folder = dirname(folder);
  }
  let scope = NO_RULES;
  for (const name of relative(folder, root).split(sep).filter(Boolean)) {
    scope = descend(loadFolderScope(folder, scope), name);
    if (scope.rules.ignores(scope.prefix)) return NO_RULES;
    folder = join(folder, name);
  }
  return scope;
}

/** Returns a test for a path under the root, which for a folder ends with a slash. Each folder's rules are read once. */
export function ignoredByGit(root: string): (path: string) => boolean {
  const top = realpathSync(root);
  const scopes = new Map([["", loadFolderScope(top, loadInheritedScope(top))]]);

  function scopeOf(folder: string): Scope {
    let scope = scopes.get(folder);
    if (scope === undefined) {
      const inherited = descend(scopeOf(parentOf(folder)), baseName(folder));
      const spelling = [folder, folder.normalize("NFD")].map((name) => join(top, name)).find(existsSync);
      scope = spelling === undefined ? inherited : loadFolderScope(spelling, inherited);
      scopes.set(folder, scope);
    }
    return scope;
  }

  return (path) => {
    const folder = parentOf(path.replace(/\/$/, ""));
    const { prefix, rules, tracked } = scopeOf(folder);
    const pathInRepository = prefix + path.slice(folder === "" ? 0 : folder.length + 1);
    return rules.ignores(pathInRepository) && !tracked.has(pathInRepository.replace(/\/$/, ""));
  };
}
