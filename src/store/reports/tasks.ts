// Lists and counts tasks.
import { type RawBuilder, sql } from "kysely";
import { DAY } from "../../lib/limits.ts";
import type { Spending, TaskCounts, TaskFilter, TaskRecord } from "../../port/admin.ts";
import { type Db, parse } from "../schema.ts";
import { taskIn } from "../shapes/thread.ts";
import { padded } from "./reader.ts";

const IS_RUNNING = sql<boolean>`ended_at is null and outcome is null`;
/** With the subquery, SQLite walks the few open tasks rather than all, and in the list's order. */
const IS_WAITING = sql<boolean>`ended_at is null and outcome <> 'error'
  and started_at in (select started_at from tasks where ended_at is null)`;

const startsWith = (column: string, text: string): RawBuilder<boolean> =>
  sql`substr(${sql.ref(column)}, 1, ${sql.lit([...text].length)}) = ${text}`;

/** Newest first. */
export function selectTasks(db: Db, filter: TaskFilter = {}) {
  const { id, thread, parent, channel, person, agent, triggered, outcome, from, until, olderThan } = filter;
  let query = db
    .selectFrom("tasks")
    .selectAll("tasks")
    .select([
      sql<string>`(select place from threads where threads.id = tasks.thread)`.as("place"),
      sql<string | null>`(select state from threads where threads.id = tasks.thread and ended_at is null)`.as("state"),
    ])
    .orderBy("started_at", "desc")
    .orderBy("id", "desc");
  if (id !== undefined) query = query.where("id", "=", id);
  if (thread !== undefined) query = query.where("thread", "=", thread);
  if (parent !== undefined) query = query.where("parent", parent === null ? "is" : "=", parent);
  if (channel !== undefined) query = query.where(startsWith("thread", `${channel}:`));
  if (person !== undefined) query = query.where("person", "=", person);
  if (agent !== undefined) query = query.where("agent", agent === null ? "is" : "=", agent);
  if (triggered) query = query.where("source", "is not", null);
  if (outcome === "running") query = query.where(IS_RUNNING);
  else if (outcome === "waiting") query = query.where(IS_WAITING);
  else if (outcome !== undefined) query = query.where("outcome", "=", outcome);
  if (from !== undefined) query = query.where("started_at", ">=", from);
  if (until !== undefined) query = query.where("started_at", "<", until);
  if (olderThan) query = query.where(sql<boolean>`(started_at, id) < (${olderThan.startedAt}, ${olderThan.id})`);
  return query;
}

export async function readTasks(db: Db, query: ReturnType<typeof selectTasks>): Promise<TaskRecord[]> {
  const tasks = await readOwn(query);
  if (!tasks.length) return tasks;
  const subtasks = await readOwn(
    selectTasks(db)
      .clearOrderBy()
      .where("parent", "in", padded(tasks.map(({ id }) => id))),
  );
  return tasks.map((task) => subtasks.filter(({ parent }) => parent === task.id).reduce(withSpending, task));
}

const withSpending = (task: TaskRecord, { tokens, unpriced, cost }: Spending): TaskRecord => ({
  ...task,
  tokens: task.tokens + tokens,
  unpriced: task.unpriced + unpriced,
  cost: cost === null ? task.cost : (task.cost ?? 0) + cost,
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
      endedAt: row.ended_at ?? undefined,
      outcome: row.outcome ?? undefined,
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
