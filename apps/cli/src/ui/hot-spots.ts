// The keys and files that agents compete for, and what that costs.

import type { LoggedConflict, Memory } from "@noclobber/memory";
import { type LoggedCommit, readLog } from "@noclobber/memory/internal";
import { pluralize } from "@noclobber/text";
import type { Cost, HotFile, HotKey, HotSpots, RequestOf, TimelineEvent } from "@noclobber-apps/console/api";
import { MAX_CONFLICTS, readConflicts } from "./memory-events.js";
import { type AvailableSources, describeGaps } from "./sources.js";

const MAX_ROWS = 20;
/** Writes are counted in no more commits than this, so that the answer takes no longer in a large store. */
const MAX_COMMITS = 1000;

/** An item is put in the group of each of its names. */
function groupBy<Item, Name>(items: readonly Item[], namesOf: (item: Item) => readonly Name[]): Map<Name, Item[]> {
  const groups = new Map<Name, Item[]>();
  for (const item of items) {
    for (const name of new Set(namesOf(item))) {
      const group = groups.get(name) ?? [];
      group.push(item);
      groups.set(name, group);
    }
  }
  return groups;
}

function sumCost(conflicts: readonly LoggedConflict[]): Cost {
  return { attempts: conflicts.length, lost_ms: conflicts.reduce((sum, { lost_ms }) => sum + lost_ms, 0) };
}

function countFileEvents(events: readonly TimelineEvent[]): Omit<HotFile, "path"> {
  const count = (...kinds: string[]): number => events.filter(({ kind }) => kinds.includes(kind)).length;
  return {
    changes: count("change", "restore"),
    merges: count("merge"),
    refusals: count("refusal"),
    losses: count("loss"),
  };
}

function costlierFirst(left: Cost, right: Cost): number {
  return right.attempts - left.attempts || right.lost_ms - left.lost_ms;
}

function hottestKeys(conflicts: readonly LoggedConflict[], commits: readonly LoggedCommit[]): HotKey[] {
  const contested = groupBy(conflicts, ({ keys }) => keys);
  const written = groupBy(commits, ({ kind, changes }) =>
    kind === "purge" ? [] : changes.flatMap(({ key, is_tool }) => (is_tool ? [] : [key])),
  );
  return [...new Set([...contested.keys(), ...written.keys()])]
    .map((key) => ({ key, ...sumCost(contested.get(key) ?? []), writes: written.get(key)?.length ?? 0 }))
    .sort((left, right) => costlierFirst(left, right) || right.writes - left.writes);
}

function hottestFiles(events: readonly TimelineEvent[]): HotFile[] {
  const clashes = ({ merges, refusals }: HotFile): number => merges + refusals;
  return [...groupBy(events, ({ subjects }) => subjects)]
    .map(([path, fileEvents]) => ({ path, ...countFileEvents(fileEvents) }))
    .sort(
      (left, right) => right.losses - left.losses || clashes(right) - clashes(left) || right.changes - left.changes,
    );
}

async function latestCommits(
  memory: Memory | null,
  since: number,
): Promise<{ commits: LoggedCommit[]; hasMore: boolean }> {
  if (memory === null) return { commits: [], hasMore: false };
  const log = await readLog(memory, { limit: MAX_COMMITS + 1, withValues: false });
  const commits = log.commits.filter(({ at }) => Date.parse(at) >= since);
  return { commits: commits.slice(0, MAX_COMMITS), hasMore: commits.length > MAX_COMMITS };
}

export async function findHotSpots(
  available: AvailableSources,
  { period_ms }: RequestOf<"hot_spots">,
): Promise<HotSpots> {
  const since = period_ms === undefined ? 0 : Date.now() - period_ms;
  const loggedConflicts = await readConflicts(available.memory);
  const conflicts = loggedConflicts.filter(({ event }) => event.at >= since).map(({ record }) => record);
  const fileEvents = available.files.map(({ event }) => event).filter(({ at }) => at >= since);
  const { commits, hasMore } = await latestCommits(available.memory, since);
  const agents = [...groupBy(conflicts, ({ agent }) => [agent])].map(([agent, lost]) => ({ agent, ...sumCost(lost) }));

  const caveats: string[] = [];
  if (conflicts.length === MAX_CONFLICTS)
    caveats.push(
      `The memory keeps only its latest ${pluralize(MAX_CONFLICTS, "conflict")}, so the cost may be higher.`,
    );
  if (hasMore) caveats.push(`Writes are counted in the latest ${pluralize(MAX_COMMITS, "commit")}.`);
  if (commits.some(({ changes, change_count }) => changes.length < change_count))
    caveats.push("Of a commit with very many keys, only the first are counted as written.");
  return {
    total: { ...sumCost(conflicts), ...countFileEvents(fileEvents) },
    keys: hottestKeys(conflicts, commits).slice(0, MAX_ROWS),
    files: hottestFiles(fileEvents).slice(0, MAX_ROWS),
    agents: agents.sort(costlierFirst).slice(0, MAX_ROWS),
    caveats,
    problems: describeGaps(available),
  };
}
