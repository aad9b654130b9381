// The tools that read JSON under keys. Each tells the session what it showed, and no more.

import type { Change, Hit, Item, SearchOptions, Transaction } from "@noclobber/memory";
import { latestVersion, NoclobberError } from "@noclobber/memory/internal";
import { truncate } from "@noclobber/text";
import { z } from "zod";
import { inBatches } from "../batches.js";
import { type Answer, fitsAlone, fitting, limitBeside, moreNotice, Page, startThatFits } from "../reply.js";
import { type Caller, readingTool, unrooted } from "../tool.js";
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
const NEXT = z.string().nullable();

const PREVIEW_LENGTH = 300;
const PREVIEW_NOTICE =
  "A value_part is only the start of a large value. memory_get gives all of a key's present value.";
/** A search is asked for this many hits at first, and for more only while they fit in the reply. */
const FIRST_HITS = 12;
/** Models search in sentences. If fewer keys than this have all of the words, any of the words will do. */
const ENOUGH_HITS = 3;
const FALLBACK_NOTICE = "Few keys have all of these words, so these hits have any of them, best first.";
/** Starts the cursor of a search that fell back, so that its later pages are of the same mode. */
const FALLBACK_CURSOR = "any.";

type Shown = { value?: unknown; value_part?: string | undefined };

function shownItem(caller: Caller, { key, value, version, agent, updated_at, expires_at }: Item): z.infer<typeof ITEM> {
  return { key: unrooted(caller, key), value, version, agent, updated_at, ...(expires_at && { expires_at }) };
}

/** A model's client would cut a value that is too large for a page, so the model is shown only its start. */
function previewed<Member extends Shown>(member: Member, { limit }: Caller): Member {
  if (!limit.isForModel || fitsAlone(member, limit)) return member;
  return { ...member, value: undefined, value_part: truncate(JSON.stringify(member.value), PREVIEW_LENGTH) };
}

/** The same caller, with room kept for the notices that a model's page may need. */
function withRoomForNotices(caller: Caller): Caller {
  const notices = caller.limit.isForModel ? [PREVIEW_NOTICE, caller.reserved?.notice ?? ""] : [];
  return { ...caller, limit: limitBeside(caller.limit, notices) };
}

function pageAnswer(field: string, members: Shown[], next_cursor: string | null, notices: string[] = []): Answer {
  const hasPreview = members.some(({ value_part }) => value_part !== undefined);
  return {
    structured: { [field]: members, next_cursor },
    notices: [...moreNotice(next_cursor), ...(hasPreview ? [PREVIEW_NOTICE] : []), ...notices],
  };
}

/** Tells the session which keys the reply has. A value of which only a part is shown cannot be replaced yet. */
function noteShown(caller: Caller, stored: readonly (Item | Change)[], isWhole: (index: number) => boolean): void {
  const reads = stored.map((item, index) => ({ key: item.key, item, isWhole: isWhole(index) }));
  caller.session.noteReads(reads);
  for (const read of reads) caller.onShown?.(read.item, read.isWhole);
}

/** The next part of a large value's JSON text. The cursor is the value's version and an offset in that text. */
function partOfValue(item: Item, cursor: string | undefined, caller: Caller): Answer {
  const { value, ...header } = shownItem(caller, item);
  const [, version, offset] = /^(\d+)\.(\d+)$/.exec(cursor || `${item.version}.0`) ?? [];
  if (Number(version) !== item.version)
    throw new NoclobberError(
      "invalid_cursor",
      "The cursor is malformed, or the value has changed. Start again, with none.",
    );
  const rest = JSON.stringify(value).slice(Number(offset));
  const value_part = startThatFits(rest, limitBeside(caller.limit, [header]));
  const isLast = value_part === rest;
  noteShown(caller, [item], () => isLast);
  const next_cursor = isLast ? undefined : `${version}.${Number(offset) + value_part.length}`;
  return {
    structured: { ...header, value_part, ...(next_cursor && { next_cursor }) },
    notices: moreNotice(next_cursor),
  };
}

