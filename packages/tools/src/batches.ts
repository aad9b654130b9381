// Reads many values without holding them all at once. One value can have 4 MiB.

const FIRST_BATCH_SIZE = 12;
const GROWTH_FACTOR = 8;
/** A batch has about this many characters, if its members are no larger than those before them. */
const TARGET_BATCH_CHARS = 2 ** 24;

/**
 * Yields the members of a long list, fetching them in growing batches as they are needed. `fetch` returns the next
 * `size` members after `last`, or fewer at the end.
 */
export async function* readInBatches<Member>(
  fetch: (size: number, last: Member | undefined) => Promise<Member[]>,
  maxBatchSize = 128,
): AsyncGenerator<Member> {
  let last: Member | undefined;
  let longestMemberChars = 1;
  let size = FIRST_BATCH_SIZE;
  for (;;) {
    const batch = await fetch(size, last);
    yield* batch;
    if (batch.length < size) return;
    last = batch.at(-1);
    for (const member of batch)
      longestMemberChars = Math.max(longestMemberChars, JSON.stringify(member ?? null).length);
    size = Math.min(size * GROWTH_FACTOR, maxBatchSize, Math.ceil(TARGET_BATCH_CHARS / longestMemberChars));
  }
}

/** Yields the items under `keys`, in that order. Absent keys are skipped. */
export async function* readItems<Item>(
  source: { items(keys: readonly string[]): Promise<(Item | undefined)[]> },
  keys: readonly string[],
): AsyncGenerator<Item> {
  let fetched = 0;
  const fetchNext = (size: number): Promise<(Item | undefined)[]> => {
    fetched += size;
    return source.items(keys.slice(fetched - size, fetched));
  };
  for await (const item of readInBatches(fetchNext)) if (item !== undefined) yield item;
}
