import { type Insertable, type RawBuilder, sql } from "kysely";
import type { MessageEntry } from "../agent/history.ts";
import { unreadInputs } from "./inbox.ts";
import { prepared } from "./prepared.ts";
import { type Db, parseOptional, type Tables } from "./schema.ts";
import { getThread } from "./threads.ts";
import { getWait } from "./waits.ts";

export type TaskRow = Insertable<Tables["tasks"]>;

const upsert = prepared((db, row: TaskRow) => {
  const { outcome, ended_at, failed_at, tokens, cost, unpriced } = row;
  return db
    .insertInto("tasks")
    .values(row)
    .onConflict((conflict) =>
      conflict.column("id").doUpdateSet({ outcome, ended_at, failed_at, tokens, cost, unpriced }),
    );
});

/** Inserts a task. If it exists, only its outcome, its end and its spending are updated. */
export async function putTask(db: Db, row: TaskRow): Promise<void> {
  await db.executeQuery(upsert(db, row));
}

/** The stored message, or trigger, that started a task. */
export const requestOf = (task: string | RawBuilder<string>): RawBuilder<string | null> => sql`(select data from history
  where task = ${task} and request = 1 order by seq limit 1)`;

export async function readRequest(db: Db, task: string): Promise<MessageEntry | undefined> {
  const { data } = await db.selectNoFrom(requestOf(task).as("data")).executeTakeFirstOrThrow();
  return parseOptional(data);
}

/**
 * What became of the trigger that a source sent to a thread at a time. `waiting` is for a person. A task that people
 * started there afterwards does not count.
 */
export async function progressOf(
  db: Db,
  thread: string,
  source: string,
  since: number,
): Promise<"working" | "waiting" | "failed" | "over"> {
  // A trigger moves from the inbox to the thread's state, so reading them in that order cannot miss it.
  const unread = await unreadInputs(db, thread);
  if (unread.some((input) => input.kind === "trigger" && input.source === source)) return "working";
  const state = (await getThread(db, thread))?.state;
  if (!state || state.status === "idle" || state.task.source !== source) {
    const lost = db.selectFrom("outbox").select("id").where("thread", "=", thread).where("state", "=", "undeliverable");
    return (await lost.where("at", ">=", since).executeTakeFirst()) ? "failed" : "over";
  }
  const wait = state.status === "waiting" ? await getWait(db, state.wait) : undefined;
  if (!wait || wait.answer || wait.kind === "paused") return "working";
  if (wait.kind === "retry") return "failed";
  return wait.kind === "limit" ? "over" : "waiting";
}
