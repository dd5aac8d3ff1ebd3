// A watch's rate limit. It uses the time of posting, so that a backlog after downtime does not count as a burst.
import { idFrom } from "../../lib/ids.ts";
import { LIMITS, MINUTE } from "../../lib/limits.ts";
import type { Host, Message } from "../../port/index.ts";
import { AUTHORS_AT_FULL_RATE, type Watch } from "./settings.ts";

/** A catch-up may deliver a day's messages at once. They start at most this many minutes' worth of tasks. */
export const BACKLOG_MINUTES = 10;

export const isLate = (postedAt: number): boolean => postedAt < Date.now() - MINUTE;

/**
 * Counts a message towards the rate, once, unless its author posted `perMinute` others within a minute of it, or all
 * authors together are over their rate.
 *
 * Each admitted message has an entry, `WATCH:TIME:MARK`, so the entries of a time span are one range of keys. Its value
 * is a hash of the author. The newest entry, with that hash, is the value of the head row, and admission is one
 * compare-and-set on that row, which makes replicas take turns.
 * Before the head is replaced, its entry is saved as a row of its own.
 */
export async function admitWithinRate(host: Host, watch: Watch, mark: string, message: Message): Promise<boolean> {
  const { at: postedAt, author } = message;
  const total = watch.perMinute * AUTHORS_AT_FULL_RATE;
  const authorKey = idFrom(author.id);
  const rows = host.collection<string>("watch-rates");
  const headKey = idFrom(watch.name);
  const keyAt = (time: number): string => `${headKey}:${String(Math.floor(time)).padStart(15, "0")}`;
  const entry = `${keyAt(postedAt)}:${mark}`;
  const [after, before] = [keyAt(postedAt - MINUTE + 1), keyAt(postedAt + MINUTE + 1)];
  const expiresAt = Date.now() + LIMITS.seenMs;

  while (true) {
    const head = await rows.get(headKey);
    const [newest, newestAuthor = ""] = head?.value.split(" ") ?? [];
    const saved = await rows.list({ prefix: headKey, after, limit: total });
    if (newest === entry || (await rows.get(entry))) return true;
    const authors = new Map(saved.map(({ key, value }) => [key, value]));
    if (newest) authors.set(newest, newestAuthor);
    const near = [...authors].filter(([key]) => after < key && key < before);
    // An entry from an older store has no author, and counts for everyone.
    const own = near.filter(([, by]) => !by || by === authorKey);
    if (near.length >= total || own.length >= watch.perMinute) return false;

    if (newest) await rows.put(newest, newestAuthor, { expiresAt });
    if (await rows.put(headKey, `${entry} ${authorKey}`, { expiresAt, ifVersion: head?.version ?? 0 })) return true;
  }
}
