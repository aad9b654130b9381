// The first half of a round: scan both sides, hash what must be hashed, and plan.
import { hashOf } from "../bytes.js";
import { planWith } from "../plan/plan.js";
import { type Plan, SIDES, type SideName, type Traits } from "../plan/trees.js";
import type { Effort } from "./effort.js";
import { checkDeletes, markerMissing } from "./guards.js";
import { identify, type Trees } from "./identify.js";
import type { PassSetup } from "./setup.js";
import { type FileNode, isEntered, type Survey, survey } from "./survey.js";

async function scan({ sides, abilities, excludes }: PassSetup, side: SideName, effort: Effort): Promise<Survey> {
  const entries = await effort.retrying(() => sides[side].list((name) => isEntered(excludes, name)));
  const found = survey(entries, side, excludes, abilities[side].hasModes);
  for (const [path, error] of found.failures) effort.fail(path, error);
  return found;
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

export async function look(setup: PassSetup, effort: Effort): Promise<Plan & { trees: Trees }> {
  const { sides, abilities, base, marker } = setup;
  const [local, remote] = [await scan(setup, "local", effort), await scan(setup, "remote", effort)];
  // After the listings, since a drive that went away meanwhile would have looked empty.
  setup.checkLocal();
  const isMarked = marker === null || (await effort.retrying(() => sides.remote.markers())).includes(marker);
  if (!isMarked) throw markerMissing(sides.remote.location);

  const trees = { local: local.tree, remote: remote.tree };
  const frozen = new Set([...local.frozen, ...remote.frozen]);
  for (const side of SIDES) await hashFiles(setup, trees, side, frozen, effort);
  const traitsOf = (side: SideName): Traits => ({ ...abilities[side], refuses: (path) => sides[side].refuses(path) });
  const traits = { local: traitsOf("local"), remote: traitsOf("remote") };
  const plan = planWith({ ...trees, base, frozen, traits }, setup.rules);
  if (!setup.allowMassDelete) checkDeletes(plan.actions, base, sides);
  return { ...plan, trees, skipped: [...local.skipped, ...remote.skipped, ...plan.skipped] };
}
