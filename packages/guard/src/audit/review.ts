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
import { type Excerpt, excerptOf } from "./repair.js";
import type { CallStep } from "./steps.js";

/** A line that no call has shown for this long may have been removed by a person in the meantime. */
export const MAX_UNCONFIRMED_MS = 2 * 3_600_000;
/** A shorter line turns up inside other text by chance, so it has to end a line there. */
const MIN_SEARCHED_CHARS = 12;
/** Read tools cut very long lines short. */
const COMPARED_CHARS = 500;

const MAX_COMMAND_CHARS = 200;

/** Why a finding is only a suspect. */
export type Doubt =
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

export interface Finding {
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
  readonly excerpt: Excerpt;
  doubt: Doubt | undefined;
}

interface Group {
  readonly author: Authorship | undefined;
  readonly added: NumberedLine[];
  readonly removed: NumberedLine[];
}

export function review(overwrite: Overwrite, history: GitHistory): Finding[] {
  const { path, file, actor, step, next } = overwrite;
  const current = file.text;
  const look = file.looks.get(actor);
  if (!current || look?.text === current) return [];

  const whole = look?.text === undefined ? undefined : wholeView(look.text);
  const glimpses = actor.shown.filter(({ at, paths }) => at >= (look?.textAt ?? -1) && paths.includes(path));
  const glimpsed = glimpses.map(({ text }) => text).join("\n");
  const view = glimpsed === "" ? whole : viewAfterOutput(whole, current, glimpsed);
  const committed = (): string => linesNotAtRisk(overwrite, history);
  const verdict = judge({ path, view, current, next, committed, mode: "review" });
  if (verdict.kind === "pass") return [];

  const known = `${look?.text ?? ""}\n${glimpsed}`;
  return groupByAuthor(file, verdict.work.added, verdict.work.removed).flatMap((group): Finding[] => {
    const { author } = group;
    if (author ? isSameAgent(author.agent, step.agent) : actor.ranGitAt >= (look?.firstAt ?? 0)) return [];
    const unseen = tellingLines(group, overwrite, known);
    const revived = author && file.complete && typeof next === "string" ? group.removed : [];
    if (unseen.length === 0 && (revived.length === 0 || group.added.length > 0)) return [];
    const doubts = unseen.map((line) => doubtAbout(line, overwrite, history));
    if (unseen.length === 0) doubts.push(...revived.map(({ text }) => doubtAboutRemoval(text, overwrite, history)));
    return [
      {
        path,
        lines: group.added.map(({ text }) => detached(text)),
        revived: revived.map(({ text }) => detached(text)),
        author,
        agent: step.agent,
        transcript: actor.transcript.path,
        at: step.at,
        deleted: next === null,
        command:
          step.call.kind === "command"
            ? detached(truncate(step.call.command.trim().split("\n", 1)[0] ?? "", MAX_COMMAND_CHARS))
            : null,
        excerpt: excerptOf(view, current, group.added),
        doubt: doubts.includes(undefined) ? undefined : doubts[0],
      },
    ];
  });
}

/** A slice of a string keeps all of that string in memory, and findings are kept to the end. */
function detached(text: string): string {
  return structuredClone(text);
}

/** It stands in for HEAD in the rule: an unread line is at risk only if it is not among these. */
function linesNotAtRisk({ path, file, actor, step }: Overwrite, history: GitHistory): string {
  const head = history.committedAt(path, step.startedAt);
  const inHead = new Set(typeof head === "string" ? fingerprintsOf(head) : []);
  const firstLookAt = file.looks.get(actor)?.firstAt ?? Number.POSITIVE_INFINITY;
  // A line with no author may be a build's, or from the agent's own script.
  const tellsPersonsWork = typeof head === "string" && actor.ranUnknownAt < 0;
  const isAtRisk = (line: string): boolean => {
    const author = file.authorOf(line);
    if (author === undefined) return tellsPersonsWork && !inHead.has(fingerprintOf(line));
    return author.at > firstLookAt || !inHead.has(fingerprintOf(line));
  };
  return linesOf(file.text)
    .filter((line) => !isAtRisk(line))
    .join("");
}

/** A line of punctuation goes with the line before it. */
function groupByAuthor(file: KnownFile, added: readonly NumberedLine[], removed: readonly NumberedLine[]): Group[] {
  const groups = new Map<string, Group>();
  const groupOf = ({ text }: NumberedLine): Group => {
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
function tellingLines({ author, added }: Group, { file, next }: Overwrite, known: string): string[] {
  const knownLines = new Set(fingerprintsOf(known));
  const isKnown = (line: string): boolean =>
    knownLines.has(fingerprintOf(line)) ||
    (!author && line.length > COMPARED_CHARS && known.includes(line.slice(0, COMPARED_CHARS)));
  // What an edit shows of an unknown file can be a part of a line.
  const mayBeKept = (line: string): boolean => !file.complete && Boolean(next?.includes(line.trim()));
  return added.map(({ text }) => text).filter((line) => !isTrivial(line) && !isKnown(line) && !mayBeKept(line));
}

function doubtAbout(line: string, overwrite: Overwrite, history: GitHistory): Doubt | undefined {
  const { file, actor, gitCommittedAt } = overwrite;
  const author = file.authorOf(line);
  if (author === undefined || author.guessed) return "unknown_author";
  if (actor.shown.some(({ at, text }) => at >= author.at && mentions(text, line.trim()))) return "may_have_seen";
  // Git's history may no longer have the commit, as after a squash or in a worktree that was removed.
  const isOlderThanView = author.at < (file.looks.get(actor)?.firstAt ?? Number.POSITIVE_INFINITY);
  if (isOlderThanView && gitCommittedAt >= author.at) return "may_be_committed";
  return doubtAboutCalls(author, overwrite, history);
}

function doubtAboutRemoval(line: string, overwrite: Overwrite, history: GitHistory): Doubt | undefined {
  const { path, file, actor } = overwrite;
  const author = file.authorOf(line);
  if (author === undefined || author.guessed) return "unknown_author";
  // Any later look at the file may have shown that the line was gone.
  const mayShowRemoval = ({ at, text, paths }: Actor["shown"][number]): boolean =>
    at >= author.at && (paths.includes(path) || mentions(text, line.trim()));
  return actor.shown.some(mayShowRemoval) ? "may_have_seen" : doubtAboutCalls(author, overwrite, history);
}

function doubtAboutCalls(author: Authorship, overwrite: Overwrite, history: GitHistory): Doubt | undefined {
  const { path, file, actor, step, next, uncertain, gitMovedAt } = overwrite;
  if (uncertain || next === undefined) return "result_unknown";
  if (actor.unknownUntil >= author.at) return "may_have_seen";
  if (step.before !== undefined) return undefined;
  if (author.at > step.startedAt) return "order_unknown";
  const knownAt = Math.max(author.at, file.confirmedAt);
  const mayBeGone =
    Math.max(file.doubtedAt, gitMovedAt) > knownAt ||
    step.at - knownAt > MAX_UNCONFIRMED_MS ||
    history.movedBetween(path, knownAt, step.startedAt);
  return mayBeGone ? "may_have_been_gone" : undefined;
}

function mentions(text: string, line: string): boolean {
  if (!text.includes(line)) return false;
  if (line.length >= MIN_SEARCHED_CHARS) return true;
  const endsWithLine = (other: string): boolean =>
    other.endsWith(line) && /(^|[\t:+→-])\s*$/.test(other.slice(0, -line.length));
  return text.split("\n").some((other) => endsWithLine(other.trimEnd()));
}
