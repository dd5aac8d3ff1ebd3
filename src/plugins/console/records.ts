// Reads tasks from the store, with what a list shows of each.
import { type Selectable, sql } from "kysely";
import type { Entry, MessageEntry } from "../../agent/history.ts";
import type { Place } from "../../agent/scope.ts";
import { clip, oneLine } from "../../lib/text.ts";
import { type Db, parse, type Tables } from "../../store/schema.ts";
import { taskIn } from "../../store/shapes/thread.ts";
import { requestOf } from "../../store/tasks.ts";
import type { View } from "./view.ts";

export type TaskRow = Selectable<Tables["tasks"]> & { place: Place };
export type Feedback = Extract<Entry, { kind: "feedback" }> & { at: number };

export interface TaskSummary extends TaskRow {
  hidden: boolean;
  /** The start of the request. Undefined where it is hidden, or not stored yet. */
  title?: string;
  /** A person's name, or the schedule, watch or webhook. */
  starter: string;
  channel: string;
  feedback: Feedback[];
}

/** A literal, so that SQLite uses the index that holds feedback alone. */
export const IS_FEEDBACK = sql<boolean>`kind = 'feedback'`;
export const IS_RUNNING = sql<boolean>`ended_at is null and outcome is null`;

/** For `in`. It is padded to a power of two, since each length is one more statement for SQLite to keep prepared. */
export const among = (ids: string[]): string[] =>
  Array.from({ length: 2 ** Math.ceil(Math.log2(ids.length || 1)) }, (_, n) => ids[n] ?? "");

/** Newest first. */
export const selectTasks = (db: Db) =>
  db
    .selectFrom("tasks")
    .selectAll("tasks")
    .select([
      sql<string>`(select place from threads where threads.id = tasks.thread)`.as("place"),
      sql<string | null>`(select state from threads where threads.id = tasks.thread and ended_at is null)`.as("state"),
    ])
    .orderBy("started_at", "desc")
    .orderBy("id", "desc");

export type TaskQuery = ReturnType<typeof selectTasks>;

/** What an open task has spent so far is in its thread's state. */
export const readTasks = async (query: TaskQuery): Promise<TaskRow[]> =>
  (await query.execute()).map(({ place, state, ...row }) => ({
    ...row,
    ...(state && taskIn(parse(state))?.spent),
    place: parse(place),
  }));

/** The thumbs that still stand, on these tasks and others of their threads. */
export async function feedbackOn(db: Db, tasks: TaskRow[]): Promise<Feedback[]> {
  const rows = await db
    .selectFrom("history")
    .select(["at", "data"])
    .where(IS_FEEDBACK)
    .where("thread", "in", among(tasks.map(({ thread }) => thread)))
    .orderBy("at")
    .orderBy("seq")
    .execute();
  const all = rows.map(({ at, data }) => ({ ...parse<Feedback>(data), at }));
  const newest = new Map(all.map((one) => [`${one.task} ${one.message} ${one.by.id} ${one.vote}`, one]));
  return [...newest.values()].filter(({ removed }) => !removed);
}

async function requestsOf(view: View, tasks: TaskRow[]): Promise<Map<string, MessageEntry>> {
  const query = view.db.selectFrom("tasks").select(["id", requestOf(sql.ref("tasks.id")).as("data")]);
  const rows = await query.where("id", "in", among(tasks.map(({ id }) => id))).execute();
  return new Map(rows.flatMap(({ id, data }) => (data ? [[id, view.parse<MessageEntry>(data)]] : [])));
}

function titleOf({ text, edited = text, files = [], quotes = [] }: MessageEntry): string {
  const said = edited || files.map(({ name }) => name).join(", ") || quotes[0]?.text || "A message with no text";
  return clip(oneLine(clip(said, 1000)), 140);
}

export async function summarise(view: View, tasks: TaskRow[]): Promise<TaskSummary[]> {
  const [requests, feedback] = await Promise.all([requestsOf(view, tasks), feedbackOn(view.db, tasks)]);
  return Promise.all(
    tasks.map(async (task) => {
      const { id, place, person, source } = task;
      const [hidden, channel] = await Promise.all([view.directory.hides(place), view.directory.channel(place)]);
      const request = requests.get(id);
      const name = request?.author.id === person ? request.author.name : undefined;
      return {
        ...task,
        hidden,
        channel,
        title: request && !hidden ? titleOf(request) : undefined,
        starter: source ?? name ?? (await view.directory.person(place, person ?? "")),
        feedback: feedback.filter((one) => one.task === id),
      };
    }),
  );
}
