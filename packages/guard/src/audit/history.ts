// What git can tell about the past: what HEAD held at a time, and when the working tree was moved.
import { spawnSync } from "node:child_process";
import { dirname } from "node:path";
import { contentInCommit, findRepositoryRoot, isIgnored } from "../git.js";
import type { Content } from "../rule/content.js";

const MAX_CACHED_FILES = 200;
const MAX_LOG_BYTES = 64 * 2 ** 20;

interface HeadChange {
  readonly commit: string;
  /** When HEAD changed. Git rounds the time down to a second. */
  readonly at: number;
  /** Whether files changed with it, as in a checkout and unlike in a commit. */
  readonly movedFiles: boolean;
}

/** The output is empty if git is missing or fails. The audit then knows less, as it does outside a repository. */
function gitLog(root: string, args: readonly string[]): string[] {
  const env = { ...process.env, GIT_DIR: undefined, GIT_WORK_TREE: undefined };
  const options = { cwd: root, env, encoding: "utf8", maxBuffer: MAX_LOG_BYTES } as const;
  const { status, stdout } = spawnSync("git", ["log", "--no-show-signature", ...args, "HEAD", "--"], options);
  return status === 0 ? stdout.split("\n").filter(Boolean) : [];
}

/** Lists HEAD's changes, newest first. The reflog is exact but expires, so the branch's own commits stand in before it. */
function readHeadChanges(root: string): HeadChange[] {
  const reflog = gitLog(root, ["--walk-reflogs", "--date=unix", "--format=%H %gd %gs"]).map((line) => {
    const [commit = "", selector = "", action = ""] = line.split(" ");
    return { commit, at: Number(/\d+/.exec(selector)?.[0]) * 1000, movedFiles: !action.startsWith("commit") };
  });
  const commits = gitLog(root, ["--first-parent", "--format=%H %ct"]).map((line) => {
    const [commit = "", seconds] = line.split(" ");
    return { commit, at: Number(seconds) * 1000, movedFiles: false };
  });
  const oldest = reflog.at(-1)?.at ?? Number.POSITIVE_INFINITY;
  return [...reflog, ...commits.filter(({ at }) => at < oldest)];
}

export class GitHistory {
  readonly #roots = new Map<string, string | undefined>();
  readonly #changes = new Map<string, HeadChange[]>();
  readonly #contents = new Map<string, Content>();

  rootOf(folder: string): string | undefined {
    if (!this.#roots.has(folder)) this.#roots.set(folder, findRepositoryRoot(folder));
    return this.#roots.get(folder);
  }

  /** The file as HEAD had it at a time. It is `null` if HEAD lacked it, and `undefined` if git cannot tell. */
  committedAt(path: string, time: number): Content | undefined {
    const root = this.rootOf(dirname(path));
    const commit = this.#changesFor(path).find(({ at }) => at <= time)?.commit;
    if (root === undefined || commit === undefined) return undefined;
    const key = `${commit} ${path}`;
    if (this.#contents.size > MAX_CACHED_FILES) this.#contents.clear();
    if (!this.#contents.has(key)) this.#contents.set(key, contentInCommit(root, commit, path));
    return this.#contents.get(key);
  }

  /** Whether a checkout, a merge or the like came between two times, whoever ran it. */
  movedBetween(path: string, start: number, end: number): boolean {
    return this.#changesFor(path).some(({ at, movedFiles }) => movedFiles && at > start && at + 1000 <= end);
  }

  isIgnored(path: string): boolean {
    const root = this.rootOf(dirname(path));
    return root !== undefined && this.#changesFor(path).length > 0 && isIgnored(root, path);
  }

  #changesFor(path: string): readonly HeadChange[] {
    const root = this.rootOf(dirname(path));
    if (root === undefined) return [];
    if (!this.#changes.has(root)) this.#changes.set(root, readHeadChanges(root));
    return this.#changes.get(root) ?? [];
  }
}
