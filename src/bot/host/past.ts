// Implements `host.past`: the search of the bot's stored threads.
import { SECOND } from "../../lib/limits.ts";
import { within } from "../../lib/time.ts";
import type { Past } from "../../port/past.ts";
import type { MessageRef, Platform } from "../../port/platform.ts";
import { answersIn } from "../../store/past/answers.ts";
import { indexPast } from "../../store/past/indexing.ts";
import { type Hit, searchPast } from "../../store/past/search.ts";
import type { Db } from "../../store/schema.ts";
import { findHeld } from "../inbox/recheck.ts";

const INDEXING_MS = 3 * SECOND;
const RECHECK_MS = 15 * SECOND;
const INDEXING = "My older threads are still being indexed, so some may be missing.";
const UNCHECKED = "Some of my threads are left out, since I could not check what was deleted in them while I was away.";

/**
 * After an outage, a thread may hold text that was edited or deleted meanwhile, until the background recheck reaches it.
 * This asks the platform about such threads now, and leaves out those that have changed.
 */
async function dropStale(
  db: Db,
  platform: Platform | undefined,
  hits: Hit[],
): Promise<{ kept: Hit[]; gaps: string[] }> {
  const unheard = hits.filter(({ thread }) => thread.unheardSince !== undefined);
  if (!platform?.changes || !unheard.length) return { kept: hits, gaps: [] };
  const held = new Map<Hit, MessageRef[]>();
  for (const hit of unheard) {
    const { id, place } = hit.message;
    held.set(hit, [...(await findHeld(db, hit.thread)), ...(id ? [{ id, place }] : [])]);
  }
  const refs = new Map([...held.values()].flat().map((ref) => [`${ref.place.channel}:${ref.id}`, ref]));
  const since = Math.min(...unheard.map(({ thread }) => thread.unheardSince ?? 0));
  const asking = platform.changes([...refs.values()], since).catch(() => undefined);
  const changes = await within(RECHECK_MS, asking);
  if (!changes) return { kept: hits.filter((hit) => !held.has(hit)), gaps: [UNCHECKED] };
  const changed = new Set([...changes.deleted, ...changes.edited.map(({ message }) => message)].map(({ id }) => id));
  const isStale = (hit: Hit): boolean =>
    held.get(hit)?.some(({ id }) => changed.has(id)) ||
    (changes.deletedPlaces ?? []).some(({ channel, thread = hit.thread.place.thread }) => {
      return channel === hit.thread.place.channel && thread === hit.thread.place.thread;
    });
  return { kept: hits.filter((hit) => !isStale(hit)), gaps: [] };
}

export const pastOf = (db: Db, platforms: readonly Platform[]): Past => ({
  async search(query) {
    const isIndexed = await indexPast(db, INDEXING_MS);
    const found = await searchPast(db, { ...query, limit: query.limit + 1 });
    const platform = platforms.find(({ name }) => name === query.here.platform);
    const { kept, gaps } = await dropStale(db, platform, found.slice(0, query.limit));
    const next = found[query.limit]?.message;
    return {
      hits: kept.map(({ message }) => message),
      before: next && next.at + 1,
      gaps: isIndexed ? gaps : [...gaps, INDEXING],
    };
  },
  answersIn: (place, ids) => answersIn(db, place, ids),
});
