// Decides, before a shell command runs, whether it plainly destroys someone's work.
import { basename, dirname, join, relative, resolve } from "node:path";
import { contentOfText, isWithin, lstatIfExists, readContent, realPath, realPathOfEntry } from "../disk.js";
import { contentInCommit, findRepositoryRoot, gitStatus, isRevision } from "../git.js";
import { type Content, changedLines, isHashOnly, isSameContent } from "../rule/content.js";
import type { CommittedLookup } from "../rule/view.js";
import type { CommandEffect, Discard } from "../shell/effects.js";
import { contentIdOf } from "../store/records.js";
import type { Context } from "./context.js";
import { planFiles, touchedPaths, withRealPaths } from "./file-plan.js";
import {
  distinctAgents,
  findRefusal,
  type LoggedFinding,
  latestWithinBudget,
  logFinding,
  workMadeBy,
} from "./findings.js";
import * as messages from "./messages.js";
import { type Repository, topFolderOf } from "./snapshot.js";
import { changesByOthers, committedIfUnversioned, committedNow, loadView } from "./views.js";

/** An agent that has made no call for this long no longer counts as running. */
const MAX_IDLE_MS = 30 * 60_000;

/** The path that a copy or a move writes. If the target is a folder, that is a path inside it. */
function destinationOf({ source, target }: { source: string; target: string }): string {
  const real = realPath(target);
  return lstatIfExists(real)?.isDirectory() ? realPath(join(real, basename(source))) : real;
}

/** The real paths of the files and folders that an effect changes. */
export function changedPaths(effect: CommandEffect): string[] {
  switch (effect.kind) {
    case "overwrite":
    case "modify":
      return [realPath(effect.path)];
    case "remove":
      return [realPathOfEntry(effect.path)];
    case "copy":
      return [destinationOf(effect)];
    case "move":
      return [realPathOfEntry(effect.source), destinationOf(effect)];
    case "patch":
      return touchedPaths(withRealPaths(effect.changes));
    case "discard":
      return effect.pathspecs
        .map((name) => realPathOfEntry(resolve(effect.cwd, name)))
        .filter((path) => lstatIfExists(path)?.isFile());
  }
}

/** The files in a folder that can hold someone's work. Listing the folder itself would take too long for `node_modules`. */
export function filesAtRiskInFolder(context: Context, folder: string, repositories: readonly Repository[]): string[] {
  const { records, agent } = context;
  const paths = [
    ...repositories.flatMap(({ uncommitted }) => [...uncommitted.keys()]),
    ...records.recentFiles(agent).map(({ path }) => path),
    ...records.writtenFiles(),
  ];
  return [...new Set(paths.filter((path) => isWithin(folder, path)))];
}

/** Looks up a file's committed content, and does not ask git again for what the repository's status already tells. */
function committedFromStatus(
  context: Context,
  repositories: readonly Repository[],
  path: string,
  current: Content,
): CommittedLookup {
  const repository = repositories.find(({ root }) => root === findRepositoryRoot(dirname(path)));
  const state = repository?.uncommitted.get(path);
  if (state === "untracked") return () => null;
  const isSkipped = state === undefined && repository?.skipped.includes(topFolderOf(repository.root, path));
  return isSkipped ? () => committedIfUnversioned(context, path, current) : committedNow(context, path, current);
}

/** A file that a command overwrites or deletes. */
interface ReplacedFile {
  readonly path: string;
  /** What the file will hold, or `undefined` if that is not known. */
  readonly next: Content | undefined;
}

function filesReplacedBy(context: Context, effect: CommandEffect, repositories: readonly Repository[]): ReplacedFile[] {
  switch (effect.kind) {
    case "overwrite": {
      if (effect.derived) return [];
      const next = effect.text === undefined ? undefined : contentOfText(effect.text);
      return [{ path: realPath(effect.path), next }];
    }
    case "remove": {
      const path = realPathOfEntry(effect.path);
      const isTree = effect.recursive && lstatIfExists(path)?.isDirectory();
      const paths = isTree ? filesAtRiskInFolder(context, path, repositories) : [path];
      return paths.map((file) => ({ path: file, next: null }));
    }
    case "copy":
    case "move": {
      if (effect.derived) return [];
      const source = realPath(effect.source);
      const destination = destinationOf(effect);
      if (!lstatIfExists(source)?.isDirectory()) return [{ path: destination, next: readContent(source) ?? undefined }];
      return filesAtRiskInFolder(context, destination, repositories)
        .map((path) => ({ path, next: readContent(join(source, relative(destination, path))) }))
        .filter(({ next }) => next !== null);
    }
    case "patch":
      return planFiles(withRealPaths(effect.changes)).filter(({ action }) => action === "replace");
    default:
      return [];
  }
}

