// Asks the guard's rule about one overwrite, and decides whether the transcripts establish what it finds.
import { truncate } from "@noclobber/text";
import { type Agent, agentKey, isSameAgent } from "../events.js";
import { linesOf, type NumberedLine } from "../rule/content.js";
import { judge } from "../rule/rule.js";
import { viewAfterOutput, wholeView } from "../rule/view.js";
import type { Actor } from "./actors.js";
import type { Authorship, KnownFile } from "./files.js";
import type { GitHistory } from "./history.js";
import { fingerprintOf, fingerprintsOf, isTrivial } from "./lines.js";
import { extractLostRegion, type LostRegion } from "./repair.js";
import type { CallStep } from "./steps.js";

/** A line that no call has shown for this long may have been removed by a person in the meantime. */
export const MAX_UNCONFIRMED_MS = 2 * 3_600_000;
/** A shorter line turns up inside other text by chance, so it has to end a line there. */
const MIN_SEARCHED_CHARS = 12;
/** Read tools cut very long lines short. */
const COMPARED_CHARS = 500;

const MAX_COMMAND_CHARS = 200;

/** Why a finding is only a suspect. */
export type SuspectReason =
  "unknown_author" | "may_have_seen" | "may_have_been_gone" | "may_be_committed" | "order_unknown" | "result_unknown";

export interface Overwrite {
  readonly path: string;
  readonly file: KnownFile;
  readonly actor: Actor;
  readonly step: CallStep;
  /** The text afterwards. It is `null` for a delete, and `undefined` if the transcript does not tell. */
  readonly next: string | null | undefined;
  /** Whether the call may have done something else than this. */
  readonly uncertain: boolean;
  /** When an agent last ran a git command that moves files, and one that commits them, in the file's repository. */
  readonly gitMovedAt: number;
  readonly gitCommittedAt: number;
}

/** One author's lines that one overwrite dropped. */
export interface AuditFinding {
  readonly path: string;
  readonly lines: readonly string[];
  /** The lines that the author had removed, and that the overwrite brought back. */
  readonly revived: readonly string[];
  readonly author: Authorship | undefined;
  readonly agent: Agent;
  readonly transcript: string;
  readonly at: number;
  readonly deleted: boolean;
  readonly command: string | null;
  readonly region: LostRegion;
  /** Why the transcripts do not establish the loss. It is `undefined` if they do. */
  suspectReason: SuspectReason | undefined;
}

interface AuthorGroup {
  readonly author: Authorship | undefined;
  readonly added: NumberedLine[];
  readonly removed: NumberedLine[];
}

export function reviewOverwrite(overwrite: Overwrite, history: GitHistory): AuditFinding[] {
  const { path, file, actor, step, next } = overwrite;
  const current = file.text;
  const actorView = file.views.get(actor);
  if (!current || actorView?.text === current) return [];

  const lastWholeView = actorView?.text === undefined ? undefined : wholeView(actorView.text);
  const partialReads = actor.shown.filter(({ at, paths }) => at >= (actorView?.textAt ?? -1) && paths.includes(path));
  const partialText = partialReads.map(({ text }) => text).join("\n");
  const view = partialText === "" ? lastWholeView : viewAfterOutput(lastWholeView, current, partialText);
  const committed = (): string => linesNotAtRisk(overwrite, history);
  const verdict = judge({ path, view, current, next, committed, mode: "review" });
  if (verdict.kind === "pass") return [];

  const known = `${actorView?.text ?? ""}\n${partialText}`;
  return groupByAuthor(file, verdict.work.added, verdict.work.removed).flatMap((group): AuditFinding[] => {
    const { author } = group;
    // Lines with no known author may have come from the agent's own git command, such as a pull.
    const isOwnWork = author
      ? isSameAgent(author.agent, step.agent)
      : actor.lastGitCommandAt >= (actorView?.firstReadAt ?? 0);
    if (isOwnWork) return [];
    const unseen = linesUnknownToAgent(group, overwrite, known);
    const revived = author && file.isComplete && typeof next === "string" ? group.removed : [];
    if (unseen.length === 0 && (revived.length === 0 || group.added.length > 0)) return [];
    const reasons = unseen.map((line) => suspectReasonForLine(line, overwrite, history));
    if (unseen.length === 0)
      reasons.push(...revived.map(({ text }) => suspectReasonForRemoval(text, overwrite, history)));
    return [
      {
        path,
        lines: group.added.map(({ text }) => copyString(text)),
        revived: revived.map(({ text }) => copyString(text)),
        author,
        agent: step.agent,
        transcript: actor.transcript.path,
        at: step.at,
        deleted: next === null,
        command: step.call.kind === "command" ? summarizeCommand(step.call.command) : null,
        region: extractLostRegion(view, current, group.added),
        // One line with no reason for doubt is enough to establish the loss.
        suspectReason: reasons.includes(undefined) ? undefined : reasons[0],
      },
    ];
  });
}

function summarizeCommand(command: string): string {
  const [firstLine = ""] = command.trim().split("\n", 1);
  return copyString(truncate(firstLine, MAX_COMMAND_CHARS));
}

/** A slice of a string keeps all of that string in memory, and findings are kept to the end. */
function copyString(text: string): string {
  return structuredClone(text);
}

