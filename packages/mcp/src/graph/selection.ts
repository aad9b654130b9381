// Finds the entities and relations that a call is about.
import type { Item, Transaction } from "@noclobber/memory";
import { readInBatches, readItems } from "@noclobber/tools/internal";
import { type Layout, parseEntity, parseRelation } from "./layout.js";

/** The entities that a search or some names select, in any order. */
export type Selection = (tx: Transaction) => AsyncIterable<Item>;

/** For more entities than this, one pass over all relations is quicker than two lookups each. */
const MAX_NAMES_TO_LOOK_UP = 500;
/** A longer query does not go to the text index, and is answered by a scan. */
const MAX_INDEXED_QUERY_CHARS = 2000;
/** Each batch of hits costs a search of its own, so the batches may grow large. */
const MAX_HITS_PER_BATCH = 100_000;

export const compareByAge = (a: Pick<Item, "ordinal">, b: Pick<Item, "ordinal">): number => a.ordinal - b.ordinal;

/** The items under a prefix that were created after an ordinal, oldest first. */
export function listCreatedAfter(tx: Transaction, prefix: string, ordinal: number): AsyncIterable<Item> {
  return readInBatches<Item>(
    async (limit, last) => (await tx.list(prefix, { order: "created", after: last?.ordinal ?? ordinal, limit })).items,
  );
}

/** The relations with an end among `names`, oldest first. */
export async function findRelations(tx: Transaction, layout: Layout, names: readonly string[]): Promise<Item[]> {
  if (names.length > MAX_NAMES_TO_LOOK_UP) {
    const all = await tx.list(layout.relations, { order: "created" });
    const wanted = new Set(names);
    return all.items.filter((item) => wanted.has(parseRelation(item).from) || wanted.has(parseRelation(item).to));
  }
  const found = new Map<string, Item>();
  for (const name of names) {
    const [inbound, outbound] = await Promise.all([tx.list(layout.inbound(name)), tx.list(layout.outbound(name))]);
    for (const item of inbound.items) {
      // The inbound copy stands in for the outbound key, which was created just before it.
      const [outboundKey] = layout.relation(parseRelation(item));
      found.set(outboundKey, { ...item, ordinal: item.ordinal - 1 });
    }
    for (const item of outbound.items) found.set(item.key, item);
  }
  return [...found.values()].sort(compareByAge);
}

export function selectByNames(layout: Layout, names: readonly string[]): Selection {
  const keys = [...new Set(names)].map((name) => layout.entity(name));
  return (tx) => readItems<Item>(tx, keys);
}

function substringHits(tx: Transaction, prefix: string, query: string): AsyncIterable<Item> {
  let cursor: string | null | undefined;
  return readInBatches<Item>(async (limit) => {
    if (cursor === null) return [];
    const page = await tx.search(query, { prefix, mode: "substring", limit, cursor });
    cursor = page.next_cursor;
    return page.hits;
  }, MAX_HITS_PER_BATCH);
}

/**
 * Selects the entities that contain a text. The index finds candidates, and the reference server's own test decides on
 * each.
 */
export function selectByText(layout: Layout, query: string): Selection {
  const lowered = query.toLowerCase();
  const canUseIndex =
    query !== "" && query.length <= MAX_INDEXED_QUERY_CHARS && query.isWellFormed() && !query.includes("\r");
  return async function* (tx) {
    const candidates = canUseIndex
      ? substringHits(tx, layout.entities, query)
      : listCreatedAfter(tx, layout.entities, 0);
    for await (const item of candidates) {
      const { name, entityType, observations } = parseEntity(item);
      if ([name, entityType, ...observations].some((text) => text.toLowerCase().includes(lowered))) yield item;
    }
  };
}
