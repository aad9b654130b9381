// The latest commits with what each changed, for people to read.
import { checkKey, checkPrefix, displayName, isTool, PURGED_PREFIX } from "../keys.js";
import type { Head } from "../model/head.js";
import { batchesOf, isSweep, opId, parseValue, presentAt, type WriteKind } from "../model/version.js";
import { latestCommits, latestCommitsOfKey, latestCommitsUnder, type OpHeader, opHeaders } from "../storage/log.js";
import { lastOpBefore } from "../storage/ops.js";
import type { Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import { type HistoryWrite, versionsAt, writesBetween } from "../storage/versions.js";
import type { Json } from "../values.js";

export interface LogOptions {
  /** Only the changes to this key, and to the keys under `prefixes`. */
  key?: string | undefined;
  prefixes?: readonly string[] | undefined;
  agent?: string | undefined;
  /** Only the commits from this time on, in milliseconds since 1970. */
  since?: number | undefined;
  /** Only the commits below this version, such as a page's `next_before`. */
  before?: number | undefined;
  /** Only the commits above this version. */
  after?: number | undefined;
  /** Default 20. */
  limit?: number | undefined;
  /** Default true. */
  withValues?: boolean | undefined;
}

/** One write to one key. A value is left out where the key is absent. */
export interface LoggedChange {
  key: string;
  is_tool: boolean;
  kind: WriteKind;
  old_value?: Json;
  new_value?: Json;
  /** Who last wrote the old value. */
  old_agent?: string | null;
  expires_at?: string;
}

export interface LoggedCommit {
  op: string;
  version: number;
  kind: "commit" | "retract" | "purge";
  agent: string | null;
  at: string;
  retracted_by?: string;
  /** How many of its changes match. `changes` has only the first of them, if they are many or large. */
  change_count: number;
  changes: LoggedChange[];
}

export interface LogPage {
  /** Newest first. */
  commits: LoggedCommit[];
  /** Null on the last page. */
  next_before: number | null;
  /** History up to this version is pruned. */
  pruned_through: number;
}

const MAX_CHANGES_PER_COMMIT = 200;
/** A page ends once its values have about this many characters. */
const MAX_PAGE_CHARS = 2 ** 25;
const VALUES_PER_QUERY = 8;

function toLoggedChange({ key, kind, expires }: HistoryWrite): LoggedChange {
  return {
    key: displayName(key),
    is_tool: isTool(key),
    kind: key.startsWith(PURGED_PREFIX) ? "purge" : kind,
    ...(expires !== null && { expires_at: new Date(expires).toISOString() }),
  };
}

function* changesWithValues(
  session: Session,
  { seq, at }: OpHeader,
  writes: readonly HistoryWrite[],
): Program<{ changes: LoggedChange[]; length: number }> {
  const changes: LoggedChange[] = [];
  let length = 0;
  for (const batch of batchesOf(writes, VALUES_PER_QUERY)) {
    if (length > MAX_PAGE_CHARS) break;
    const keys = batch.map(({ key }) => key);
    const earlier = yield* versionsAt(session, keys, seq - 1);
    const written = yield* versionsAt(session, keys, seq);
    for (const write of batch) {
      // A sweep shows the value that it removed, though that had expired.
      const oldVersion = presentAt(earlier.get(write.key), isSweep(write) ? 0 : at);
      const newVersion = presentAt(written.get(write.key), 0);
      length += (oldVersion?.value?.length ?? 0) + (newVersion?.value?.length ?? 0);
      changes.push({
        ...toLoggedChange(write),
        ...(oldVersion && { old_value: parseValue(oldVersion) as Json, old_agent: oldVersion.agent }),
        ...(newVersion && { new_value: parseValue(newVersion) as Json }),
      });
    }
  }
  return { changes, length };
}

/** The versions of the matching commits, newest first, with one more than `limit` if there is one. */
function* matchingCommits(session: Session, head: Head, options: LogOptions, limit: number): Program<number[]> {
  const { key, prefixes = [], agent, since, before = head.seq + 1 } = options;
  const lastOlder = since === undefined ? 0 : yield* lastOpBefore(session, since);
  const filter = { after: Math.max(head.floor, options.after ?? 0, lastOlder), before, agent, limit: limit + 1 };
  if (key === undefined && prefixes.length === 0) return yield* latestCommits(session, filter);
  const found = [key === undefined ? [] : yield* latestCommitsOfKey(session, checkKey(key), filter)];
  for (const prefix of prefixes) found.push(yield* latestCommitsUnder(session, checkPrefix(prefix), filter));
  return [...new Set(found.flat())].sort((a, b) => b - a);
}

export function* readLogPage(session: Session, head: Head, options: LogOptions): Program<LogPage> {
  const { key, prefixes = [], limit = 20, withValues = true } = options;
  const isWanted = (write: HistoryWrite): boolean =>
    (key === undefined && prefixes.length === 0) ||
    write.key === key ||
    prefixes.some((prefix) => write.key.startsWith(prefix));
  const matching = yield* matchingCommits(session, head, options, limit);

  const commits: LoggedCommit[] = [];
  let pageLength = 0;
  for (const op of yield* opHeaders(session, matching.slice(0, limit))) {
    if (pageLength > MAX_PAGE_CHARS) break;
    const writes = (yield* writesBetween(session, op.seq, op.seq)).filter(isWanted);
    const listed = writes.slice(0, MAX_CHANGES_PER_COMMIT);
    const { changes, length } = withValues
      ? yield* changesWithValues(session, op, listed)
      : { changes: listed.map(toLoggedChange), length: 0 };
    pageLength += length;
    commits.push({
      op: opId(op.seq),
      version: op.seq,
      kind: op.kind as LoggedCommit["kind"],
      agent: op.agent,
      at: new Date(op.at).toISOString(),
      ...(op.retracted_by !== null && { retracted_by: opId(op.retracted_by) }),
      change_count: writes.length,
      changes,
    });
  }
  const next_before = commits.length < matching.length ? (commits.at(-1)?.version ?? null) : null;
  return { commits, next_before, pruned_through: head.floor };
}
