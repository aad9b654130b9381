import type { FileChange } from "../events.js";

/** A git command that throws uncommitted work away, or puts it aside. */
export interface Discard {
  readonly kind: "discard";
  readonly subcommand: "checkout" | "switch" | "restore" | "reset" | "stash" | "clean";
  readonly cwd: string;
  /** Git's own patterns, relative to `cwd`. With none, the command covers the whole repository. */
  readonly pathspecs: readonly string[];
  /** Whether the first pathspec may be a branch or a commit, as in `git checkout docs`. */
  readonly mayStartWithRevision?: boolean;
  /** The files that it resets. `unstaged` is the tracked files, but only back to what the index has. */
  readonly scope: readonly ("tracked" | "unstaged" | "untracked" | "ignored")[];
  /** Whether it leaves untracked folders alone, as `git clean` does without `-d`. */
  readonly sparesFolders?: boolean;
}

/** What one part of a shell command plainly does to files. Paths are absolute. */
export type Effect =
  /** `text` is known for a here-document. `derived` means that the new text is made from the file's own. */
  | { readonly kind: "overwrite"; readonly path: string; readonly text?: string | undefined; readonly derived: boolean }
  /** `>>`, `tee -a` and `sed -i`, which change the file as they find it. */
  | { readonly kind: "modify"; readonly path: string }
  | { readonly kind: "remove"; readonly path: string; readonly recursive: boolean }
  /** `target` may be a folder, which only the disk can tell. */
  | { readonly kind: "copy" | "move"; readonly source: string; readonly target: string; readonly derived: boolean }
  | { readonly kind: "patch"; readonly changes: readonly FileChange[] }
  | Discard;

export type CommandEffect = Effect & {
  /** Whether it runs only if a test or another command comes out a certain way. */
  readonly conditional: boolean;
  /** Whether it goes on after the command has returned. */
  readonly background: boolean;
};

/** What can be told about a shell command without running it. */
export interface CommandAnalysis {
  readonly effects: readonly CommandEffect[];
  /** Every argument and input, as the path that it would be if it named a file. */
  readonly namedPaths: readonly string[];
  /** The folders in which its parts run. */
  readonly folders: readonly string[];
  /** Whether it may change files that `effects` does not list, as a script or a build does. */
  readonly hasUnknownEffects: boolean;
  /** Whether it runs a git command that can change the working tree. */
  readonly runsGit: boolean;
}
