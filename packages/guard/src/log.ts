// The log of who changed which lines, and of what the guard merged, refused and saw lost.
import { isWithin, realPath } from "./disk.js";
import { withFileError } from "./errors.js";
import type { Agent } from "./events.js";
import { contentInCommit, findRepositoryRoot } from "./git.js";
import type { GuardParts } from "./hooks/context.js";
import { type Content, changedLines, type NumberedLine } from "./rule/content.js";
import { type ContentId, type LogRecord, Records } from "./store/records.js";
import { MAX_AGE_MS } from "./store/store.js";

export interface LogEntry {
  /** An ISO time. */
  readonly at: string;
  readonly kind: LogRecord["kind"];
  readonly path: string;
  /** Who made the call. It is `null` for a change that no agent's hook recorded, such as a person's. */
  readonly agent: Agent | null;
  /** For a change, its lines. Otherwise, the lines of the work that was merged, protected or lost. */
  readonly added: readonly NumberedLine[];
  readonly removed: readonly NumberedLine[];
  /** The authors of the work that was merged, protected or lost, as far as hooks recorded them. */
  readonly authors?: readonly Agent[];
  readonly reason?: string | undefined;
  /** For a loss, the id that `restore` takes. */
  readonly id?: string | undefined;
}

/** A change that no agent's hook recorded. Its time is that of the next change, by which it was noticed. */
interface UnrecordedChange {
  readonly kind: "change";
  readonly at: number;
  readonly path: string;
  readonly agent: null;
  readonly before: ContentId;
  readonly after: ContentId;
  readonly commit?: undefined;
}

/** An entry of the log, before the lines of a change have been worked out. */
export type LogEvent = LogRecord | UnrecordedChange;

export interface LogQuery {
  /** A file, or a folder for all the files in it. */
  readonly path: string;
  /** Milliseconds since 1970. */
  readonly since?: number | undefined;
  /** The number of changes to return, the latest ones. Merges, refusals and losses are all returned. */
  readonly limit: number;
}

/** The entries, oldest first, and how many earlier changes were left out. */
export function readLog(query: LogQuery, { store, clock }: GuardParts): { entries: LogEntry[]; omitted: number } {
  withFileError("read", "the guard's store", () => store.open());
  const records = new Records(store);
  const folder = realPath(query.path);
  const start = Math.max(query.since ?? 0, clock.now() - MAX_AGE_MS);
  const matching = records.logBetween(start, clock.now()).filter(({ path }) => isWithin(folder, path));
  const omitted = Math.max(0, matching.filter((record) => "after" in record).length - query.limit);

  let changesPassed = 0;
  const events = withUnrecordedChanges(matching).filter((event) => {
    if ("work" in event) return true;
    const isShown = changesPassed >= omitted;
    if (event.agent !== null) changesPassed++;
    return isShown;
  });
  return { entries: events.map((event) => toLogEntry(event, records)), omitted };
}

/** Where a change does not start from the last one's result, this puts someone else's change before it. */
export function withUnrecordedChanges(records: readonly LogRecord[]): LogEvent[] {
  const lastContent = new Map<string, ContentId>();
  return records.flatMap((record): LogEvent[] => {
    if ("work" in record) return [record];
    const { at, path, before, after } = record;
    const previous = lastContent.get(path);
    lastContent.set(path, after);
    if (previous === undefined || before === undefined || previous === before) return [record];
    return [{ at, kind: "change", path, agent: null, before: previous, after: before }, record];
  });
}

/** An event with its lines. A change has none once the copies of its file have aged out. */
export function toLogEntry(event: LogEvent, records: Records): LogEntry {
  const { kind, path, agent } = event;
  const at = new Date(event.at).toISOString();
  if ("work" in event)
    return { at, kind, path, agent, ...event.work, authors: event.authors, reason: event.reason, id: event.copy };
  const before = event.before === undefined ? committedContent(path, event.commit) : records.loadContent(event.before);
  const after = records.loadContent(event.after);
  const lines = before === undefined || after === undefined ? { added: [], removed: [] } : changedLines(before, after);
  return { at, kind, path, agent, ...lines };
}

function committedContent(path: string, commit: string | undefined): Content {
  const root = findRepositoryRoot(path);
  return root === undefined || commit === undefined ? null : contentInCommit(root, commit, path);
}
