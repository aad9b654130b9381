// All that is known of one event of the timeline.
import { NoclobberError } from "@noclobber/errors";
import type { NumberedLine, RefusalReason } from "@noclobber/guard/internal";
import type { Memory } from "@noclobber/memory";
import { type LoggedCommit, readLog } from "@noclobber/memory/internal";
import { quote, shellQuote } from "@noclobber/text";
import type { DifferenceLine, EventDetails, KeyChange, RequestOf } from "@noclobber-apps/console/api";
import { cutDifference } from "./difference.js";
import type { GuardSource } from "./guard-source.js";
import { commitEvent, committedChange, conflictsOf } from "./memory-events.js";
import { memoryOf, type Sources } from "./sources.js";

const REASONS: Readonly<Record<string, string>> = {
  unread: "The agent had not read the file.",
  partly_read: "The agent had read only part of the file.",
  stale: "The file had changed since the agent read it.",
  overlap: "The file had changed since the agent read it, in the place that the agent was changing.",
  same_change: "The file had changed since the agent read it, and the agent was making the same change again.",
  invalid_json: "The file had changed since the agent read it, and a merge would not have been valid JSON.",
  too_large: "The file had changed since the agent read it, and is too large to merge.",
  running_agent: "The command would have discarded the work of an agent that was still running.",
} satisfies Record<RefusalReason | "running_agent", string>;

function notKept(id: string): NoclobberError {
  return new NoclobberError("not_found", `There is no event ${quote(id)}. It may be too old to have been kept.`);
}

async function commitAt(memory: Memory, version: number, key?: string): Promise<LoggedCommit> {
  const [commit] = (await readLog(memory, { key, after: version - 1, before: version + 1, limit: 1 })).commits;
  if (commit === undefined) throw notKept(`op${version}`);
  return commit;
}

async function conflictDetails(memory: Memory, id: string): Promise<EventDetails> {
  const conflict = (await conflictsOf(memory)).find(({ event }) => event.id === id);
  if (conflict === undefined) throw notKept(id);
  return { source: "conflict", event: conflict.event, keys: conflict.record.keys, lost_to: conflict.record.lost_to };
}

function fileDetails(guard: GuardSource, id: string, isWhole: boolean): EventDetails {
  const logged = guard.events().find(({ event }) => event.id === id);
  if (logged === undefined) throw notKept(id);
  const { removed, added, reason, id: copy } = guard.entry(logged.record);
  const linesOf = (sign: DifferenceLine["sign"], lines: readonly NumberedLine[]): DifferenceLine[] =>
    lines.map(({ number, text }) => ({ sign, text: `line ${number}: ${text}` }));
  return {
    source: "file",
    event: logged.event,
    difference: cutDifference([...linesOf("-", removed), ...linesOf("+", added)], isWhole),
    reason: REASONS[reason ?? ""] ?? null,
    restore_command: copy === undefined ? null : `noclobber guard restore ${shellQuote(copy)}`,
  };
}

export async function detailsOf(
  sources: Sources,
  scope: string | undefined,
  { id, whole = false }: RequestOf<"event">,
): Promise<EventDetails> {
  if (id.startsWith("file-")) return fileDetails(sources.guard, id, whole);
  if (id.startsWith("conflict-")) return conflictDetails(await memoryOf(sources, scope), id);
  const version = Number(/^op([1-9]\d{0,14})$/.exec(id)?.[1]);
  if (Number.isNaN(version)) throw notKept(id);
  const commit = await commitAt(await memoryOf(sources, scope), version);
  const changes = commit.changes.map((change) => committedChange(change));
  return { source: "commit", event: commitEvent(commit), version, changes };
}

/** One commit's change to one key, with nothing cut. */
export async function changeAt(memory: Memory, { key, version }: RequestOf<"change">): Promise<KeyChange> {
  const change = (await commitAt(memory, version, key)).changes.find((one) => one.key === key);
  if (change === undefined) throw notKept(`op${version}`);
  return committedChange(change, true);
}
