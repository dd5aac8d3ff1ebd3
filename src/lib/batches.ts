const BATCH_SIZE = 200;

/** Runs many small writes. Concurrent writes share a commit on SQLite, and a bounded batch lets other queries in. */
export async function inBatches<Item, Result>(
  items: Item[],
  write: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  for (let from = 0; from < items.length; from += BATCH_SIZE) {
    results.push(...(await Promise.all(items.slice(from, from + BATCH_SIZE).map(write))));
  }
  return results;
}
