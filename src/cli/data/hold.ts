// Changes a restored store, so that the bot repeats nothing that it may have done since the backup.

import { randomInt } from "node:crypto";
import { type SqlBool, sql } from "kysely";
import { type Entry, openStep, pendingCalls, resultFor } from "../../agent/history.ts";
import { isWork } from "../../bot/inbox/input.ts";
import { ownerIdOf } from "../../bot/turn/task-state.ts";
import { waitAction } from "../../bot/waits/index.ts";
import { WAIT } from "../../bot/waits/phrases.ts";
import { randomId } from "../../lib/ids.ts";
import { ENGLISH, type Language, type LanguageAt } from "../../lib/language.ts";
import { MINUTE, SECOND } from "../../lib/limits.ts";
import { forgetHeard, RESTORED_AT, storedCursors } from "../../store/cursors.ts";
import { appendEntries, nextSeq, readHistory } from "../../store/history.ts";
import { authorOf, type Unread, unreadInputs } from "../../store/inbox.ts";
import { markAttempt, putMessage } from "../../store/outbox.ts";
import { rowsOf } from "../../store/pages.ts";
import { type Db, parse } from "../../store/schema.ts";
import type { Content } from "../../store/shapes/message.ts";
import { type SessionRecord, type Task, taskIn } from "../../store/shapes/thread.ts";
import { stopSubtask } from "../../store/subtasks.ts";
import { putTask } from "../../store/tasks.ts";
import { fromRow, type StoredThread } from "../../store/threads.ts";
import { addWait, updateWait, waitsOf } from "../../store/waits.ts";

const NOTICE: Entry = {
  kind: "notice",
  restored: true,
  text: "The bot was restored from a backup here. This task may have gone on, and its tools may have run, with no record. Check what has been done before you change anything.",
};
const UNKNOWN = "The outcome is unknown, since the bot was restored from a backup. It may have taken effect.";
/** An outbox row's time is by the bot's clock, but the search for its post goes by the platform's clock. */
const CLOCK_MARGIN_MS = 5 * MINUTE;

/** Resolves with the threads that wait for a person. */
export function holdRestored(db: Db, languageAt: LanguageAt = () => ENGLISH): Promise<string[]> {
  return db.transaction().execute(async (trx) => {
    await forgetHeard(trx);
    await storedCursors(trx).set(RESTORED_AT, String(Date.now()));
    await trx.deleteFrom("inbox").where("kind", "=", "command").execute();
    await markPostsAttempted(trx);
    await endGrants(trx);
    const held: string[] = [];
    const isBusy = sql<SqlBool>`(status <> 'idle' or id in (select thread from inbox))`;
    for await (const row of rowsOf(trx, "threads", isBusy)) {
      if (await holdThread(trx, fromRow(row), languageAt)) held.push(row.address ?? row.id);
    }
    return held;
  });
}

/** Marks each unsent message as attempted, so that the bot looks for it in the chat before posting it. */
async function markPostsAttempted(db: Db): Promise<void> {
  // A draft may have become the final answer, which must be neither replaced nor removed.
  await db.deleteFrom("outbox").where("state", "=", "draft").execute();
  // Changes every nonce, which follows from a thread's `created_at` and the reply's position in the history. Given a
  // nonce that was used since the backup, Discord would return the earlier message and post nothing.
  await db
    .updateTable("threads")
    .set({ created_at: sql`created_at - ${randomInt(1, SECOND)}` })
    .execute();
  const isUntried = sql<SqlBool>`state = 'pending' and message is null and attempt is null`;
  for await (const { marker, content, at } of rowsOf(db, "outbox", isUntried)) {
    if (!content) continue;
    const { text, buttons, notify } = parse<Content>(content);
    await markAttempt(db, marker, { text, buttons, notify, nonce: marker, at: at - CLOCK_MARGIN_MS });
  }
}

/** Ends all grants, since a `reset` or a colleague's message after the backup may have ended any of them. */
async function endGrants(db: Db): Promise<void> {
  for await (const row of rowsOf(db, "threads")) {
    // Not `fromRow`, which adds the prompt to the session. `erase` clears a prompt only in its own column.
    const session = parse<SessionRecord>(row.session);
    if (!session.grants?.length) continue;
    const withoutGrants = JSON.stringify({ ...session, grants: [] });
    await db.updateTable("threads").set({ session: withoutGrants }).where("id", "=", row.id).execute();
  }
}

