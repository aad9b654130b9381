// The tools that read keys. Each records in the session exactly what its reply showed, since a later commit may replace
// only what the model has seen.

import type { Change, Hit, Item, SearchOptions, Transaction } from "@noclobber/memory";
import { latestVersion, NoclobberError } from "@noclobber/memory/internal";
import { truncate } from "@noclobber/text";
import { z } from "zod";
import { readInBatches } from "../batches.js";
import {
  fitsAlone,
  nextPageNotice,
  PageBuilder,
  remainingLimit,
  type ToolReply,
  takeWhileFits,
  truncateToFit,
} from "../reply.js";
import { type CallContext, defineReadingTool, stripRoot } from "../tool.js";
import { KEY, VERSION } from "./schemas.js";

const CURSOR = z.string().optional();
const LIMIT = z.number().int().min(1).max(1000).optional();
const VALUE = {
  value: z.unknown().optional(),
  value_part: z.string().optional().describe("In place of a value that is too large: a part of its JSON text"),
};
const ITEM = z.object({
  key: z.string(),
  ...VALUE,
  version: z.number(),
  agent: z.string().nullable(),
  updated_at: z.string(),
  expires_at: z.string().optional(),
});
const NEXT_CURSOR = z.string().nullable();

const PREVIEW_CHARS = 300;
const PREVIEW_NOTICE =
  "A value_part is only the start of a large value. memory_get gives all of a key's present value.";
/** A search is asked for this many hits at first, and for more only while they fit in the reply. */
const FIRST_HIT_COUNT = 12;
const HITS_GROWTH_FACTOR = 10;
/**
 * Models search in sentences. If fewer keys than this have all of the words, the search falls back to any of the words.
 */
const ENOUGH_HITS = 3;
const FALLBACK_NOTICE = "Few keys have all of these words, so these hits have any of them, best first.";
/** This prefix marks the cursor of a search that fell back, so that its later pages use the same mode. */
const FALLBACK_CURSOR_PREFIX = "any.";

/** An item, a hit or a version as it appears in a reply. */
type ReplyEntry = { value?: unknown; value_part?: string | undefined };

function toReplyItem(
  context: CallContext,
  { key, value, version, agent, updated_at, expires_at }: Item,
): z.infer<typeof ITEM> {
  return { key: stripRoot(context, key), value, version, agent, updated_at, ...(expires_at && { expires_at }) };
}

/** A model's client would cut a value that is too large for a page, so the model is shown only its start. */
function previewIfTooLarge<Member extends ReplyEntry>(member: Member, { limit }: CallContext): Member {
  if (!limit.isForModel || fitsAlone(member, limit)) return member;
  return { ...member, value: undefined, value_part: truncate(JSON.stringify(member.value), PREVIEW_CHARS) };
}

/** Lowers the reply's limit, to keep room for the notices that a model's page may need. */
function withRoomForNotices(context: CallContext): CallContext {
  const notices = context.limit.isForModel ? [PREVIEW_NOTICE, context.reserved?.notice ?? ""] : [];
  return { ...context, limit: remainingLimit(context.limit, notices) };
}

function pageReply(
  field: string,
  members: ReplyEntry[],
  next_cursor: string | null,
  notices: string[] = [],
): ToolReply {
  const hasPreview = members.some(({ value_part }) => value_part !== undefined);
  return {
    structured: { [field]: members, next_cursor },
    notices: [...nextPageNotice(next_cursor), ...(hasPreview ? [PREVIEW_NOTICE] : []), ...notices],
  };
}

/** Tells the session which keys the reply has. A value of which only a part is shown cannot be replaced yet. */
function noteShown(
  context: CallContext,
  stored: readonly (Item | Change)[],
  isWhole: (index: number) => boolean,
): void {
  const reads = stored.map((item, index) => ({ key: item.key, item, isWhole: isWhole(index) }));
  context.session.noteReads(reads);
  for (const read of reads) context.onShown?.(read.item, read.isWhole);
}

/** The next part of a large value's JSON text. The cursor is the value's version and an offset in that text. */
function valuePartReply(item: Item, cursor: string | undefined, context: CallContext): ToolReply {
  const { value, ...header } = toReplyItem(context, item);
  const [, version, offset] = /^(\d+)\.(\d+)$/.exec(cursor || `${item.version}.0`) ?? [];
  if (Number(version) !== item.version)
    throw new NoclobberError(
      "invalid_cursor",
      "The cursor is malformed, or the value has changed. Start again, with none.",
    );
  const remainingText = JSON.stringify(value).slice(Number(offset));
  const value_part = truncateToFit(remainingText, remainingLimit(context.limit, [header]));
  const isLast = value_part === remainingText;
  noteShown(context, [item], () => isLast);
  const next_cursor = isLast ? undefined : `${version}.${Number(offset) + value_part.length}`;
  return {
    structured: { ...header, value_part, ...(next_cursor && { next_cursor }) },
    notices: nextPageNotice(next_cursor),
  };
}

