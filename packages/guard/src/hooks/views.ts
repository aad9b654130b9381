// Loads and saves the calling agent's views, and tells the rule what is committed.
import { lstatIfExists, readContent } from "../disk.js";
import { isSameAgent } from "../events.js";
import { contentInCommit, findRepositoryRoot, gitFileState, isIgnored } from "../git.js";
import { type Content, isRestyled, isSameContent } from "../rule/content.js";
import { type CommittedLookup, type View, viewAfterChange, wholeView } from "../rule/view.js";
import { type Change, type ContentId, contentIdOf, isAtOrAfter } from "../store/records.js";
import { type Context, currentTimestamp } from "./context.js";

/** A formatter that the user's own hook or editor starts has finished this soon after the agent's write. */
const FORMATTER_DELAY_MS = 15_000;
/** After a write, the agent is warned of changes to the files that it read within this time, up to this many of them. */
const STALE_READ_WINDOW_MS = 15 * 60_000;
const MAX_STALE_READS_CHECKED = 20;

function once<T>(compute: () => T): () => T {
  let result: { value: T } | undefined;
  return () => {
    result ??= { value: compute() };
    return result.value;
  };
}

export function changesByOthers({ records, agent }: Context, path: string): Change[] {
  return records.history(path).filter((change) => !isSameAgent(change.agent, agent));
}

/** An ignored file, or one outside a repository, is nobody's work until another agent's file tool writes it. */
export function committedIfUnversioned(context: Context, path: string, current: Content): Content {
  return changesByOthers(context, path).some(({ via }) => via === "tool") ? null : current;
}

/** What is committed of a file that holds `current` on disk right now. */
export function committedNow(context: Context, path: string, current: Content): CommittedLookup {
  return once(() => {
    const root = findRepositoryRoot(path);
    const state = root === undefined ? "ignored" : gitFileState(root, path);
    if (root === undefined || state === "ignored") return committedIfUnversioned(context, path, current);
    if (state === undefined) return current;
    return state === "untracked" ? null : contentInCommit(root, "HEAD", path);
  });
}

/** What was committed of a file that held `before` until the call changed it. */
export function committedBeforeCall(context: Context, path: string, before: Content, commit = "HEAD"): CommittedLookup {
  return once(() => {
    const root = findRepositoryRoot(path);
    const committed = root === undefined ? null : contentInCommit(root, commit, path);
    if (committed !== null) return committed;
    return root === undefined || isIgnored(root, path) ? committedIfUnversioned(context, path, before) : null;
  });
}

/** The agent's view of a file that holds `current`, with the changes that are its own though no hook saw them. */
export function loadView(context: Context, path: string, current: Content): View | undefined {
  const { records, agent } = context;
  const stored = records.view(agent, path);
  if (stored === undefined) return undefined;
  if (stored.content === contentIdOf(current)) return { content: current, unread: stored.unread };
  const content = records.loadContent(stored.content);
  if (content === undefined) return undefined;
  const view = { content, unread: stored.unread };

  const history = records.history(path);
  if (history.some((change) => isAtOrAfter(change, stored) && !isSameAgent(change.agent, agent))) return view;
  if (stored.isOutput) return wholeView(current);
  const last = history.at(-1);
  const textBeforeFormatter =
    last && isSameAgent(last.agent, agent) ? textIfOnlyRestyled(context, path, last, current) : undefined;
  if (textBeforeFormatter !== undefined)
    return viewAfterChange(view, textBeforeFormatter, current, committedBeforeCall(context, path, textBeforeFormatter));
  // Commands are watched only on recent and uncommitted files. On others, a view goes stale by the agent's own branch switch.
  const isWatched = records.recentFiles(agent).some((file) => file.path === path);
  return isWatched || !isSameContent(committedBeforeCall(context, path, current)(), current) ? view : undefined;
}

/** The text that a change left, if all that has happened since is that a formatter restyled it at once. */
function textIfOnlyRestyled({ records }: Context, path: string, change: Change, current: Content): string | undefined {
  if (typeof current !== "string" || change.after === contentIdOf(current)) return undefined;
  if ((lstatIfExists(path)?.mtimeMs ?? 0) - change.at > FORMATTER_DELAY_MS) return undefined;
  const written = records.loadContent(change.after);
  return typeof written === "string" && isRestyled(written, current) ? written : undefined;
}

/** `isOutput` marks a file that a background command of the agent's writes. If it is absent, the mark stays as it is. */
export function saveView(context: Context, path: string, view: View, isOutput?: boolean): void {
  const { records, agent } = context;
  records.putView(agent, path, {
    ...currentTimestamp(context),
    content: records.saveContent(view.content),
    unread: view.unread,
    isOutput: isOutput ?? records.view(agent, path)?.isOutput,
  });
}

/** Updates the view of a file that the agent was shown all or part of. A hit in a search is no deliberate read. */
export function recordRead(
  context: Context,
  path: string,
  update: (view: View | undefined, current: Content) => View | undefined,
  isDeliberate = true,
): void {
  const current = readContent(path);
  if (current === null) return;
  const before = loadView(context, path, current);
  const after = update(before, current);
  if (after === undefined || after === before) return;
  saveView(context, path, after);
  if (isDeliberate) markAsRecent(context, path, context.clock.now());
}

/** Adds a file to those that are watched around the agent's commands. `readAt` is given if the agent read it. */
export function markAsRecent({ records, agent }: Context, path: string, readAt?: number): void {
  records.addRecentFile(agent, { path, readAt, changedAt: lstatIfExists(path)?.ctimeMs });
}

/** Notes that the agent has been told of this newer content, so that it is not warned of it again. */
export function markAsNotified({ records, agent }: Context, path: string, toldOf: ContentId): void {
  const stored = records.view(agent, path);
  if (stored) records.putView(agent, path, { ...stored, toldOf });
}

/** The files that the agent read recently and that someone has changed since. Each change is returned only once. */
export function takeStaleReads(context: Context, except: readonly string[]): string[] {
  const { records, agent, clock, rule } = context;
  const recentReads = records
    .recentFiles(agent)
    .filter(
      ({ path, readAt }) =>
        readAt !== undefined && clock.now() - readAt < STALE_READ_WINDOW_MS && !except.includes(path),
    );
  return recentReads.slice(-MAX_STALE_READS_CHECKED).flatMap(({ path, changedAt }) => {
    // The warning is only a hint, so an unchanged ctime is enough to spare the hook from reading the file.
    if (lstatIfExists(path)?.ctimeMs === changedAt) return [];
    const stored = records.view(agent, path);
    const current = readContent(path);
    if (stored === undefined || [stored.content, stored.toldOf].includes(contentIdOf(current))) return [];
    const view = loadView(context, path, current);
    markAsNotified(context, path, contentIdOf(current));
    const verdict = rule({ path, view, current, next: undefined, committed: () => current, mode: "refuse" });
    return current === null || verdict.kind === "refuse" ? [path] : [];
  });
}
