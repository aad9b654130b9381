// Brings permissions into agreement. Access is taken away before any bytes move. It is given, which is called a
// loosening, only after they have moved.
import { failedWith } from "@noclobber/errors";
import { NoclobberError } from "../errors.js";
import { type ItemKind, isExecutable, type Modes, reconcileMode, restrictMode } from "../modes.js";
import { type Action, addAncestors, otherSide, SIDES, type SideName } from "../plan/trees.js";
import type { BaseChange, BaseItem } from "../state.js";
import type { PassSetup } from "./setup.js";
import type { TreeNode, Trees } from "./tree.js";
import type { WorkPool } from "./work-pool.js";

export function modesOf(local: TreeNode, remote: TreeNode): Modes {
  return { local: local.entry.mode, remote: remote.entry.mode };
}

function areModesEqual(a: Modes, b: Modes | undefined): boolean {
  return a.local === b?.local && a.remote === b?.remote;
}

/** The bits that `side` should change to, or null if it should not change. */
export function wantedMode(
  { capabilities }: PassSetup,
  kind: ItemKind,
  side: SideName,
  now: Modes,
  before: Modes | undefined,
): number | null {
  const other = otherSide(side);
  const ownMode = now[side];
  const otherMode = now[other];
  if (ownMode === undefined || otherMode === undefined || !capabilities[side].hasModes || !capabilities[other].hasModes)
    return null;
  const mode = reconcileMode(
    kind,
    { now: ownMode, before: before?.[side] },
    { now: otherMode, before: before?.[other] },
  );
  return mode === ownMode ? null : mode;
}

/** Only its owner can change a path's permissions, and on a shared drive that may be somebody else. */
function explainChmodError(error: unknown, location: string): unknown {
  if (!failedWith(error, "EPERM")) return error;
  return new NoclobberError(
    "permission_denied",
    `${location} is open to users who cannot read it on the other side, and only its owner can change that, so it was not synced. Ask its owner, or open up the other side with chmod if it need not be private.`,
    { cause: error },
  );
}

async function flushAndCommit({ sides, commit }: PassSetup, changes: readonly BaseChange[]): Promise<void> {
  if (commit === null || changes.length === 0) return;
  // A chmod that a power cut undid would otherwise look like the user's own, and travel back.
  for (const side of SIDES) await sides[side].flush?.();
  commit(changes);
}

async function saveItems(setup: PassSetup, changes: readonly [string, BaseItem][]): Promise<void> {
  await flushAndCommit(setup, changes);
  for (const [path, item] of changes) setup.base.set(path, item);
}

/** Whether each root still has the bits that it had when the sides last agreed. */
export async function areRootModesUnchanged(setup: PassSetup): Promise<boolean> {
  return areModesEqual(await readRootModes(setup), setup.rootModes);
}

async function readRootModes({ sides }: PassSetup): Promise<Record<SideName, number | undefined>> {
  return { local: await sides.local.modeOf?.(""), remote: await sides.remote.modeOf?.("") };
}

/**
 * Makes each root as private as the other, at the first pass and whenever either changes. A root is never loosened,
 * since it guards all that is under it. An empty folder that is first paired with a full one restricts nothing.
 */
export async function reconcileRootModes(setup: PassSetup, trees: Trees): Promise<Action[]> {
  const { sides, rootModes } = setup;
  const now = await readRootModes(setup);
  if (areModesEqual(now, rootModes)) return [];
  const modesAtStart = { ...now };
  const actions: Action[] = [];
  for (const side of SIDES) {
    const other = otherSide(side);
    const ownMode = modesAtStart[side];
    const isOtherNewAndEmpty = rootModes[other] === undefined && trees[other].size === 0 && trees[side].size > 0;
    if (ownMode === undefined || isOtherNewAndEmpty) continue;
    if (wantedMode(setup, "folder", side, modesAtStart, rootModes) === null) continue;
    const mode = restrictMode("folder", ownMode, modesAtStart[other]);
    if (mode === ownMode) continue;
    actions.push(chmodAction(side, ".", mode));
    if (setup.commit === null) continue;
    await sides[side]
      .setMode?.({ kind: "folder", name: "" }, mode)
      .catch((error) => Promise.reject(explainChmodError(error, sides[side].location)));
    now[side] = mode;
  }
  await flushAndCommit(setup, [["", { kind: "folder", modes: now }]]);
  Object.assign(rootModes, now);
  return actions;
}

export type Chmod = Extract<Action, { type: "chmod" }> & { mode: number };

