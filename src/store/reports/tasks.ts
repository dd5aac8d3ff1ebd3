// Lists and counts tasks.
import { type RawBuilder, sql } from "kysely";
import { DAY } from "../../lib/limits.ts";
import type { TaskCounts, TaskFilter, TaskRecord, Undelivered } from "../../port/admin.ts";
import { type Db, parse } from "../schema.ts";
import { taskIn } from "../shapes/thread.ts";
import { UNDELIVERED, type UndeliveredRow } from "../undelivered.ts";
import { totalOf } from "../usage.ts";
import { padded } from "./reader.ts";

/** A turn keeps running while its form is open, so the task's `outcome` does not show the form. */
const HAS_FORM = sql<boolean>`exists
  (select 1 from waits where waits.thread = tasks.thread and kind = 'form' and answer is null)`;
const IS_RUNNING = sql<boolean>`ended_at is null and outcome is null and not ${HAS_FORM}`;

/** The values of the `outcome` filter that are not stored outcomes, each with its condition. */
const STATES = new Map([
  ["running", IS_RUNNING],
  // With the subquery, SQLite walks the few open tasks rather than all, and in the list's order.
  [
    "waiting",
    sql<boolean>`ended_at is null and (outcome <> 'error' or ${HAS_FORM})
      and started_at in (select started_at from tasks where ended_at is null)`,
  ],
  [
    "form",
    sql<boolean>`ended_at is null and thread in (select thread from waits where kind = 'form' and answer is null)`,
  ],
  ["retried", sql<boolean>`failed_at is not null and coalesce(outcome, '') <> 'error'`],
  ["undelivered", sql<boolean>`id in (select task from ${UNDELIVERED} as undelivered)`],
]);

const startsWith = (column: string, text: string): RawBuilder<boolean> =>
  sql`substr(${sql.ref(column)}, 1, ${sql.lit([...text].length)}) = ${text}`;

/** Newest first. */
export function selectTasks(db: Db, filter: TaskFilter = {}) {
  const { id, thread, parent, channel, person, agent, outcome, from, until, olderThan } = filter;
  let query = db
    .selectFrom("tasks")
    .selectAll("tasks")
    .select([
      sql<string>`(select place from threads where threads.id = tasks.thread)`.as("place"),
      sql<string | null>`(select state from threads where threads.id = tasks.thread and ended_at is null)`.as("state"),
      sql<string | null>`case when ended_at is not null then null when ${HAS_FORM} then 'form' end`.as("form"),
    ])
    .orderBy("started_at", "desc")
    .orderBy("id", "desc");
  if (id !== undefined) query = query.where("id", "=", id);
  if (thread !== undefined) query = query.where("thread", "=", thread);
  if (parent !== undefined) query = query.where("parent", parent === null ? "is" : "=", parent);
  if (channel !== undefined) query = query.where(startsWith("thread", `${channel}:`));
  if (person !== undefined) query = query.where("person", "=", person);
  if (agent !== undefined) query = query.where("agent", agent === null ? "is" : "=", agent);
  if (outcome !== undefined) query = query.where(STATES.get(outcome) ?? sql<boolean>`outcome = ${outcome}`);
  if (from !== undefined) query = query.where("started_at", ">=", from);
  if (until !== undefined) query = query.where("started_at", "<", until);
  if (olderThan) query = query.where(sql<boolean>`(started_at, id) < (${olderThan.startedAt}, ${olderThan.id})`);
  return query;
}

export async function readTasks(db: Db, query: ReturnType<typeof selectTasks>): Promise<TaskRecord[]> {
  const tasks = await readOwn(query);
  if (!tasks.length) return tasks;
  const idsOf = (some: TaskRecord[]): string[] => some.map(({ id }) => id);
  const subtasks = await readOwn(
    selectTasks(db)
      .clearOrderBy()
      .where("parent", "in", padded(idsOf(tasks))),
  );
  subtasks.sort((a, b) => a.startedAt - b.startedAt || a.id.localeCompare(b.id));
  const undelivered = await readUndelivered(db, idsOf([...tasks, ...subtasks]));
  function complete(task: TaskRecord): TaskRecord {
    const own = subtasks.filter(({ parent }) => parent === task.id).map(complete);
    const lost = undelivered.filter((row) => row.task === task.id).map(toUndelivered);
    return {
      ...task,
      ...totalOf([task, ...own]),
      ...(own.length && { subtasks: own }),
      ...(lost.length && { undelivered: lost }),
    };
  }
  return tasks.map(complete);
}

export async function readUndelivered(db: Db, tasks: string[]): Promise<UndeliveredRow[]> {
  const query = sql<UndeliveredRow>`select * from ${UNDELIVERED} as undelivered
    where task in (${sql.join(padded(tasks))}) order by id`;
  return (await query.execute(db)).rows;
}

export const toUndelivered = ({ part, given_up, at }: UndeliveredRow): Undelivered => ({
  part,
  givenUp: Boolean(given_up),
  at,
});

const readOwn = async (query: ReturnType<typeof selectTasks>): Promise<TaskRecord[]> =>
  (await query.execute()).map((row) => {
    // What an open task has spent so far is in its thread's state.
    const { tokens, unpriced, cost } = (row.state && taskIn(parse(row.state))?.spent) || row;
    return {
      id: row.id,
      thread: row.thread,
      place: parse(row.place),
      person: row.person ?? undefined,
      source: row.source ?? undefined,
      agent: row.agent ?? undefined,
      parent: row.parent ?? undefined,
      startedAt: row.started_at,
      endedAt: (row.outcome === "error" ? row.failed_at : null) ?? row.ended_at ?? undefined,
      outcome: row.form ?? row.outcome ?? undefined,
      failedAt: row.failed_at ?? undefined,
      tokens,
      unpriced,
      cost,
    };
  });

export const listTasks = (db: Db, filter: TaskFilter, limit: number): Promise<TaskRecord[]> =>
  readTasks(db, selectTasks(db, filter).limit(limit));

export async function countRunning(db: Db): Promise<number> {
  const query = db.selectFrom("tasks").select(db.fn.countAll<number>().as("n")).where(IS_RUNNING);
  return (await query.executeTakeFirstOrThrow()).n;
}

/** Each day is counted in an index, which is far quicker than grouping the rows. */
export async function countByDay(db: Db, days: string[]): Promise<TaskCounts["days"]> {
  if (!days.length) return [];
  const starts = days.map((day) => sql`(${day}, cast(${Date.parse(day)} as bigint))`);
  const all = (also: RawBuilder<unknown>): RawBuilder<number> =>
    sql`(select count(*) from tasks where started_at >= column2 and started_at < column2 + ${sql.lit(DAY)} ${also})`;
  // Sub-tasks are subtracted, since they have an index of their own.
  const counted = (also: RawBuilder<unknown>): RawBuilder<number> =>
    sql`${all(also)} - ${all(sql`${also} and parent is not null`)}`;
  const { rows } = await sql<TaskCounts["days"][number]>`
    select column1 as day, ${counted(sql``)} as tasks, ${counted(sql`and outcome = 'error'`)} as failed
    from (values ${sql.join(starts)}) as days order by 1`.execute(db);
  return rows;
}
