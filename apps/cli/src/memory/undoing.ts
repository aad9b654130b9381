// `memory undo`, `retract` and `restore`.
import { NoclobberError } from "@noclobber/errors";
import type { Effect } from "@noclobber/memory";
import { restoreVersion, retractionIn, type Undo, undo as undoIn } from "@noclobber/memory/internal";
import { escapeControls, pluralize, quote } from "@noclobber/text";
import { table } from "../terminal/layout.js";
import type { Action } from "./answer.js";
import { changeLines, differenceLines, withoutMirrors } from "./difference.js";
import { keyOrEntity } from "./subject.js";
import { agentName, brief } from "./text.js";

type Listed = Undo["kept"];

const MAX_LISTED_OPS = 10;

/** A row for each agent. */
function opLines(heading: string, ops: Listed): string[] {
  const byAgent = new Map<string | null, string[]>();
  for (const { agent, op } of ops) {
    if (!byAgent.has(agent)) byAgent.set(agent, []);
    byAgent.get(agent)?.push(op);
  }
  const rows = Array.from(byAgent, ([agent, ids]) => {
    const more = ids.length > MAX_LISTED_OPS ? `, and ${ids.length - MAX_LISTED_OPS} more` : "";
    return [agentName(agent), ids.slice(0, MAX_LISTED_OPS).join(", ") + more];
  });
  return ops.length === 0 ? [] : [heading, ...table(rows, 2)];
}

function keyLines({ op, ops, restored }: Undo): string[] {
  const writers = new Map<string, Set<string>>();
  for (const { agent, keys } of ops)
    for (const key of keys) writers.set(key, (writers.get(key) ?? new Set<string>()).add(agentName(agent)));
  const lines = withoutMirrors(restored).flatMap((change) => {
    const names = [...(writers.get(change.key) ?? [])];
    return changeLines(change, names.length === 0 ? [] : [`written by ${names.join(", ")}`]);
  });
  if (lines.length === 0) return ["No key changes, since later writes have replaced these."];
  return [op === null ? "These keys would change:" : "These keys changed:", ...lines];
}

function effectLines(heading: string, effects: readonly Effect[]): string[] {
  const rows = effects.map(({ id, name, input }) => [id, name, brief(input)]);
  return rows.length === 0 ? [] : [heading, ...table(rows, 2)];
}

function reportLines(report: Undo): string[] {
  const { op, ops, kept, not_revived } = report;
  const undone = ops.filter(({ action }) => action === "undo");
  const revived = ops.filter(({ action }) => action === "revive");
  const readers = undone.filter(({ is_asked }) => !is_asked);
  const asked = undone.filter(({ is_asked }) => is_asked);
  const undid = op === null ? "It would undo" : `${op} undid`;
  const broughtBack = op === null ? "It would bring back" : `${op} brought back`;
  return [
    ...opLines(`${undid} ${pluralize(asked.length, "op")}:`, asked),
    ...opLines(`${broughtBack} ${pluralize(revived.length, "op")}:`, revived),
    ...opLines(`${undid} ${pluralize(readers.length, "more op")}, which had read what changes:`, readers),
    ...opLines("These had read what changes, and stay. Check them with noclobber memory log:", kept),
    ...(not_revived
      ? [`These stay undone, since they read what another undo took out: ${not_revived.join(", ")}.`]
      : []),
    ...keyLines(report),
    ...effectLines(op === null ? "It would cancel these effects:" : "Cancelled effects:", report.cancelled_effects),
    ...effectLines("These effects have been sent, and cannot be called back:", report.sent_effects),
    ...effectLines("These effects stay cancelled:", report.still_cancelled_effects),
    ...(op === null ? [] : [`To take this back: noclobber memory undo ${op}`]),
  ];
}

export const retract: Action = async (memory, [op], { dryRun }) => {
  const report = await undoIn(memory, { op }, { dryRun });
  return { record: report.revived.length === 0 ? retractionIn(report) : report, lines: reportLines(report) };
};

export const undo: Action = async (memory, [op], { by, since, dryRun, yes, keepOthers }) => {
  if ((op === undefined) === (by === undefined))
    throw new NoclobberError("bad_usage", "Name an agent with --by, or one op, but not both.");
  if (by === undefined && since !== undefined) throw new NoclobberError("bad_usage", "--since goes with --by.");
  const others = keepOthers ? "keep" : yes ? "undo" : "refuse";
  const report = await undoIn(memory, by === undefined ? { op } : { by, since }, { dryRun, others });
  const lines = reportLines(report);
  if (by !== undefined && report.pruned_through > 0)
    lines.push(`History up to version ${report.pruned_through} has been pruned, and what was written there stays.`);
  const needsChoice = others === "refuse" && report.ops.some(({ is_asked }) => !is_asked);
  const choice = "Add --yes to undo the work that read it too, or --keep-others to leave that in place.";
  if (needsChoice) lines.push(dryRun ? choice : `Nothing was undone. ${choice}`);
  return { record: report, lines, isBad: needsChoice && !dryRun };
};

export const restore: Action = async (memory, [name], flags) => {
  const { version, dryRun, ifVersion } = flags;
  const { key } = await keyOrEntity(memory, name, flags);
  const options = { dryRun, ifVersion: ifVersion === "none" ? null : ifVersion };
  const record = await restoreVersion(memory, key, version as number, options);
  const { op, current_version, expires_at } = record;
  const heading = `${op === null ? "It would put" : `${op} put`} ${quote(key)} back to version ${version}.`;
  const lines = [
    escapeControls(heading),
    ...differenceLines(record, 2),
    ...(expires_at === undefined ? [] : [`It expires at ${expires_at}.`]),
    ...(op === null || current_version === null ? [] : [`The value that it replaced is version ${current_version}.`]),
  ];
  return { record, lines };
};
