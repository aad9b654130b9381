// A session's conflicts and notices, written for a model to read: who changed what, as a difference.
import { pluralize, truncate } from "@noclobber/text";
import { NoclobberError } from "../errors.js";
import type { Change } from "../history/changes.js";
import type { Memory } from "../memory.js";
import { type ConflictError, MAX_LISTED_CHANGES, type StaleRead } from "../model/conflict.js";
import { differenceOf } from "../model/difference.js";
import type { Item } from "../model/version.js";
import type { Json } from "../values.js";
import { type Observation, sessionDigest, toObservation } from "./read-set.js";

/** The most characters shown of one value, or of one difference. */
const MAX_SHOWN_CHARS = 2000;
/** A conflict lists changes until its text is this long. */
const MAX_EXPLANATION_CHARS = 8000;

/** How many of a key's versions are looked through for their writers. */
const MAX_VERSIONS_FOR_WRITERS = 8;
/** A value this short is shown beside its difference. It is also the width of each excerpt of a long difference. */
const SHORT_VALUE_CHARS = MAX_SHOWN_CHARS / 4;

/** A key that is not as the agent believes. */
export interface Mismatch {
  readonly key: string;
  readonly via: "key" | "version" | "search";
  /** For a phantom, the query that would find the key. */
  readonly query?: string;
  /** What the agent believes, or null if it has not read the key. */
  readonly believed: Observation | null;
  readonly current: Item | undefined;
  /** The version of the session's own last write of the key, or 0. */
  readonly written: number;
}

/** A mismatch, as data and as text. */
export interface ExplainedMismatch {
  readonly change: StaleRead;
  readonly text: string;
  /** What a reader of the text knows of the key. Its hash is null if the text had no room for all of it. */
  readonly shown: Observation;
}

/** The value that the agent read. Undefined if it is past retention, purged, or was never this store's. */
async function believedValue(memory: Memory, { key, via, believed }: Mismatch): Promise<Json | undefined> {
  if (believed === null || believed.version === null || believed.version >= Number.MAX_SAFE_INTEGER) return undefined;
  const [old] = await memory.versions(key, { before: believed.version + 1, limit: 1 });
  if (old?.version !== believed.version || old.value === undefined) return undefined;
  return via === "version" || sessionDigest(old.value) === believed.hash ? old.value : undefined;
}

/** The writes that the agent has missed, newest first. For a key that it never read, the last write. */
async function missedWrites(memory: Memory, { key, believed, current }: Mismatch): Promise<Change[]> {
  const since = believed?.version ?? null;
  const limit = since === null || current === undefined ? 1 : MAX_VERSIONS_FOR_WRITERS;
  const writes = await memory.versions(key, { before: current && current.version + 1, limit });
  if (current === undefined) return writes.filter(({ value }) => value === undefined);
  return writes.filter(({ version }, index) => index === 0 || version > (since ?? 0));
}

export function writerName(agent: string | null): string {
  return agent === null ? "another writer" : JSON.stringify(agent);
}

function describeWriters(writes: readonly Change[], written: number): string {
  const names = writes.map(({ agent, version }) => (version === written ? "another call of yours" : writerName(agent)));
  return [...new Set(names.reverse())].join(" and ") || writerName(null);
}

/** What the key holds now: as a difference from the value that was read, unless only the whole value fits. */
function describeContent(old: Json | undefined, current: Item): { text: string; isWhole: boolean } {
  const fullJson = JSON.stringify(current.value);
  const lines = old === undefined ? null : differenceOf(old, current.value);
  if (lines?.length === 0) return { text: "Its value is the same.", isWhole: true };
  const difference = lines?.join("\n");
  if (difference !== undefined && difference.length <= MAX_SHOWN_CHARS) {
    // A short value is shown too, so that the model need not apply the difference itself.
    const result = fullJson.length <= SHORT_VALUE_CHARS ? `\nIt now holds: ${fullJson}` : "";
    return { text: `The difference:\n${difference}${result}`, isWhole: true };
  }
  if (fullJson.length <= MAX_SHOWN_CHARS) return { text: `It now holds: ${fullJson}`, isWhole: true };
  if (old === undefined) return { text: `Its value starts: ${truncate(fullJson, MAX_SHOWN_CHARS)}`, isWhole: false };
  const excerpts = differenceOf(old, current.value, { width: SHORT_VALUE_CHARS }).join("\n");
  return { text: `The difference starts:\n${truncate(excerpts, MAX_SHOWN_CHARS)}`, isWhole: false };
}

