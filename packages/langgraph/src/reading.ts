// LangGraph's reads, from a memory or from one of its transactions.
import type {
  GetOperation,
  Item,
  ListNamespacesOperation,
  MatchCondition,
  SearchOperation,
} from "@langchain/langgraph";
import type { Item as StoredItem, Transaction } from "@noclobber/memory";
import { matchesFilter } from "./filter.js";
import { toKeyPrefix, toLangGraphItem, toStoredKey } from "./items.js";

export type Reader = Pick<Transaction, "items" | "list" | "search">;
type ScoredItem = Item & { score: number | undefined };

const MAX_PAGE_SIZE = 1000;
const MAX_QUERY_CHARS = 2000;
const MAX_HITS = 100_000;
/** Each page, and each deeper search, is this many times larger than the one before. */
const GROWTH_FACTOR = 4;

export async function get(reader: Reader, { namespace, key }: GetOperation): Promise<Item | null> {
  if (namespace.length === 0) return null;
  const [stored] = await reader.items([toStoredKey(namespace, key)]);
  return stored === undefined ? null : toLangGraphItem(stored);
}

/**
 * Yields the items under a prefix, oldest first. The first page has only the `expectedCount` that the caller needs,
 * since a transaction depends on all that it reads.
 */
async function* listOldestFirst(reader: Reader, prefix: string, expectedCount: number): AsyncGenerator<StoredItem> {
  let cursor: string | null = null;
  for (let limit = Math.min(expectedCount, MAX_PAGE_SIZE); ; limit = Math.min(GROWTH_FACTOR * limit, MAX_PAGE_SIZE)) {
    const page: Awaited<ReturnType<Reader["list"]>> = await reader.list(prefix, { order: "created", limit, cursor });
    yield* page.items as StoredItem[];
    cursor = page.next_cursor;
    if (cursor === null) return;
  }
}

/**
 * Yields the hits of a search, best first. Each deeper search starts from the top, so a hit may be yielded more than
 * once.
 */
async function* searchBestFirst(
  reader: Reader,
  prefix: string,
  query: string,
  mode: "vector" | "text" | "keywords",
  expectedCount: number,
): AsyncGenerator<StoredItem> {
  for (let limit = Math.min(expectedCount, MAX_HITS); ; limit = Math.min(GROWTH_FACTOR * limit, MAX_HITS)) {
    const { hits, next_cursor } = await reader.search(query, { prefix, mode, limit });
    yield* hits;
    if (next_cursor === null || limit === MAX_HITS) return;
  }
}

/** As in InMemoryStore, a query orders the items and drops none: those that it does not rank follow, with no score. */
export async function search(reader: Reader, operation: SearchOperation, canEmbed: boolean): Promise<ScoredItem[]> {
  const { namespacePrefix, filter, limit = 10, offset = 0 } = operation;
  const prefix = toKeyPrefix(namespacePrefix);
  const query = operation.query?.trim().slice(0, MAX_QUERY_CHARS);
  const end = offset + limit;
  if (!(end > 0)) return [];
  const found = new Map<string, ScoredItem>();
  const collect = async (source: AsyncGenerator<StoredItem & { score?: number }>): Promise<void> => {
    for await (const stored of source) {
      const item = toLangGraphItem(stored);
      if (item === null || found.has(stored.key) || !matchesFilter(item, filter)) continue;
      found.set(stored.key, { ...item, score: stored.score });
      if (found.size >= end) return;
    }
  };
  const expectedCount = Math.ceil(end);
  if (query) await collect(searchBestFirst(reader, prefix, query, canEmbed ? "vector" : "text", expectedCount));
  // A query in natural language rarely has all of its words in one item, so any of the words will then do.
  if (query && !canEmbed && found.size === 0)
    await collect(searchBestFirst(reader, prefix, query, "keywords", expectedCount));
  if (found.size < end) await collect(listOldestFirst(reader, prefix, expectedCount));
  return [...found.values()].slice(offset);
}

function matchesCondition(namespace: readonly string[], { matchType, path }: MatchCondition): boolean {
  const start = matchType === "suffix" ? namespace.length - path.length : 0;
  return (
    path.length <= namespace.length && path.every((label, index) => label === "*" || label === namespace[start + index])
  );
}

export async function listNamespaces(reader: Reader, operation: ListNamespacesOperation): Promise<string[][]> {
  const { matchConditions = [], maxDepth, limit = Infinity, offset = 0 } = operation;
  const path = matchConditions.find(({ matchType }) => matchType === "prefix")?.path ?? [];
  const fixedLabels = path.slice(0, path.includes("*") ? path.indexOf("*") : undefined);
  const found = new Map<string, string[]>();
  for await (const stored of listOldestFirst(reader, toKeyPrefix(fixedLabels), MAX_PAGE_SIZE)) {
    const namespace = toLangGraphItem(stored)?.namespace;
    if (namespace === undefined || !matchConditions.every((condition) => matchesCondition(namespace, condition)))
      continue;
    const truncated = namespace.slice(0, maxDepth);
    found.set(truncated.join(":"), truncated);
  }
  const sorted = [...found].sort(([a], [b]) => a.localeCompare(b));
  return sorted.slice(offset, offset + limit).map(([, namespace]) => namespace);
}
