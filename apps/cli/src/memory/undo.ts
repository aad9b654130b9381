// `memory undo`, `retract` and `restore`.
import { NoclobberError } from "@noclobber/errors";
import type { Effect } from "@noclobber/memory";
import {
  restoreVersion,
  toRetraction,
  type Undo,
  type UndoTarget,
  undo as undoCommits,
} from "@noclobber/memory/internal";
import { escapeControls, pluralize, quote } from "@noclobber/text";
import { table } from "../terminal/layout.js";
import { dropMirroredRelations, renderChange, renderDifference } from "./difference.js";
import { expectedVersion, type MemoryFlags, type RestoreFlags } from "./flags.js";
import type { Subcommand } from "./subcommand.js";
import { findKeyOrEntity } from "./subject.js";
import { agentName, previewValue } from "./text.js";

const MAX_LISTED_OPS = 10;

/** Lists ops under a heading, in a row for each agent. */
function renderOps(heading: string, ops: Undo["kept"]): string[] {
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

function renderChangedKeys({ op, ops, restored }: Undo): string[] {
  const writers = new Map<string, Set<string>>();
  for (const { agent, keys } of ops)
    for (const key of keys) writers.set(key, (writers.get(key) ?? new Set<string>()).add(agentName(agent)));
  const lines = dropMirroredRelations(restored).flatMap((change) => {
    const names = [...(writers.get(change.key) ?? [])];
    return renderChange(change, names.length === 0 ? [] : [`written by ${names.join(", ")}`]);
  });
  if (lines.length === 0) return ["No key changes, since later writes have replaced these."];
  return [op === null ? "These keys would change:" : "These keys changed:", ...lines];
}

function renderEffects(heading: string, effects: readonly Effect[]): string[] {
  const rows = effects.map(({ id, name, input }) => [id, name, previewValue(input)]);
  return rows.length === 0 ? [] : [heading, ...table(rows, 2)];
}

function renderUndo(report: Undo): string[] {
  const { op, ops, kept, not_revived } = report;
  const undone = ops.filter(({ action }) => action === "undo");
  const revived = ops.filter(({ action }) => action === "revive");
  const readers = undone.filter(({ is_asked }) => !is_asked);
  const requested = undone.filter(({ is_asked }) => is_asked);
  const undid = op === null ? "It would undo" : `${op} undid`;
  const broughtBack = op === null ? "It would bring back" : `${op} brought back`;
  return [
    ...renderOps(`${undid} ${pluralize(requested.length, "op")}:`, requested),
    ...renderOps(`${broughtBack} ${pluralize(revived.length, "op")}:`, revived),
    ...renderOps(`${undid} ${pluralize(readers.length, "more op")}, which had read what changes:`, readers),
    ...renderOps("These had read what changes, and stay. Check them with noclobber memory log:", kept),
    ...(not_revived
      ? [`These stay undone, since they read what another undo took out: ${not_revived.join(", ")}.`]
      : []),
    ...renderChangedKeys(report),
    ...renderEffects(op === null ? "It would cancel these effects:" : "Cancelled effects:", report.cancelled_effects),
    ...renderEffects("These effects have been sent, and cannot be called back:", report.sent_effects),
    ...renderEffects("These effects stay cancelled:", report.still_cancelled_effects),
    ...(op === null ? [] : [`To take this back: noclobber memory undo ${op}`]),
  ];
}

export const retract: Subcommand<[op: string]> = async (memory, [op], { dryRun }) => {
  const report = await undoCommits(memory, { op }, { dryRun });
  return { document: report.revived.length === 0 ? toRetraction(report) : report, lines: renderUndo(report) };
};

function chooseUndoTarget(op: string | undefined, { by, since }: MemoryFlags): UndoTarget {
  if (op === undefined && by !== undefined) return { by, since };
  if (op === undefined || by !== undefined)
    throw new NoclobberError("bad_usage", "Name an agent with --by, or one op, but not both.");
  if (since !== undefined) throw new NoclobberError("bad_usage", "--since goes with --by.");
  return { op };
}

/** What to do with the commits that read the undone work. */
function policyForReaders({ keepOthers, yes }: MemoryFlags): "keep" | "undo" | "refuse" {
  if (keepOthers) return "keep";
  return yes ? "undo" : "refuse";
}

export const undo: Subcommand<[op?: string]> = async (memory, [op], flags) => {
  const { by, dryRun } = flags;
  const target = chooseUndoTarget(op, flags);
  const others = policyForReaders(flags);
  const report = await undoCommits(memory, target, { dryRun, others });
  const lines = renderUndo(report);
  if (by !== undefined && report.pruned_through > 0)
    lines.push(`History up to version ${report.pruned_through} has been pruned, and what was written there stays.`);
  const needsChoice = others === "refuse" && report.ops.some(({ is_asked }) => !is_asked);
  const advice = "Add --yes to undo the work that read it too, or --keep-others to leave that in place.";
  if (needsChoice) lines.push(dryRun ? advice : `Nothing was undone. ${advice}`);
  return { document: report, lines, isBad: needsChoice && !dryRun };
};

export const restore: Subcommand<[name: string], RestoreFlags> = async (memory, [name], flags) => {
  const { version, dryRun } = flags;
  const { key } = await findKeyOrEntity(memory, name, flags);
  const options = { dryRun, ifVersion: expectedVersion(flags) };
  const document = await restoreVersion(memory, key, version, options);
  const { op, current_version, expires_at } = document;
  const heading = `${op === null ? "It would put" : `${op} put`} ${quote(key)} back to version ${version}.`;
  const lines = [
    escapeControls(heading),
    ...renderDifference(document, 2),
    ...(expires_at === undefined ? [] : [`It expires at ${expires_at}.`]),
    ...(op === null || current_version === null ? [] : [`The value that it replaced is version ${current_version}.`]),
  ];
  return { document, lines };
};
