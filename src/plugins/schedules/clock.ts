// Repairs schedules whose next run was set far in the future by a clock that was ahead.

import { setImmediate as yieldTurn } from "node:timers/promises";
import { HOUR } from "../../lib/limits.ts";
import type { Host } from "../../port/index.ts";
import { RETRY_MS } from "./scheduler.ts";
import { changeSchedules, listSchedules, type Schedule, type ScheduleChange } from "./store.ts";
import { nextTime } from "./times.ts";

/** Moves each next run that is later than its timing allows to the correct time. Resolves with the count. */
export async function rewindSchedules(host: Host): Promise<number> {
  const schedules = await listSchedules(host);
  // Read the clock after the rows, so that no row written under a correct clock is newer than `now`.
  const now = Date.now();
  const changes: ScheduleChange[] = [];
  for (const schedule of schedules) {
    if (schedule.nextAt === null || schedule.nextAt <= now) continue;
    const { last } = schedule;
    const nextAt = latestAllowed(schedule, now);
    if (nextAt !== null && nextAt < schedule.nextAt) {
      changes.push({ before: schedule, to: { nextAt, last: last && { ...last, at: Math.min(last.at, now) } } });
    }
    await yieldTurn();
  }
  await changeSchedules(host, changes);
  return changes.length;
}

function latestAllowed({ timing, firing, last }: Schedule, now: number): number | null {
  if (firing) return now + RETRY_MS;
  if ("at" in timing) return Math.max(timing.at, now + RETRY_MS);
  const next = nextTime(timing, now);
  if (next === null || !last || last.at < next) return next;
  // After a small clock correction, or beside a replica that is slightly ahead, `next` may have fired already.
  const following = nextTime(timing, next);
  return last.at < Math.min(next + HOUR, following ?? Infinity) ? following : next;
}