function chmodAction(side: SideName, path: string, mode: number): Chmod {
  return { type: "chmod", side, path, executable: isExecutable(mode), mode };
}

/** Changes a path's mode. Returns false if the side refused a change that restricts nobody, since that does no harm. */
async function chmod(setup: PassSetup, side: SideName, node: TreeNode, mode: number): Promise<boolean> {
  const { entry } = node;
  try {
    Object.assign(node, { entry: await setup.sides[side].setMode?.(entry, mode) });
  } catch (error) {
    const isRestriction = restrictMode(node.kind, entry.mode as number, mode) !== entry.mode;
    if (!isRestriction && failedWith(error, "EPERM")) return false;
    throw explainChmodError(error, `${setup.sides[side].location}/${entry.name}`);
  }
  return true;
}

/**
 * Reconciles the modes of each path that both sides hold, whatever its bytes, and updates the trees and the base. A
 * path that cannot be restricted is frozen, so that nothing is copied to it or into it. Loosenings are only returned,
 * and not made: the user may have taken a secret out of the file first, and the other side still holds it.
 */
export async function reconcilePathModes(
  setup: PassSetup,
  trees: Trees,
  frozen: Set<string>,
  pool: WorkPool,
): Promise<{ done: Chmod[]; loosenings: Chmod[] }> {
  const done: Chmod[] = [];
  const loosenings: Chmod[] = [];
  const changes: [string, BaseItem][] = [];

  async function reconcile(
    path: string,
    nodes: Record<SideName, TreeNode>,
    baseItem: BaseItem | undefined,
  ): Promise<void> {
    const now = modesOf(nodes.local, nodes.remote);
    let pending: Partial<Modes> = {};
    for (const side of SIDES) {
      const node = nodes[side];
      const wanted = wantedMode(setup, node.kind, side, now, baseItem?.modes);
      if (wanted === null) continue;
      const mode = restrictMode(node.kind, wanted, now[side]);
      if (mode !== now[side]) {
        const isDryRun = setup.commit === null;
        const isChanged = isDryRun || (await chmod(setup, side, node, mode));
        if (isChanged && node.kind === "file") node.executable = isExecutable(mode);
        if (isChanged) done.push(chmodAction(side, path, mode));
      }
      if (mode === wanted) continue;
      loosenings.push(chmodAction(side, path, wanted));
      // The base keeps the other side's old bits, so that the next pass finds this loosening again if it is not made.
      pending = { [otherSide(side)]: baseItem?.modes?.[otherSide(side)] };
    }
    if (baseItem) changes.push([path, { ...baseItem, modes: { ...modesOf(nodes.local, nodes.remote), ...pending } }]);
  }

  for (const [path, local] of trees.local) {
    const remote = trees.remote.get(path);
    if (remote?.kind !== local.kind) continue;
    const item = setup.base.get(path);
    const baseItem = item?.kind === local.kind ? item : undefined;
    if (areModesEqual(modesOf(local, remote), baseItem?.modes)) continue;
    const isReconciled = await pool.tryPath(path, () => reconcile(path, { local, remote }, baseItem));
    if (!isReconciled) frozen.add(path);
  }
  await saveItems(setup, changes);
  return { done, loosenings };
}

/** Makes the loosenings of the paths whose contents now agree. `differingPaths` are those that still differ, or may. */
export async function applyLoosenings(
  setup: PassSetup,
  trees: Trees,
  loosenings: readonly Chmod[],
  differingPaths: readonly string[],
  pool: WorkPool,
): Promise<Chmod[]> {
  const blocked = new Set<string>();
  for (const path of differingPaths) addAncestors(blocked, `${path}/`);
  const done: Chmod[] = [];
  const changes: [string, BaseItem][] = [];
  for (const loosening of loosenings) {
    const { side, path, mode } = loosening;
    const baseItem = setup.base.get(path);
    const node = trees[side].get(path) as TreeNode;
    if (blocked.has(path) || baseItem?.kind !== node.kind) continue;
    await pool.tryPath(path, async () => {
      // The file may have been replaced since the listing.
      const [entry] = (await setup.sides[side].lookUp?.(node.entry.name, () => false)) ?? [];
      if (entry?.kind !== node.kind) return;
      Object.assign(node, { entry });
      if (await chmod(setup, side, node, mode)) done.push(loosening);
      const modes = modesOf(trees.local.get(path) as TreeNode, trees.remote.get(path) as TreeNode);
      changes.push([path, { ...baseItem, modes }]);
    });
  }
  await saveItems(setup, changes);
  return done;
}
