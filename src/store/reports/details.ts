// What a list shows of each task from its history: the request, the starter's name and the feedback.
import { sql } from "kysely";
import type { Entry, MessageEntry } from "../../agent/history.ts";
import type { DescribedTask, Feedback, TaskRecord } from "../../port/admin.ts";
import { NOBODY } from "../erase/scrub.ts";
import { batchesOf } from "../pages.ts";
import { requestOf } from "../tasks.ts";
import { toMessage } from "./events.ts";
import { padded, type Reader } from "./reader.ts";

const PEOPLE_AT_ONCE = 256;

/** A literal, so that SQLite uses the index that holds feedback alone. */
export const IS_FEEDBACK = sql<boolean>`kind = 'feedback'`;

/** The thumbs that were not taken back, by the id of their task. */
export async function readFeedback({ db, parse }: Reader, tasks: TaskRecord[]): Promise<Map<string, Feedback[]>> {
  const rows = await db
    .selectFrom("history")
    .select(["at", "data"])
    .where(IS_FEEDBACK)
    .where("thread", "in", padded(tasks.map(({ thread }) => thread)))
    .orderBy("at")
    .orderBy("seq")
    .execute();
  const all = rows.map(({ at, data }) => ({ ...parse<Extract<Entry, { kind: "feedback" }>>(data), at }));
  const newest = new Map(all.map((one) => [`${one.task} ${one.message} ${one.by.id} ${one.vote}`, one]));
  const byTask = new Map<string, Feedback[]>();
  for (const { kind, task, at, by, vote, removed } of newest.values()) {
    if (task && !removed) byTask.set(task, [...(byTask.get(task) ?? []), { kind, at, by: by.name, vote }]);
  }
  return byTask;
}

export async function describeTasks(reader: Reader, tasks: TaskRecord[]): Promise<DescribedTask[]> {
  const query = reader.db.selectFrom("tasks").select(["id", requestOf(sql.ref("tasks.id")).as("data")]);
  const [rows, feedback] = await Promise.all([
    query.where("id", "in", padded(tasks.map(({ id }) => id))).execute(),
    readFeedback(reader, tasks),
  ]);
  const requests = new Map(rows.map(({ id, data }) => [id, data ? toMessage(reader.parse(data)) : undefined]));
  return tasks.map((task) => ({ ...task, request: requests.get(task.id), feedback: feedback.get(task.id) ?? [] }));
}

/** The name under which each person wrote in their newest task, by id. */
export async function findNames({ db, parse }: Reader, ids: string[]): Promise<Map<string, string>> {
  const names = new Map<string, string>();
  for (const batch of batchesOf(ids, PEOPLE_AT_ONCE)) {
    const people = sql.join(padded(batch).map((id) => sql`(${id})`));
    const { rows } = await sql<{ id: string; data: string | null }>`
      select column1 as id, (select data from history where kind = 'message' and author = column1 and task =
        (select id from tasks where person = column1 and source is null order by started_at desc limit 1) limit 1) as data
      from (values ${people}) as people`.execute(db);
    for (const { id, data } of rows) if (data) names.set(id, parse<MessageEntry>(data).author.name);
  }
  return ids.includes(NOBODY.id) ? names.set(NOBODY.id, NOBODY.name) : names;
}
