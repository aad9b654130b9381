import type { CallToolResult } from "@modelcontextprotocol/server";
import type { Session } from "./session.js";

/** What a tool has to say. */
export interface Answer {
  readonly structured: Record<string, unknown>;
  /** The first text block. Default: `structured`, as JSON. */
  readonly text?: string;
  readonly notices?: readonly string[];
  readonly isError?: boolean;
}

/** A reply over 10 MiB closes the connection, so a text block beyond this is left out. */
const MAX_TEXT_BYTES = 2 ** 22;
/** Room for the envelope, a cursor and the notice about it. */
const RESERVED_BYTES = 700;
const MAX_NOTICES = 20;

export function pretty(value: unknown): string {
  return JSON.stringify(value, null, 2);
}

/** What a member of a list adds to a reply: once as it is, and once indented and escaped in the text block. */
function bytesOf(member: unknown): number {
  return Buffer.byteLength(JSON.stringify(member) + JSON.stringify(pretty([[member]])));
}

/** As many of the first members as fit in a reply, but at least one. */
export function fitting<Member>(members: readonly Member[], { maxReplyBytes }: Session): Member[] {
  let room = maxReplyBytes - RESERVED_BYTES;
  const end = members.findIndex((member, at) => {
    room -= bytesOf(member);
    return room < 0 && at > 0;
  });
  return members.slice(0, end === -1 ? undefined : end);
}

export function moreNotice(cursor: string | null | undefined): string[] {
  return cursor
    ? [`This is only a part. For the rest, call again with the same arguments and "cursor": "${cursor}".`]
    : [];
}

/** Notices go in a block of their own, so that the first stays what the reference server's clients parse. */
export function resultOf(
  session: Session,
  { structured, text = pretty(structured), notices = [], isError }: Answer,
): CallToolResult {
  const shown =
    Buffer.byteLength(text) > MAX_TEXT_BYTES
      ? "The result is too large to repeat as text. See structuredContent."
      : text;
  const all = [...session.notices.splice(0), ...notices];
  const lines = [
    ...all.slice(0, MAX_NOTICES),
    ...(all.length > MAX_NOTICES ? [`There are ${all.length - MAX_NOTICES} more such notices.`] : []),
  ];
  const content = [shown, ...(lines.length > 0 ? [lines.join("\n")] : [])].map((one) => ({
    type: "text" as const,
    text: one,
  }));
  return { content, structuredContent: structured, ...(isError && { isError }) };
}
