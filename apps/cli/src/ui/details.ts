// All that is known of one event of the timeline.
import { NoclobberError } from "@noclobber/errors";
import type { NumberedLine, RefusalReason } from "@noclobber/guard/internal";
import type { Memory } from "@noclobber/memory";
import { type LoggedCommit, readLog } from "@noclobber/memory/internal";
import { quote, shellQuote } from "@noclobber/text";
import type { DifferenceLine, EventDetails, KeyChange, RequestOf } from "@noclobber-apps/console/api";
import { cutDifference } from "./difference.js";
import type { GuardSource } from "./guard-source.js";
import { describeLoggedChange, readConflicts, toCommitEvent } from "./memory-events.js";
import { requireMemory, type Sources } from "./sources.js";

/** Why the guard refused a call, by the reason in its log. */
const REFUSAL_REASONS: Readonly<Record<string, string>> = {
  unread: "The agent had not read the file.",
  partly_read: "The agent had read only part of the file.",
  stale: "The file had changed since the agent read it.",
  overlap: "The file had changed since the agent read it, in the place that the agent was changing.",
  same_change: "The file had changed since the agent read it, and the agent was making the same change again.",
  invalid_json: "The file had changed since the agent read it, and a merge would not have been valid JSON.",
  too_large: "The file had changed since the agent read it, and is too large to merge.",
  running_agent: "The command would have discarded the work of an agent that was still running.",
} satisfies Record<RefusalReason | "running_agent", string>;

function noSuchEventError(id: string): NoclobberError {
  return new NoclobberError("not_found", `There is no event ${quote(id)}. It may be too old to have been kept.`);
}

async function readCommit(memory: Memory, version: number, key?: string): Promise<LoggedCommit> {
  const [commit] = (await readLog(memory, { key, after: version - 1, before: version + 1, limit: 1 })).commits;
  if (commit === undefined) throw noSuchEventError(`op${version}`);
  return commit;
}

async function conflictDetails(memory: Memory, id: string): Promise<EventDetails> {
  const conflict = (await readConflicts(memory)).find(({ event }) => event.id === id);
  if (conflict === undefined) throw noSuchEventError(id);
  return { source: "conflict", event: conflict.event, keys: conflict.record.keys, lost_to: conflict.record.lost_to };
}

function fileDetails(guard: GuardSource, id: string, isWhole: boolean): EventDetails {
  const logged = guard.events().find(({ event }) => event.id === id);
  if (logged === undefined) throw noSuchEventError(id);
  const { removed, added, reason, id: copyId } = guard.entry(logged.record);
  const toDifferenceLines = (sign: DifferenceLine["sign"], lines: readonly NumberedLine[]): DifferenceLine[] =>
    lines.map(({ number, text }) => ({ sign, text: `line ${number}: ${text}` }));
  return {
    source: "file",
    event: logged.event,
    difference: cutDifference([...toDifferenceLines("-", removed), ...toDifferenceLines("+", added)], isWhole),
    reason: REFUSAL_REASONS[reason ?? ""] ?? null,
    restore_command: copyId === undefined ? null : `noclobber guard restore ${shellQuote(copyId)}`,
  };
}

export async function readEventDetails(
  sources: Sources,
  scope: string | undefined,
  { id, whole = false }: RequestOf<"event">,
): Promise<EventDetails> {
  if (id.startsWith("file-")) return fileDetails(sources.guard, id, whole);
  if (id.startsWith("conflict-")) return conflictDetails(await requireMemory(sources, scope), id);
  const version = Number(/^op([1-9]\d{0,14})$/.exec(id)?.[1]);
  if (Number.isNaN(version)) throw noSuchEventError(id);
  const commit = await readCommit(await requireMemory(sources, scope), version);
  const changes = commit.changes.map((change) => describeLoggedChange(change));
  return { source: "commit", event: toCommitEvent(commit), version, changes };
}

/** One commit's change to one key, with nothing cut. */
export async function readWholeChange(memory: Memory, { key, version }: RequestOf<"change">): Promise<KeyChange> {
  const change = (await readCommit(memory, version, key)).changes.find((candidate) => candidate.key === key);
  if (change === undefined) throw noSuchEventError(`op${version}`);
  return describeLoggedChange(change, true);
}
