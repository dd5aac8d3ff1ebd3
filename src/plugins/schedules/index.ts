// Tasks that start at set times. They come from agent.json, or are made in chat.
import { isDeepStrictEqual } from "node:util";
import type { Plugin } from "../../bot/plugin.ts";
import type { Db } from "../../store/schema.ts";
import { every } from "../../util/every.ts";
import { idFrom } from "../../util/ids.ts";
import { checkPlatforms } from "../common.ts";
import type { BuiltinHost } from "../host.ts";
import { scheduleCreate, schedulesCommand } from "./chat.ts";
import { fireDue } from "./scheduler.ts";
import type { ScheduleSettings } from "./settings.ts";
import { addSchedule, changeSchedule, configuredSchedules, removeSchedule } from "./store.ts";
import { nextTime } from "./times.ts";

const POLL_MS = 500;

export function schedules(host: BuiltinHost): Plugin {
  const fireSchedules = (): Promise<void> => fireDue(host, Date.now());
  let stopPolling: (() => void) | undefined;
  return {
    name: "schedules",
    tools: [scheduleCreate(host)],
    commands: [schedulesCommand(host)],
    async start() {
      await syncSchedules(host);
      stopPolling = every(POLL_MS, host.log, fireSchedules);
    },
    stop: () => stopPolling?.(),
    check: async () => checkPlatforms("Schedule", host.settings.schedules, host.platforms),
  };
}

/** Makes the stored schedules match the settings. A paused one stays paused, and a missed time stays due. */
export async function syncSchedules({ db, settings, platforms, log }: BuiltinHost): Promise<void> {
  for (const { id, name, place } of await configuredSchedules(db)) {
    const stays = settings.schedules.some((wanted) => wanted.name === name && wanted.place.platform === place.platform);
    if (!stays) await removeSchedule(db, id);
  }
  for (const wanted of settings.schedules) {
    const { platform } = wanted.place;
    if (platforms.includes(platform)) await upsert(db, wanted);
    else log.warn({ schedule: wanted.name }, `A schedule is skipped, because ${platform} is not configured`);
  }
}

async function upsert(db: Db, wanted: ScheduleSettings): Promise<void> {
  const { name, cron, timezone, place, prompt } = wanted;
  const timing = { cron, timezone };
  const nextAt = nextTime(timing, Date.now());
  const id = idFrom("schedule", name);
  if (await addSchedule(db, { id, owner: null, name, prompt, timing, place, nextAt })) return;

  const stored = (await configuredSchedules(db)).find((schedule) => schedule.id === id);
  if (!stored) return;
  const keepsTime = stored.paused || stored.firing || isDeepStrictEqual(stored.timing, timing);
  const changed = await changeSchedule(db, stored, { prompt, timing, place, ...(!keepsTime && { nextAt }) });
  // Another replica wrote it meanwhile.
  if (!changed) await upsert(db, wanted);
}