/** The text that stands in for HEAD in the rule: an unread line is at risk only if it is not in this text. */
function linesNotAtRisk({ path, file, actor, step }: Overwrite, history: GitHistory): string {
  const head = history.committedAt(path, step.startedAt);
  const inHead = new Set(typeof head === "string" ? fingerprintsOf(head) : []);
  const firstReadAt = file.views.get(actor)?.firstReadAt ?? Number.POSITIVE_INFINITY;
  // A line with no author may be a build's, or from the agent's own script.
  const canDetectPersonsWork = typeof head === "string" && actor.lastUnknownCommandAt < 0;
  const isAtRisk = (line: string): boolean => {
    const author = file.authorOf(line);
    if (author === undefined) return canDetectPersonsWork && !inHead.has(fingerprintOf(line));
    return author.at > firstReadAt || !inHead.has(fingerprintOf(line));
  };
  return linesOf(file.text)
    .filter((line) => !isAtRisk(line))
    .join("");
}

/** Groups lines by who wrote or removed them. A line of punctuation goes with the line before it. */
function groupByAuthor(
  file: KnownFile,
  added: readonly NumberedLine[],
  removed: readonly NumberedLine[],
): AuthorGroup[] {
  const groups = new Map<string, AuthorGroup>();
  const groupOf = ({ text }: NumberedLine): AuthorGroup => {
    const author = file.authorOf(text);
    const key = author ? agentKey(author.agent) : "";
    const group = groups.get(key) ?? { author, added: [], removed: [] };
    groups.set(key, group);
    return group;
  };
  let owner = added.find(({ text }) => !isTrivial(text));
  for (const line of added) {
    if (!isTrivial(line.text)) owner = line;
    if (owner) groupOf(owner).added.push(line);
  }
  for (const line of removed) if (!isTrivial(line.text)) groupOf(line).removed.push(line);
  return [...groups.values()];
}

/** The dropped lines that prove something: those that the agent did not know from anywhere in the file. */
function linesUnknownToAgent({ author, added }: AuthorGroup, { file, next }: Overwrite, known: string): string[] {
  const knownLines = new Set(fingerprintsOf(known));
  const isKnown = (line: string): boolean =>
    knownLines.has(fingerprintOf(line)) ||
    (!author && line.length > COMPARED_CHARS && known.includes(line.slice(0, COMPARED_CHARS)));
  // What an edit shows of an unknown file can be a part of a line.
  const mayBeKept = (line: string): boolean => !file.isComplete && Boolean(next?.includes(line.trim()));
  return added.map(({ text }) => text).filter((line) => !isTrivial(line) && !isKnown(line) && !mayBeKept(line));
}

function suspectReasonForLine(line: string, overwrite: Overwrite, history: GitHistory): SuspectReason | undefined {
  const { file, actor, gitCommittedAt } = overwrite;
  const author = file.authorOf(line);
  if (author === undefined || author.guessed) return "unknown_author";
  if (actor.shown.some(({ at, text }) => at >= author.at && mentions(text, line.trim()))) return "may_have_seen";
  // Git's history may no longer have the commit, as after a squash or in a worktree that was removed.
  const isOlderThanView = author.at < (file.views.get(actor)?.firstReadAt ?? Number.POSITIVE_INFINITY);
  if (isOlderThanView && gitCommittedAt >= author.at) return "may_be_committed";
  return suspectReasonForCalls(author, overwrite, history);
}

function suspectReasonForRemoval(line: string, overwrite: Overwrite, history: GitHistory): SuspectReason | undefined {
  const { path, file, actor } = overwrite;
  const author = file.authorOf(line);
  if (author === undefined || author.guessed) return "unknown_author";
  // Any later look at the file may have shown that the line was gone.
  const mayShowRemoval = ({ at, text, paths }: Actor["shown"][number]): boolean =>
    at >= author.at && (paths.includes(path) || mentions(text, line.trim()));
  return actor.shown.some(mayShowRemoval) ? "may_have_seen" : suspectReasonForCalls(author, overwrite, history);
}

/** Why the calls themselves leave it open whether this overwrite dropped the author's work, if they do. */
function suspectReasonForCalls(
  author: Authorship,
  overwrite: Overwrite,
  history: GitHistory,
): SuspectReason | undefined {
  const { path, file, actor, step, next, uncertain, gitMovedAt } = overwrite;
  if (uncertain || next === undefined) return "result_unknown";
  if (actor.unknownUntil >= author.at) return "may_have_seen";
  if (step.before !== undefined) return undefined;
  if (author.at > step.startedAt) return "order_unknown";
  const knownAt = Math.max(author.at, file.confirmedAt);
  const mayBeGone =
    Math.max(file.mayHaveChangedAt, gitMovedAt) > knownAt ||
    step.at - knownAt > MAX_UNCONFIRMED_MS ||
    history.movedBetween(path, knownAt, step.startedAt);
  return mayBeGone ? "may_have_been_gone" : undefined;
}

function mentions(text: string, line: string): boolean {
  if (!text.includes(line)) return false;
  if (line.length >= MIN_SEARCHED_CHARS) return true;
  const endsWithLine = (textLine: string): boolean =>
    textLine.endsWith(line) && /(^|[\t:+→-])\s*$/.test(textLine.slice(0, -line.length));
  return text.split("\n").some((textLine) => endsWithLine(textLine.trimEnd()));
}
