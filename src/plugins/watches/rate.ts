// A watch's rate goes by when messages were posted, so that messages from a downtime are not taken for a burst.
import { idFrom } from "../../lib/ids.ts";
import { LIMITS, MINUTE } from "../../lib/limits.ts";
import type { Host } from "../../port/index.ts";
import type { Watch } from "./settings.ts";

/** A day's messages may all be caught up at once, so they get only this many minutes' worth of tasks. */
export const BACKLOG_MINUTES = 10;

export const isLate = (postedAt: number): boolean => postedAt < Date.now() - MINUTE;

/**
 * Counts a message towards the rate, once, unless `perMinute` others were posted within a minute of it.
 *
 * Each admitted message has an entry, `WATCH:TIME:MARK`, so the entries of a time span are one range of keys. The newest
 * entry is the value of the head row, and admission is one compare-and-set on that row, which makes replicas take
 * turns. Before the head is replaced, its entry is saved as a row of its own.
 */
export async function admitWithinRate(host: Host, watch: Watch, mark: string, postedAt: number): Promise<boolean> {
  const rows = host.collection<string>("watch-rates");
  const headKey = idFrom(watch.name);
  const keyAt = (time: number): string => `${headKey}:${String(Math.floor(time)).padStart(15, "0")}`;
  const entry = `${keyAt(postedAt)}:${mark}`;
  const [after, before] = [keyAt(postedAt - MINUTE + 1), keyAt(postedAt + MINUTE + 1)];
  const expiresAt = Date.now() + LIMITS.seenMs;

  while (true) {
    const head = await rows.get(headKey);
    const saved = await rows.list({ prefix: headKey, after, limit: watch.perMinute });
    if (head?.value === entry || (await rows.get(entry))) return true;
    const entries = new Set([...saved.map(({ key }) => key), ...(head ? [head.value] : [])]);
    if ([...entries].filter((key) => after < key && key < before).length >= watch.perMinute) return false;

    if (head) await rows.put(head.value, "", { expiresAt });
    if (await rows.put(headKey, entry, { expiresAt, ifVersion: head?.version ?? 0 })) return true;
  }
}
