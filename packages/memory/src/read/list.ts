// Lists the keys under a prefix, a page at a time, as a view sees them.
import { checkOptions, type OptionRule, oneOfStrings } from "@noclobber/errors";
import { compareCodePoints } from "@noclobber/text";
import { checkedPrefix, type Range } from "../keys.js";
import type { Head } from "../model/head.js";
import { type Item, itemOf, type Version } from "../model/version.js";
import { CURSOR, LIMIT, NO_LIMIT, VERSION } from "../rules.js";
import { entriesByAge, entriesByKey } from "../storage/entries.js";
import type { Session } from "../storage/port.js";
import type { Program } from "../storage/program.js";
import type { Json } from "../values.js";
import { type Cursor, readCursor, writeCursor } from "./cursor.js";
import { divergentKeys, lookUp, type View } from "./snapshot.js";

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

export interface Listing {
  readonly prefix: string;
  readonly order: "key" | "created";
  readonly limit: number;
  readonly cursor: Cursor | null;
  readonly after: string | number | undefined;
}

/** A page, and what a transaction must add to its read set for it. */
export interface Listed<Value> {
  readonly page: ListPage<Value>;
  readonly range: Range;
  readonly keys: readonly Version[];
  /** The first key of the next page, if there is one. */
  readonly following: string | undefined;
}

const RULES = { limit: LIMIT, cursor: CURSOR, order: oneOfStrings("key", "created") };

export function listingOf(prefix: string, options: ListOptions): Listing {
  const isUnder = (key: unknown): boolean => checkedPrefix(key as string, "after").startsWith(prefix);
  const place: OptionRule =
    options?.order === "created" ? VERSION : { expected: "a key with the prefix", accepts: isUnder };
  checkOptions("list()", options, { ...RULES, after: place });
  const { order = "key", limit = NO_LIMIT } = options;
  const cursor = readCursor([prefix, order], options.cursor);
  return {
    prefix,
    order,
    limit,
    cursor,
    after: (cursor?.position as Listing["after"]) ?? (options.after || undefined),
  };
}

export function* list<Value>(session: Session, head: Head, view: View, listing: Listing): Program<Listed<Value>> {
  const { prefix, order, limit, after } = listing;
  const isByKey = order === "key";
  const range = { prefix, after: isByKey ? (after as string | undefined) : undefined };
  const afterOrdinal = isByKey ? 0 : ((after ?? 0) as number);

  const divergent = yield* divergentKeys(session, head, view, range);
  const count = limit + 1 + divergent.size;
  let rows = yield* isByKey
    ? entriesByKey(session, range, view.time, count)
    : entriesByAge(session, range, view.time, afterOrdinal, count);
  const { shown, stored } = yield* lookUp(session, view, [...divergent]);
  if (divergent.size > 0) {
    const others = [...shown.values()].filter((row) => (row.ordinal as number) > afterOrdinal);
    rows = [...rows.filter(({ key }) => !divergent.has(key)), ...others].sort((a, b) =>
      isByKey ? compareCodePoints(a.key, b.key) : (a.ordinal as number) - (b.ordinal as number),
    );
  }

  const taken = rows.slice(0, limit);
  const following = rows[limit];
  const last = taken.at(-1) as Version;
  const next = (): string => writeCursor([prefix, order], head, view, isByKey ? last.key : (last.ordinal as number));
  return {
    page: { items: taken.map((row) => itemOf(row)), next_cursor: following ? next() : null },
    // The reader also learns that another page follows, so the range that was read runs through that page's first key.
    range: { ...range, through: isByKey ? following?.key : undefined },
    keys: taken.map((row) => stored.get(row.key) ?? row),
    following: following?.key,
  };
}
