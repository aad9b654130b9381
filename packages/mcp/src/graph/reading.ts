// A read of the graph is one sequence, entities and then relations, each oldest first. A page is a stretch of it.
import type { Item, Transaction } from "@noclobber/memory";
import { NoclobberError } from "@noclobber/memory/internal";
import { fitting } from "../reply.js";
import type { Session } from "../session.js";
import { digestOf, type Entity, entityIn, type Layout, type Relation, relationIn } from "./layout.js";

export type GraphPage = { entities: Entity[]; relations: Relation[]; next_cursor?: string };

export interface Paging {
  limit?: number | undefined;
  cursor?: string | undefined;
}

/** The entities that a search or some names select, or null for the whole graph. */
export type Selection = ((tx: Transaction) => Promise<Item[]>) | null;

type Part = { kind: "e"; ordinal: number; member: Entity } | { kind: "r"; ordinal: number; member: Relation };
type Place = Pick<Part, "kind" | "ordinal">;

/** For more entities than this, one pass over all relations is quicker than two lookups each. */
const MOST_LOOKED_UP = 500;
const [LONGEST_QUERY, HITS_AT_ONCE] = [2000, 100_000];
/** No entity or relation takes fewer bytes of a reply. */
const LEAST_BYTES = 100;

const byAge = (a: Pick<Item, "ordinal">, b: Pick<Item, "ordinal">): number => a.ordinal - b.ordinal;

/** The relations with an end among `names`, oldest first. */
export async function relationsOf(tx: Transaction, layout: Layout, names: readonly string[]): Promise<Item[]> {
  if (names.length > MOST_LOOKED_UP) {
    const [all, wanted] = [await tx.list(layout.relations, { order: "created" }), new Set(names)];
    return all.items.filter((item) => wanted.has(relationIn(item).from) || wanted.has(relationIn(item).to));
  }
  const found = new Map<string, Item>();
  for (const name of names) {
    const [inbound, outbound] = await Promise.all([tx.list(layout.inbound(name)), tx.list(layout.outbound(name))]);
    for (const item of inbound.items)
      found.set(layout.relation(relationIn(item))[0], { ...item, ordinal: item.ordinal - 1 });
    for (const item of outbound.items) found.set(item.key, item);
  }
  return [...found.values()].sort(byAge);
}

export function named(layout: Layout, names: readonly string[]): Selection {
  return async (tx) =>
    (await tx.items([...new Set(names)].map((name) => layout.entity(name)))).filter((item) => item !== undefined);
}

/** The index proposes entities, and the reference server's own test decides. */
export function matching(layout: Layout, query: string): Selection {
  const lowered = query.toLowerCase();
  const matches = (item: Item): boolean => {
    const { name, entityType, observations } = entityIn(item);
    return [name, entityType, ...observations].some((text) => text.toLowerCase().includes(lowered));
  };
  const isIndexed = query !== "" && query.length <= LONGEST_QUERY && query.isWellFormed() && !query.includes("\r");
  return async (tx) => {
    if (!isIndexed) return (await tx.list(layout.entities)).items.filter(matches);
    const pages: Item[][] = [];
    for (let cursor: string | null = null; pages.length === 0 || cursor !== null; ) {
      const page: Awaited<ReturnType<Transaction["search"]>> = await tx.search(query, {
        prefix: layout.entities,
        mode: "substring",
        limit: HITS_AT_ONCE,
        cursor,
      });
      pages.push((page.hits as Item[]).filter(matches));
      cursor = page.next_cursor;
    }
    return pages.flat();
  };
}

/** At least the first `count` parts after a place, if there are as many. */
async function partsAfter(
  tx: Transaction,
  layout: Layout,
  selection: Selection,
  place: Place,
  count: number,
): Promise<Part[]> {
  const selected = await selection?.(tx);
  const following = async (kind: Part["kind"], prefix: string, chosen: Item[] | undefined): Promise<Item[]> => {
    const after = place.kind === kind ? place.ordinal : 0;
    return (
      chosen?.filter(({ ordinal }) => ordinal > after).sort(byAge) ??
      (await tx.list(prefix, { order: "created", after, limit: count })).items
    );
  };
  const entities = place.kind === "e" ? await following("e", layout.entities, selected) : [];
  const names = selected?.map((item) => entityIn(item).name);
  const relations =
    entities.length >= count
      ? []
      : await following("r", layout.relations, names && (await relationsOf(tx, layout, names)));
  return [
    ...entities.map((item): Part => ({ kind: "e", ordinal: item.ordinal, member: entityIn(item) })),
    ...relations.map((item): Part => ({ kind: "r", ordinal: item.ordinal, member: relationIn(item) })),
  ];
}

function cursorAt({ kind, ordinal }: Place, question: unknown): string {
  return `${kind}${ordinal}.${digestOf(JSON.stringify([kind, ordinal, question])).slice(0, 8)}`;
}

function placeOf(cursor: string | undefined, question: unknown): Place {
  if (!cursor) return { kind: "e", ordinal: 0 };
  const place = { kind: cursor[0] as Part["kind"], ordinal: Number.parseInt(cursor.slice(1), 10) };
  if (cursor === cursorAt(place, question)) return place;
  throw new NoclobberError(
    "invalid_cursor",
    "The cursor is malformed, or is from a call with other arguments. Start again, with none.",
  );
}

/** `question` is the call's other arguments. Each page is of one moment, and no page repeats or skips what stays. */
export async function readGraph(
  session: Session,
  selection: Selection,
  question: unknown,
  { limit = Infinity, cursor }: Paging,
): Promise<GraphPage> {
  const most = Math.min(limit, Math.floor(session.maxReplyBytes / LEAST_BYTES));
  const parts = await session.memory.transact((tx) =>
    partsAfter(tx, session.layout, selection, placeOf(cursor, question), most + 1),
  );
  const taken = parts.slice(
    0,
    fitting(
      parts.slice(0, most).map(({ member }) => member),
      session,
    ).length,
  );
  const entities = taken.flatMap(({ kind, member }) => (kind === "e" ? [member] : []));
  for (const entity of entities) session.remember(entity);
  return {
    entities,
    relations: taken.flatMap(({ kind, member }) => (kind === "r" ? [member] : [])),
    ...(taken.length < parts.length && { next_cursor: cursorAt(taken.at(-1) as Part, question) }),
  };
}
