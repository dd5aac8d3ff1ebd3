/**
 * Runs `work` on `size` items at a time. The default suits small writes: concurrent writes share a commit on SQLite,
 * and other queries can run between two batches.
 */
export async function inBatches<Item, Result>(
  items: Item[],
  work: (item: Item) => Promise<Result>,
  size = 200,
): Promise<Result[]> {
  const results: Result[] = [];
  for (let from = 0; from < items.length; from += size) {
    results.push(...(await Promise.all(items.slice(from, from + size).map(work))));
  }
  return results;
}
