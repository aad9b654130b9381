// Every sentence that the guard says to a model. Names and lines are quoted, so that they stay text.
import { relative } from "node:path";
import { errorMessage } from "@noclobber/errors";
import { escapeControls, pluralize, shellQuote, truncate } from "@noclobber/text";
import { isWithin } from "../disk.js";
import type { Agent } from "../events.js";
import type { NumberedLine } from "../rule/content.js";
import type { RefusalReason, Work } from "../rule/rule.js";
import type { Discard } from "../shell/effects.js";

/** Claude Code cuts a hook's text at 10,000 characters. These limits keep a message below that. */
export const MAX_FILES_SHOWN = 4;
const MAX_LINES_SHOWN = 6;
const MAX_LINE_CHARS = 120;
const MAX_PATH_CHARS = 300;
const MAX_AUTHORS_SHOWN = 3;
const MAX_AGENT_NAME_CHARS = 40;
const MAX_FAULT_CHARS = 400;
/** A longer id of a session or a subagent is shown by its last `SHORT_ID_CHARS` characters. */
const MAX_ID_CHARS = 24;
const SHORT_ID_CHARS = 8;
/** Quotes and escapes may make a text this much longer before it is cut again. */
const ESCAPE_ALLOWANCE_CHARS = 20;

/** Someone else's work in one file. With no authors, no agent's hook recorded it. */
export interface Finding {
  readonly path: string;
  readonly work: Work;
  readonly authors: readonly Agent[];
}

export function describeAgent({ client, session, subagent }: Agent): string {
  // The clients' ids differ at their ends: some start with the time.
  const shorten = (id: string): string => escapeControls(id.length > MAX_ID_CHARS ? id.slice(-SHORT_ID_CHARS) : id);
  if (client === "restore") return "noclobber guard restore";
  if (client === "library") return `agent ${escapeControls(truncate(session, MAX_AGENT_NAME_CHARS))}`;
  const parent = `${escapeControls(client)} session ${shorten(session)}`;
  return subagent === undefined ? parent : `${parent}, subagent ${shorten(subagent)}`;
}

function quoteText(text: string, length: number): string {
  return truncate(escapeControls(JSON.stringify(truncate(text, length))), length + ESCAPE_ALLOWANCE_CHARS);
}

function shortPath(path: string, cwd: string): string {
  return isWithin(cwd, path) ? relative(cwd, path) : path;
}

function quotePath(path: string, cwd: string): string {
  return quoteText(shortPath(path, cwd), MAX_PATH_CHARS);
}

function describeAuthors({ authors }: Finding): string {
  if (authors.length === 0) return "someone else (a person, or a program that the guard does not see)";
  return authors.slice(0, MAX_AUTHORS_SHOWN).map(describeAgent).join(" and ");
}

function listLines({ work }: Finding): string[] {
  const list = (verb: string, lines: readonly NumberedLine[]): string[] => [
    ...lines
      .slice(0, MAX_LINES_SHOWN)
      .map(({ number, text }) => `  ${verb} line ${number}: ${quoteText(text, MAX_LINE_CHARS)}`),
    ...(lines.length > MAX_LINES_SHOWN ? [`  and ${pluralize(lines.length - MAX_LINES_SHOWN, "more line")}`] : []),
  ];
  return [...list("added at", work.added), ...list("removed at", work.removed)];
}

const REASONS: Readonly<Record<RefusalReason, string>> = {
  unread: "You have not read this file.",
  partly_read: "You have seen only part of this file.",
  stale: "The file changed after you last read it.",
  overlap: "The file changed after you last read it, in the same place that you are changing.",
  same_change:
    "The file changed after you last read it, and your text makes the same change again. If both changes should count, as with a counter, one would be lost.",
  invalid_json: "The file changed after you last read it, and merging the two changes would not give valid JSON.",
  too_large: "The file changed after you last read it, and it is too large to merge.",
};

const NOT_TEXT_ADVICE =
  "  It is binary or huge. To count as read, look at it with a command that names it, such as ls -l.";

export type Refusal = Finding & { readonly reason: RefusalReason };

