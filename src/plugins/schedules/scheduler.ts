// Fires the schedules that are due. A firing is three writes, each safe to repeat after a crash or beside another
// replica: the schedule is marked as firing, a task is started with that mark as its id, and the schedule moves on.

import { setImmediate as yieldTurn } from "node:timers/promises";
import { problemOf } from "../../lib/errors.ts";
import { randomId } from "../../lib/ids.ts";
import { pack } from "../../lib/language.ts";
import { DAY, HOUR, SECOND } from "../../lib/limits.ts";
import { authorizeRun, type Host, type Person, type Phrase, type TriggerProgress } from "../../port/index.ts";
import { boldTitle, headingOf } from "./describe.ts";
import { SAY } from "./phrases.ts";
import { changeSchedule, listDueSchedules, type NewSchedule, removeSchedule, type Schedule } from "./store.ts";
import { nextTime } from "./times.ts";

const PER_POLL = 50;
export const RETRY_MS = 15 * SECOND;
const FAILURES_TO_PAUSE = 3;

type Firing = Schedule & { firing: string };

export const sourceOf = ({ id, name }: NewSchedule): string => `schedule:${name ?? id}`;

/** The state of the task that the last firing started. */
export const loadProgress = async (host: Host, schedule: Schedule): Promise<TriggerProgress> =>
  schedule.last ? host.progressOf({ source: sourceOf(schedule), ...schedule.last }) : "over";

export const isGoing = (progress: TriggerProgress): boolean => progress === "working" || progress === "waiting";

export async function fireDue(host: Host, now: number): Promise<void> {
  const due = await listDueSchedules(host, now, PER_POLL);
  const failures: unknown[] = [];
  const firings: Promise<unknown>[] = [];
  const restoredAt = due.length ? await host.restoredAt() : 0;
  for (const schedule of due) {
    // A restore time in the future was written by a wrong clock, and is ignored.
    const mayHaveFired = (schedule.nextAt ?? now) < restoredAt && restoredAt <= now;
    firings.push((mayHaveFired ? passOver : fire)(host, schedule, now).catch((error: unknown) => failures.push(error)));
    // SQLite commits block, so each firing gets its own turn of the event loop.
    await yieldTurn();
  }
  await Promise.all(firings);
  if (failures.length) throw failures[0];
}

/** Skips a run that was due between a backup and its restore, since it may have happened already. */
async function passOver(host: Host, schedule: Schedule, now: number): Promise<void> {
  const nextAt = nextTime(schedule.timing, now);
  if (nextAt === null) return pause(host, schedule, SAY.restored());
  await changeSchedule(host, schedule, { firing: undefined, nextAt: schedule.paused ? null : nextAt });
}

async function fire(host: Host, schedule: Schedule, now: number): Promise<void> {
  const authority = await authorizeRun(host, schedule).catch((error: unknown) => {
    host.log.warn({ schedule: schedule.id, ...problemOf(error) }, "A schedule waits until its owner can be looked up");
  });
  const { owner, obstacle } = authority ?? {};
  // A schedule from agent.json is only delayed, because a replica with newer settings may have written it.
  if (!authority || (obstacle && schedule.owner === null)) {
    return void (await changeSchedule(host, schedule, { nextAt: now + RETRY_MS }));
  }
  if (obstacle) return pause(host, schedule, obstacle);
  const marked = schedule.firing ? schedule : await markAsFiring(host, schedule, now);
  if (marked?.firing) await start(host, { ...marked, firing: marked.firing }, now, owner);
}

/** Resolves with the schedule marked as firing, unless it is skipped or paused, or another replica was first. */
async function markAsFiring(host: Host, schedule: Schedule, now: number): Promise<Schedule | undefined> {
  const progress = await loadProgress(host, schedule);
  if (isGoing(progress)) return void (await skip(host, schedule, progress === "waiting", now));
  const failures = progress === "failed" ? (schedule.failures ?? 0) + 1 : 0;
  if (schedule.owner !== null && failures >= FAILURES_TO_PAUSE) {
    const why = SAY.failing({ count: FAILURES_TO_PAUSE });
    return void (await pause(host, schedule, why, { last: undefined, failures: 0 }));
  }
  // The id is random, because a due time recurs after a clock is set back. Only one replica's write succeeds.
  return changeSchedule(host, schedule, { firing: `due:${randomId()}`, failures });
}

async function start(host: Host, schedule: Firing, now: number, owner?: Person): Promise<void> {
  const { id, firing, place, prompt, sources, timing, paused, agent, remind = "at" in timing } = schedule;
  const titled = place.thread ? place : { ...place, title: host.languageAt(place).say(headingOf(schedule)) };
  const { timezone } = timing;
  const thread = await host.startTask({
    id: firing,
    source: sourceOf(schedule),
    place: titled,
    prompt,
    sources,
    owner,
    timezone,
    agent,
    ...(remind && { remind }),
  });
  // Counted from now, so that this one firing covers all missed times.
  const nextAt = nextTime(timing, now);
  const last = { thread, at: now };
  if (nextAt === null) await removeSchedule(host, id);
  else await changeSchedule(host, schedule, { firing: undefined, last, nextAt: paused ? null : nextAt });
  host.log.info({ schedule: schedule.name ?? id, thread }, "A schedule fired");
}

async function skip(host: Host, schedule: Schedule, waiting: boolean, now: number): Promise<void> {
  const { id, place, timing } = schedule;
  // A one-off schedule has no next time, so it is tried again.
  const nextAt = nextTime(timing, now) ?? now + RETRY_MS;
  if (!(await changeSchedule(host, schedule, { nextAt }))) return;
  host.log.info({ schedule: schedule.name ?? id }, "A firing was skipped, because the one before is still going");

  const since = schedule.last?.at ?? now;
  if (!waiting && now - since < HOUR) return;
  const text = host
    .languageAt(place)
    .say((waiting ? SAY.skippedWaiting : SAY.skippedWorking)({ title: boldTitle(schedule) }));
  await host.notify(`skipped:${id}:${since}:${Math.floor((now - since) / DAY)}`, place, text);
}

async function pause(host: Host, schedule: Schedule, why: Phrase, also?: Partial<Schedule>): Promise<void> {
  const text = host.languageAt(schedule.place).say(SAY.havePaused({ title: boldTitle(schedule), why }));
  await host.notify(`paused:${schedule.id}:${schedule.nextAt}`, schedule.place, text);
  await changeSchedule(host, schedule, { ...also, paused: pack(why), firing: undefined, nextAt: null });
}
