// A finding is someone else's work that a call puts at risk. This file finds out whose it is, and writes it to the log.
import { type Agent, agentKey } from "../events.js";
import { type Content, countLines, isHashOnly, linesOf, withoutSpace } from "../rule/content.js";
import type { RuleInput, Work } from "../rule/rule.js";
import type { View } from "../rule/view.js";
import { type Change, contentIdOf, type LogReason } from "../store/records.js";
import type { Context } from "./context.js";
import type { Finding, Loss, Refusal } from "./messages.js";
import { changesByOthers } from "./views.js";

/** Finding an author means comparing two texts for each change, so a large file has fewer of its changes examined. */
const MAX_CHARS_EXAMINED = 2 ** 21;
/** A message names only a few authors, so it looks no further back than this. */
const MAX_CHANGES_CREDITED = 20;
const MAX_LINES_LOGGED = 100;

/** The part of some work that one change made. It is `undefined` if the change made none of it. */
export function workMadeBy({ records }: Context, change: Change, work: Work): Work | undefined {
  const before = countLines(records.loadContent(change.before) ?? null);
  const after = countLines(records.loadContent(change.after) ?? null);
  const gain = (text: string): number => (after.get(withoutSpace(text)) ?? 0) - (before.get(withoutSpace(text)) ?? 0);
  const added = work.added.filter(({ text }) => gain(text) > 0);
  // A change from the committed text has no copy of that text, so any line that it lacks may be one that it removed.
  const removed = work.removed.filter(({ text }) => (change.before === undefined ? gain(text) === 0 : gain(text) < 0));
  return added.length + removed.length > 0 ? { added, removed } : undefined;
}

/** As many of the latest changes to a file as a hook has time to examine. */
export function latestWithinBudget(changes: readonly Change[], current: Content): Change[] {
  const charsPerChange = typeof current === "string" ? current.length + 1 : 1;
  return changes.slice(-Math.ceil(MAX_CHARS_EXAMINED / charsPerChange));
}

export function distinctAgents(changes: readonly Change[]): Agent[] {
  return [...new Map(changes.map(({ agent }) => [agentKey(agent), agent])).values()];
}

/** Finds the agents whose changes made some work in a file. */
export function attributeWork(context: Context, path: string, current: Content, work: Work): Finding {
  const isAuthor = (change: Change): boolean =>
    isHashOnly(current) ? change.after === contentIdOf(current) : workMadeBy(context, change, work) !== undefined;
  const changes = latestWithinBudget(changesByOthers(context, path).slice(-MAX_CHANGES_CREDITED), current);
  return { path, work, authors: distinctAgents(changes.filter(isAuthor)) };
}

export interface LoggedFinding extends Finding {
  readonly reason?: LogReason;
  /** For a loss, the id that `restore` takes. */
  readonly copy?: string | undefined;
}

export function logFinding(
  { records, agent, clock }: Context,
  kind: "merge" | "refusal" | "loss",
  finding: LoggedFinding,
): void {
  const { added, removed } = finding.work;
  const work = { added: added.slice(0, MAX_LINES_LOGGED), removed: removed.slice(0, MAX_LINES_LOGGED) };
  records.log({ ...finding, work, kind, agent, at: clock.now() });
}

/** Asks the rule about a change that cannot be merged, and returns its refusal, if any. */
export function findRefusal(context: Context, input: RuleInput): Refusal | undefined {
  const verdict = context.rule(input);
  if (verdict.kind !== "refuse") return undefined;
  return { ...attributeWork(context, input.path, input.current, verdict.work), reason: verdict.reason };
}

/** Logs that work is gone from a file which held `before`, and keeps a copy to restore. */
export function recordLoss(context: Context, finding: Finding, view: View | undefined, before: Content): Loss {
  const { records } = context;
  const { path, work, authors } = finding;
  const lost = new Set(work.added.map(({ number }) => number));
  const withoutLost = linesOf(before).filter((_line, index) => !lost.has(index + 1));
  const base = view !== undefined && work.removed.length > 0 ? view.content : withoutLost.join("");
  const copy =
    typeof before === "string"
      ? records.addCopy({ path, content: records.saveContent(before), base: records.saveContent(base) })
      : undefined;
  const loss = { path, work, authors, copy };
  logFinding(context, "loss", loss);
  return loss;
}
