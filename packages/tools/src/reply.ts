// A tool's reply, and what keeps it within the size that its client takes.

/** What a tool returns, before it is turned into an MCP result or into text for a framework. */
export interface ToolReply {
  readonly structured: Record<string, unknown>;
  /**
   * What goes in an MCP result's first text block: a string as it is, and any other value as JSON. Default:
   * `structured`.
   */
  readonly text?: unknown;
  /** Warnings and advice for the model. */
  readonly notices?: readonly string[];
  readonly isError?: boolean;
  /**
   * The whole reply in sentences, for a client that takes only text. Default: `structured` as JSON, and the notices.
   */
  readonly message?: string;
}

/** How large a reply may be, and who reads it. */
export interface ReplyLimit {
  readonly bytes: number;
  /** A model gets compact JSON, and a large record in parts. A program gets every record whole. */
  readonly isForModel: boolean;
}

/** Room for the envelope, a short cursor and the notice about it. */
export const RESERVED_BYTES = 800;
const MIN_TRUNCATED_CHARS = 10;
/** A text that does not fit is cut to this share of its length, again and again. */
const SHRINK_FACTOR = 0.8;

export function toReplyText(value: unknown, { isForModel }: ReplyLimit): string {
  return typeof value === "string" ? value : JSON.stringify(value, null, isForModel ? 0 : 2);
}

export function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

/** What a member of a list adds to an MCP reply: once as it is, and once escaped in the text block. */
function replyBytes(member: unknown, limit: ReplyLimit): number {
  // The two lists give the member the indentation that it has inside a reply.
  return jsonBytes(member) + jsonBytes(toReplyText([[member]], limit));
}

/** Collects the members of a list for as long as they fit in one reply. */
export class PageBuilder<Member> {
  readonly members: Member[] = [];
  readonly #limit: ReplyLimit;
  #bytesLeft: number;

  constructor(limit: ReplyLimit) {
    this.#limit = limit;
    this.#bytesLeft = limit.bytes - RESERVED_BYTES;
  }

  /**
   * Adds a member if it fits with `spareBytes` left over, and returns whether it did. The first member is always added,
   * so that paging makes progress.
   */
  add(member: Member, spareBytes = 0): boolean {
    const bytes = replyBytes(member, this.#limit);
    if (this.members.length > 0 && bytes + spareBytes > this.#bytesLeft) return false;
    this.#bytesLeft -= bytes;
    this.members.push(member);
    return true;
  }
}

/** As many of the first members as fit in a reply, but at least one. */
export function takeWhileFits<Member>(members: readonly Member[], limit: ReplyLimit): Member[] {
  const page = new PageBuilder<Member>(limit);
  for (const member of members) {
    if (!page.add(member)) break;
  }
  return page.members;
}

export function fitsAlone(member: unknown, limit: ReplyLimit): boolean {
  return replyBytes(member, limit) <= limit.bytes - RESERVED_BYTES;
}

/** The start of a text that fits in a reply, and at least a few characters. */
export function truncateToFit(text: string, limit: ReplyLimit): string {
  let length = Math.min(text.length, limit.bytes);
  while (length > MIN_TRUNCATED_CHARS && !fitsAlone(text.slice(0, length), limit))
    length = Math.floor(length * SHRINK_FACTOR);
  // The cut must not split a surrogate pair.
  return length === text.length ? text : text.slice(0, length).replace(/[\ud800-\udbff]$/, "");
}

/** The limit on what is left of a reply that also has these parts. */
export function remainingLimit(limit: ReplyLimit, parts: readonly unknown[]): ReplyLimit {
  return { ...limit, bytes: parts.reduce<number>((left, part) => left - replyBytes(part, limit), limit.bytes) };
}

/** The notice that tells a model how to get the next page, or nothing if there is no cursor. */
export function nextPageNotice(cursor: string | null | undefined): string[] {
  return cursor
    ? [`This is only a part. For the rest, call again with the same arguments and "cursor": "${cursor}".`]
    : [];
}
