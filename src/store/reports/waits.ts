// The waits that people have yet to settle.
import { sql } from "kysely";
import type { TaskRecord } from "../../port/admin.ts";
import type { Db } from "../schema.ts";
import type { Wait } from "../shapes/wait.ts";
import { padded, type Reader } from "./reader.ts";
import { readTasks, selectTasks } from "./tasks.ts";

export interface WaitingTask {
  task: TaskRecord;
  /** `shown` is the text of its card. */
  wait: Wait & { shown: string };
  at: number;
}

/** A task that failed offers Retry, but has asked nobody anything. */
const selectOpenWaits = (db: Db) => db.selectFrom("waits").where("answer", "is", null).where("kind", "<>", "retry");

export const countOpenWaits = async (db: Db): Promise<number> =>
  (await selectOpenWaits(db).select(db.fn.countAll<number>().as("n")).executeTakeFirstOrThrow()).n;

export async function listWaitingTasks(
  { db, parse }: Reader,
  skip: number,
  limit: number,
): Promise<{ waiting: WaitingTask[]; hasMore: boolean }> {
  // Approvals first, since they lapse, while a question may have been open for months.
  const rows = await selectOpenWaits(db)
    .select(["thread", "at", "data"])
    .orderBy(sql`kind = 'approval'`, "desc")
    .orderBy("at", "desc")
    .limit(limit + 1)
    .offset(skip)
    .execute();
  const waits = rows.slice(0, limit);
  const inThreads = selectTasks(db).where("thread", "in", padded(waits.map(({ thread }) => thread)));
  const tasks = await readTasks(db, inThreads.where("ended_at", "is", null));
  const waiting = waits.flatMap(({ thread, at, data }) => {
    const task = tasks.find((one) => one.thread === thread);
    return task ? { task, wait: parse<WaitingTask["wait"]>(data), at } : [];
  });
  return { waiting, hasMore: rows.length > limit };
}
