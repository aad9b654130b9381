// The checks that stop a pass before it does harm.
import { NoclobberError } from "../errors.js";
import { type Action, SIDES, type SideName } from "../plan/trees.js";
import type { Capabilities, Side } from "../side.js";

/** A pass may not delete every file, if there are at least this many. */
const MIN_FILES_TO_STOP_ALL = 3;
/** A pass may not delete more than half of the files, if that is at least this many. */
const MIN_FILES_TO_STOP_MOST = 10;

export function checkMassDelete(
  actions: readonly Action[],
  base: { outline(): { fileCount: number } },
  sides: Record<SideName, Pick<Side, "location">>,
): void {
  for (const side of SIDES) {
    const count = actions.filter(
      (action) => action.type === "delete" && action.side === side && !action.survives,
    ).length;
    if (count < MIN_FILES_TO_STOP_ALL) continue;
    const files = base.outline().fileCount;
    const deletesAll = count >= files;
    const deletesMost = count >= MIN_FILES_TO_STOP_MOST && count > files / 2;
    if (!deletesAll && !deletesMost) continue;
    throw new NoclobberError(
      "mass_delete",
      `This would delete ${count} of ${files} files from ${sides[side].location}, because they are gone from the other side. Nothing was deleted. If you meant it, sync with --allow-mass-delete. To get them back, sync with --reset.`,
    );
  }
}

export function checkConditionalWrites(
  capabilities: Record<SideName, Capabilities>,
  sides: Record<SideName, Side>,
): void {
  for (const side of SIDES) {
    if (capabilities[side].hazard === null) continue;
    throw new NoclobberError(
      "unsafe_side",
      `${sides[side].location} ${capabilities[side].hazard}, so a write by someone else at the wrong moment could be lost. Nothing was synced. If nobody else writes there during a pass, sync with --allow-unsafe.`,
    );
  }
}

export function markerMissingError(location: string): NoclobberError {
  return new NoclobberError(
    "marker_missing",
    `${location} is not the folder that was synced before: its marker is missing or different. Is a drive not mounted, or the remote given by another address? Nothing was changed. To merge the two sides as they are now, deleting nothing, sync with --reset.`,
  );
}