export const memory_get = defineReadingTool({
  title: "Get a value",
  description: "Read a key of the memory that you share with other agents.",
  input: z.strictObject({ key: KEY, cursor: CURSOR }),
  output: ITEM.partial().extend({ key: z.string(), version: VERSION, next_cursor: z.string().optional() }),
  async run({ key, cursor }, context) {
    const reader = await context.session.reader();
    const [item] = await reader.items([context.root + key]);
    if (item === undefined) {
      context.session.noteReads([{ key: context.root + key, item }]);
      return { structured: { key, version: null } };
    }
    const shown = toReplyItem(context, item);
    const isTooLarge = !cursor && context.limit.isForModel && !fitsAlone(shown, context.limit);
    if (cursor || isTooLarge) return valuePartReply(item, cursor, context);
    noteShown(context, [item], () => true);
    return { structured: shown };
  },
});

function listAfter(reader: Pick<Transaction, "list">, prefix: string, after: string | undefined): AsyncIterable<Item> {
  return readInBatches<Item>(
    async (limit, last) => (await reader.list(prefix, { limit, after: last?.key ?? after })).items,
  );
}

/** Lists like `listAfter`, but jumps over the keys that start with `skipped`, and calls `onSkip` if there were any. */
async function* listSkipping(
  reader: Pick<Transaction, "list">,
  { prefix, after, skipped }: { prefix: string; after: string | undefined; skipped: string | undefined },
  onSkip: () => void,
): AsyncIterable<Item> {
  for await (const item of listAfter(reader, prefix, after)) {
    if (skipped !== undefined && item.key.startsWith(skipped)) {
      onSkip();
      // The highest code point sorts after the rest of any key in the skipped folder.
      return yield* listAfter(reader, prefix, `${skipped}\u{10ffff}`);
    }
    yield item;
  }
}

export const memory_list = defineReadingTool({
  title: "List keys",
  description: "List keys in order, with their values.",
  input: z.strictObject({
    prefix: z.string().optional(),
    limit: LIMIT,
    cursor: CURSOR,
  }),
  output: z.object({ items: z.array(ITEM), next_cursor: NEXT_CURSOR }),
  async run({ prefix = "", limit = 100, cursor }, fullContext) {
    const context = withRoomForNotices(fullContext);
    const { reserved } = context;
    const after = cursor ? context.root + Buffer.from(cursor, "base64url").toString() : undefined;
    if (after !== undefined && !after.startsWith(context.root + prefix))
      throw new NoclobberError("invalid_cursor", "The cursor is from another listing. Start again, with no cursor.");
    const isSkipping = reserved !== undefined && context.limit.isForModel && !prefix.startsWith(reserved.folder);
    const skipped = isSkipping ? `${context.root}${reserved.folder}/` : undefined;
    const cursorAfter = (key: string): string => Buffer.from(stripRoot(context, key)).toString("base64url");

    const page = new PageBuilder<ReplyEntry>(context.limit);
    const stored: Item[] = [];
    const notices: string[] = [];
    let hasMore = false;
    const range = { prefix: context.root + prefix, after, skipped };
    const onSkip = (): void => void notices.push(reserved?.notice ?? "");
    for await (const item of listSkipping(await context.session.reader(), range, onSkip)) {
      // A cursor is as long as its key, and appears four times: in the result and in the notice, each as data and as
      // text.
      const cursorBytes = 4 * cursorAfter(item.key).length;
      if (stored.length === limit || !page.add(previewIfTooLarge(toReplyItem(context, item), context), cursorBytes)) {
        hasMore = true;
        break;
      }
      stored.push(item);
    }
    noteShown(context, stored, (index) => page.members[index]?.value_part === undefined);
    const last = stored.at(-1);
    return pageReply("items", page.members, hasMore && last ? cursorAfter(last.key) : null, notices);
  },
});

interface SearchPage {
  readonly hits: Hit[];
  readonly shown: ReplyEntry[];
  readonly next_cursor: string | null;
}

