// `memory log`: the latest commits, each with the lines that it changed.
import { NoclobberError } from "@noclobber/errors";
import type { Memory } from "@noclobber/memory";
import { type LoggedChange, type LoggedCommit, type LogOptions, readLog } from "@noclobber/memory/internal";
import { escapeControls, pluralize, quote } from "@noclobber/text";
import { colors } from "../terminal/output.js";
import { dropMirroredRelations, renderChange } from "./difference.js";
import type { MemoryFlags } from "./flags.js";
import type { Subcommand } from "./subcommand.js";
import { findEntity, findKeyOrEntity } from "./subject.js";
import { agentName } from "./text.js";

/** The keys whose changes the user asked for. */
async function chooseKeyFilter(memory: Memory, name: string | undefined, flags: MemoryFlags): Promise<LogOptions> {
  const { entity, prefix } = flags;
  if ([name, entity, prefix].filter((given) => given !== undefined).length > 1)
    throw new NoclobberError("bad_usage", "Give only one of a key, --entity and --prefix.");
  if (prefix !== undefined) return { prefixes: [prefix] };
  if (entity !== undefined) return findEntity(memory, entity, flags);
  return name === undefined ? {} : findKeyOrEntity(memory, name, flags);
}

function describeChange(
  { kind, old_value, new_value, old_agent, expires_at }: LoggedChange,
  commit: LoggedCommit,
): string[] {
  if (kind === "purge") return ["its values are erased"];
  if (new_value === undefined && expires_at !== undefined) return [`expired at ${expires_at}`];
  const notes: string[] = [];
  if (new_value === undefined) notes.push("deleted");
  else if (old_value === undefined) notes.push("new");
  else if (JSON.stringify(old_value) === JSON.stringify(new_value)) notes.push("the same value");
  if (old_agent && old_agent !== commit.agent) notes.push(`last written by ${old_agent}`);
  if (expires_at !== undefined) notes.push(`expires at ${expires_at}`);
  return notes;
}

function renderCommit(commit: LoggedCommit): string[] {
  const { op, kind, agent, at, retracted_by, changes, change_count } = commit;
  const remarks: string[] = [];
  if (kind !== "commit") remarks.push(kind === "retract" ? "an undo" : "a purge");
  if (retracted_by !== undefined) remarks.push(`undone by ${retracted_by}`);
  const heading = [colors.yellow(op), escapeControls(agentName(agent)), at, ...remarks.map((text) => `[${text}]`)];
  const hiddenCount = change_count - changes.length;
  return [
    heading.join("  "),
    ...dropMirroredRelations(changes).flatMap((change) => renderChange(change, describeChange(change, commit))),
    ...(hiddenCount > 0
      ? [`  … and ${pluralize(hiddenCount, "more key")}. Name a key, or add --prefix, to see them.`]
      : []),
    "",
  ];
}

export const log: Subcommand<[name?: string]> = async (memory, [name], flags) => {
  const { by, since, before, limit } = flags;
  const keyFilter = await chooseKeyFilter(memory, name, flags);
  const page = await readLog(memory, { ...keyFilter, agent: by, since, before, limit });
  const lines = page.commits.flatMap(renderCommit);
  if (lines.length === 0) lines.push(by === undefined ? "No commits." : escapeControls(`No commits by ${quote(by)}.`));
  if (page.next_before !== null) lines.push(`There are older ones. Add --before ${page.next_before}`);
  else if (page.pruned_through > 0 && since === undefined)
    lines.push(`History up to version ${page.pruned_through} has been pruned.`);
  return { document: page, lines: lines.at(-1) === "" ? lines.slice(0, -1) : lines };
};
