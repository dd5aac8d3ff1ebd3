// Tasks that start at set times. They come from agent.json, or are made in chat.
import { setImmediate as yieldTurn } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { every } from "../../lib/every.ts";
import { idFrom } from "../../lib/ids.ts";
import { MINUTE } from "../../lib/limits.ts";
import type { Plugin } from "../../port/plugin.ts";
import type { AutomationSource } from "../automation.ts";
import { checkPlatforms } from "../common.ts";
import type { BuiltinHost } from "../host.ts";
import { rewindSchedules } from "./clock.ts";
import { schedulesCommand } from "./command.ts";
import { automationOf } from "./manage.ts";
import { fireDue } from "./scheduler.ts";
import type { ScheduleSettings } from "./settings.ts";
import { allSchedules, changeSchedules, configuredSchedules, type Schedule, type ScheduleChange } from "./store.ts";
import { nextTime } from "./times.ts";
import { scheduleTools } from "./tools.ts";

const POLL_MS = 500;

export function schedules(host: BuiltinHost): Plugin & AutomationSource {
  let polledAt = 0;
  let rewoundAt = -Infinity;
  async function fireSchedules(): Promise<void> {
    // At once when this clock steps back, and otherwise now and then, since it may have been another replica's.
    if (Date.now() < polledAt || performance.now() - rewoundAt > MINUTE) {
      const count = await rewindSchedules(host.db);
      if (count) host.log.warn({ count }, "Schedules were brought forward, because the clock had been ahead");
      rewoundAt = performance.now();
    }
    polledAt = Date.now();
    await fireDue(host, polledAt);
  }
  let stopPolling: (() => void) | undefined;
  return {
    name: "schedules",
    tools: scheduleTools(host),
    commands: [schedulesCommand(host)],
    async start() {
      await syncSchedules(host);
      stopPolling = every(POLL_MS, host.log, fireSchedules);
    },
    reload: () => syncSchedules(host),
    automations: async () => (await allSchedules(host.db)).map((schedule) => automationOf(host, schedule)),
    stop: () => stopPolling?.(),
    check: async () => checkPlatforms("Schedule", host.settings.schedules, host.platforms),
  };
}

/** Makes the stored schedules match the settings. A paused one stays paused, and a missed time stays due. */
export async function syncSchedules(host: BuiltinHost): Promise<void> {
  const { db, settings, platforms, log } = host;
  const unwanted = new Map((await configuredSchedules(db)).map((schedule) => [schedule.name, schedule]));
  const changes: ScheduleChange[] = [];
  for (const wanted of settings.schedules) {
    const { platform } = wanted.place;
    const stored = unwanted.get(wanted.name);
    const served = platforms.includes(platform);
    if (served || stored?.place.platform === platform) unwanted.delete(wanted.name);
    if (served) changes.push(...changesFor(wanted, stored));
    else log.warn({ schedule: wanted.name }, `A schedule is skipped, because ${platform} is not configured`);
    await yieldTurn();
  }
  for (const before of unwanted.values()) changes.push({ before });
  // Another replica wrote some meanwhile.
  if (!(await changeSchedules(db, changes))) await syncSchedules(host);
}

function changesFor(
  { name, cron, timezone, place, prompt, agent }: ScheduleSettings,
  stored?: Schedule,
): ScheduleChange[] {
  const timing = { cron, timezone };
  const wanted = { prompt, timing, place, agent };
  const fromNow = () => ({ ...wanted, nextAt: nextTime(timing, Date.now()) });
  if (!stored) return [{ to: { id: idFrom("schedule", name), owner: null, name, ...fromNow() } }];
  if (isDeepStrictEqual({ agent: undefined, ...stored }, { ...stored, ...wanted })) return [];
  const keepsTime = stored.paused || stored.firing || isDeepStrictEqual(stored.timing, timing);
  return [{ before: stored, to: keepsTime ? wanted : fromNow() }];
}