/** The longest page of a search, up to `limit`, that fits in the reply. The session remembers the search, but not its hits. */
async function searchPage(
  query: string,
  options: SearchOptions,
  limit: number,
  context: CallContext,
): Promise<SearchPage> {
  // A later page must come from the first page's snapshot, so the search goes to the memory, and not through this
  // step's own snapshot.
  const { memory } = context.session;
  const version = await latestVersion(memory);
  let maxHits = limit;
  let requestedHits = Math.min(maxHits, FIRST_HIT_COUNT);
  for (;;) {
    const { hits, next_cursor } = await memory.search(query, { ...options, limit: requestedHits });
    const shown = takeWhileFits(
      hits.map((hit) => previewIfTooLarge({ ...toReplyItem(context, hit), score: hit.score }, context)),
      remainingLimit(context.limit, [next_cursor, next_cursor, FALLBACK_NOTICE]),
    );
    // The store gives a cursor only for the end of a page. So to get a shorter or a longer page, the search runs again.
    if (shown.length < hits.length) {
      maxHits = shown.length;
    } else if (requestedHits === maxHits || next_cursor === null) {
      context.session.noteSearch(query, { ...options, limit: requestedHits }, hits, version);
      return { hits, shown, next_cursor };
    }
    requestedHits = Math.min(maxHits, requestedHits * HITS_GROWTH_FACTOR);
  }
}

export const memory_search = defineReadingTool({
  title: "Search the memory",
  description: "Find keys by their words or meaning. Search before you add a fact.",
  input: z.strictObject({
    query: z.string(),
    prefix: z.string().optional(),
    mode: z.enum(["text", "keywords", "substring", "vector", "hybrid"]).optional().describe("Best left out"),
    limit: LIMIT,
    cursor: CURSOR,
  }),
  output: z.object({ hits: z.array(ITEM.extend({ score: z.number() })), next_cursor: NEXT_CURSOR }),
  async run({ query, prefix = "", mode, limit = 10, cursor }, fullContext) {
    const context = withRoomForNotices(fullContext);
    const options = { prefix: context.root + prefix, signal: context.signal };
    const replyWith = ({ hits, shown }: SearchPage, next_cursor: string | null, notices: string[]): ToolReply => {
      noteShown(context, hits, (index) => shown[index]?.value_part === undefined);
      return pageReply("hits", shown, next_cursor, notices);
    };
    const searchByKeywords = (pageCursor: string | undefined): Promise<SearchPage> =>
      searchPage(query, { ...options, mode: "keywords", cursor: pageCursor }, limit, context);
    const fallbackReply = (found: SearchPage): ToolReply =>
      replyWith(found, found.next_cursor && FALLBACK_CURSOR_PREFIX + found.next_cursor, [FALLBACK_NOTICE]);

    if (mode === undefined && cursor?.startsWith(FALLBACK_CURSOR_PREFIX))
      return fallbackReply(await searchByKeywords(cursor.slice(FALLBACK_CURSOR_PREFIX.length)));
    const found = await searchPage(query, { ...options, mode, cursor: cursor || undefined }, limit, context);
    const mayFallBack = mode === undefined && !cursor && !context.session.memory.canEmbed;
    if (mayFallBack && found.next_cursor === null && found.hits.length < Math.min(limit, ENOUGH_HITS)) {
      const wider = await searchByKeywords(undefined);
      if (wider.hits.length > found.hits.length) return fallbackReply(wider);
    }
    return replyWith(found, found.next_cursor, []);
  },
});

export const memory_history = defineReadingTool({
  title: "History of a key",
  description: "Who wrote a key, when, and what it held, newest first.",
  input: z.strictObject({
    key: KEY,
    limit: LIMIT,
    cursor: CURSOR,
  }),
  output: z.object({
    versions: z.array(
      z.object({
        kind: z.string(),
        ...VALUE,
        version: z.number(),
        op: z.string(),
        agent: z.string().nullable(),
        at: z.string(),
      }),
    ),
    next_cursor: NEXT_CURSOR,
  }),
  async run({ key: name, limit = 20, cursor }, fullContext) {
    if (cursor && !/^\d{1,15}$/.test(cursor))
      throw new NoclobberError("invalid_cursor", "The cursor is malformed. Start again, with none.");
    const context = withRoomForNotices(fullContext);
    const { key, notices } = (await context.findHistoryKey?.(name)) ?? { key: context.root + name, notices: [] };
    const before = cursor ? Number(cursor) : undefined;
    const changes = readInBatches<Change>((size, last) =>
      context.session.memory.versions(key, { limit: size, before: last?.version ?? before }),
    );
    const page = new PageBuilder<ReplyEntry & { version: number }>(remainingLimit(context.limit, notices));
    for await (const change of changes) {
      const { key: _, ...version } = change;
      const shown = previewIfTooLarge<ReplyEntry & { version: number }>(version, context);
      if (page.members.length >= limit || !page.add(shown))
        return pageReply("versions", page.members, String(page.members.at(-1)?.version), notices);
      const isCurrentVersion = before === undefined && page.members.length === 1;
      if (isCurrentVersion) noteShown(context, [change], () => shown.value_part === undefined);
    }
    return pageReply("versions", page.members, null, notices);
  },
});
