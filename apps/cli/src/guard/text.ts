// What the guard's subcommands print on a terminal.

import { relative } from "node:path";
import {
  CLIENT_SETUPS,
  type ClientStatus,
  describeAgent,
  type InstallResult,
  type LogEntry,
  type NumberedLine,
  type RestoreResult,
} from "@noclobber/guard/internal";
import { escapeControls, pluralize } from "@noclobber/text";
import { formatLocalTime, previewLine } from "../terminal/format.js";
import { paragraph, table } from "../terminal/layout.js";
import { colors } from "../terminal/output.js";

const MAX_LINES_SHOWN = 8;

/** A path relative to the working folder if it is inside that, and otherwise as it is. */
function shortPath(path: string): string {
  const short = relative(process.cwd(), path);
  return short.startsWith("..") ? path : short;
}

export function renderInstall({ clients }: { clients: readonly InstallResult[] }): string[] {
  return [
    ...clients.flatMap(({ client, file, changed, next_step = "" }) => [
      paragraph(`${CLIENT_SETUPS[client].title}: ${changed ? "installed" : "already installed"} in ${shortPath(file)}`),
      paragraph(next_step, 3),
    ]),
    "",
    paragraph("Once an agent has made a call, noclobber guard status shows that its hook ran."),
  ];
}

export function renderUninstall({ clients }: { clients: readonly InstallResult[] }): string[] {
  const removed = clients.filter(({ changed }) => changed);
  if (removed.length === 0) return ["The guard is not installed there. noclobber guard status shows where it is."];
  return removed.map(({ client, file }) =>
    paragraph(`${CLIENT_SETUPS[client].title}: removed from ${shortPath(file)}`),
  );
}

function describeInstallation({ found, installed }: ClientStatus): string {
  if (installed.length === 0) return found ? "no" : "no (client not found)";
  return installed.map(({ scope, merge }) => (merge ? scope : `${scope}, no merging`)).join(" and ");
}

export function renderStatus({
  project,
  store,
  clients,
}: {
  project: string;
  store: string;
  clients: readonly ClientStatus[];
}): string[] {
  const rows = clients.map((status) => [
    CLIENT_SETUPS[status.client].title,
    describeInstallation(status),
    status.last_fired === null ? "never" : formatLocalTime(status.last_fired),
  ]);
  const advice = clients.flatMap(({ client, installed, last_fired, problem }) => {
    const { title, nextStep } = CLIENT_SETUPS[client];
    if (problem !== null) return [`${title}: ${problem}`];
    return installed.length > 0 && last_fired === null ? [`${title} has not run the hook here yet. ${nextStep}`] : [];
  });
  if (clients.every(({ installed }) => installed.length === 0))
    advice.push("Turn the guard on with noclobber guard install.");
  return [
    ...table(
      [
        ["project", project],
        ["store", store],
      ],
      0,
    ),
    "",
    ...table([["client", "installed", "hook last ran here"], ...rows], 0),
    ...(advice.length > 0 ? ["", ...advice.map((line) => paragraph(line))] : []),
  ];
}

function describeEntry({ kind, path, agent, authors = [] }: LogEntry): string {
  const who = agent === null ? "someone else" : describeAgent(agent);
  const whose = authors.map(describeAgent).join(" and ") || "someone else";
  const sentences = {
    change: `changed by ${who}`,
    restore: "restored",
    merge: `a write by ${who} was merged with work by ${whose}`,
    refusal: `${who} was refused, to protect work by ${whose}`,
    loss: `LOST: ${who} overwrote work by ${whose}`,
  };
  return escapeControls(`${shortPath(path)}  ${sentences[kind]}`);
}

function renderLines(sign: string, lines: readonly NumberedLine[], paint: (text: string) => string): string[] {
  const shown = lines
    .slice(0, MAX_LINES_SHOWN)
    .map(({ number, text }) => paint(`${String(number).padStart(7)} ${sign} ${previewLine(text)}`));
  const more = lines.length - shown.length;
  return more > 0 ? [...shown, `        ${sign} and ${pluralize(more, "more line")}`] : shown;
}

export function renderLog({ entries, omitted }: { entries: readonly LogEntry[]; omitted: number }): string[] {
  if (entries.length === 0 && omitted === 0)
    return ["Nothing is logged. noclobber guard status shows whether the hooks run."];
  return [
    ...(omitted > 0 ? [`Left out: ${pluralize(omitted, "earlier change")}. Raise --limit to see them.`] : []),
    ...entries.flatMap((entry) => [
      `${colors.dim(formatLocalTime(entry.at))}  ${entry.kind === "loss" ? colors.bold(describeEntry(entry)) : describeEntry(entry)}`,
      ...renderLines("-", entry.removed, colors.red),
      ...renderLines("+", entry.added, colors.green),
      ...(entry.id === undefined
        ? []
        : [`        Put it back with: noclobber guard restore ${escapeControls(entry.id)}`]),
    ]),
  ];
}

export function renderRestore({ path, outcome, undo }: RestoreResult): string[] {
  const sentences = {
    merged: `The lost lines are back in ${shortPath(path)}, and what was written since is kept.`,
    replaced: `${shortPath(path)} is as it was in the copy.`,
    unchanged: `${shortPath(path)} already has those lines.`,
  };
  const undoAdvice = undo === null ? [] : [`To get back what it held until now: noclobber guard restore ${undo}`];
  return [paragraph(sentences[outcome]), ...undoAdvice];
}
