import { isDeepStrictEqual } from "node:util";
import type { ScheduleSettings } from "../../config/settings.ts";
import type { Db } from "../../store/schema.ts";
import { idFrom } from "../../util/ids.ts";
import type { AutomationDeps } from "../host.ts";
import { addSchedule, changeSchedule, configuredSchedules, removeSchedule } from "./store.ts";
import { nextTime } from "./times.ts";

/** Makes the stored schedules match the settings. A pause holds, and so does a due time that was missed. */
export async function syncSchedules({ db, settings, platforms, log }: AutomationDeps): Promise<void> {
  for (const { id, name, place } of await configuredSchedules(db)) {
    const stays = settings.schedules.some((wanted) => wanted.name === name && wanted.place.platform === place.platform);
    if (!stays) await removeSchedule(db, id);
  }
  for (const wanted of settings.schedules) {
    const { platform } = wanted.place;
    if (platforms.has(platform)) await store(db, wanted);
    else log.warn({ schedule: wanted.name }, `A schedule is skipped, because ${platform} is not configured`);
  }
}

async function store(db: Db, wanted: ScheduleSettings): Promise<void> {
  const { name, cron, timezone, place, prompt } = wanted;
  const timing = { cron, timezone };
  const nextAt = nextTime(timing, Date.now());
  const id = idFrom("schedule", name);
  if (await addSchedule(db, { id, owner: null, name, prompt, timing, place, nextAt })) return;

  const stored = (await configuredSchedules(db)).find((schedule) => schedule.id === id);
  if (!stored) return;
  const keepsTime = stored.paused || stored.firing || isDeepStrictEqual(stored.timing, timing);
  // Another replica may be firing it just now.
  if (!(await changeSchedule(db, stored, { prompt, timing, place, ...(!keepsTime && { nextAt }) })))
    await store(db, wanted);
}
