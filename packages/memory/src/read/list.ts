// Lists the keys under a prefix, a page at a time, as a view sees them.
import { checkOptions, type OptionRule, oneOfStrings } from "@noclobber/errors";
import { compareCodePoints } from "@noclobber/text";
import { checkPrefix, type Range } from "../keys.js";
import type { Head } from "../model/head.js";
import { type Item, toItem, type Version } from "../model/version.js";
import { CURSOR, LIMIT, NO_LIMIT, VERSION } from "../option-rules.js";
import { entriesByAge, entriesByKey } from "../storage/entries.js";
import type { Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import type { Json } from "../values.js";
import { type Cursor, decodeCursor, encodeCursor } from "./cursor.js";
import { divergentKeys, lookUpInView, type View } from "./snapshot.js";

/** Options of `list`. */
export interface ListOptions {
  /** The most items on a page. Default: all of them. */
  limit?: number | undefined;
  /** A page's `next_cursor`. */
  cursor?: string | null | undefined;
  /** Starts after this key, or in the order `created` after this ordinal. */
  after?: string | number | undefined;
  /** By code point, or oldest key first. Default `key`. */
  order?: "key" | "created" | undefined;
}

/** A page of a listing. */
export interface ListPage<Value = Json> {
  items: Item<Value>[];
  /** Null on the last page. */
  next_cursor: string | null;
}

export interface ListRequest {
  readonly prefix: string;
  readonly order: "key" | "created";
  readonly limit: number;
  readonly cursor: Cursor | null;
  readonly after: string | number | undefined;
}

/** A page, and what a transaction must add to its read set for it. */
export interface ListResult<Value> {
  readonly page: ListPage<Value>;
  readonly range: Range;
  readonly keys: readonly Version[];
  /** The first key of the next page, if there is one. */
  readonly following: string | undefined;
}

const RULES = { limit: LIMIT, cursor: CURSOR, order: oneOfStrings("key", "created") };

export function parseListing(prefix: string, options: ListOptions): ListRequest {
  const hasPrefix = (key: unknown): boolean => checkPrefix(key as string, "after").startsWith(prefix);
  const afterRule: OptionRule =
    options?.order === "created" ? VERSION : { expected: "a key with the prefix", accepts: hasPrefix };
  checkOptions("list()", options, { ...RULES, after: afterRule });
  const { order = "key", limit = NO_LIMIT } = options;
  const cursor = decodeCursor([prefix, order], options.cursor);
  return {
    prefix,
    order,
    limit,
    cursor,
    after: (cursor?.position as ListRequest["after"]) ?? (options.after || undefined),
  };
}

export function* list<Value>(
  session: Session,
  head: Head,
  view: View,
  request: ListRequest,
): Program<ListResult<Value>> {
  const { prefix, order, limit, after } = request;
  const isByKey = order === "key";
  const range = { prefix, after: isByKey ? (after as string | undefined) : undefined };
  const afterOrdinal = isByKey ? 0 : ((after ?? 0) as number);

  const divergent = yield* divergentKeys(session, head, view, range);
  const count = limit + 1 + divergent.size;
  let rows = yield* isByKey
    ? entriesByKey(session, range, view.time, count)
    : entriesByAge(session, range, view.time, afterOrdinal, count);
  const { visible, stored } = yield* lookUpInView(session, view, [...divergent]);
  if (divergent.size > 0) {
    const fromView = [...visible.values()].filter((row) => (row.ordinal as number) > afterOrdinal);
    rows = [...rows.filter(({ key }) => !divergent.has(key)), ...fromView].sort((a, b) =>
      isByKey ? compareCodePoints(a.key, b.key) : (a.ordinal as number) - (b.ordinal as number),
    );
  }

  const pageRows = rows.slice(0, limit);
  const following = rows[limit];
  const last = pageRows.at(-1) as Version;
  const nextCursor = (): string =>
    encodeCursor([prefix, order], head, view, isByKey ? last.key : (last.ordinal as number));
  return {
    page: { items: pageRows.map((row) => toItem(row)), next_cursor: following ? nextCursor() : null },
    // The reader also learns that another page follows, so the range that was read runs through that page's first key.
    range: { ...range, through: isByKey ? following?.key : undefined },
    keys: pageRows.map((row) => stored.get(row.key) ?? row),
    following: following?.key,
  };
}
