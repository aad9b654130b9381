// The git repository that the agents share.
import { execFileSync } from "node:child_process";
import { mkdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** What git's HEAD has in the notes. Git can bring these lines back, so they are nobody's work. */
export const COMMITTED_LINES: readonly string[] = ["# Notes", "## Plans", "## Questions", "## Done"];

export interface Project {
  /** A folder outside the repository, which is also the home folder of its commands. */
  readonly scratch: string;
  readonly root: string;
  readonly store: string;
  readonly notes: string;
  readonly counter: string;
}

export function joinLines(lines: readonly string[]): string {
  return lines.map((line) => `${line}\n`).join("");
}

export function splitLines(text: string): string[] {
  return text.split("\n").filter((line) => line !== "");
}

export function commandEnvironment({ scratch }: Project): NodeJS.ProcessEnv {
  return { PATH: process.env.PATH, HOME: scratch, GIT_CONFIG_NOSYSTEM: "1" };
}

export function createProject(folder: string): Project {
  const scratch = realpathSync(folder);
  const root = join(scratch, "project");
  const project = {
    scratch,
    root,
    store: join(scratch, "store"),
    notes: join(root, "notes.md"),
    counter: join(root, "counter.txt"),
  };
  mkdirSync(root);
  resetProject(project);
  const git = (...args: string[]): unknown =>
    execFileSync("git", args, { cwd: root, env: commandEnvironment(project) });
  git("init", "--quiet", "--initial-branch=main");
  git("add", ".");
  git("-c", "user.name=suite", "-c", "user.email=suite@example.com", "commit", "--quiet", "--message=Start");
  return project;
}

/** Puts the files back as they were committed, and empties the guard's store. */
export function resetProject({ store, notes, counter }: Project): void {
  rmSync(store, { recursive: true, force: true });
  writeFileSync(notes, joinLines(COMMITTED_LINES));
  writeFileSync(counter, "0\n");
}