/** The reason to refuse a command, if there is one. What this cannot foresee is checked after the command. */
export function checkCommand(
  context: Context,
  effects: readonly CommandEffect[],
  repositories: readonly Repository[],
): string | undefined {
  const refusals: messages.Refusal[] = [];
  /** The files that earlier parts of the command replace or move away, so that the disk no longer tells what they hold. */
  const alreadyReplaced = new Set<string>();
  for (const effect of effects.filter(({ conditional }) => !conditional)) {
    if (effect.kind === "discard") {
      const refusal = checkDiscard(context, effect, repositories);
      if (refusal !== undefined) return refusal;
      // Once the work is stashed, the rest of the command finds other files than the guard does.
      if (effect.subcommand === "stash") break;
    }
    const isSourceRewritten = "source" in effect && alreadyReplaced.has(realPath(effect.source));
    for (const { path, next } of filesReplacedBy(context, effect, repositories)) {
      if (alreadyReplaced.has(path) || refusals.length > messages.MAX_FILES_SHOWN) continue;
      alreadyReplaced.add(path);
      const current = readContent(path);
      const view = loadView(context, path, current);
      const committed = committedFromStatus(context, repositories, path, current);
      const refusal = findRefusal(context, {
        path,
        view,
        current,
        next: isSourceRewritten ? undefined : next,
        committed,
        mode: "refuse",
      });
      if (refusal) refusals.push(refusal);
    }
    if (effect.kind === "move") alreadyReplaced.add(realPathOfEntry(effect.source));
  }
  for (const refusal of refusals) logFinding(context, "refusal", refusal);
  return refusals.length > 0 ? messages.refusalMessage(refusals, context.cwd) : undefined;
}

/** The files that a git command would reset, as git itself matches its pathspecs. */
function filesResetBy(context: Context, discard: Discard, root: string, repositories: readonly Repository[]): string[] {
  const { cwd, mayStartWithRevision, sparesFolders } = discard;
  const hasRevision = mayStartWithRevision === true && isRevision(cwd, discard.pathspecs[0] ?? "");
  const pathspecs = discard.pathspecs.slice(hasRevision ? 1 : 0);
  // Git refuses by itself to switch branches over uncommitted work, unless it is forced.
  if (hasRevision && pathspecs.length === 0 && discard.scope.includes("unstaged")) return [];
  const scope = new Set(hasRevision ? ["tracked"] : discard.scope);
  const options = [
    ...(scope.has("ignored") ? ["--ignored=matching"] : []),
    ...(sparesFolders ? ["--untracked-files=normal"] : []),
  ];
  return gitStatus(root, [...options, "--", ...pathspecs], cwd).entries.flatMap(({ path, state, isFolder }) => {
    const isTracked = state === "staged" || state === "unstaged";
    if (!scope.has(state) && !(isTracked && scope.has("tracked"))) return [];
    if (!isFolder) return [path];
    return state === "ignored" && !sparesFolders ? filesAtRiskInFolder(context, path, repositories) : [];
  });
}

/** The reason to refuse a git command that throws uncommitted work away or stashes it, if there is one. */
function checkDiscard(context: Context, discard: Discard, repositories: readonly Repository[]): string | undefined {
  const root = lstatIfExists(discard.cwd) && findRepositoryRoot(realPath(discard.cwd));
  if (root === undefined) return undefined;
  const findings: LoggedFinding[] = [];
  const ownPaths: string[] = [];
  for (const path of filesResetBy(context, discard, root, repositories)) {
    if (findings.length > messages.MAX_FILES_SHOWN) break;
    const current = readContent(path);
    const runningWork = findWorkOfRunningAgents(context, root, path, current);
    const view = loadView(context, path, current);
    if (runningWork) {
      findings.push({ ...runningWork, reason: "running_agent" });
      continue;
    }
    let refusal: messages.Refusal | undefined;
    const isUpToDate = view?.unread.length === 0 && isSameContent(view.content, current);
    // A stash destroys nothing, and what is committed is not lost. So only uncommitted lines are judged.
    if (!isUpToDate && discard.subcommand !== "stash") {
      const committed = committedFromStatus(context, repositories, path, current);
      const next = contentAfterReset(committed(), current);
      refusal = findRefusal(context, { path, view, current, next, committed, mode: "review" });
    }
    if (refusal) findings.push(refusal);
    else if (view !== undefined) ownPaths.push(path);
  }
  for (const finding of findings) logFinding(context, "refusal", finding);
  return findings.length > 0 ? messages.discardMessage(discard, findings, ownPaths, context.cwd) : undefined;
}

/** What a git command leaves of a file. An ignored file counts as committed just as it is, but `git clean` removes it. */
function contentAfterReset(committed: Content, current: Content): Content {
  return committed === current ? null : committed;
}

/** The uncommitted work in a file that belongs to other agents which are still running, seen by this agent or not. */
function findWorkOfRunningAgents(
  context: Context,
  root: string,
  path: string,
  current: Content,
): messages.Finding | undefined {
  const { records, clock } = context;
  const changesByRunningAgents = changesByOthers(context, path).filter(
    ({ agent }) => clock.now() - (records.lastCallOf(agent) ?? Number.NEGATIVE_INFINITY) < MAX_IDLE_MS,
  );
  if (changesByRunningAgents.length === 0) return undefined;
  const changes = latestWithinBudget(changesByRunningAgents, current);
  const uncommitted = changedLines(contentInCommit(root, "HEAD", path), current);
  const shares = changes.map((change) => (isHashOnly(current) ? undefined : workMadeBy(context, change, uncommitted)));
  const survivingChanges = changes.filter(
    (change, index) => shares[index] ?? (isHashOnly(current) && change.after === contentIdOf(current)),
  );
  if (survivingChanges.length === 0) return undefined;
  const lines = new Set(shares.flatMap((share) => (share ? [...share.added, ...share.removed] : [])));
  const work = {
    added: uncommitted.added.filter((line) => lines.has(line)),
    removed: uncommitted.removed.filter((line) => lines.has(line)),
  };
  return { path, work, authors: distinctAgents(survivingChanges) };
}
