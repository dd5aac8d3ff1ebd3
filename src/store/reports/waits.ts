// The waits that are open, each with its task and its thread's state.
import { sql } from "kysely";
import type { Paused } from "../../agent/paused.ts";
import type { OpenWait, TaskRecord } from "../../port/admin.ts";
import { type Db, parse } from "../schema.ts";
import { holdsPrivate, type SessionRecord, type Task, taskIn } from "../shapes/thread.ts";
import type { Wait } from "../shapes/wait.ts";
import { findAuthors } from "../waits.ts";
import { padded, type Reader, skipWithin } from "./reader.ts";
import { readTasks, selectTasks } from "./tasks.ts";

export interface WaitingTask extends Pick<OpenWait, "task" | "group" | "at" | "private"> {
  /** `shown` is the text of its card. Secrets are masked in it. */
  wait: Wait & { shown: string };
  /** Decides who may answer. Nothing is masked here, since a rule may depend on any value. */
  unmasked: { wait: Wait; task?: Task };
  /** The paused calls that the card stands for, and the ids of the people who have answered them. */
  paused: Paused[];
  answered: string[];
}

/** Questions come last, since one may stay open for months. */
const GROUPS = ["held", "paused", "asked"] as const;
const GROUP = sql<0 | 1 | 2>`case when kind = 'paused' then 1 when kind in ('question', 'limit') then 2 else 0 end`;

/** Leaves out `retry` waits: a failed task offers Retry, but has asked nobody anything. */
function selectOpenWaits(db: Db, task?: string) {
  const all = db.selectFrom("waits").where("answer", "is", null).where("kind", "<>", "retry");
  if (task === undefined) return all;
  return all.where(sql<boolean>`thread in (select thread from tasks where id = ${task} and ended_at is null
    union all select thread from tasks where parent = ${task})`);
}

export const countOpenWaits = async (db: Db, task?: string): Promise<number> =>
  (await selectOpenWaits(db, task).select(db.fn.countAll<number>().as("n")).executeTakeFirstOrThrow()).n;

export async function listWaitingTasks(
  reader: Reader,
  wanted: number,
  limit: number,
  ofTask?: string,
): Promise<{ waiting: WaitingTask[]; skip: number; total: number }> {
  const { db } = reader;
  const total = await countOpenWaits(db, ofTask);
  const skip = skipWithin(total, wanted, limit);
  const rows = await selectOpenWaits(db, ofTask)
    .select(["thread", "at", "data", GROUP.as("position")])
    .orderBy("position")
    .orderBy("at")
    .orderBy("id")
    .limit(limit)
    .offset(skip)
    .execute();
  const ids = padded(rows.map(({ thread }) => thread));
  const [tasks, threads] = await Promise.all([
    readTasks(db, selectTasks(db).where("thread", "in", ids).where("ended_at", "is", null)),
    db.selectFrom("threads").select(["id", "state", "session"]).where("id", "in", ids).execute(),
  ]);
  async function complete(
    row: (typeof rows)[number],
    task: TaskRecord,
    thread: (typeof threads)[number],
  ): Promise<WaitingTask> {
    const [wait, session] = [reader.parse<WaitingTask["wait"]>(row.data), reader.parse<SessionRecord>(thread.session)];
    const isOnCard = ({ key, ask }: Paused): boolean => wait.kind === "paused" && wait.ask?.key === (ask && key);
    const paused = (session.agent.paused ?? []).filter(isOnCard);
    return {
      task,
      wait,
      paused,
      at: row.at,
      group: GROUPS[row.position],
      // The labels of paused calls count as unposted, since their card may be held back, and clips them.
      private: wait.kind === "paused" && !wait.ask && holdsPrivate(session),
      unmasked: { wait: parse(row.data), task: taskIn(parse(thread.state)) },
      answered: await findAuthors(
        db,
        thread.id,
        paused.flatMap(({ answers = [] }) => answers),
      ),
    };
  }
  const waiting = rows.flatMap((row) => {
    const task = tasks.find(({ thread }) => thread === row.thread);
    const thread = threads.find(({ id }) => id === row.thread);
    return task && thread ? complete(row, task, thread) : [];
  });
  return { waiting: await Promise.all(waiting), skip, total };
}
