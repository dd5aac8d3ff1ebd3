import {
  type Expression,
  type Insertable,
  type RawBuilder,
  type Selectable,
  type SqlBool,
  sql,
  type Updateable,
} from "kysely";
import type { Place } from "../agent/scope.ts";
import { removeBlob } from "./blobs.ts";
import { prepared } from "./prepared.ts";
import { type Db, parseOptional, type Tables } from "./schema.ts";
import type { Content } from "./shapes/message.ts";

/** A post that may have arrived, without its file. The platform finds it by `nonce`, which at first is the marker. */
export type Attempt = Omit<Content, "file"> & { nonce: string; at: number };

export interface Outgoing {
  /** Our own id for a message, which it has before the platform gives it one. */
  marker: string;
  content?: Content;
  message?: string;
  attempt?: Attempt;
  failures: number;
  at: number;
}

/** A lost message keeps its `task` and `part`, so that the loss stays on record when a substitute replaces it. */
const unlessLost = <T>(column: string): RawBuilder<T> =>
  sql`case when outbox.lost_at is null then excluded.${sql.ref(column)} else outbox.${sql.ref(column)} end`;

const upsert = prepared((db, { thread, marker, attempt, task, part, ...wanted }: Insertable<Tables["outbox"]>) =>
  db
    .insertInto("outbox")
    .values({ thread, marker, attempt, task, part, ...wanted })
    .onConflict((conflict) =>
      conflict.column("marker").doUpdateSet({ ...wanted, task: unlessLost("task"), part: unlessLost("part") }),
    ),
);

/** Says how a message should look, whether or not it exists yet. `firstAttempt` is stored only if it does not. */
export async function putMessage(
  db: Db,
  thread: string,
  marker: string,
  content: Content,
  firstAttempt?: Attempt,
): Promise<void> {
  const attempt = JSON.stringify(firstAttempt) ?? null;
  const wanted = { state: "pending" as const, content: JSON.stringify(content), failures: 0, at: Date.now() };
  const [from, to] = content.reports ?? (content.buttons?.length ? [0, 0] : []);
  // Without `to`, the stored range stays, so that a card still counts as one after an edit removes its buttons.
  const marks = { stoppable: content.stoppable ? 1 : 0, ...(to !== undefined && { from_seq: from, to_seq: to }) };
  const { task = null, part = null } = content.owed ?? {};
  await db.executeQuery(upsert(db, { thread, marker, attempt, task, part, ...marks, ...wanted }));
}