export const memory_get = readingTool({
  title: "Get a value",
  description: "Read a key of the memory that you share with other agents.",
  input: z.strictObject({ key: KEY, cursor: CURSOR }),
  output: ITEM.partial().extend({ key: z.string(), version: VERSION, next_cursor: z.string().optional() }),
  async run({ key, cursor }, caller) {
    const [item] = await (await caller.session.reader()).items([caller.root + key]);
    if (item === undefined) {
      caller.session.noteReads([{ key: caller.root + key, item }]);
      return { structured: { key, version: null } };
    }
    const shown = shownItem(caller, item);
    if (cursor || (caller.limit.isForModel && !fitsAlone(shown, caller.limit)))
      return partOfValue(item, cursor, caller);
    noteShown(caller, [item], () => true);
    return { structured: shown };
  },
});

function listedAfter(
  reader: Pick<Transaction, "list">,
  prefix: string,
  after: string | undefined,
): AsyncIterable<Item> {
  return inBatches<Item>(
    async (limit, last) => (await reader.list(prefix, { limit, after: last?.key ?? after })).items,
  );
}

/** The same listing, which jumps over the keys under `skipped` and reports that it did. */
async function* listedAround(
  reader: Pick<Transaction, "list">,
  { prefix, after, skipped }: { prefix: string; after: string | undefined; skipped: string | undefined },
  onSkip: () => void,
): AsyncIterable<Item> {
  for await (const item of listedAfter(reader, prefix, after)) {
    if (skipped !== undefined && item.key.startsWith(skipped)) {
      onSkip();
      return yield* listedAfter(reader, prefix, `${skipped}\u{10ffff}`);
    }
    yield item;
  }
}

export const memory_list = readingTool({
  title: "List keys",
  description: "List keys in order, with their values.",
  input: z.strictObject({
    prefix: z.string().optional(),
    limit: LIMIT,
    cursor: CURSOR,
  }),
  output: z.object({ items: z.array(ITEM), next_cursor: NEXT }),
  async run({ prefix = "", limit = 100, cursor }, given) {
    const caller = withRoomForNotices(given);
    const { reserved } = caller;
    const after = cursor ? caller.root + Buffer.from(cursor, "base64url").toString() : undefined;
    if (after !== undefined && !after.startsWith(caller.root + prefix))
      throw new NoclobberError("invalid_cursor", "The cursor is from another listing. Start again, with no cursor.");
    const isSkipping = reserved !== undefined && caller.limit.isForModel && !prefix.startsWith(reserved.folder);
    const skipped = isSkipping ? `${caller.root}${reserved.folder}/` : undefined;
    const cursorAfter = (key: string): string => Buffer.from(unrooted(caller, key)).toString("base64url");

    const page = new Page<Shown>(caller.limit);
    const stored: Item[] = [];
    const notices: string[] = [];
    let hasMore = false;
    const range = { prefix: caller.root + prefix, after, skipped };
    const onSkip = (): void => void notices.push(reserved?.notice ?? "");
    for await (const item of listedAround(await caller.session.reader(), range, onSkip)) {
      // A cursor is as long as its key, and stands in the reply four times.
      const cursorBytes = 4 * cursorAfter(item.key).length;
      hasMore = stored.length === limit || !page.add(previewed(shownItem(caller, item), caller), cursorBytes);
      if (hasMore) break;
      stored.push(item);
    }
    noteShown(caller, stored, (index) => page.members[index]?.value_part === undefined);
    const last = stored.at(-1);
    return pageAnswer("items", page.members, hasMore && last ? cursorAfter(last.key) : null, notices);
  },
});

interface Found {
  readonly hits: Hit[];
  readonly shown: Shown[];
  readonly next_cursor: string | null;
}

