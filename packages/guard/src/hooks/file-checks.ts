// The hook before a file tool: a write, an edit, or a patch.
import type { ChangeCall, Decision, FileChange } from "../events.js";
import { withoutSpace } from "../rule/content.js";
import type { ContentId } from "../store/records.js";
import { type Context, currentTimestamp } from "./context.js";
import { type PlannedFile, planFiles, touchedPaths, withRealPaths } from "./file-plan.js";
import { attributeWork, findRefusal, logFinding } from "./findings.js";
import { acquireLeases, MAX_WAIT_MS, type PendingWrites, releaseLeases } from "./locking.js";
import * as messages from "./messages.js";
import { committedNow, loadView } from "./views.js";

/** One file of a call, as the hook before the call stores it for the hook after it. */
export interface PendingFile extends Pick<PlannedFile, "path" | "action" | "quoted" | "movedFrom"> {
  readonly before: ContentId;
  /** What should be on disk afterwards. */
  readonly expected?: ContentId | undefined;
  /** What the model believes that it wrote. It differs from `expected` after a merge. */
  readonly intended?: ContentId | undefined;
  /** What to tell the model if the call goes as expected. */
  readonly notice?: string | undefined;
}

export interface PendingFileCall extends PendingWrites {
  readonly writes: readonly PendingFile[];
}

export async function beforeFileCall(context: Context, call: ChangeCall): Promise<Decision> {
  const changes = withRealPaths(call.changes);
  const paths = touchedPaths(changes);
  const blocked = await acquireLeases(context, paths, MAX_WAIT_MS);
  if (blocked) return { refusal: messages.busyMessage(blocked.path, blocked.holder.agent, context.cwd) };
  let keepsLeases = false;
  try {
    const files = planFiles(changes);
    const mayMerge = context.merge && call.rewritable === true && changes.length === 1;
    const decision = checkFiles(context, files, mayMerge);
    // An edit that does not match will most likely fail, and two of the clients then run no hook that could release
    // its leases.
    const willFail = files.some(
      ({ next, quoted, current }) =>
        next === undefined && quoted.length > 0 && typeof current === "string" && !matchesLoosely(current, quoted),
    );
    keepsLeases = decision.refusal === undefined && !willFail;
    return decision;
  } finally {
    if (!keepsLeases) releaseLeases(context, paths);
  }
}

function matchesLoosely(text: string, quoted: readonly string[]): boolean {
  const squeezed = withoutSpace(text);
  return quoted.every((part) => squeezed.includes(withoutSpace(part)));
}

/** Asks the rule about each file. Unless it refuses one, this stores the pending call. */
function checkFiles(context: Context, files: readonly PlannedFile[], mayMerge: boolean): Decision {
  const { records, cwd } = context;
  const refusals: messages.Refusal[] = [];
  const writes: PendingFile[] = [];
  let merged: string | undefined;
  for (const file of files) {
    const { path, current, next } = file;
    let notice: string | undefined;
    if (file.action === "replace") {
      const view = loadView(context, path, current);
      const committed = committedNow(context, path, current);
      const verdict = context.rule({ path, view, current, next, committed, mode: mayMerge ? "merge" : "refuse" });
      if (verdict.kind === "refuse")
        refusals.push({ ...attributeWork(context, path, current, verdict.work), reason: verdict.reason });
      else if (verdict.kind === "merge") {
        const finding = attributeWork(context, path, current, verdict.work);
        logFinding(context, "merge", finding);
        merged = verdict.text;
        notice = messages.mergeMessage(finding, cwd);
      } else if (current === null && next !== null && view?.content) notice = messages.recreatedMessage(path, cwd);
    }
    if (refusals.length === 0) writes.push({ ...toPendingFile(context, file, merged), notice });
  }
  for (const refusal of refusals) logFinding(context, "refusal", refusal);
  if (refusals.length > 0) return { refusal: messages.refusalMessage(refusals, cwd) };
  const pending: PendingFileCall = { started: currentTimestamp(context), via: "tool", writes };
  records.putPendingCall(context.agent, context.callId, pending);
  return merged === undefined ? {} : { merged };
}

/** Saves a planned file's contents in the store, and names them by their ids. */
export function toPendingFile(
  { records }: Context,
  { current, next, ...file }: PlannedFile,
  merged?: string,
): PendingFile {
  const intended = next === undefined ? undefined : records.saveContent(next);
  return {
    ...file,
    before: records.saveContent(current),
    intended,
    expected: merged === undefined ? intended : records.saveContent(merged),
  };
}

/** Tells the model what is in the way of changes that its client rejected. */
export function explainRejection(context: Context, changes: readonly FileChange[]): Decision {
  const refusals = planFiles(withRealPaths(changes)).flatMap(({ path, current, next, action }) => {
    const view = loadView(context, path, current);
    const committed = committedNow(context, path, current);
    return (
      findRefusal(context, {
        path,
        view,
        current,
        next: action === "edit" ? undefined : next,
        committed,
        mode: "refuse",
      }) ?? []
    );
  });
  for (const refusal of refusals) logFinding(context, "refusal", refusal);
  return refusals.length > 0 ? { notice: messages.refusalMessage(refusals, context.cwd) } : {};
}
