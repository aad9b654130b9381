// The memory's commits and conflicts, as events of the timeline.
import type { LoggedConflict, Memory } from "@noclobber/memory";
import type { LoggedChange, LoggedCommit } from "@noclobber/memory/internal";
import type { KeyChange, TimelineEvent } from "@noclobber-apps/console/api";
import { describeKeyChange } from "./difference.js";
import { assignIds, type LoggedEvent } from "./logged.js";

/** The memory keeps no more than this many conflicts. */
export const MAX_CONFLICTS = 1000;
/** A row of the timeline has room for no more keys than this. */
const MAX_SUBJECTS_SHOWN = 3;

export function toCommitEvent({
  op,
  kind,
  at,
  agent,
  changes,
  change_count,
  retracted_by,
}: LoggedCommit): TimelineEvent {
  return {
    id: op,
    kind: kind === "retract" ? "undo" : kind,
    at: Date.parse(at),
    agent,
    subjects: changes.slice(0, MAX_SUBJECTS_SHOWN).map(({ key }) => key),
    subject_count: change_count,
    others: [],
    ...(retracted_by && { undone_by: retracted_by }),
  };
}

export function describeLoggedChange(change: LoggedChange, isWhole = false): KeyChange {
  const shown = describeKeyChange(change, isWhole);
  let { outcome } = shown;
  if (change.kind === "purge") outcome = "purged";
  else if (change.kind === "delete" && change.expires_at !== undefined) outcome = "expired";
  return {
    ...shown,
    outcome,
    ...(change.old_value !== undefined && { old_agent: change.old_agent ?? null }),
  };
}

/** Every conflict that the memory has kept, newest first. */
export async function readConflicts(memory: Memory | null): Promise<LoggedEvent<LoggedConflict>[]> {
  const conflicts = (await memory?.conflicts({ limit: MAX_CONFLICTS })) ?? [];
  return assignIds("conflict", conflicts.toReversed(), ({ at, agent, keys, lost_to, lost_ms }) => ({
    kind: "conflict",
    at: Date.parse(at),
    agent,
    subjects: keys.slice(0, MAX_SUBJECTS_SHOWN),
    subject_count: keys.length,
    others: [...new Set(lost_to.map((winner) => winner.agent))],
    lost_ms,
  }));
}
