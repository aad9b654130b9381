// One page of the timeline, merged by time from three logs: the commits, the conflicts and the guard's.
import { NoclobberError } from "@noclobber/errors";
import type { LoggedConflict } from "@noclobber/memory";
import { type LoggedCommit, readLog } from "@noclobber/memory/internal";
import type { RequestOf, Timeline, TimelineEvent } from "@noclobber-apps/console/api";
import { comparePositions, type LoggedEvent, type Position } from "./logged.js";
import { readConflicts, toCommitEvent } from "./memory-events.js";
import { type AvailableSources, describeGaps } from "./sources.js";

const PAGE_SIZE = 100;

/** The newest entry that a page may show of each log. The logs only grow at their new ends, so a page never shifts. */
interface Cursor {
  readonly version: number;
  readonly conflict: Position;
  readonly file: Position;
}

const NEWEST: Position = { at: Infinity, ordinal: 0 };
const PAST_THE_OLDEST: Position = { at: 0, ordinal: 0 };

function parseCursor(text: string): Cursor {
  const numbers = /^(\d{1,15})\.(\d{1,15})\.(\d{1,15})\.(\d{1,15})\.(\d{1,15})$/.exec(text)?.slice(1).map(Number);
  if (numbers === undefined)
    throw new NoclobberError("invalid_cursor", "The address names no place in the timeline. Go back to the newest.");
  const [version = 0, conflictAt = 0, conflictOrdinal = 0, fileAt = 0, fileOrdinal = 0] = numbers;
  return {
    version,
    conflict: { at: conflictAt, ordinal: conflictOrdinal },
    file: { at: fileAt, ordinal: fileOrdinal },
  };
}

/** The entries of each log that are still to be shown, newest first. */
interface PendingLogs {
  readonly commits: LoggedCommit[];
  readonly conflicts: LoggedEvent<LoggedConflict>[];
  readonly files: LoggedEvent<unknown>[];
}

/** The cursor of a page that starts at the head of each log. */
function formatCursor({ commits, conflicts, files }: PendingLogs): string {
  const version = commits[0]?.version ?? 0;
  const conflict = conflicts[0]?.position ?? PAST_THE_OLDEST;
  const file = files[0]?.position ?? PAST_THE_OLDEST;
  return [version, conflict.at, conflict.ordinal, file.at, file.ordinal].join(".");
}

/** Within one millisecond, a conflict comes after the commits that it lost to, and before the retry that followed it. */
function isAfter({ event, record }: LoggedEvent<LoggedConflict>, commit: LoggedCommit): boolean {
  const at = Date.parse(commit.at);
  if (event.at !== at) return event.at > at;
  return record.lost_to.some(({ op }) => Number(op.slice("op".length)) >= commit.version);
}

/** Removes the newest entry of the three logs, and returns its event. */
function takeNewest({ commits, conflicts, files }: PendingLogs): TimelineEvent | undefined {
  const [commit] = commits;
  const [conflict] = conflicts;
  const [file] = files;
  const isConflictNewer = conflict !== undefined && (commit === undefined || isAfter(conflict, commit));
  const memoryEvent = isConflictNewer ? conflict.event : commit && toCommitEvent(commit);
  if (memoryEvent === undefined || (file !== undefined && file.event.at > memoryEvent.at)) return files.shift()?.event;
  if (isConflictNewer) conflicts.shift();
  else commits.shift();
  return memoryEvent;
}

export async function readTimeline(available: AvailableSources, request: RequestOf<"timeline">): Promise<Timeline> {
  const { from, agent, only_clashes = false } = request;
  const cursor = from === undefined ? undefined : parseCursor(from);
  const isWanted = ({ kind, agent: actor, others }: TimelineEvent): boolean =>
    (agent === undefined || actor === agent || others.includes(agent)) &&
    !(only_clashes && (kind === "change" || kind === "restore"));
  // One more than a page is taken from each log, to know where the next page starts.
  const limit = PAGE_SIZE + 1;
  const takePage = <Record>(log: readonly LoggedEvent<Record>[], newest: Position = NEWEST): LoggedEvent<Record>[] =>
    log.filter(({ position, event }) => comparePositions(position, newest) <= 0 && isWanted(event)).slice(0, limit);

  const query = { agent, before: cursor && cursor.version + 1, limit, withValues: false };
  const logs: PendingLogs = {
    conflicts: takePage(await readConflicts(available.memory), cursor?.conflict),
    commits: available.memory === null || only_clashes ? [] : (await readLog(available.memory, query)).commits,
    files: takePage(available.files, cursor?.file),
  };
  const start = formatCursor(logs);
  const events: TimelineEvent[] = [];
  while (events.length < PAGE_SIZE) {
    const event = takeNewest(logs);
    if (event === undefined) break;
    events.push(event);
  }
  const hasOlder = logs.commits.length + logs.conflicts.length + logs.files.length > 0;
  return { events, cursor: start, older: hasOlder ? formatCursor(logs) : null, problems: describeGaps(available) };
}
