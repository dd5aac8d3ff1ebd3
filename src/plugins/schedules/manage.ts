// Pausing, resuming, running and deleting a schedule by hand, from chat or the console.

import { AUTOMATION } from "../../lib/automation-phrases.ts";
import { randomId } from "../../lib/ids.ts";
import { pack, unpack } from "../../lib/language.ts";
import { type Automation, authorizeRun, type Host, loggedAction } from "../../port/index.ts";
import { timingInWords } from "./describe.ts";
import { SAY } from "./phrases.ts";
import { isGoing, loadProgress, sourceOf } from "./scheduler.ts";
import { changeSchedule, getSchedule, type NewSchedule, removeSchedule, type Schedule } from "./store.ts";
import { firstTime, refusal } from "./times.ts";

type Change = Partial<Schedule> | undefined;

/**
 * Compare-and-set: calls `change` again if another writer was first. Resolves with the changed schedule, or with
 * undefined if `change` returned nothing.
 */
export async function amend(
  host: Host,
  id: string,
  change: (schedule: Schedule) => Change | Promise<Change>,
): Promise<Schedule | undefined> {
  while (true) {
    const schedule = await getSchedule(host, id);
    if (!schedule) throw refusal(SAY.gone());
    const to = await change(schedule);
    const changed = to && (await changeSchedule(host, schedule, to));
    if (changed || !to) return changed;
  }
}

const pausing = ({ paused, firing }: Schedule): Change =>
  paused ? undefined : { paused: pack(AUTOMATION.onRequest()), ...(!firing && { nextAt: null }) };

function resuming({ paused, firing, timing }: Schedule): Change {
  if (!paused) return undefined;
  const first = firstTime(timing, Date.now());
  // A due time in the past could predate a restore, and the scheduler would then skip it.
  return { paused: undefined, ...(!firing && { nextAt: first && Math.max(first, Date.now()) }) };
}

async function running(host: Host, schedule: Schedule): Promise<Change> {
  if (schedule.firing || isGoing(await loadProgress(host, schedule))) throw refusal(SAY.stillGoing());
  const { obstacle } = await authorizeRun(host, schedule);
  if (obstacle) throw refusal(AUTOMATION.cannotStart({ why: obstacle }));
  return { firing: `pressed:${randomId()}`, nextAt: Date.now() };
}

export function automationOf(host: Host, schedule: NewSchedule): Automation {
  const { id, owner, place, timing, paused, last, nextAt } = schedule;
  const source = sourceOf(schedule);
  const action = (verb: string, change: Parameters<typeof amend>[2]): Automation["pause"] =>
    loggedAction(host, source, verb, async () => Boolean(await amend(host, id, change)));
  const run = action("run", (current) => running(host, current));
  return {
    kind: "schedule",
    id,
    name: schedule.name ?? schedule.prompt,
    private: schedule.sources?.some((source) => source.private),
    place,
    when: String(timingInWords(timing, (text) => text)),
    source,
    paused: Boolean(paused),
    pausedWhy: paused && unpack(paused),
    lastRun: last?.at,
    nextRun: nextAt ?? undefined,
    pause: action("pause", pausing),
    resume: action("resume", resuming),
    runNow: async (by) => void (await run(by)),
    ...(owner !== null && {
      owner: { id: owner, name: schedule.ownerName },
      remove: loggedAction(host, source, "delete", () => removeSchedule(host, id)),
    }),
  };
}
