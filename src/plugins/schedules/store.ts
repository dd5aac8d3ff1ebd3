import { setImmediate as yieldTurn } from "node:timers/promises";
import type { Selectable } from "kysely";
import type { Place } from "../../agent/scope.ts";
import { channelKey } from "../../agent/scope.ts";
import { type Db, parse, type Tables } from "../../store/schema.ts";
import type { Timing } from "./times.ts";

export interface Schedule {
  id: string;
  /** Who made it in chat. Null for one from the settings. */
  owner: string | null;
  /** When the scheduler next looks at it. Null while it is paused. */
  nextAt: number | null;
  ownerName?: string;
  /** Its name in the settings. */
  name?: string;
  prompt: string;
  timing: Timing;
  place: Place;
  /** The named agent that serves it. One made in chat keeps the agent that made it. */
  agent?: string;
  /** Its answer tags its owner. By default one that runs once does. */
  remind?: boolean;
  /** Why it is paused, as it follows "paused". */
  paused?: string;
  /** The id of a firing that is decided on, and may not be in the inbox yet. */
  firing?: string;
  last?: { thread: string; at: number };
  /** Firings in a row that failed, before the last one. */
  failures?: number;
}

type Row = Selectable<Tables["schedules"]>;

const fromRow = ({ id, owner, next_at, data }: Row): Schedule => ({
  ...parse<Schedule>(data),
  id,
  owner,
  nextAt: next_at,
});

const toRow = ({ id, owner, nextAt, ...data }: Schedule): Row => ({
  id,
  owner,
  channel: channelKey(data.place),
  next_at: nextAt,
  data: JSON.stringify(data),
});

/** Says whether it was new. */
export async function addSchedule(db: Db, schedule: Schedule): Promise<boolean> {
  const { numInsertedOrUpdatedRows } = await db
    .insertInto("schedules")
    .values(toRow(schedule))
    .onConflict((conflict) => conflict.doNothing())
    .executeTakeFirstOrThrow();
  return Boolean(numInsertedOrUpdatedRows);
}

/** Compare and swap: undefined if the stored schedule is no longer `before`. */
export async function changeSchedule(db: Db, before: Schedule, to: Partial<Schedule>): Promise<Schedule | undefined> {
  const { id, next_at, data } = toRow(before);
  const row = await db
    .updateTable("schedules")
    .set(toRow({ ...before, ...to }))
    .where("id", "=", id)
    .where("next_at", next_at === null ? "is" : "=", next_at)
    .where("data", "=", data)
    .returningAll()
    .executeTakeFirst();
  return row && fromRow(row);
}

export async function removeSchedule(db: Db, id: string): Promise<void> {
  await db.deleteFrom("schedules").where("id", "=", id).execute();
}

/** Without `before` it adds a schedule, and without `to` it removes one. */
export type ScheduleChange = { before?: undefined; to: Schedule } | { before: Schedule; to?: Partial<Schedule> };

const CHANGES_PER_COMMIT = 200;

/** Makes many changes in few commits. False if another writer was first with one of them. */
export async function changeSchedules(db: Db, changes: ScheduleChange[]): Promise<boolean> {
  const idOf = (change: ScheduleChange): string => (change.before ? change.before.id : change.to.id);
  // Replicas that lock rows in one order cannot deadlock.
  const sorted = changes.toSorted((a, b) => (idOf(a) < idOf(b) ? -1 : 1));
  let complete = true;
  for (let from = 0; from < sorted.length; from += CHANGES_PER_COMMIT) {
    await db.transaction().execute(async (trx) => {
      for (const { before, to } of sorted.slice(from, from + CHANGES_PER_COMMIT)) {
        if (!before) complete = (await addSchedule(trx, to)) && complete;
        else if (!to) await removeSchedule(trx, before.id);
        else if (!(await changeSchedule(trx, before, to))) complete = false;
      }
    });
    await yieldTurn();
  }
  return complete;
}

export async function getSchedule(db: Db, id: string): Promise<Schedule | undefined> {
  const row = await db.selectFrom("schedules").selectAll().where("id", "=", id).executeTakeFirst();
  return row && fromRow(row);
}

export async function allSchedules(db: Db): Promise<Schedule[]> {
  return (await db.selectFrom("schedules").selectAll().orderBy("channel").orderBy("id").execute()).map(fromRow);
}

export async function schedulesAfter(db: Db, now: number): Promise<Schedule[]> {
  return (await db.selectFrom("schedules").selectAll().where("next_at", ">", now).execute()).map(fromRow);
}

export async function schedulesIn(db: Db, channel: string): Promise<Schedule[]> {
  const query = db.selectFrom("schedules").selectAll().where("channel", "=", channel);
  return (await query.orderBy("id").execute()).map(fromRow);
}

export async function configuredSchedules(db: Db): Promise<Schedule[]> {
  return (await db.selectFrom("schedules").selectAll().where("owner", "is", null).execute()).map(fromRow);
}

/** The longest overdue first. */
export async function dueSchedules(db: Db, now: number, platforms: string[], limit: number): Promise<Schedule[]> {
  const rows = await db
    .selectFrom("schedules")
    .selectAll()
    .where("next_at", "<=", now)
    .where((is) => is.or(platforms.map((platform) => is("channel", "like", `${platform}:%`))))
    .orderBy("next_at")
    .limit(limit)
    .execute();
  return rows.map(fromRow);
}
