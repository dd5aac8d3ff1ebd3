// Fires the schedules that are due. A firing is three writes, each safe to repeat after a crash or beside another
// replica: the schedule is marked as firing, a task is started with that mark as its id, and the schedule moves on.
import { setImmediate as yieldTurn } from "node:timers/promises";
import type { Person } from "../../agent/scope.ts";
import { problemOf } from "../../lib/errors.ts";
import { randomId } from "../../lib/ids.ts";
import { DAY, HOUR, SECOND } from "../../lib/limits.ts";
import { clip, code, literal, oneLine, shownName } from "../../lib/text.ts";
import type { Db } from "../../store/schema.ts";
import { progressOf } from "../../store/tasks.ts";
import type { BuiltinHost } from "../host.ts";
import { changeSchedule, dueSchedules, removeSchedule, type Schedule } from "./store.ts";
import { nextTime } from "./times.ts";

const PER_POLL = 50;
export const RETRY_MS = 15 * SECOND;
const FAILURES_TO_PAUSE = 3;

type Progress = Awaited<ReturnType<typeof progressOf>>;
type Firing = Schedule & { firing: string };

const sourceOf = ({ id, name }: Schedule): string => `schedule:${name ?? id}`;
const titleOf = ({ name, prompt }: Schedule): string => name ?? clip(oneLine(prompt), 60);
export const boldTitle = (schedule: Schedule): string => `**${literal(titleOf(schedule))}**`;

/** What became of the last firing. `waiting` is for a person. */
export const lastRun = async (db: Db, schedule: Schedule): Promise<Progress> =>
  schedule.last ? progressOf(db, schedule.last.thread, sourceOf(schedule), schedule.last.at) : "over";

export const isGoing = (progress: Progress): boolean => progress === "working" || progress === "waiting";

export async function fireDue(host: BuiltinHost, now: number): Promise<void> {
  const due = await dueSchedules(host.db, now, [...host.platforms], PER_POLL);
  const failures: unknown[] = [];
  const firings: Promise<unknown>[] = [];
  for (const schedule of due) {
    firings.push(fire(host, schedule, now).catch((error: unknown) => failures.push(error)));
    // SQLite commits block, so each firing gets its own turn of the event loop.
    await yieldTurn();
  }
  await Promise.all(firings);
  if (failures.length) throw failures[0];
}

async function fire(host: BuiltinHost, schedule: Schedule, now: number): Promise<void> {
  const { id, place, ownerName, agent } = schedule;
  // Another agent in its place might have more servers. One from agent.json may be ahead of this replica's settings.
  if (agent && !Object.hasOwn(host.settings.agents, agent)) {
    if (schedule.owner === null) return void (await changeSchedule(host.db, schedule, { nextAt: now + RETRY_MS }));
    return pause(host, schedule, `because its agent ${code(agent)} is no longer in agent.json`);
  }
  let owner: Person | undefined;
  try {
    if (schedule.owner !== null) owner = await host.person(place, schedule.owner);
  } catch (error) {
    host.log.warn({ schedule: id, ...problemOf(error) }, "A schedule waits until its owner can be looked up");
    await changeSchedule(host.db, schedule, { nextAt: now + RETRY_MS });
    return;
  }
  if (schedule.owner !== null && (!owner || host.refusalOf(owner, place))) {
    const why = owner ? "no longer has access" : "cannot be looked up here";
    return pause(host, schedule, `because ${shownName(ownerName)}, whom it acts for, ${why}`);
  }
  const marked = schedule.firing ? schedule : await markAsFiring(host, schedule, now);
  if (marked?.firing) await start(host, { ...marked, firing: marked.firing }, now, owner);
}

/** Resolves with the schedule marked as firing, unless it is skipped or paused, or another replica was first. */
async function markAsFiring(host: BuiltinHost, schedule: Schedule, now: number): Promise<Schedule | undefined> {
  const progress = await lastRun(host.db, schedule);
  if (isGoing(progress)) return void (await skip(host, schedule, progress === "waiting", now));
  const failures = progress === "failed" ? (schedule.failures ?? 0) + 1 : 0;
  if (schedule.owner !== null && failures >= FAILURES_TO_PAUSE) {
    const why = `because its last ${FAILURES_TO_PAUSE} runs failed`;
    return void (await pause(host, schedule, why, { last: undefined, failures: 0 }));
  }
  // Not named after its time, which comes a second time if the clock was ahead. Only one replica's mark is stored.
  return changeSchedule(host.db, schedule, { firing: `due:${randomId()}`, failures });
}

async function start(host: BuiltinHost, schedule: Firing, now: number, owner?: Person): Promise<void> {
  const { id, firing, place, prompt, timing, paused, agent, remind = "at" in timing } = schedule;
  const titled = place.thread ? place : { ...place, title: titleOf(schedule) };
  const { timezone } = timing;
  const thread = await host.startTask({
    id: firing,
    source: sourceOf(schedule),
    place: titled,
    prompt,
    owner,
    timezone,
    agent,
    ...(remind && { remind }),
  });
  // Counted from now, so that any number of missed times come to this one firing.
  const nextAt = nextTime(timing, now);
  const last = { thread, at: now };
  if (nextAt === null) await removeSchedule(host.db, id);
  else await changeSchedule(host.db, schedule, { firing: undefined, last, nextAt: paused ? null : nextAt });
  host.log.info({ schedule: schedule.name ?? id, thread }, "A schedule fired");
}

async function skip(host: BuiltinHost, schedule: Schedule, waiting: boolean, now: number): Promise<void> {
  const { id, place, timing } = schedule;
  // A single time has no next one, and stays due.
  const nextAt = nextTime(timing, now) ?? now + RETRY_MS;
  if (!(await changeSchedule(host.db, schedule, { nextAt }))) return;
  host.log.info({ schedule: schedule.name ?? id }, "A firing was skipped, because the one before is still going");

  const since = schedule.last?.at ?? now;
  if (!waiting && now - since < HOUR) return;
  const why = waiting ? "waiting for someone. Answer it" : "not done. Let it finish";
  const text = `I am skipping the schedule ${boldTitle(schedule)}, because its last run is ${why}, or say \`stop\` in its thread.`;
  await host.notify(`skipped:${id}:${since}:${Math.floor((now - since) / DAY)}`, place, text);
}

async function pause(host: BuiltinHost, schedule: Schedule, why: string, also?: Partial<Schedule>): Promise<void> {
  const text = `I have paused the schedule ${boldTitle(schedule)}, ${why}. Say \`schedules\` to resume or delete it.`;
  await host.notify(`paused:${schedule.id}:${schedule.nextAt}`, schedule.place, text);
  await changeSchedule(host.db, schedule, { ...also, paused: why, firing: undefined, nextAt: null });
}
