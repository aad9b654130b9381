// The hook after a file tool. It finds out what the call really did, since that is not always what was checked.
import { contentOfText, readContent } from "../disk.js";
import { type ChangeCall, type Decision, isSameAgent } from "../events.js";
import { type Content, withoutSpace } from "../rule/content.js";
import { type View, viewAfterChange, viewWithCommitted, wholeView } from "../rule/view.js";
import { type Change, contentIdOf, isAtOrAfter, type Timestamp } from "../store/records.js";
import { type Context, currentTimestamp } from "./context.js";
import { type PendingFile, type PendingFileCall, toPendingFile } from "./file-checks.js";
import { type PlannedFile, planFiles, touchedPaths, withRealPaths } from "./file-plan.js";
import { findRefusal, recordLoss } from "./findings.js";
import { acquireLeases, releaseLeases } from "./locking.js";
import * as messages from "./messages.js";
import { committedBeforeCall, loadView, markAsNotified, markAsRecent, saveView, takeStaleReads } from "./views.js";

export async function afterFileCall(context: Context, call: ChangeCall): Promise<Decision> {
  const { records, agent, callId, cwd } = context;
  const changes = withRealPaths(call.changes);
  const paths = touchedPaths(changes);
  try {
    // The lease may have run out, as it does while the user is asked for permission.
    await acquireLeases(context, paths, context.leaseMs);
    const pending = records.pendingCall<PendingFileCall>(agent, callId);
    if (!pending && paths.some((path) => isAlreadyRecorded(context, path))) return {};
    let writes = pending?.writes ?? [];
    if (!pending && !call.failed) writes = planFiles(changes).map((file) => reconstructPendingFile(context, file));
    // A moved file takes its view along, so the views are loaded before any is changed.
    const movedViews = writes.map(({ movedFrom }) => {
      const source = writes.find(({ path }) => path === movedFrom);
      return source && loadMovedView(context, source);
    });
    const notices = writes.map((write, index) =>
      reviewWrite(context, call, write, pending?.started, movedViews[index]),
    );
    records.removePendingCall(agent, callId);
    const staleReads = call.failed ? [] : takeStaleReads(context, paths);
    if (staleReads.length > 0) notices.push(messages.staleReadsMessage(staleReads, cwd));
    return { notice: messages.joinNotices(notices) };
  } finally {
    releaseLeases(context, paths);
  }
}

/** Whether another hook has dealt with this very call. */
function isAlreadyRecorded({ records, agent, callId }: Context, path: string): boolean {
  const last = records.history(path).at(-1);
  return last?.call === callId && isSameAgent(last.agent, agent) && last.after === contentIdOf(readContent(path));
}

/**
 * Stands in for the pending record of a call whose first hook was killed. It assumes that the file held what the guard
 * last knew it to hold.
 */
function reconstructPendingFile(context: Context, file: PlannedFile): PendingFile {
  const { records, agent } = context;
  const pending = toPendingFile(context, file.action === "edit" ? { ...file, next: undefined } : file);
  const last = records.history(file.path).at(-1);
  const view = records.view(agent, file.path);
  if (view && (!last || isAtOrAfter(view, last))) return { ...pending, before: view.content };
  // Another agent's hook may have found this write on disk, and taken it for its own formatter's.
  const isMisattributed = last && last.after === pending.intended && !isSameAgent(last.agent, agent);
  return { ...pending, before: (isMisattributed ? last.before : last?.after) ?? pending.before };
}

/** The agent's view of a file that a call moved, and what that file held. */
interface MovedView {
  readonly view: View | undefined;
  readonly content: Content;
}

function loadMovedView(context: Context, source: PendingFile): MovedView | undefined {
  const content = context.records.loadContent(source.before);
  if (content === undefined) return undefined;
  const committed = committedBeforeCall(context, source.path, content)();
  return { view: viewWithCommitted(loadView(context, source.path, content), content, committed), content };
}

/** What a call really did to one file. */
interface Outcome {
  readonly before: Content;
  readonly after: Content;
  /** Whether this is the file's latest change, and its history does not have it yet. */
  readonly isNew: boolean;
}

