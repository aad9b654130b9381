// Formats times, names and events as text.
import type { AgentName, EventKind, TimelineEvent } from "./api.js";

/** Characters that would reorder a line, or hide text from a person while a model reads it. */
const INVISIBLE = /[\p{Cc}\p{Cs}\p{Bidi_Control}\u200b\u2028\u2029\u2060-\u2064\ufeff\u{e0000}-\u{e007f}]/gu;

/** Text with its invisible characters spelled out. With `keepsLines`, line ends and tabs stay as they are. */
export function escapeInvisible(text: string, keepsLines = false): string {
  return text.replace(INVISIBLE, (character) => {
    if (keepsLines && (character === "\n" || character === "\t")) return character;
    const digits = (character.codePointAt(0) ?? 0).toString(16);
    return digits.length > 4 ? `\\u{${digits}}` : `\\u${digits.padStart(4, "0")}`;
  });
}

export function agentLabel(agent: AgentName): string {
  return agent === null ? "(unnamed)" : escapeInvisible(agent);
}

export function formatClockTime(at: number): string {
  return new Date(at).toLocaleTimeString(undefined, { hourCycle: "h23" });
}

/** The time alone for today, and with its date for another day. */
export function formatShortTime(at: number): string {
  const date = new Date(at);
  if (date.toDateString() === new Date().toDateString()) return formatClockTime(at);
  return `${date.toLocaleDateString(undefined, { month: "short", day: "numeric" })} ${formatClockTime(at)}`;
}

export function formatFullTime(at: number): string {
  return new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });
}

const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;
export const HOUR_MS = 60 * MINUTE_MS;

export function formatDuration(milliseconds: number): string {
  if (milliseconds < SECOND_MS) return `${milliseconds} ms`;
  if (milliseconds < 2 * MINUTE_MS) return `${(milliseconds / SECOND_MS).toFixed(1)} s`;
  if (milliseconds < 2 * HOUR_MS) return `${(milliseconds / MINUTE_MS).toFixed(1)} min`;
  return `${(milliseconds / HOUR_MS).toFixed(1)} h`;
}

export const KIND_LABELS: Readonly<Record<EventKind, string>> = {
  commit: "Commit",
  conflict: "Conflict",
  undo: "Undo",
  purge: "Purge",
  change: "File change",
  merge: "Merge",
  refusal: "Refusal",
  loss: "Loss",
  restore: "File restore",
};

/** The words between an event's agent and the other agents that it concerns, as in "alice overwrote work by bob". */
export const RELATION_PHRASES: Partial<Record<EventKind, string>> = {
  conflict: "lost an attempt to",
  merge: "had its write merged with work by",
  refusal: "was refused, to protect work by",
  loss: "overwrote work by",
};

/** The keys or the file that an event concerns. */
export function formatSubjects({ subjects, subject_count }: TimelineEvent): string {
  const more = subject_count - subjects.length;
  const listed = subjects.map((subject) => escapeInvisible(subject)).join(", ");
  return more > 0 ? `${listed} and ${more.toLocaleString("en-US")} more` : listed;
}
