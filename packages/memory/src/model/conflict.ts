// A conflict as data, and as sentences that a model can act on.
import { pluralize, quote, truncate } from "@noclobber/text";
import { type ErrorCode, NoclobberError } from "../errors.js";
import { displayName, isTool } from "../keys.js";
import type { Json } from "../values.js";
import { differenceOf } from "./difference.js";
import type { Dependency } from "./read-set.js";
import { hasExpired, opId, parseValue, presentAt, type Version } from "./version.js";

/** One thing that changed between a transaction's snapshot and its commit. */
export interface StaleRead {
  /** What committing anyway would have been. */
  anomaly: "stale_generation" | "phantom_tool" | "causal_cascade";
  /** How the transaction depended on it. `version` is an `ifVersion`. */
  via: "key" | "version" | "range" | "search" | "tool";
  /** The key, or the tool's name. */
  key: string;
  /** The prefix that was listed, or the query. */
  found_by?: string;
  /** Left out where the key was absent. */
  old_value?: Json;
  new_value?: Json;
  /** The version to pass as `ifVersion` now. */
  version: number | null;
  /** Who changed it. */
  agent: string | null;
  op: string | null;
  /** Present if the key is absent because its time to live ran out. */
  expired?: true;
}

/** Why a commit was refused. */
export interface Conflict {
  /** Empty if a purge or a `reembed` ended the snapshot. */
  changes: StaleRead[];
  /** Whether more changed than is listed. */
  truncated: boolean;
  explanation: string;
}

/** An error with the code `conflict`, `aborted` or `approval_required`. */
export interface ConflictError extends Error {
  readonly code: string;
  readonly conflict: Conflict;
}

export const MAX_LISTED_CHANGES = 20;
const MAX_SHOWN_CHARS = 300;
/**
 * Two values that are cut short may look the same, so long values are shown as their difference, within these limits.
 */
const DIFFERENCE_LIMITS = { width: 150, lines: 6 };

function showValue(value: Json): string {
  return truncate(JSON.stringify(value), MAX_SHOWN_CHARS);
}

function anomalyOf(key: string, latest: Version | undefined): StaleRead["anomaly"] {
  if (latest?.kind === "restore") return "causal_cascade";
  return isTool(key) ? "phantom_tool" : "stale_generation";
}

/**
 * Describes one stale read. `old` is the version that was relied on, and `latest` is the key's version at the time
 * `now`.
 */
export function describeStaleRead(
  key: string,
  { via, found_by }: Dependency,
  old: Version | undefined,
  latest: Version | undefined,
  now: number,
): StaleRead {
  const current = presentAt(latest, now);
  const old_value = old?.id === current?.id ? undefined : parseValue(old);
  const new_value = parseValue(current);
  return {
    anomaly: anomalyOf(key, latest),
    via: isTool(key) ? "tool" : via,
    key: displayName(key),
    ...(found_by !== undefined && !isTool(key) && { found_by }),
    ...(old_value !== undefined && { old_value }),
    ...(new_value !== undefined && { new_value }),
    version: current?.seq ?? null,
    agent: latest?.agent ?? null,
    op: latest === undefined ? null : opId(latest.seq),
    ...(latest !== undefined && hasExpired(latest, now) && { expired: true }),
  };
}

function explainChange({
  anomaly,
  via,
  key,
  found_by = "",
  old_value,
  new_value,
  agent,
  op,
  expired,
}: StaleRead): string {
  const subject = {
    key: quote(key),
    version: quote(key),
    tool: `the tool ${quote(key)}`,
    range: `${quote(key)}, under the listed prefix ${quote(found_by)},`,
    search: `${quote(key)}, which the search for ${quote(found_by)} would find,`,
  }[via];
  if (op === null) return `There is no ${subject} now.`;
  if (expired) return `The key ${subject} has expired.`;
  const writer = agent === null ? "Another writer" : quote(agent);
  const who = anomaly === "causal_cascade" ? `${writer} (${op}, a retraction)` : `${writer} (${op})`;
  if (new_value === undefined)
    return `${who} deleted ${subject}${old_value === undefined ? "" : ` which was ${showValue(old_value)}`}.`;
  if (old_value === undefined) return `${who} set ${subject} to ${showValue(new_value)}.`;
  const isLong = [old_value, new_value].some((value) => JSON.stringify(value).length > MAX_SHOWN_CHARS);
  if (!isLong) return `${who} changed ${subject} from ${showValue(old_value)} to ${showValue(new_value)}.`;
  const lines = differenceOf(old_value, new_value, DIFFERENCE_LIMITS);
  return lines.length === 0
    ? `${who} wrote ${subject} again, with the same value.`
    : `${who} changed ${subject} as follows: ${lines.join("; ")}.`;
}

export function buildConflict(changes: StaleRead[], total: number): Conflict {
  const more = total > changes.length ? [`And ${pluralize(total - changes.length, "more key")} changed.`] : [];
  return { changes, truncated: more.length > 0, explanation: [...changes.map(explainChange), ...more].join(" ") };
}

/** A conflict that names no key, for an attempt whose snapshot can no longer be read or validated. */
export function restartConflict(explanation: string): Conflict {
  return { changes: [], truncated: false, explanation };
}

export function conflictError(
  conflict: Conflict,
  code: ErrorCode = "conflict",
  advice = "Read again, and retry.",
): ConflictError {
  const error = new NoclobberError(code, `Nothing was written. ${conflict.explanation} ${advice}`);
  return Object.assign(error, { conflict });
}
