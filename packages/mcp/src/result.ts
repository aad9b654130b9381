// Turns a tool's answer into an MCP result that its client can take.
import type { CallToolResult } from "@modelcontextprotocol/server";
import { pluralize, truncate } from "@noclobber/text";
import {
  type Answer,
  asText,
  fitsAlone,
  fitting,
  jsonBytes,
  RESERVED_BYTES,
  type ReplyLimit,
  startThatFits,
} from "@noclobber/tools/internal";

const ENVELOPE_BYTES = 200;
const MAX_NOTICES = 20;

/** The first notices, in up to half of a reply. The others are counted. */
export function fittingNotices(all: readonly string[], limit: ReplyLimit): string[] {
  const half = { ...limit, bytes: RESERVED_BYTES + limit.bytes / 2 };
  const shown = fitting(all.slice(0, MAX_NOTICES), half).map((notice) =>
    fitsAlone(notice, half) ? notice : `${startThatFits(notice, half)}…`,
  );
  const others = all.length - shown.length;
  return others > 0 ? [...shown, `And ${pluralize(others, "more such notice")}.`] : shown;
}

/** An error's message, which may quote an argument of any length. */
export function errorResult(error: unknown, notices: readonly string[], limit: ReplyLimit): CallToolResult {
  const message = truncate(error instanceof Error ? error.message : String(error), Math.floor(limit.bytes / 8));
  return { content: [message, ...notices].map((text) => ({ type: "text", text })), isError: true };
}

/**
 * Some clients give the model only `structuredContent`, and others only the text, so notices are in both. In the text
 * they are a block of their own, so that the first stays what the reference server's clients parse.
 */
export function resultOf(answer: Answer, earlier: readonly string[], limit: ReplyLimit): CallToolResult {
  const notices = [...earlier, ...(answer.notices ?? [])];
  const { next_cursor } = answer.structured;
  // What a client would cut off is the end, so the cursor and the notices come first.
  const cursor = next_cursor === undefined ? {} : { next_cursor };
  const structuredContent = { ...cursor, ...(notices.length > 0 && { notices }), ...answer.structured };
  const noticeBlock = notices.length > 0 ? [notices.join("\n")] : [];
  const whole = asText(answer.text ?? { ...cursor, ...answer.structured }, limit);
  const room = limit.bytes - ENVELOPE_BYTES - jsonBytes(structuredContent) - jsonBytes(noticeBlock);
  const text = jsonBytes(whole) <= Math.max(room, RESERVED_BYTES) ? whole : tooLargeToRepeat(whole);
  return {
    content: [text, ...noticeBlock].map((block) => ({ type: "text", text: block })),
    structuredContent,
    ...(answer.isError && { isError: true }),
  };
}

function tooLargeToRepeat(text: string): string {
  return `The result is too large to repeat as text. See structuredContent, or raise --max-reply-bytes. It starts: ${truncate(text, 200)}`;
}
