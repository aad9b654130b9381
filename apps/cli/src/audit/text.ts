// The audit's report, as lines for a terminal.

import {
  type AuditReport,
  CLIENT_NAMES,
  CLIENT_SETUPS,
  type Coverage,
  describeAgent,
  type Loss,
  type Suspect,
} from "@noclobber/guard/internal";
import { escapeControls, pluralize, shellQuote } from "@noclobber/text";
import { formatLocalTime, previewLine } from "../terminal/format.js";
import { paragraph } from "../terminal/layout.js";
import { colors } from "../terminal/output.js";

const MAX_LINES_SHOWN = 8;
const MAX_SUSPECTS_SHOWN = 10;
const MAX_UNREADABLE_SHOWN = 3;

/** Why the audit could not tell whether a suspect write lost anything. */
const SUSPECT_REASONS: Readonly<Record<Suspect["reason"], string>> = {
  unknown_author: "No transcript shows who wrote these lines. It may have been a person, a script or a formatter.",
  may_have_seen:
    "The agent may have seen this work outside a read: in a search, a notice, or a part of its session that is missing.",
  may_have_been_gone: "The file may have changed before this write, in a way that no transcript shows.",
  may_be_committed: "An agent made a commit in between, so git may have these lines.",
  order_unknown: "The two calls overlapped, so their order is not known.",
  result_unknown: "The transcript does not establish what the file held after this call.",
};

function renderLines(sign: string, lines: readonly string[], paint: (text: string) => string): string[] {
  const shown = lines.slice(0, MAX_LINES_SHOWN).map((line) => paint(`   ${sign} ${previewLine(line)}`));
  const more = lines.length - shown.length;
  return more > 0 ? [...shown, `     and ${pluralize(more, "more line")}`] : shown;
}

/** Whether the damage is still in the file. A finding with no lines is a removal that an overwrite brought back. */
function describeState({ lines, still_missing }: Loss | Suspect): string {
  if (still_missing === null) return "the file cannot be checked now";
  if (lines.length === 0) return still_missing ? "still there" : "removed again since";
  return still_missing ? "still missing" : "back in the file";
}

function renderFinding(finding: Loss | Suspect): string[] {
  const { path, lines, revived_lines, lost_by, overwritten_by, at, deleted, command } = finding;
  const isSuspect = "reason" in finding;
  const lostWork =
    lines.length > 0 ? pluralize(lines.length, "line") : `the removal of ${pluralize(revived_lines.length, "line")}`;
  const headline = escapeControls(`${isSuspect ? "SUSPECT" : "LOST"}  ${path}: ${lostWork}, ${describeState(finding)}`);
  return [
    isSuspect ? headline : colors.bold(headline),
    `   work of         ${lost_by === null ? "someone unknown" : describeAgent(lost_by)}`,
    `   ${deleted ? "deleted by    " : "overwritten by"}  ${describeAgent(overwritten_by)}, at ${formatLocalTime(at)}`,
    ...(command === null ? [] : [`   with            ${escapeControls(command)}`]),
    ...(lines.length > 0 ? renderLines("|", lines, colors.red) : renderLines("+", revived_lines, colors.green)),
    ...(isSuspect ? [paragraph(SUSPECT_REASONS[finding.reason], 3)] : []),
    "",
  ];
}

function renderCoverage(coverage: Coverage, since: number | undefined): string[] {
  const { folder, transcripts, clients, writes, unreadable } = coverage;
  const sources = CLIENT_NAMES.filter((name) => clients[name] > 0).map(
    (name) => `${CLIENT_SETUPS[name].title} ${clients[name]}`,
  );
  const period = since === undefined ? "" : ` since ${formatLocalTime(since)}`;
  const gaps = [
    { count: coverage.writes_not_followed, noun: "write", why: "where the text before or after is not known" },
    {
      count: coverage.commands_not_followed,
      noun: "command",
      why: "that may have changed files, such as a script or a build",
    },
    { count: coverage.damaged_records, noun: "record", why: "cut short or damaged" },
    { count: unreadable.length, noun: "file", why: "that could not be read:" },
  ]
    .filter(({ count }) => count > 0)
    .map(({ count, noun, why }) => paragraph(`${pluralize(count, noun)} ${why}`, 3));
  return [
    paragraph(
      `Read ${pluralize(transcripts, "transcript")} (${sources.join(", ")}) with ${pluralize(writes, "write")} to ${folder}${period}.`,
    ),
    ...(gaps.length > 0 ? ["Not followed:", ...gaps] : ["Every write in them was followed."]),
    ...unreadable.slice(0, MAX_UNREADABLE_SHOWN).map(({ path, reason }) => paragraph(`${path}: ${reason}`, 6)),
    ...(coverage.folder_exists
      ? []
      : [paragraph("That folder is not on this machine, so files are taken as the transcripts leave them.")]),
  ];
}

function renderVerdict({ losses, suspects, coverage }: AuditReport): string {
  const suspected = suspects.length > 0 ? ` ${pluralize(suspects.length, "suspect")} could not be settled.` : "";
  if (losses.length > 0) {
    const missing = losses.filter(({ still_missing }) => still_missing).length;
    return `Found ${pluralize(losses.length, "lost write")}, ${missing} still missing.${suspected}`;
  }
  if (coverage.writes === 0 && suspects.length === 0) return "These transcripts have no writes to check.";
  return `Found no lost write in what could be followed.${suspected}`;
}

function renderAdvice({ losses, coverage }: AuditReport, since: number | undefined): string[] {
  if (losses.length === 0) return [];
  const changeFolder = coverage.folder === process.cwd() ? "" : `cd ${shellQuote(coverage.folder)} && `;
  const period = since === undefined ? "" : ` --since ${new Date(since).toISOString()}`;
  const canPatch = coverage.folder_exists && losses.some(({ still_missing }) => still_missing);
  return [
    ...(canPatch
      ? [escapeControls(`To put the lines back:  ${changeFolder}noclobber audit${period} --patch | git apply`)]
      : []),
    "To stop it happening:   noclobber guard install",
  ];
}

export function renderAudit(report: AuditReport, since: number | undefined): string[] {
  const { losses, suspects, coverage } = report;
  const hiddenSuspects = suspects.length - MAX_SUSPECTS_SHOWN;
  return [
    ...losses.flatMap(renderFinding),
    ...suspects.slice(-MAX_SUSPECTS_SHOWN).flatMap(renderFinding),
    ...(hiddenSuspects > 0
      ? [`Left out: ${pluralize(hiddenSuspects, "earlier suspect")}, which --json lists.`, ""]
      : []),
    ...renderCoverage(coverage, since),
    "",
    colors.bold(renderVerdict(report)),
    ...renderAdvice(report, since),
  ];
}
