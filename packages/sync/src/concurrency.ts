/** Works on up to `limit` items at once. After an error it starts no more, and throws once all have stopped. */
export async function forEachConcurrently<Item>(
  items: readonly Item[],
  limit: number,
  work: (item: Item) => Promise<void>,
): Promise<void> {
  let next = 0;
  const runWorker = async (): Promise<void> => {
    try {
      while (next < items.length) await work(items[next++] as Item);
    } finally {
      next = items.length;
    }
  };
  const workers = Array.from({ length: Math.min(limit, items.length) }, runWorker);
  await Promise.allSettled(workers);
  await Promise.all(workers);
}
