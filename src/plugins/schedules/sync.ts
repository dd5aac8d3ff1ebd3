// Copies the schedules of agent.json into the store, where the scheduler finds them.
import { setImmediate as yieldTurn } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { idFrom } from "../../lib/ids.ts";
import type { Host } from "../../port/index.ts";
import type { ScheduleSettings } from "./settings.ts";
import { changeSchedules, listSchedules, type NewSchedule, type Schedule, type ScheduleChange } from "./store.ts";
import { nextTime } from "./times.ts";

/** Makes the stored schedules match the settings. A paused one stays paused, and a missed time stays due. */
export async function syncSchedules(host: Host<ScheduleSettings[]>): Promise<void> {
  const { options, platforms, log } = host;
  const configured = (await listSchedules(host)).filter(({ owner }) => owner === null);
  const unwanted = new Map(configured.map((schedule) => [schedule.name, schedule]));
  const changes: ScheduleChange[] = [];
  for (const wanted of options) {
    const { platform } = wanted.place;
    const stored = unwanted.get(wanted.name);
    const served = platforms.includes(platform);
    if (served || stored?.place.platform === platform) unwanted.delete(wanted.name);
    if (served) changes.push(...changesFor(wanted, stored));
    else log.warn({ schedule: wanted.name }, `A schedule is skipped, because ${platform} is not configured`);
    await yieldTurn();
  }
  for (const before of unwanted.values()) changes.push({ before });
  // Start again if another writer changed a schedule meanwhile.
  if (!(await changeSchedules(host, changes))) await syncSchedules(host);
}

/** The caller sets `nextAt`. */
export const scheduleFrom = ({ name, cron, timezone, place, prompt, agent }: ScheduleSettings): NewSchedule => ({
  id: idFrom("schedule", name),
  owner: null,
  nextAt: null,
  name,
  prompt,
  timing: { cron, timezone },
  place,
  agent,
});

function changesFor(settings: ScheduleSettings, stored?: Schedule): ScheduleChange[] {
  const schedule = scheduleFrom(settings);
  const { prompt, timing, place, agent } = schedule;
  const wanted = { prompt, timing, place, agent };
  const fromNow = () => ({ ...wanted, nextAt: nextTime(timing, Date.now()) });
  if (!stored) return [{ to: { ...schedule, ...fromNow() } }];
  if (isDeepStrictEqual({ agent: undefined, ...stored }, { ...stored, ...wanted })) return [];
  const keepsTime = stored.paused || stored.firing || isDeepStrictEqual(stored.timing, timing);
  return [{ before: stored, to: keepsTime ? wanted : fromNow() }];
}