/** The outcome of a whole write by a tool that says what it replaced. That holds whatever has happened to the file since. */
function reportedOutcome(
  { records }: Context,
  call: ChangeCall,
  write: PendingFile,
  last: Change | undefined,
): Outcome | undefined {
  const [change] = call.changes;
  if (!call.replaced || call.failed || change?.kind !== "write") return undefined;
  const checked = records.loadContent(write.before);
  const isAsChecked = typeof checked === "string" && withoutSpace(checked) === withoutSpace(call.replaced);
  const onDisk = readContent(write.path);
  const after = [write.expected, write.intended].includes(contentIdOf(onDisk)) ? onDisk : contentOfText(change.text);
  return {
    before: isAsChecked ? checked : contentOfText(call.replaced),
    after,
    isNew: last?.after !== contentIdOf(onDisk),
  };
}

/** The outcome as the disk and the file's history tell it. It is `undefined` if they show no trace of the call. */
function observedOutcome(
  { records, agent, callId }: Context,
  write: PendingFile,
  changesDuringCall: readonly Change[],
): Outcome | undefined {
  // An agent that was waiting may have recorded this write already, and gone on to make its own.
  const recorded = changesDuringCall.find((change) => change.call === callId && isSameAgent(change.agent, agent));
  const latest = changesDuringCall.at(-1);
  const lastKnown = latest ? latest.after : write.before;
  const before = records.loadContent(recorded ? recorded.before : lastKnown);
  const after = recorded ? records.loadContent(recorded.after) : readContent(write.path);
  if (before === undefined || after === undefined) return undefined;
  const isUnchanged = contentIdOf(after) === contentIdOf(before);
  if (isUnchanged && contentIdOf(after) !== write.expected) return undefined;
  return { before, after, isNew: !recorded && !isUnchanged };
}

/** Checks what a call did to one file, and records it. Returns what the model should hear. */
function reviewWrite(
  context: Context,
  call: ChangeCall,
  write: PendingFile,
  started: Timestamp | undefined,
  movedView: MovedView | undefined,
): string | undefined {
  const { records, agent, cwd } = context;
  const { path, action, expected, intended, quoted } = write;
  const history = records.history(path);
  const changesDuringCall = history.filter((change) => started !== undefined && isAtOrAfter(change, started));
  const outcome =
    reportedOutcome(context, call, write, history.at(-1)) ?? observedOutcome(context, write, changesDuringCall);
  if (outcome === undefined) {
    const isContested = started === undefined || changesDuringCall.some((change) => !isSameAgent(change.agent, agent));
    return isContested && !call.failed && action === "replace" ? messages.overwrittenMessage(path, cwd) : undefined;
  }

  const { before, after } = outcome;
  const view = loadView(context, path, before);
  const committed = committedBeforeCall(context, path, before);
  const wentAsChecked =
    started !== undefined && contentIdOf(before) === write.before && contentIdOf(after) === expected;
  const wasMatchedLoosely = action === "edit" && started !== undefined && expected === undefined && quoted.length > 0;
  const needsReview = action === "replace" ? !wentAsChecked : wasMatchedLoosely;
  const ruleInput = { path, view, current: before, next: after, committed, quoted, mode: "review" } as const;
  const dropped = needsReview ? findRefusal(context, ruleInput) : undefined;
  const loss = dropped && recordLoss(context, dropped, view, before);

  if (outcome.isNew) {
    if (!history.some(({ via }) => via === "tool")) records.addWrittenFile(path);
    recordChange(context, write, outcome, loss !== undefined);
  }
  // After a merge the agent knows only the text that it meant to write, and not the lines that were merged in.
  const believed = intended === expected ? after : (records.loadContent(intended) ?? after);
  let updated = wholeView(believed);
  if (movedView) updated = viewAfterChange(movedView.view, movedView.content, after, () => null);
  else if (action === "edit") updated = viewAfterChange(view, before, after, committed);
  saveView(context, path, updated, false);
  if (intended !== expected) markAsNotified(context, path, contentIdOf(after));
  markAsRecent(context, path);
  return loss ? messages.lossMessage([loss], cwd) : write.notice;
}

function recordChange(context: Context, write: PendingFile, outcome: Outcome, dropped: boolean): void {
  const { records, agent, callId } = context;
  const { path, action, expected, intended } = write;
  const before = records.saveContent(outcome.before);
  const after = records.saveContent(outcome.after);
  const change = {
    ...currentTimestamp(context),
    agent,
    call: callId,
    via: "tool",
    dropped: dropped || undefined,
  } as const;
  // If something else, such as a formatter, changed the file within the call, the write itself is a step of its own.
  const hasTwoSteps = action === "replace" && expected !== undefined && after !== expected && after !== intended;
  if (hasTwoSteps) records.addChange(path, { ...change, before, after: expected });
  records.addChange(path, { ...change, before: hasTwoSteps ? expected : before, after });
}
