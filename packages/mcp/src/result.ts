// Turns a tool's reply into an MCP result that its client can take.
import type { CallToolResult } from "@modelcontextprotocol/server";
import { errorMessage } from "@noclobber/errors";
import { pluralize, truncate } from "@noclobber/text";
import {
  fitsAlone,
  jsonBytes,
  RESERVED_BYTES,
  type ReplyLimit,
  type ToolReply,
  takeWhileFits,
  toReplyText,
  truncateToFit,
} from "@noclobber/tools/internal";

const ENVELOPE_BYTES = 200;
const MAX_NOTICES = 20;
const PREVIEW_CHARS = 200;

/** Keeps the first notices, up to half of a reply, and adds one that counts the others. */
export function limitNotices(notices: readonly string[], limit: ReplyLimit): string[] {
  const half = { ...limit, bytes: RESERVED_BYTES + limit.bytes / 2 };
  const shown = takeWhileFits(notices.slice(0, MAX_NOTICES), half).map((notice) =>
    fitsAlone(notice, half) ? notice : `${truncateToFit(notice, half)}…`,
  );
  const omitted = notices.length - shown.length;
  return omitted > 0 ? [...shown, `And ${pluralize(omitted, "more such notice")}.`] : shown;
}

/** The result for an error. Its message is cut short, since it may quote an argument of any length. */
export function errorResult(error: unknown, notices: readonly string[], limit: ReplyLimit): CallToolResult {
  const message = truncate(errorMessage(error), Math.floor(limit.bytes / 8));
  return { content: [message, ...notices].map((text) => ({ type: "text", text })), isError: true };
}

/**
 * Some clients give the model only `structuredContent`, and others only the text, so notices are in both. In the text
 * they are a block of their own, so that the first stays what the reference server's clients parse.
 */
export function toMcpResult(reply: ToolReply, extraNotices: readonly string[], limit: ReplyLimit): CallToolResult {
  const notices = [...extraNotices, ...(reply.notices ?? [])];
  const { next_cursor } = reply.structured;
  // What a client would cut off is the end, so the cursor and the notices come first.
  const cursor = next_cursor === undefined ? {} : { next_cursor };
  const structuredContent = { ...cursor, ...(notices.length > 0 && { notices }), ...reply.structured };
  const noticeBlock = notices.length > 0 ? [notices.join("\n")] : [];
  const fullText = toReplyText(reply.text ?? { ...cursor, ...reply.structured }, limit);
  const bytesLeft = limit.bytes - ENVELOPE_BYTES - jsonBytes(structuredContent) - jsonBytes(noticeBlock);
  const text = jsonBytes(fullText) <= Math.max(bytesLeft, RESERVED_BYTES) ? fullText : tooLargeToRepeat(fullText);
  return {
    content: [text, ...noticeBlock].map((block) => ({ type: "text", text: block })),
    structuredContent,
    ...(reply.isError && { isError: true }),
  };
}

function tooLargeToRepeat(text: string): string {
  return `The result is too large to repeat as text. See structuredContent, or raise --max-reply-bytes. It starts: ${truncate(text, PREVIEW_CHARS)}`;
}
