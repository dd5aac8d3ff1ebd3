// A watch's rate goes by when messages were posted, so that those which came during downtime do not pass for a storm.

import { MINUTE } from "../../lib/limits.ts";
import type { Db } from "../../store/schema.ts";
import { countTowards, markSeen, wasSeen } from "../../store/seen.ts";
import { sourceOf } from "../automation.ts";
import type { Watch } from "./settings.ts";

/** A day's messages may all be caught up at once, so they get only this many minutes' worth of tasks. */
export const BACKLOG_MINUTES = 10;

/** Counts the message with this mark, once, unless the minute in which it was posted is full. */
export function isWithinRate(db: Db, watch: Watch, mark: string, postedAt: number): Promise<boolean> {
  const [ids, counter] = [[`counted:${mark}`], `counted:${sourceOf(watch)}`];
  const sender = { person: counter, channel: counter };
  const limits = { person: watch.perMinute, channel: Number.POSITIVE_INFINITY };
  return db.transaction().execute(async (trx) => {
    if ((await countTowards(trx, sender, postedAt, limits)).person >= limits.person) return wasSeen(trx, ids);
    await markSeen(trx, ids, postedAt, sender);
    return true;
  });
}

export const isLate = (postedAt: number): boolean => postedAt < Date.now() - MINUTE;