function describeMismatch(
  { key, via, query, believed, current }: Mismatch,
  writers: string,
  isDeleted: boolean,
): string {
  const name = JSON.stringify(key);
  if (current === undefined)
    return isDeleted
      ? `${name} was deleted by ${writers}.`
      : `${name} is absent now. It may have expired, or been erased.`;
  const by = `by ${writers} (now version ${current.version})`;
  if (via === "search")
    return `${name}, which your search for ${JSON.stringify(query)} would now find, was written ${by}.`;
  if (believed === null) return `You have not read ${name}, which was written ${by}.`;
  if (believed.version === null) return `${name} was created ${by}.`;
  if (believed.version === current.version && believed.hash === null)
    return `You have read only a part of ${name}, written ${by}.`;
  return `${name} was changed ${by}.`;
}

export async function explain(memory: Memory, mismatch: Mismatch): Promise<ExplainedMismatch> {
  const { key, via, query, current, written } = mismatch;
  const old = await believedValue(memory, mismatch);
  const writes = await missedWrites(memory, mismatch);
  const [last] = writes;
  const headline = describeMismatch(mismatch, describeWriters(writes, written), last !== undefined);
  const content = current && describeContent(old, current);
  const change: StaleRead = {
    anomaly: last?.kind === "restore" ? "causal_cascade" : "stale_generation",
    via,
    key,
    ...(query !== undefined && { found_by: query }),
    ...(old !== undefined && { old_value: old }),
    ...(current !== undefined && { new_value: current.value }),
    version: current?.version ?? null,
    agent: last?.agent ?? null,
    op: last?.op ?? null,
  };
  return {
    change,
    text: content ? `${headline} ${content.text}` : headline,
    shown: toObservation(current, content?.isWhole),
  };
}

/** Explains as many mismatches as one conflict has room for. */
export async function explainAll(memory: Memory, mismatches: readonly Mismatch[]): Promise<ExplainedMismatch[]> {
  const listed: ExplainedMismatch[] = [];
  let length = 0;
  for (const mismatch of mismatches) {
    if (listed.length === MAX_LISTED_CHANGES || length > MAX_EXPLANATION_CHARS) break;
    const explained = await explain(memory, mismatch);
    listed.push(explained);
    length += explained.text.length;
  }
  return listed;
}

/**
 * The error for a refused write. `hasTurns` says whether what the conflict shows will count as read, so that the model
 * need not read again.
 */
export function sessionConflict(listed: readonly ExplainedMismatch[], total: number, hasTurns: boolean): ConflictError {
  const truncated = total > listed.length;
  const more = truncated ? [`And ${pluralize(total - listed.length, "more key")} changed.`] : [];
  const explanation = [...listed.map(({ text }) => text), ...more].join("\n");
  const isAllShown = !truncated && listed.every(({ shown }) => shown.version === null || shown.hash !== null);
  const isDuplicate = listed.every(({ change }) => change.via === "search");
  const next = isDuplicate
    ? "write again only if yours adds something"
    : "work your change into what is there, and write again";
  const advice =
    hasTurns && isAllShown ? `Now ${next}.` : `Read ${total === 1 ? "that key" : "those keys"}, then ${next}.`;
  const error = new NoclobberError("conflict", `Nothing was written. ${explanation}\n${advice}`);
  return Object.assign(error, { conflict: { changes: listed.map(({ change }) => change), truncated, explanation } });
}
