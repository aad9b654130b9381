// What git's subcommands do to the working tree.
import { resolve } from "node:path";
import { type Argument, knownArguments, parseArguments } from "./arguments.js";
import type { Discard } from "./effects.js";

/** These leave the working tree as it is. `commit` and `push` are not among them, since their hooks run formatters. */
const READ_ONLY = new Set(
  "add blame branch cat-file describe diff fetch grep log ls-files ls-tree reflog remote rev-list rev-parse shortlog show status tag".split(
    " ",
  ),
);

export interface GitCommand {
  readonly subcommand: Argument;
  readonly args: readonly Argument[];
  /** The folder after any `-C`. */
  readonly cwd: string | undefined;
  readonly readOnly: boolean;
}

/** Reads past git's own options to its subcommand. */
export function parseGitCommand(args: readonly Argument[], start: string | undefined): GitCommand {
  let cwd = start;
  let index = 0;
  for (let option = args[0]; option?.startsWith("-"); option = args[++index]) {
    if (option === "-c") index++;
    else if (/^--(git-dir|work-tree)/.test(option)) cwd = undefined;
    else if (option === "-C") {
      const folder = args[++index];
      cwd = cwd === undefined || folder === undefined ? undefined : resolve(cwd, folder);
    }
  }
  const subcommand = args[index];
  return { subcommand, args: args.slice(index + 1), cwd, readOnly: READ_ONLY.has(subcommand ?? "") };
}

/** What a git command throws away or puts aside, if anything. */
export function parseDiscard({ subcommand, args, cwd }: GitCommand): Discard | undefined {
  const optionsWithValues = ["-b", "-B", "-c", "-C", "-e", "--exclude", "--message", "--source", "--orphan"];
  if (subcommand === "stash") optionsWithValues.push("-m");
  if (subcommand === "restore") optionsWithValues.push("-s");
  const { operands, beforeDashes, has } = parseArguments(args, optionsWithValues);
  if (cwd === undefined || has("-h", "--help", "-p", "--patch", "--pathspec-from-file")) return undefined;
  const allTracked = { kind: "discard", cwd, pathspecs: [], scope: ["tracked"] } as const;
  const limitedTo = (paths: readonly Argument[], discard: Discard): Discard | undefined =>
    knownArguments(paths).length === 0 ? undefined : { ...discard, pathspecs: knownArguments(paths) };

  switch (subcommand) {
    case "reset":
      return has("--hard") ? { ...allTracked, subcommand } : undefined;
    case "switch":
      return has("-f", "--force", "--discard-changes") ? { ...allTracked, subcommand } : undefined;
    case "checkout": {
      const paths = operands.slice(beforeDashes ?? 0);
      const isSwitch = paths.length === 0 || has("-b", "-B", "--orphan", "--detach");
      const force = has("-f", "--force");
      if (isSwitch) return force ? { ...allTracked, subcommand } : undefined;
      const scope = beforeDashes || force ? allTracked.scope : (["unstaged"] as const);
      const mayStartWithRevision = beforeDashes === undefined && paths[0] !== undefined;
      return limitedTo(paths, { ...allTracked, subcommand, scope, mayStartWithRevision });
    }
    case "restore": {
      if (has("-S", "--staged") && !has("-W", "--worktree")) return undefined;
      const scope = has("-s", "--source", "-S", "--staged") ? allTracked.scope : (["unstaged"] as const);
      return limitedTo(operands, { ...allTracked, subcommand, scope });
    }
    case "stash": {
      const action = beforeDashes === 0 || operands.length === 0 ? "push" : operands[0];
      if ((action !== "push" && action !== "save") || has("-S", "--staged")) return undefined;
      const scope: Discard["scope"][number][] = [has("-k", "--keep-index") ? "unstaged" : "tracked"];
      if (has("-u", "--include-untracked", "-a", "--all")) scope.push("untracked");
      if (has("-a", "--all")) scope.push("ignored");
      const paths = action === "save" ? [] : operands.slice(beforeDashes === 0 ? 0 : 1);
      const discard = { ...allTracked, subcommand, scope };
      return paths.length === 0 ? discard : limitedTo(paths, discard);
    }
    case "clean": {
      if (has("-n", "--dry-run", "-i", "--interactive") || !has("-f", "--force")) return undefined;
      let scope: Discard["scope"] = ["untracked"];
      if (has("-X")) scope = ["ignored"];
      else if (has("-x")) scope = ["untracked", "ignored"];
      const discard = { ...allTracked, subcommand, scope, sparesFolders: !has("-d") && operands.length === 0 };
      return limitedTo(operands.length === 0 ? ["."] : operands, discard);
    }
    default:
      return undefined;
  }
}

/** The folder that `git worktree remove --force` deletes. Without force, git itself keeps uncommitted work. */
export function parseRemovedWorktree({ subcommand, args }: GitCommand): Argument {
  const { operands, has } = parseArguments(args);
  return subcommand === "worktree" && operands[0] === "remove" && has("-f", "--force") ? operands[1] : undefined;
}