/** The longest page of a search, up to `limit`, that fits in the reply. The session remembers the search, but not its hits. */
async function searchPage(query: string, options: SearchOptions, limit: number, caller: Caller): Promise<Found> {
  // A later page is as of the first, so it is not read through the step's own snapshot.
  const { memory } = caller.session;
  const version = await latestVersion(memory);
  let most = limit;
  for (let asked = Math.min(most, FIRST_HITS); ; ) {
    const { hits, next_cursor } = await memory.search(query, { ...options, limit: asked });
    const shown = fitting(
      hits.map((hit) => previewed({ ...shownItem(caller, hit), score: hit.score }, caller)),
      limitBeside(caller.limit, [next_cursor, next_cursor, FALLBACK_NOTICE]),
    );
    // A cursor comes only for the end of a page, so a page of another length is another search.
    if (shown.length < hits.length) {
      most = shown.length;
    } else if (asked === most || next_cursor === null) {
      caller.session.noteSearch(query, { ...options, limit: asked }, hits, version);
      return { hits, shown, next_cursor };
    }
    asked = Math.min(most, asked * 10);
  }
}

export const memory_search = readingTool({
  title: "Search the memory",
  description: "Find keys by their words or meaning. Search before you add a fact.",
  input: z.strictObject({
    query: z.string(),
    prefix: z.string().optional(),
    mode: z.enum(["text", "keywords", "substring", "vector", "hybrid"]).optional().describe("Best left out"),
    limit: LIMIT,
    cursor: CURSOR,
  }),
  output: z.object({ hits: z.array(ITEM.extend({ score: z.number() })), next_cursor: NEXT }),
  async run({ query, prefix = "", mode, limit = 10, cursor }, given) {
    const caller = withRoomForNotices(given);
    const options = { prefix: caller.root + prefix, signal: caller.signal };
    const answerWith = ({ hits, shown }: Found, next_cursor: string | null, notices: string[]): Answer => {
      noteShown(caller, hits, (index) => shown[index]?.value_part === undefined);
      return pageAnswer("hits", shown, next_cursor, notices);
    };
    const byKeywords = (own: string | undefined): Promise<Found> =>
      searchPage(query, { ...options, mode: "keywords", cursor: own }, limit, caller);
    const fallbackAnswer = (found: Found): Answer =>
      answerWith(found, found.next_cursor && FALLBACK_CURSOR + found.next_cursor, [FALLBACK_NOTICE]);

    if (mode === undefined && cursor?.startsWith(FALLBACK_CURSOR))
      return fallbackAnswer(await byKeywords(cursor.slice(FALLBACK_CURSOR.length)));
    const found = await searchPage(query, { ...options, mode, cursor: cursor || undefined }, limit, caller);
    const mayFallBack = mode === undefined && !cursor && !caller.session.memory.canEmbed;
    if (mayFallBack && found.next_cursor === null && found.hits.length < Math.min(limit, ENOUGH_HITS)) {
      const wider = await byKeywords(undefined);
      if (wider.hits.length > found.hits.length) return fallbackAnswer(wider);
    }
    return answerWith(found, found.next_cursor, []);
  },
});

export const memory_history = readingTool({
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
    next_cursor: NEXT,
  }),
  async run({ key: name, limit = 20, cursor }, given) {
    if (cursor && !/^\d{1,15}$/.test(cursor))
      throw new NoclobberError("invalid_cursor", "The cursor is malformed. Start again, with none.");
    const caller = withRoomForNotices(given);
    const { key, notices } = (await caller.historyKeyOf?.(name)) ?? { key: caller.root + name, notices: [] };
    const before = cursor ? Number(cursor) : undefined;
    const changes = inBatches<Change>((size, last) =>
      caller.session.memory.versions(key, { limit: size, before: last?.version ?? before }),
    );
    const page = new Page<Shown & { version: number }>(limitBeside(caller.limit, notices));
    for await (const change of changes) {
      const { key: _, ...version } = change;
      const shown = previewed<Shown & { version: number }>(version, caller);
      if (page.members.length >= limit || !page.add(shown))
        return pageAnswer("versions", page.members, String(page.members.at(-1)?.version), notices);
      const isPresent = before === undefined && page.members.length === 1;
      if (isPresent) noteShown(caller, [change], () => shown.value_part === undefined);
    }
    return pageAnswer("versions", page.members, null, notices);
  },
});
