// A sub-task is a thread with a `parent` and no address. It has its parent's place, so its cards appear there.
import type { MessageEntry } from "../agent/history.ts";
import type { Person, Place } from "../agent/scope.ts";
import { appendEntries } from "./history.ts";
import { addInput } from "./inbox.ts";
import { nextMessages } from "./outbox.ts";
import type { Db } from "./schema.ts";
import type { SessionRecord, Task } from "./shapes/thread.ts";
import { putTask, type TaskRow } from "./tasks.ts";
import { fromRow, getThread, markDue, progressColumns, type StoredThread, touchThread } from "./threads.ts";
import { waitsOf } from "./waits.ts";

export interface NewSubtask {
  place: Place;
  task: Task;
  row: TaskRow;
  session: SessionRecord;
  request: MessageEntry;
}

export async function addSubtask(trx: Db, parent: string, subtask: NewSubtask): Promise<void> {
  const { place, task, row, session, request } = subtask;
  const { thread: id, started_at: createdAt, person } = row;
  await touchThread(trx, { id, place, createdAt, parent });
  const columns = progressColumns({ state: { status: "working", task }, session, reply: { from: 0 } });
  await trx.updateTable("threads").set(columns).where("id", "=", id).execute();
  await putTask(trx, row);
  await appendEntries(trx, id, [{ seq: 0, entry: request, task: task.id, person: person ?? undefined }]);
}

/** Has no effect on a sub-task that has ended. */
export async function stopSubtask(trx: Db, id: string, by: Person): Promise<void> {
  const open = trx.updateTable("threads").where("id", "=", id).where("status", "<>", "idle");
  const due = open.set((is) => ({ due_at: Date.now(), outside_writes: is("outside_writes", "+", 1) }));
  if ((await due.executeTakeFirstOrThrow()).numUpdatedRows) await addInput(trx, id, { kind: "stop", by });
}

const selectSubtasks = (db: Db, parent: string) => db.selectFrom("threads").where("parent", "=", parent);

/** The threads of all sub-tasks that a thread has had, oldest first. */
export async function subtaskIds(db: Db, parent: string): Promise<string[]> {
  return (await selectSubtasks(db, parent).select("id").orderBy("created_at").execute()).map(({ id }) => id);
}

export async function waitingSubtasks(db: Db, parent: string): Promise<StoredThread[]> {
  return (await selectSubtasks(db, parent).where("status", "=", "waiting").selectAll().execute()).map(fromRow);
}

export async function subtasksHaveMessages(db: Db, parent: string): Promise<boolean> {
  for (const id of await subtaskIds(db, parent)) if ((await nextMessages(db, id)).length) return true;
  return false;
}

/**
 * The place where a sub-task posts. Undefined while its parent has messages to send, which go first and may open the
 * thread. A parent that has not posted its card for paused calls yet is woken to post it.
 */
export async function loadParentPlace(db: Db, parent: string): Promise<Place | undefined> {
  const isHeldBack = (await waitsOf(db, parent)).some(({ kind, shown }) => kind === "paused" && !shown);
  if (isHeldBack) await markDue(db, parent);
  return isHeldBack || (await nextMessages(db, parent)).length ? undefined : (await getThread(db, parent))?.place;
}
