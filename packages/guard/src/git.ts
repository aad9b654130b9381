// Asks git what is committed. Nothing here changes a repository, or takes a lock that an agent's own git could meet.
import { dirname, join, relative, resolve, sep } from "node:path";
import { failedWith } from "@noclobber/errors";
import { isRepositoryRoot } from "@noclobber/files";
import { contentOfBytes, MAX_HASHED_BYTES } from "./disk.js";
import type { Content } from "./rule/content.js";

/** The clients give a hook 30 seconds. */
const TIMEOUT_MS = 10_000;

export interface StatusEntry {
  readonly path: string;
  readonly state: "staged" | "unstaged" | "untracked" | "ignored";
  readonly isFolder: boolean;
}

export interface GitStatus {
  /** The commit that HEAD names. It is `(initial)` before the first one. */
  readonly head: string;
  readonly entries: readonly StatusEntry[];
}

function runGit(
  cwd: string,
  args: readonly string[],
  input = "",
): { status: number | null; stdout: Buffer; stderr: Buffer } {
  // Loading this module takes milliseconds, and most hooks never run git.
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  const env = { ...process.env, GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined };
  // A hook runs outside the agent's sandbox, so it does not start the monitor program that a repository may name.
  const options = ["--no-optional-locks", "-c", "core.fsmonitor=false"];
  const result = spawnSync("git", [...options, ...args], {
    cwd,
    env,
    input,
    timeout: TIMEOUT_MS,
    maxBuffer: MAX_HASHED_BYTES,
  });
  if (result.error && !failedWith(result.error, "ENOBUFS", "EPIPE")) throw result.error;
  return result;
}

/** The top folder of the repository or worktree that holds a real path, if one does. */
export function findRepositoryRoot(path: string): string | undefined {
  if (path.split(sep).includes(".git")) return undefined;
  for (let folder = path; ; folder = dirname(folder)) {
    if (isRepositoryRoot(folder)) return folder;
    if (dirname(folder) === folder) return undefined;
  }
}

/** How many fields come before the path, for each kind of line in git's porcelain v2 format. */
const FIELDS_BEFORE_PATH: Readonly<Record<string, number>> = { "1": 8, u: 10, "?": 1, "!": 1 };

/** `changes` is git's two letters, for the index and the working tree. A dot means no change. */
function parseState(kind: string, changes: string): StatusEntry["state"] {
  if (kind === "?") return "untracked";
  if (kind === "!") return "ignored";
  return changes.endsWith(".") ? "staged" : "unstaged";
}

/** The files that differ from HEAD. `args` can add options and pathspecs, which are relative to `cwd`. */
export function gitStatus(root: string, args: readonly string[] = [], cwd: string = root): GitStatus {
  const format = ["--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--ignore-submodules=all"];
  const { status, stdout, stderr } = runGit(cwd, ["status", ...format, "--untracked-files=all", ...args]);
  if (status !== 0) throw new Error(`git status failed in ${root}: ${stderr.toString().split("\n")[0]}`);
  let head = "";
  const entries: StatusEntry[] = [];
  for (const line of stdout.toString().split("\0")) {
    const fields = line.split(" ");
    const [kind = "", changes = ""] = fields;
    if (changes === "branch.oid" && kind === "#") head = fields[2] ?? "";
    if (FIELDS_BEFORE_PATH[kind] === undefined) continue;
    const name = fields.slice(FIELDS_BEFORE_PATH[kind]).join(" ");
    const state = parseState(kind, changes);
    entries.push({ path: join(root, name.replace(/\/$/, "")), state, isFolder: name.endsWith("/") });
  }
  return { head, entries };
}

/** A path as git spells it: relative to the repository's root, with forward slashes. */
export function gitPath(root: string, path: string): string {
  return relative(root, path).split(sep).join("/");
}

/** How one file stands in git. It is `undefined` if the file is as HEAD has it. */
export function gitFileState(root: string, path: string): StatusEntry["state"] | undefined {
  return gitStatus(root, ["--ignored=matching", "--", `:(literal)${gitPath(root, path)}`]).entries[0]?.state;
}

/** A file as a commit has it. It is `null` if the commit lacks it. */
export function contentInCommit(root: string, commit: string, path: string): Content {
  const { status, stdout } = runGit(root, ["cat-file", "blob", `${commit}:${gitPath(root, path)}`]);
  return status === 0 ? contentOfBytes(stdout) : null;
}

export function isIgnored(root: string, path: string): boolean {
  return runGit(root, ["check-ignore", "--quiet", "--", `./${gitPath(root, path)}`]).status === 0;
}

export function isRevision(cwd: string, name: string): boolean {
  return runGit(cwd, ["rev-parse", "--verify", "--quiet", "--end-of-options", `${name}^{commit}`]).status === 0;
}

/** Whether a commit on some branch, or the stash, has this text of a file. */
export function isStoredInGit(root: string, path: string, text: string): boolean {
  const name = gitPath(root, path);
  const id = runGit(root, ["hash-object", "--stdin", `--path=${name}`], text)
    .stdout.toString()
    .trim();
  if (runGit(root, ["cat-file", "-e", id]).status !== 0) return false;
  const search = ["log", "--all", "--full-history", "-m", "-1", "--format=%H", "--no-patch", `--find-object=${id}`];
  return runGit(root, [...search, "--", `:(literal)${name}`]).stdout.length > 0;
}

/** The file that lists what this clone alone ignores. */
export function findExcludeFile(root: string): string | undefined {
  const { status, stdout } = runGit(root, ["rev-parse", "--git-path", "info/exclude"]);
  return status === 0 ? resolve(root, stdout.toString().trimEnd()) : undefined;
}
