// The planner. `files.ts` and `folders.ts` decide what should happen to each path. This file turns those decisions into
// ordered actions: it finds renames, and postpones what something else is still in the way of.
import { type Decisions, decideFiles } from "./files.js";
import { decideFolders } from "./folders.js";
import { conflictName, foldCase } from "./names.js";
import { Namespace } from "./namespace.js";
import { DECISION_TABLE, type DecisionTable } from "./table.js";
import {
  type Action,
  addAncestors,
  fileAt,
  otherSide,
  type Plan,
  SIDES,
  type SideName,
  type Situation,
  type Tree,
} from "./trees.js";

/** The parts that a stress suite swaps for broken ones. */
export interface Rules {
  readonly table: DecisionTable;
  readonly conflictName: typeof conflictName;
}

export const RULES: Rules = { table: DECISION_TABLE, conflictName };

/**
 * The order in which actions run. Bytes arrive before any are deleted, and a folder is made before its contents and
 * removed after them.
 */
export const ACTION_ORDER: readonly Action["type"][] = [
  "forget",
  "record",
  "merge",
  "conflict",
  "make_folder",
  "move",
  "copy",
  "chmod",
  "delete",
  "remove_folder",
];

function hashAt(tree: Tree, path: string): string {
  return fileAt(tree, path)?.hash ?? "";
}

function pathsByHash(tree: Tree, paths: Iterable<string>): Map<string, string[]> {
  const groups = new Map<string, string[]>();
  for (const path of paths) {
    const hash = hashAt(tree, path);
    const group = groups.get(hash);
    if (group === undefined) groups.set(hash, [path]);
    else group.push(path);
  }
  return groups;
}

function targetsOn(side: SideName, targets: Iterable<[string, SideName]>): string[] {
  return [...targets].filter(([, target]) => target === side).map(([path]) => path);
}

function planConflicts(
  { local, remote, base, frozen = new Set() }: Situation,
  { conflicts }: Decisions,
  rules: Rules,
  result: Plan,
): void {
  if (conflicts.size === 0) return;
  const taken = new Set([...local.keys(), ...remote.keys(), ...base.keys(), ...frozen].map(foldCase));
  for (const [path, side] of conflicts) {
    const to = rules.conflictName(path, (name) => taken.has(foldCase(name)));
    taken.add(foldCase(to));
    result.actions.push({ type: "conflict", side, path, to });
  }
  // The next round syncs the conflict copy, and the file that keeps the name, as ordinary new files.
  result.partial = true;
}

/** Plans the changes to one side. */
class SidePlanner {
  /** For each deleted file whose bytes the other side still has, the path at which it has them. */
  readonly survivingPaths: string[] = [];
  readonly #situation: Situation;
  readonly #side: SideName;
  readonly #result: Plan;
  readonly #namespace: Namespace;
  /** The files still to be deleted. */
  readonly #toDelete: Set<string>;
  /** The hashes of the files that this plan copies to this side. */
  readonly #arrivingHashes = new Set<string>();

