// One pass of sync over files in memory. What to skip, what to do and when to refuse are all decided by sync's own
// code. This file only lists the files for it, and carries its steps out. A file's contents serve as its hash.
import { isNoclobberError } from "@noclobber/errors";
import {
  addAncestors,
  buildTree,
  checkMassDelete,
  compileExcludes,
  type Entry,
  IGNORE_FILE,
  refuseLongName,
} from "@noclobber/sync/internal/browser";
import { type Action, type Plan, plan, type SideName, type Skip, type Tree } from "@noclobber/sync/plan";
import type { Files } from "./files.js";

/** `base` is what the two sides held when they last agreed. */
export type Folders = Record<"base" | SideName, Files>;

/** An action that changes a file. */
export type Step = Extract<Action, { side: SideName }>;

/** What a file held before the pass replaced or deleted it. */
export interface KeptVersion {
  readonly path: string;
  readonly contents: string;
}

export interface PassResult extends Record<SideName, Files> {
  readonly steps: Step[];
  /** With the reason `excluded` for the paths that the command leaves out in silence. */
  readonly skipped: Skip[];
  readonly kept: KeptVersion[];
  /** The error of the safety stop that ended the pass, or null. */
  readonly refusal: { code: string; message: string } | null;
}

/** A conflict takes two rounds: one to rename, and one to copy. */
const MAX_ROUNDS = 8;
const SIDE_TRAITS = { hasFolders: false, refuses: refuseLongName };
const LOCATIONS = { local: { location: "the local folder" }, remote: { location: "the remote" } };

function ancestorsOf(paths: Iterable<string>): Set<string> {
  const folders = new Set<string>();
  for (const path of paths) addAncestors(folders, path);
  return folders;
}

function listEntries(files: Files): Entry[] {
  const folders = Array.from(ancestorsOf(files.keys()), (name): Entry => ({ kind: "folder", name }));
  const entries = Array.from(
    files,
    ([name, contents]): Entry => ({ kind: "file", name, size: contents.length, token: contents, isSettled: true }),
  );
  return [...folders, ...entries];
}

/** What sync sees of one side, and what it leaves alone, under the ignore file that `local` has. */
function scanSide(files: Files, side: SideName, local: Files): { visible: Files; skipped: Skip[] } {
  // The page has one line for each file, so a `\n` that is typed out stands for a line break.
  const excludes = compileExcludes((local.get(IGNORE_FILE) ?? "").replaceAll("\\n", "\n"));
  const { tree, frozen, skipped } = buildTree(listEntries(files), side, excludes, false);
  // A real listing does not look inside a folder that is left alone.
  const isListed = (path: string): boolean => ![...ancestorsOf([path])].some((folder) => frozen.has(folder));
  const toSkip = (path: string): Skip =>
    skipped.find((skip) => skip.path === path) ?? { path, side, reason: "excluded" };
  return {
    visible: new Map([...files].filter(([path]) => tree.has(path) && isListed(path))),
    skipped: [...frozen].filter(isListed).map(toSkip),
  };
}

function toTree(files: Files): Tree {
  return new Map(Array.from(files, ([path, hash]) => [path, { kind: "file", hash }]));
}

function planRound(folders: Folders): Plan {
  const local = scanSide(folders.local, "local", folders.local);
  const remote = scanSide(folders.remote, "remote", folders.local);
  const skipped = [...local.skipped, ...remote.skipped];
  const round = plan({
    base: toTree(folders.base),
    local: toTree(local.visible),
    remote: toTree(remote.visible),
    frozen: new Set(skipped.map(({ path }) => path)),
    traits: { local: SIDE_TRAITS, remote: SIDE_TRAITS },
  });
  return { ...round, skipped: [...skipped, ...round.skipped] };
}

/** The files of the last sync, less those that it would have skipped and so cannot have recorded. */
function findRecorded(base: Files): Files {
  const { visible, skipped } = scanSide(base, "local", base);
  for (const { path } of skipped) visible.delete(path);
  return visible;
}

function isStep(action: Action): action is Step {
  return ["copy", "delete", "move", "conflict"].includes(action.type);
}

/** Carries out a step, and returns the version that it keeps, if any. */
function perform(step: Step, folders: Folders): KeptVersion | null {
  const { path } = step;
  const target = folders[step.side];
  const source = folders[step.side === "local" ? "remote" : "local"];
  const contents = target.get(path);
  if (step.type === "copy") target.set(path, source.get(path) ?? "");
  else target.delete(path);
  if (contents === undefined) return null;
  if ("to" in step) {
    target.set(step.to, contents);
    return null;
  }
  // A remote file is downloaded to be kept, which is not worth it if its bytes live on under another name.
  const isSpared = step.type === "delete" && step.side === "remote" && step.survives;
  return isSpared ? null : { path, contents };
}

function updateBase(path: string, { base, local, remote }: Folders): void {
  const contents = local.get(path);
  if (contents !== undefined && contents === remote.get(path)) base.set(path, contents);
  else base.delete(path);
}

export function runPass(before: Folders, { allowMassDelete = false } = {}): PassResult {
  const folders = {
    base: findRecorded(before.base),
    local: new Map(before.local),
    remote: new Map(before.remote),
  };
  const steps: Step[] = [];
  const kept: KeptVersion[] = [];
  for (let round = 1; ; round++) {
    const { actions, skipped, partial } = planRound(folders);
    const result = { local: folders.local, remote: folders.remote, steps, kept, skipped, refusal: null };
    try {
      if (!allowMassDelete) checkMassDelete(actions, { outline: () => ({ fileCount: folders.base.size }) }, LOCATIONS);
    } catch (error) {
      if (!isNoclobberError(error)) throw error;
      return { ...result, refusal: error };
    }
    for (const action of actions) {
      if (isStep(action)) {
        steps.push(action);
        const version = perform(action, folders);
        if (version !== null) kept.push(version);
      }
      updateBase(action.path, folders);
      if ("to" in action) updateBase(action.to, folders);
    }
    if (!partial || round === MAX_ROUNDS) return result;
  }
}
