// The first half of a round: scans both sides, reconciles permissions, hashes what must be hashed, and plans.

import { planWith } from "../plan/plan.js";
import { type Action, type Plan, SIDES, type SideName, type Traits } from "../plan/trees.js";
import { type Entry, METADATA_FOLDER } from "../side.js";
import type { BaseItem } from "../state.js";
import { withGitignoreFirst } from "./gitignore-first.js";
import { hashFiles } from "./hashing.js";
import { backfillAncestors, baseForMerging, type Merge, planMerges } from "./merges.js";
import { areRootModesUnchanged, type Chmod, reconcilePathModes, reconcileRootModes } from "./permissions.js";
import { checkMassDelete, markerMissingError } from "./safety-stops.js";
import { scanSides } from "./scan-sides.js";
import type { PassSetup } from "./setup.js";
import { findStaleEdits, type StaleEdits } from "./stale-edits.js";
import { MAX_MERGED_BYTES, TextReader } from "./text-reader.js";
import { buildTree, type SideTree, type Trees } from "./tree.js";
import { findUnlisted } from "./unlisted.js";
import type { WorkPool } from "./work-pool.js";

/** A program that saves in place empties the file first. This is time enough for it to write the rest. */
const SAVE_WAIT_MS = 100;

/** Whether a listing has exactly the base's names, with the same tokens, sizes and modes. */
function matchesBase(entries: readonly Entry[], side: SideName, base: PassSetup["base"]): boolean {
  const matched = new Set<BaseItem>();
  for (const entry of entries) {
    if (entry.name === METADATA_FOLDER) continue;
    const item = base.get(entry.name);
    if (entry.kind === "other" || item?.kind !== entry.kind || item.modes?.[side] !== entry.mode) return false;
    if (item.kind === "file" && entry.kind === "file" && (item[side] !== entry.token || item.size !== entry.size))
      return false;
    matched.add(item);
  }
  return matched.size === base.size;
}

/**
 * Whether a file that had bytes has only just become empty. If its program then writes the rest, an action on the empty
 * file fails its condition.
 */
function mayBeMidSave({ base }: PassSetup, trees: Trees): boolean {
  for (const side of SIDES) {
    for (const [path, { entry }] of trees[side]) {
      if (entry.kind !== "file" || entry.size > 0 || entry.isSettled) continue;
      const baseItem = base.get(path);
      if (baseItem?.kind === "file" && baseItem.size > 0) return true;
    }
  }
  return false;
}

/** A plan, and what it was made from. */
export interface RoundPlan extends Plan {
  readonly trees: Trees;
  readonly texts: TextReader;
  readonly merges: ReadonlyMap<string, Merge>;
  readonly staleEdits: StaleEdits;
  /** The changes that restrict permissions. They have been made already, unless this is a dry run. */
  readonly chmods: Action[];
  /** The changes that let more users read. They wait until the bytes have moved. */
  readonly loosenings: Chmod[];
  readonly warnings: string[];
}

/**
 * Leaves the remote's folders in place. To delete one would delete all that is in it, and it may hold files that the
 * server hides.
 */
function keepRemoteFolders(plan: Plan): Plan {
  const removesRemoteFolder = (action: Action): boolean => action.type === "remove_folder" && action.side === "remote";
  const skipped = plan.actions
    .filter(removesRemoteFolder)
    .map(({ path }) => ({ path, side: "remote" as const, reason: "may_hold_hidden_files" }));
  return {
    ...plan,
    actions: plan.actions.filter((action) => !removesRemoteFolder(action)),
    skipped: [...plan.skipped, ...skipped],
  };
}

function databaseWarnings({ actions }: Plan, included: ReadonlySet<string>): string[] {
  return actions
    .filter(({ type, path }) => type === "copy" && included.has(path))
    .map(
      ({ path }) =>
        `${path} seems to be a SQLite database in use, so its copy may not be whole. It is synced because a pattern lets it in.`,
    );
}

/** Returns null, without building a tree, if neither side has changed. That is so in most passes. */
export async function planRound(setup: PassSetup, pool: WorkPool): Promise<RoundPlan | null> {
  const { sides, capabilities, base, marker, excludes } = setup;
  const withoutAncestor = setup.merges ? (setup.textStore?.pathsWithoutAncestor(MAX_MERGED_BYTES) ?? []) : [];
  const { listings, base: items } = await scanSides(setup, withoutAncestor, pool);
  for (const [path, item] of items) base.set(path, item);
  const isUnchanged = SIDES.every((side) => matchesBase(listings[side], side, base));
  if (!isUnchanged) {
    for (const side of SIDES) listings[side] = listings[side].concat(await findUnlisted(setup, side, listings, pool));
  }
  // The roots are checked after the listings, since a drive that was unmounted meanwhile would have looked empty.
  setup.checkLocalRoot();
  const markers = marker === null ? [] : await pool.retry(() => sides.remote.markers());
  if (marker !== null && !markers.includes(marker)) throw markerMissingError(sides.remote.location);
  if (isUnchanged && withoutAncestor.length === 0 && (await areRootModesUnchanged(setup))) return null;

  const treeOf = (side: SideName): SideTree => buildTree(listings[side], side, excludes, capabilities[side].hasModes);
  const local = treeOf("local");
  const remote = treeOf("remote");
  for (const [path, error] of [...local.failures, ...remote.failures]) pool.recordError(path, error);
  const trees = { local: local.tree, remote: remote.tree };
  const frozen = new Set([...local.frozen, ...remote.frozen]);
  const rootChmods = await reconcileRootModes(setup, trees);
  const { done, loosenings } = await reconcilePathModes(setup, trees, frozen, pool);
  if (mayBeMidSave(setup, trees)) await setup.sleep(SAVE_WAIT_MS, setup.signal);
  for (const side of SIDES) await hashFiles(setup, trees, side, frozen, pool);
  const texts = new TextReader(setup, trees, !markers.some(setup.isOtherClient));
  await backfillAncestors(setup, trees, texts, withoutAncestor, frozen, pool);
  const staleEdits = await findStaleEdits(setup, trees, texts, frozen, pool);

  const traitsOf = (side: SideName): Traits => ({
    ...capabilities[side],
    refuses: (path) => sides[side].refuses(path),
  });
  const traits = { local: traitsOf("local"), remote: traitsOf("remote") };
  const planningBase = setup.merges ? baseForMerging(base, staleEdits) : base;
  let plan = planWith({ ...trees, base: planningBase, frozen, traits }, setup.rules);
  let merges = new Map<string, Merge>();
  if (setup.merges) ({ plan, merges } = await planMerges(setup, trees, texts, plan, staleEdits, pool));
  if (sides.remote.hidesDotNames) plan = keepRemoteFolders(plan);
  if (setup.obeysGitignore) plan = withGitignoreFirst(plan);
  if (!setup.allowMassDelete) checkMassDelete(plan.actions, setup.baseReader, sides);
  const warnings = databaseWarnings(plan, new Set([...local.includedDatabases, ...remote.includedDatabases]));
  return {
    ...plan,
    trees,
    texts,
    merges,
    staleEdits,
    chmods: [...rootChmods, ...done],
    loosenings,
    warnings,
    skipped: [...local.skipped, ...remote.skipped, ...plan.skipped],
  };
}
