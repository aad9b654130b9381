// The first half of a round: scan both sides, hash what must be hashed, and plan.
import { hashOf } from "../bytes.js";
import { planWith } from "../plan/plan.js";
import { type Plan, SIDES, type SideName, type Traits } from "../plan/trees.js";
import { type Entry, OURS } from "../side.js";
import type { BaseItem } from "../state.js";
import type { Effort } from "./effort.js";
import { checkDeletes, markerMissing } from "./guards.js";
import { identify, type Trees } from "./identify.js";
import type { PassSetup } from "./setup.js";
import { type FileNode, isEntered, type Survey, survey } from "./survey.js";

/** Whether a listing is the base, name for name and token for token. */
function isAsLeft(entries: readonly Entry[], side: SideName, base: PassSetup["base"]): boolean {
  const met = new Set<BaseItem>();
  for (const entry of entries) {
    if (entry.name === OURS) continue;
    const item = base.get(entry.name);
    if (item?.kind !== entry.kind) return false;
    if (item.kind === "file" && entry.kind === "file" && (item[side] !== entry.token || item.size !== entry.size))
      return false;
    met.add(item);
  }
  return met.size === base.size;
}

/** A file that cannot be read is frozen. */
async function hashFiles(
  { sides, base, signal }: PassSetup,
  trees: Trees,
  side: SideName,
  frozen: Set<string>,
  effort: Effort,
): Promise<void> {
  const hash = async ([path, node]: [string, FileNode]): Promise<void> => {
    const isRead = await effort.attempt(path, async () => {
      node.hash = await hashOf(sides[side].read(node.entry), () => signal?.throwIfAborted());
    });
    if (!isRead) frozen.add(path);
  };
  await effort.bySize(identify(trees, side, base, frozen), ([, node]) => node.entry.size, hash);
}

/** Null if neither side has changed, as in most passes. Then no tree is built. */
export async function look(setup: PassSetup, effort: Effort): Promise<(Plan & { trees: Trees }) | null> {
  const { sides, abilities, base, marker, excludes } = setup;
  const list = (side: SideName): Promise<Entry[]> =>
    effort.retrying(() => sides[side].list((name) => isEntered(excludes, name)));
  const listings = { local: await list("local"), remote: await list("remote") };
  // After the listings, since a drive that went away meanwhile would have looked empty.
  setup.checkLocal();
  const isMarked = marker === null || (await effort.retrying(() => sides.remote.markers())).includes(marker);
  if (!isMarked) throw markerMissing(sides.remote.location);
  if (SIDES.every((side) => isAsLeft(listings[side], side, base))) return null;

  const surveyOf = (side: SideName): Survey => survey(listings[side], side, excludes, abilities[side].hasModes);
  const [local, remote] = [surveyOf("local"), surveyOf("remote")];
  for (const [path, error] of [...local.failures, ...remote.failures]) effort.fail(path, error);
  const trees = { local: local.tree, remote: remote.tree };
  const frozen = new Set([...local.frozen, ...remote.frozen]);
  for (const side of SIDES) await hashFiles(setup, trees, side, frozen, effort);
  const traitsOf = (side: SideName): Traits => ({ ...abilities[side], refuses: (path) => sides[side].refuses(path) });
  const traits = { local: traitsOf("local"), remote: traitsOf("remote") };
  const plan = planWith({ ...trees, base, frozen, traits }, setup.rules);
  if (!setup.allowMassDelete) checkDeletes(plan.actions, base, sides);
  return { ...plan, trees, skipped: [...local.skipped, ...remote.skipped, ...plan.skipped] };
}