async function holdThread(db: Db, thread: StoredThread, languageAt: LanguageAt): Promise<boolean> {
  const { id, state, session } = thread;
  const queued = (await unreadInputs(db, id)).filter(isWork);
  const task = taskIn(state);
  if (!task && !queued.length) return false;
  const loadClosing = async (): Promise<Entry[]> => closeStep(await readHistory(db, id, session.from));
  if (thread.parent) {
    // Its parent's call is closed as unknown, and a person decides there.
    await interruptThread(db, thread, await loadClosing());
    await stopSubtask(db, id, { id: "", name: "a restore", standing: "bot", groups: [] });
    return false;
  }
  const [wait] = await waitsOf(db, id);
  if (task && wait?.kind === "retry" && !wait.answer && queued.length) {
    // The queued work would have replaced the failed task, which keeps its outcome.
    await db.updateTable("tasks").set({ ended_at: Date.now() }).where("id", "=", task.id).execute();
    return holdThread(db, { ...thread, state: { status: "idle" } }, languageAt);
  }
  // An unanswered card can stay open: if it was answered after the backup, it has lost its buttons in the chat. A
  // paused call cannot, since it would resume by itself, perhaps for the second time.
  const staysOpen = state.status === "waiting" && wait && !wait.answer && wait.kind !== "paused" && !queued.length;
  await interruptThread(db, thread, !task ? [] : staysOpen ? [NOTICE] : [...(await loadClosing()), NOTICE]);
  if (!staysOpen) await addCard(db, thread, queued, languageAt(thread.place));
  else if (wait.kind === "approval") await updateWait(db, { ...wait, reminder: undefined });
  return true;
}

/**
 * Appends entries that are never posted, and drops the paused calls and sub-tasks, which would resume by themselves.
 */
async function interruptThread(db: Db, { id, state, session, reply }: StoredThread, entries: Entry[]): Promise<void> {
  const [task, from] = [taskIn(state), await nextSeq(db, id)];
  const owner = task && { task: task.id, person: ownerIdOf(task) };
  await appendEntries(
    db,
    id,
    entries.map((entry, n) => ({ seq: from + n, entry, ...owner })),
  );
  const agent = { ...session.agent, prompt: undefined, paused: undefined };
  const columns = {
    session: JSON.stringify({ ...session, subtasks: undefined, agent }),
    reply: JSON.stringify({ ...reply, from: from + entries.length }),
  };
  await db.updateTable("threads").set(columns).where("id", "=", id).execute();
}

function closeStep(history: Entry[]): Entry[] {
  const step = openStep(history);
  if (!step) return [];
  const results = pendingCalls(step).map((call) => resultFor(call, "unknown", UNKNOWN));
  return [...results, { kind: "ended", said: "(restored from a backup)" }];
}

/** Makes the thread wait for a press of Continue. Queued work without a task gets one, since only a task can wait. */
async function addCard(
  db: Db,
  { id: thread, state }: StoredThread,
  queued: Unread[],
  language: Language,
): Promise<void> {
  const [id, marker, now] = [randomId(), randomId(), Date.now()];
  const task: Task = taskIn(state) ?? { id: randomId(), starter: queued[0] && authorOf(queued[0]), speakers: [] };
  const stored = await db.selectFrom("tasks").selectAll().where("id", "=", task.id).executeTakeFirst();
  await putTask(db, { id: task.id, thread, person: ownerIdOf(task), started_at: now, ...stored, outcome: "restored" });
  await db.deleteFrom("waits").where("thread", "=", thread).execute();
  const wait = { kind: "restored", queued: queued.map((input) => input.id), begun: state.status !== "idle" } as const;
  // It has no markup, so it needs no platform to format it.
  const text = language.say(WAIT.restored());
  await addWait(db, id, thread, { ...wait, marker, shown: text }, task.starter?.id);
  await putMessage(db, thread, marker, {
    text,
    buttons: [{ action: waitAction(id, "continue"), label: language.say(WAIT.goOn()) }],
  });
  const waiting = { state: JSON.stringify({ status: "waiting", task, wait: id }), status: "waiting", due_at: now };
  await db.updateTable("threads").set(waiting).where("id", "=", thread).execute();
}