  constructor(
    situation: Situation,
    side: SideName,
    deletes: readonly string[],
    removedFolders: readonly string[],
    result: Plan,
  ) {
    this.#situation = situation;
    this.#side = side;
    this.#result = result;
    this.#toDelete = new Set(deletes);
    this.#namespace = new Namespace(
      situation[side],
      situation.traits?.[side] ?? {},
      new Set([...deletes, ...removedFolders]),
    );
  }

  makeFolders(paths: readonly string[]): void {
    for (const path of paths)
      if (this.#claim(path, "folder")) this.#result.actions.push({ type: "make_folder", side: this.#side, path });
  }

  /**
   * Plans a copy for each path. If the side is about to delete a file with the same bytes, that is a rename, and
   * becomes a move.
   */
  copyOrMove(paths: readonly string[]): void {
    const side = this.#side;
    const tree = this.#situation[side];
    const canMove = this.#situation.traits?.[side]?.canMove !== false;
    const movable = pathsByHash(tree, canMove ? [...this.#toDelete].reverse() : []);
    for (const path of paths) {
      const hash = hashAt(this.#situation[otherSide(side)], path);
      const from = tree.has(path) ? undefined : movable.get(hash)?.at(-1);
      if (!this.#claim(path, "file", from)) continue;
      if (from === undefined) {
        this.#arrivingHashes.add(hash);
        this.#result.actions.push({ type: "copy", side, path });
      } else {
        movable.get(hash)?.pop();
        this.#toDelete.delete(from);
        this.#result.actions.push({ type: "move", side, path: from, to: path });
      }
    }
  }

  /**
   * Plans the deletes. Returns the paths whose deletion has to wait until their bytes have arrived under another name.
   */
  delete(): string[] {
    if (this.#toDelete.size === 0) return [];
    const side = this.#side;
    const otherTree = this.#situation[otherSide(side)];
    const otherPathsByHash = pathsByHash(otherTree, otherTree.keys());
    const waiting: string[] = [];
    for (const path of this.#toDelete) {
      const hash = hashAt(this.#situation[side], path);
      if (this.#arrivingHashes.has(hash)) {
        waiting.push(path);
        continue;
      }
      const survivingPath = otherPathsByHash.get(hash)?.pop();
      this.#result.actions.push({ type: "delete", side, path, survives: survivingPath !== undefined });
      if (survivingPath !== undefined) this.survivingPaths.push(survivingPath);
      this.#result.partial ||= survivingPath !== undefined;
    }
    this.#result.partial ||= waiting.length > 0;
    return waiting;
  }

  #claim(path: string, kind: "file" | "folder", vacated?: string): boolean {
    const availability = this.#namespace.claim(path, kind, vacated);
    // A name clash may be ended by what this plan removes, such as the last file of an implied folder.
    if (availability === "later" || (typeof availability === "object" && availability.reason === "name_clash"))
      this.#result.partial = true;
    if (typeof availability === "object")
      this.#result.skipped.push({ path, side: this.#side, reason: availability.reason });
    return availability === "now";
  }
}

export function planWith(situation: Situation, rules: Rules): Plan {
  const decisions = decideFiles(situation, rules.table);
  const { toCreate, toRemove } = decideFolders(situation, decisions);
  const result: Plan = { actions: decisions.metadataActions, skipped: [], partial: false };
  planConflicts(situation, decisions, rules, result);
  // A remote file is deleted, and its bytes survive at another path. Another client may be deleting that path at the
  // same time, trusting that the bytes survive at ours. So the surviving path is dropped from the base: our copy then
  // counts as new, and that client's delete cannot reach it.
  const pathsToForget = new Set<string>();
  for (const side of SIDES) {
    const folders = targetsOn(side, toRemove);
    const planner = new SidePlanner(situation, side, targetsOn(side, decisions.deletes), folders, result);
    planner.makeFolders(targetsOn(side, toCreate));
    planner.copyOrMove(targetsOn(side, decisions.copies));
    const nonEmptyFolders = new Set<string>();
    for (const path of planner.delete()) addAncestors(nonEmptyFolders, path);
    if (side === "remote") for (const path of planner.survivingPaths) pathsToForget.add(path);
    for (const path of folders.reverse())
      if (!nonEmptyFolders.has(path)) result.actions.push({ type: "remove_folder", side, path });
  }
  const actions = result.actions.filter(({ type, path }) => !(type === "record" && pathsToForget.has(path)));
  for (const path of pathsToForget) actions.push({ type: "forget", path });
  return { ...result, actions: actions.sort((a, b) => ACTION_ORDER.indexOf(a.type) - ACTION_ORDER.indexOf(b.type)) };
}

/** Decides how to bring two sides together without losing a version. It is pure, and looks at no clock. */
export function plan(situation: Situation): Plan {
  return planWith(situation, RULES);
}
