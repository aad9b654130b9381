// How the page words times, names and events.
import type { AgentName, EventKind, TimelineEvent } from "./api.js";

/** Characters that would reorder a line, or hide text from a person while a model reads it. */
const INVISIBLE = /[\p{Cc}\p{Cs}\p{Bidi_Control}\u200b\u2028\u2029\u2060-\u2064\ufeff\u{e0000}-\u{e007f}]/gu;

/** Text with its invisible characters spelled out. With `keepsLines`, line ends and tabs stay as they are. */
export function visible(text: string, keepsLines = false): string {
  return text.replace(INVISIBLE, (character) => {
    if (keepsLines && (character === "\n" || character === "\t")) return character;
    const digits = (character.codePointAt(0) as number).toString(16);
    return digits.length > 4 ? `\\u{${digits}}` : `\\u${digits.padStart(4, "0")}`;
  });
}

export function agentLabel(agent: AgentName): string {
  return agent === null ? "(unnamed)" : visible(agent);
}

export function clockTime(at: number): string {
  return new Date(at).toLocaleTimeString(undefined, { hourCycle: "h23" });
}

/** The time alone for today, and with its date for another day. */
export function shortTime(at: number): string {
  const date = new Date(at);
  if (date.toDateString() === new Date().toDateString()) return clockTime(at);
  return `${date.toLocaleDateString(undefined, { month: "short", day: "numeric" })} ${clockTime(at)}`;
}

export function fullTime(at: number): string {
  return new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });
}

export function duration(milliseconds: number): string {
  if (milliseconds < 1000) return `${milliseconds} ms`;
  if (milliseconds < 120_000) return `${(milliseconds / 1000).toFixed(1)} s`;
  if (milliseconds < 7_200_000) return `${(milliseconds / 60_000).toFixed(1)} min`;
  return `${(milliseconds / 3_600_000).toFixed(1)} h`;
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

/** What stands between an event's agent and the other agents that it concerns. */
const RELATIONS: Partial<Record<EventKind, string>> = {
  conflict: "lost an attempt to",
  merge: "had its write merged with work by",
  refusal: "was refused, to protect work by",
  loss: "overwrote work by",
};

export function relationOf({ kind }: TimelineEvent): string | undefined {
  return RELATIONS[kind];
}

export function subjectsOf({ subjects, subject_count }: TimelineEvent): string {
  const more = subject_count - subjects.length;
  const listed = subjects.map((subject) => visible(subject)).join(", ");
  return more > 0 ? `${listed} and ${more.toLocaleString("en-US")} more` : listed;
}
