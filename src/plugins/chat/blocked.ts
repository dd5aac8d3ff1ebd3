// Leaves the people in `access.blocked` out of reads and searches.
import { inBatches } from "../../lib/batches.ts";
import type { Host, Place, Posted } from "../../port/index.ts";

type Said = Partial<Pick<Posted, "quotes" | "files">> & { author?: { id: string }; place: Place };

/** Also drops what a reply copies from a blocked person's message. */
export async function withoutBlocked<T extends Said>(host: Host, messages: T[]): Promise<T[]> {
  if (!host.access.blocked.length) return messages;
  const places = new Map<string, Place>();
  for (const { author, quotes = [], files = [], place } of messages) {
    for (const id of [author?.id, ...[...quotes, ...files].map(({ of }) => of?.author)]) if (id) places.set(id, place);
  }
  const blocked = new Set<string | undefined>();
  await inBatches([...places], async ([id, place]) => (await host.isBlocked(id, place)) && blocked.add(id));
  const isHeard = ({ of }: { of?: { author: string } }): boolean => !blocked.has(of?.author);
  return messages
    .filter(({ author }) => !blocked.has(author?.id))
    .map((one) => ({ ...one, quotes: one.quotes?.filter(isHeard), files: one.files?.filter(isHeard) }));
}