export function refusalMessage(findings: readonly Refusal[], cwd: string): string {
  return [
    ...findings
      .slice(0, MAX_FILES_SHOWN)
      .flatMap((finding) => [
        `noclobber refused this call: it would overwrite work in ${quotePath(finding.path, cwd)} by ${describeAuthors(finding)} that you have not seen. ${REASONS[finding.reason]}`,
        ...(listLines(finding).length > 0 ? listLines(finding) : [NOT_TEXT_ADVICE]),
      ]),
    ...(findings.length > MAX_FILES_SHOWN ? ["More files are affected."] : []),
    "Nothing was changed. Read the whole file again, then make your change so that it keeps this work. The same call will be refused until you do.",
  ].join("\n");
}

export function mergeMessage(finding: Finding, cwd: string): string {
  return [
    `noclobber merged your write: ${quotePath(finding.path, cwd)} was changed by ${describeAuthors(finding)} after you last read it. The file now has your text and this work too:`,
    ...listLines(finding),
    "Read the file again before you write all of it again.",
  ].join("\n");
}

/** Work that is gone. `copy` is the id that `restore` takes, which a binary or huge file does not have. */
export type Loss = Finding & { readonly copy: string | undefined };

export function lossMessage(losses: readonly Loss[], cwd: string): string {
  return [
    ...losses
      .slice(0, MAX_FILES_SHOWN)
      .flatMap((loss) => [
        `noclobber: this call destroyed work in ${quotePath(loss.path, cwd)} by ${describeAuthors(loss)} that you had not seen.`,
        ...listLines(loss),
        loss.copy === undefined
          ? "The file is binary or huge, so there is no copy. Tell the user."
          : `Put it back with: noclobber guard restore ${loss.copy}`,
      ]),
    ...(losses.length > MAX_FILES_SHOWN
      ? [`So it did in ${pluralize(losses.length - MAX_FILES_SHOWN, "more file")}, which noclobber guard log lists.`]
      : []),
  ].join("\n");
}

const NARROWER_COMMANDS: Readonly<Record<Discard["subcommand"], string>> = {
  checkout: "git restore",
  switch: "git restore",
  restore: "git restore",
  reset: "git restore --staged --worktree",
  stash: "git stash push",
  clean: "git clean -f",
};

/** `ownPaths` are the files in the command's reach that hold nobody else's work. */
export function discardMessage(
  discard: Discard,
  findings: readonly Finding[],
  ownPaths: readonly string[],
  cwd: string,
): string {
  const verb = discard.subcommand === "stash" ? "take away" : "destroy";
  const ownArguments = ownPaths.map((path) => escapeControls(shellQuote(shortPath(path, cwd)))).join(" ");
  const paths = ownArguments === "" || ownArguments.length > MAX_PATH_CHARS ? "<your files>" : ownArguments;
  return [
    `noclobber refused this command: git ${discard.subcommand} would ${verb} uncommitted work that is not yours.`,
    ...findings
      .slice(0, MAX_FILES_SHOWN)
      .flatMap((finding) => [
        `In ${quotePath(finding.path, cwd)}, by ${describeAuthors(finding)}:`,
        ...listLines(finding),
      ]),
    ...(findings.length > MAX_FILES_SHOWN ? ["More files are affected."] : []),
    `Nothing was changed. Name only your own files: ${NARROWER_COMMANDS[discard.subcommand]} -- ${paths}`,
    "In a file that you share, read it again and undo your own lines with an edit.",
  ].join("\n");
}

export function busyMessage(path: string, holder: Agent, cwd: string): string {
  return `noclobber refused this call: ${describeAgent(holder)} is writing ${quotePath(path, cwd)} right now. Nothing was changed. Read the file again, then retry.`;
}

export function staleReadsMessage(paths: readonly string[], cwd: string): string {
  const names = paths.slice(0, MAX_FILES_SHOWN).map((path) => quotePath(path, cwd));
  return `noclobber: ${names.join(", ")} changed after you read it. If this write relied on that, read it again.`;
}

export function recreatedMessage(path: string, cwd: string): string {
  return `noclobber: someone deleted or moved ${quotePath(path, cwd)} after you read it, and your write has created it again.`;
}

export function overwrittenMessage(path: string, cwd: string): string {
  return `noclobber: another write replaced yours in ${quotePath(path, cwd)} at the same moment. Read the file again, and redo your change.`;
}

export function faultMessage(error: unknown): string {
  const cause = escapeControls(truncate(errorMessage(error), MAX_FAULT_CHARS));
  return `noclobber did not check this call, because of a fault of its own: ${cause}`;
}

/** Joins the notices of one call. */
export function joinNotices(notices: readonly (string | undefined)[]): string | undefined {
  return notices.filter(Boolean).join("\n") || undefined;
}
