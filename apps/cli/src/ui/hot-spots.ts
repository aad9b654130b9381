// The keys and files that agents compete for, and what that costs.

import type { LoggedConflict, Memory } from "@noclobber/memory";
import { type LoggedCommit, readLog } from "@noclobber/memory/internal";
import { pluralize } from "@noclobber/text";
import type { Cost, HotFile, HotKey, HotSpots, RequestOf, TimelineEvent } from "@noclobber-apps/console/api";
import { conflictsOf, MAX_CONFLICTS } from "./memory-events.js";
import { problemsOf, type Readable } from "./sources.js";

const MAX_ROWS = 20;
/** Writes are counted in no more commits than this, so that the answer takes no longer in a large store. */
const MAX_COMMITS = 1000;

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

function costOf(conflicts: readonly LoggedConflict[]): Cost {
  return { attempts: conflicts.length, lost_ms: conflicts.reduce((sum, { lost_ms }) => sum + lost_ms, 0) };
}

function fileCounts(events: readonly TimelineEvent[]): Omit<HotFile, "path"> {
  const countOf = (...kinds: string[]): number => events.filter(({ kind }) => kinds.includes(kind)).length;
  return {
    changes: countOf("change", "restore"),
    merges: countOf("merge"),
    refusals: countOf("refusal"),
    losses: countOf("loss"),
  };
}

function costlierFirst(one: Cost, other: Cost): number {
  return other.attempts - one.attempts || other.lost_ms - one.lost_ms;
}

function hottestKeys(conflicts: readonly LoggedConflict[], commits: readonly LoggedCommit[]): HotKey[] {
  const contested = groupBy(conflicts, ({ keys }) => keys);
  const written = groupBy(commits, ({ kind, changes }) =>
    kind === "purge" ? [] : changes.flatMap(({ key, is_tool }) => (is_tool ? [] : [key])),
  );
  return [...new Set([...contested.keys(), ...written.keys()])]
    .map((key) => ({ key, ...costOf(contested.get(key) ?? []), writes: written.get(key)?.length ?? 0 }))
    .sort((one, other) => costlierFirst(one, other) || other.writes - one.writes);
}

function hottestFiles(events: readonly TimelineEvent[]): HotFile[] {
  const clashes = ({ merges, refusals }: HotFile): number => merges + refusals;
  return [...groupBy(events, ({ subjects }) => subjects)]
    .map(([path, ofFile]) => ({ path, ...fileCounts(ofFile) }))
    .sort((one, other) => other.losses - one.losses || clashes(other) - clashes(one) || other.changes - one.changes);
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

export async function hotSpotsOf(found: Readable, { period_ms }: RequestOf<"hot_spots">): Promise<HotSpots> {
  const since = period_ms === undefined ? 0 : Date.now() - period_ms;
  const conflicts = (await conflictsOf(found.memory)).flatMap(({ event, record }) => (event.at >= since ? record : []));
  const fileEvents = found.files.flatMap(({ event }) => (event.at >= since ? event : []));
  const { commits, hasMore } = await latestCommits(found.memory, since);
  const agents = [...groupBy(conflicts, ({ agent }) => [agent])].map(([agent, lost]) => ({ agent, ...costOf(lost) }));

  const caveats: string[] = [];
  if (conflicts.length === MAX_CONFLICTS)
    caveats.push(
      `The memory keeps only its latest ${pluralize(MAX_CONFLICTS, "conflict")}, so the cost may be higher.`,
    );
  if (hasMore) caveats.push(`Writes are counted in the latest ${pluralize(MAX_COMMITS, "commit")}.`);
  if (commits.some(({ changes, change_count }) => changes.length < change_count))
    caveats.push("Of a commit with very many keys, only the first are counted as written.");
  return {
    total: { ...costOf(conflicts), ...fileCounts(fileEvents) },
    keys: hottestKeys(conflicts, commits).slice(0, MAX_ROWS),
    files: hottestFiles(fileEvents).slice(0, MAX_ROWS),
    agents: agents.sort(costlierFirst).slice(0, MAX_ROWS),
    caveats,
    problems: problemsOf(found),
  };
}
