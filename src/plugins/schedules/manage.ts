// Pausing, resuming and running a schedule by hand, from chat or the console.

import { randomId } from "../../lib/ids.ts";
import type { Automation, Host } from "../../port/index.ts";
import { SAY } from "./phrases.ts";
import { isGoing, loadProgress } from "./scheduler.ts";
import { changeSchedule, getSchedule, type Schedule } from "./store.ts";
import { firstTime, inWords, refusal } from "./times.ts";

/** Changes a schedule. If another writer is first, `change` is called again with the new schedule. */
export async function amend(
  host: Host,
  id: string,
  change: (schedule: Schedule) => Partial<Schedule> | Promise<Partial<Schedule>>,
): Promise<Schedule> {
  while (true) {
    const schedule = await getSchedule(host, id);
    if (!schedule) throw refusal(SAY.gone());
    const changed = await changeSchedule(host, schedule, await change(schedule));
    if (changed) return changed;
  }
}

export function automationOf(host: Host, schedule: Schedule): Required<Pick<Automation, "runNow">> & Automation {
  const { id, place, timing, paused, last, nextAt } = schedule;
  const action =
    (verb: string, change: Parameters<typeof amend>[2]) =>
    async (by: string): Promise<void> => {
      await amend(host, id, change);
      host.log.info({ schedule: schedule.name ?? id, person: by, verb }, "A schedule's button was pressed");
    };
  return {
    kind: "schedule",
    id,
    name: schedule.name ?? schedule.prompt,
    madeInChat: schedule.owner !== null,
    private: schedule.sources?.some((source) => source.private),
    place,
    when: `${"cron" in timing ? timing.cron : `Once, on ${inWords(timing.at, timing.timezone)}`} (${timing.timezone})`,
    paused: Boolean(paused),
    lastRun: last,
    nextRun: nextAt ?? undefined,
    pause: action("pause", ({ firing }) => ({
      paused: host.languageAt(place).say(SAY.onRequest()),
      ...(!firing && { nextAt: null }),
    })),
    resume: action("resume", ({ paused, firing, timing }) => {
      const first = firstTime(timing, Date.now());
      // Not in the past, where it would count as a time that a restore has passed over.
      return { paused: undefined, ...(paused && !firing && { nextAt: first && Math.max(first, Date.now()) }) };
    }),
    runNow: action("run", async (current) => {
      if (current.firing || isGoing(await loadProgress(host, current))) {
        throw refusal(SAY.stillGoing());
      }
      return { firing: `pressed:${randomId()}`, nextAt: Date.now() };
    }),
  };
}
