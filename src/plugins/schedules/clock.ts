// A firing is three writes, each safe to repeat after a crash or beside another replica: the schedule is marked
// as firing, the trigger goes into the inbox under that mark, and the schedule moves on to its next time.

import type { Person } from "../../agent/scope.ts";
import { explain } from "../../util/errors.ts";
import { every } from "../../util/every.ts";
import { DAY, HOUR, SECOND } from "../../util/limits.ts";
import { literal, shownName } from "../../util/text.ts";
import type { AutomationDeps } from "../host.ts";
import { isGoing, lastFiring, sourceOf, titleOf } from "./firing.ts";
import { changeSchedule, dueSchedules, removeSchedule, type Schedule } from "./store.ts";
import { nextTime } from "./times.ts";

const POLL_MS = 500;
const PER_POLL = 50;
const RETRY_MS = 15 * SECOND;
const FAILURES_TO_PAUSE = 3;

/** Returns what stops it. */
export const startClock = (deps: AutomationDeps): (() => void) =>
  every(POLL_MS, deps.log, function fireSchedules() {
    return fireDue(deps, Date.now());
  });

export async function fireDue(deps: AutomationDeps, now: number): Promise<void> {
  const due = await dueSchedules(deps.db, now, [...deps.platforms.keys()], PER_POLL);
  const results = await Promise.allSettled(due.map((schedule) => fire(deps, schedule, now)));
  for (const result of results) if (result.status === "rejected") throw result.reason;
}

async function fire(deps: AutomationDeps, schedule: Schedule, now: number): Promise<void> {
  const { place } = schedule;
  let owner: Person | undefined;
  try {
    if (schedule.owner !== null) owner = await deps.platforms.get(place.platform)?.person(place, schedule.owner);
  } catch (error) {
    deps.log.warn(
      { schedule: schedule.id, problem: explain(error) },
      "A schedule waits until its owner can be looked up",
    );
    await changeSchedule(deps.db, schedule, { nextAt: now + RETRY_MS });
    return;
  }
  if (owner && deps.refusalOf(owner, place)) {
    return pause(deps, schedule, `because ${shownName(schedule.ownerName)}, whom it acts for, no longer has access`);
  }
  const marked = schedule.firing ? schedule : await decide(deps, schedule, now);
  if (marked?.firing) await deliver(deps, marked, marked.firing, owner, now);
}

/** Resolves with the schedule marked as firing, unless it is skipped or paused, or someone else was first. */
async function decide(deps: AutomationDeps, schedule: Schedule, now: number): Promise<Schedule | undefined> {
  const progress = await lastFiring(deps.db, schedule);
  if (isGoing(progress)) return void (await skip(deps, schedule, progress === "waiting", now));
  const failures = progress === "failed" ? (schedule.failures ?? 0) + 1 : 0;
  if (schedule.owner !== null && failures >= FAILURES_TO_PAUSE) {
    const why = `because its last ${FAILURES_TO_PAUSE} runs failed`;
    return void (await pause(deps, schedule, why, { last: undefined, failures: 0 }));
  }
  return changeSchedule(deps.db, schedule, { firing: `due:${schedule.nextAt}`, failures });
}

async function deliver(
  { db, triggers, log }: AutomationDeps,
  schedule: Schedule,
  firing: string,
  owner: Person | undefined,
  now: number,
): Promise<void> {
  const { id, place, prompt, timing, paused } = schedule;
  const titled = place.thread ? place : { ...place, title: titleOf(schedule) };
  const thread = await triggers.trigger({ id: firing, source: sourceOf(schedule), place: titled, prompt, owner });
  // Counted from now, so that any number of missed times come to this one firing.
  const nextAt = nextTime(timing, now);
  if (nextAt === null) await removeSchedule(db, id);
  else
    await changeSchedule(db, schedule, {
      firing: undefined,
      last: { thread, at: now },
      nextAt: paused ? null : nextAt,
    });
  log.info({ schedule: schedule.name ?? id, thread }, "A schedule fired");
}

async function skip(deps: AutomationDeps, schedule: Schedule, waiting: boolean, now: number): Promise<void> {
  const { id, place, timing } = schedule;
  // A single time has no next one, and stays due.
  const nextAt = nextTime(timing, now) ?? now + RETRY_MS;
  if (!(await changeSchedule(deps.db, schedule, { nextAt }))) return;
  deps.log.info({ schedule: schedule.name ?? id }, "A firing was skipped, because the one before is still going");

  const since = schedule.last?.at ?? now;
  if (!waiting && now - since < HOUR) return;
  const why = waiting ? "waiting for someone. Answer it" : "not done. Let it finish";
  const text = `I am skipping the schedule **${literal(titleOf(schedule))}**, because its last run is ${why}, or say \`stop\` in its thread.`;
  await deps.triggers.notify(`skipped:${id}:${since}:${Math.floor((now - since) / DAY)}`, place, text);
}

async function pause(deps: AutomationDeps, schedule: Schedule, why: string, also?: Partial<Schedule>): Promise<void> {
  const text = `I have paused the schedule **${literal(titleOf(schedule))}**, ${why}. Say \`schedules\` to resume or delete it.`;
  await deps.triggers.notify(`paused:${schedule.id}:${schedule.nextAt}`, schedule.place, text);
  await changeSchedule(deps.db, schedule, { ...also, paused: why, firing: undefined, nextAt: null });
}