/** Records a draft, so that whoever finishes the task can replace or remove it. */
export async function addDraft(db: Db, thread: string, marker: string): Promise<void> {
  await db
    .insertInto("outbox")
    .values({ thread, marker, state: "draft", from_seq: 0, to_seq: 0, at: Date.now() })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** What a `stop` may still take back: later parts of an answer, and files, that were never tried. */
const stoppable = (thread: string): Expression<SqlBool> =>
  sql`thread = ${thread} and state = 'pending' and attempt is null and message is null and stoppable = 1`;

export async function hasStoppable(db: Db, thread: string): Promise<boolean> {
  return (await db.selectFrom("outbox").select("id").where(stoppable(thread)).limit(1).execute()).length > 0;
}

export async function removeStoppable(db: Db, thread: string): Promise<void> {
  for (const row of await db.deleteFrom("outbox").where(stoppable(thread)).returning("content").execute()) {
    await removeFileOf(db, thread, parseOptional(row.content));
  }
}

async function removeFileOf(db: Db, thread: string, content: Content | undefined): Promise<void> {
  if (content?.file) await removeBlob(db, thread, content.file.blob);
}

const firstPending = prepared((db, thread: string) =>
  db
    .selectFrom("outbox")
    .selectAll()
    .where("thread", "=", thread)
    .where("state", "=", "pending")
    .orderBy("id")
    .limit(2),
);

/** The first message that is pending, and the one after it. */
export async function nextMessages(db: Db, thread: string): Promise<Outgoing[]> {
  return (await db.executeQuery(firstPending(db, thread))).rows.map(fromRow);
}

export async function getMessage(db: Db, marker: string): Promise<Outgoing | undefined> {
  const row = await db.selectFrom("outbox").selectAll().where("marker", "=", marker).executeTakeFirst();
  return row && fromRow(row);
}

const fromRow = (row: Selectable<Tables["outbox"]>): Outgoing => ({
  marker: row.marker,
  content: parseOptional(row.content),
  message: row.message ?? undefined,
  attempt: parseOptional(row.attempt),
  failures: row.failures,
  at: row.at,
});

type Columns = Updateable<Tables["outbox"]>;

const update = prepared((db, { marker, ...columns }: Columns & { marker: string }) =>
  db.updateTable("outbox").set(columns).where("marker", "=", marker),
);

async function change(db: Db, marker: string, columns: Columns): Promise<void> {
  await db.executeQuery(update(db, { marker, ...columns }));
}

export const discardDraft = (db: Db, marker: string): Promise<void> =>
  change(db, marker, { state: "pending", at: Date.now() });

export const markAttempt = (db: Db, marker: string, attempt: Attempt): Promise<void> =>
  change(db, marker, { attempt: JSON.stringify(attempt), message: null });

export const markPosted = (db: Db, marker: string, message: string): Promise<void> =>
  change(db, marker, { message, attempt: null });

export async function markFailed(db: Db, marker: string, problem: string): Promise<void> {
  await db
    .updateTable("outbox")
    .set({ failures: sql`failures + 1`, problem: JSON.stringify(problem) })
    .where("marker", "=", marker)
    .execute();
}

export async function markUndeliverable(db: Db, marker: string, problem: string): Promise<void> {
  const lost_at = sql<number>`coalesce(lost_at, ${Date.now()})`;
  await db
    .updateTable("outbox")
    .set({ state: "undeliverable", problem: JSON.stringify(problem), lost_at })
    .where("marker", "=", marker)
    .execute();
}

/** Drops the text of a message that could not be delivered. */
export const forgetMessage = (db: Db, marker: string): Promise<void> =>
  change(db, marker, { content: null, attempt: null });

const settle = prepared((db, { marker, sent, ...columns }: Columns & { marker: string; sent?: string }) => {
  const same = sent ? sql`content = ${sent}` : sql`content is null`;
  return db
    .updateTable("outbox")
    .set({
      state: sql`case when ${same} then 'sent' else state end`,
      content: sql`case when ${same} then null else content end`,
      ...columns,
    })
    .where("marker", "=", marker);
});

/**
 * Marks a message as sent. It stays pending if its content changed during the send, so that the change goes out too.
 */
export async function markSent(db: Db, { marker, content }: Outgoing, posted?: string): Promise<void> {
  const columns = posted ? { message: posted, attempt: null } : {};
  await db.executeQuery(settle(db, { marker, sent: JSON.stringify(content), ...columns }));
}

/** Whether a post that opens a thread in this channel may have arrived, though its id is not recorded yet. */
export async function isOpeningThread(db: Db, { platform, channel }: Place): Promise<boolean> {
  const row = await db
    .selectFrom("outbox")
    .innerJoin("threads", "threads.id", "outbox.thread")
    .select("marker")
    .where("outbox.state", "=", "pending")
    .where("attempt", "is not", null)
    .where("parent", "is", null)
    .where((is) => is.and({ platform, channel }))
    // Spelled so that SQLite starts from the few pending messages, not from every thread without an address.
    .where(sql<string>`coalesce(address, '')`, "=", "")
    .executeTakeFirst();
  return row !== undefined;
}

/** Which of these platform ids belong to messages that the outbox knows, of any thread. */
export async function knownMessages(db: Db, ids: string[]): Promise<(string | null)[]> {
  const query = db.selectFrom("outbox").select("message").where("message", "in", ids);
  return ids.length ? (await query.execute()).map((row) => row.message) : [];
}

/** The thread of one of the bot's final messages, and the task that was the newest when it was written. */
export async function originOf(
  db: Db,
  platform: string,
  message: string,
): Promise<{ thread: string; task?: string } | undefined> {
  const row = await db
    .selectFrom("outbox")
    .innerJoin("threads", "threads.id", "outbox.thread")
    .select(["thread", "at"])
    .where((is) => is.and({ message, platform }))
    .where("outbox.state", "!=", "draft")
    .executeTakeFirst();
  if (!row) return undefined;
  const tasks = db.selectFrom("tasks").select("id").where("thread", "=", row.thread).where("started_at", "<=", row.at);
  return { thread: row.thread, task: (await tasks.orderBy("started_at", "desc").limit(1).executeTakeFirst())?.id };
}

/** The id of the last message that the bot sent to a thread. */
export async function lastPosted(db: Db, thread: string): Promise<string | undefined> {
  const posted = db.selectFrom("outbox").select("message").where("thread", "=", thread);
  const row = await posted.where("message", "is not", null).orderBy("id", "desc").limit(1).executeTakeFirst();
  return row?.message ?? undefined;
}
