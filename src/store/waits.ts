import { type Selectable, sql } from "kysely";
import type { Place } from "../agent/scope.ts";
import { type Db, parse, parseOptional, type Tables } from "./schema.ts";
import type { Posted } from "./shapes/message.ts";
import type { Answer, Wait } from "./shapes/wait.ts";

/** A row lasts until a turn has acted on its answer. */
export type StoredWait = Wait & Posted & { id: string; thread: string; answer?: Answer };

const fromRow = ({ id, thread, data, answer }: Selectable<Tables["waits"]>): StoredWait => ({
  ...parse<Wait & Posted>(data),
  id,
  thread,
  answer: parseOptional(answer),
});

export async function addWait(db: Db, id: string, thread: string, wait: Wait & Posted, person?: string): Promise<void> {
  await db
    .insertInto("waits")
    .values({ id, thread, kind: wait.kind, person, at: Date.now(), data: JSON.stringify(wait) })
    .execute();
}

export async function getWait(db: Db, id: string): Promise<StoredWait | undefined> {
  const row = await db.selectFrom("waits").selectAll().where("id", "=", id).executeTakeFirst();
  return row && fromRow(row);
}

export async function waitsOf(db: Db, thread: string): Promise<StoredWait[]> {
  return (await db.selectFrom("waits").selectAll().where("thread", "=", thread).execute()).map(fromRow);
}

/** The newest open approvals, and the other open waits of one person's tasks that need someone to act. */
export async function waitsFor(db: Db, person: string, limit: number): Promise<StoredWait[]> {
  const rows = await db
    .selectFrom("waits")
    .selectAll()
    .where("answer", "is", null)
    .where("kind", "<>", "paused")
    .where((is) => is.or([is("person", "=", person), is("kind", "=", "approval")]))
    .orderBy("at", "desc")
    .limit(limit)
    .execute();
  return rows.map(fromRow);
}

/** How many threads of a channel, beside this one, have paused calls. */
export async function countPaused(db: Db, { platform, channel }: Place, beside: string): Promise<number> {
  const { count } = await db
    .selectFrom("threads")
    .select(db.fn.countAll<number>().as("count"))
    .where("status", "=", sql.lit("waiting"))
    .where("platform", "=", platform)
    .where("channel", "=", channel)
    .where("id", "<>", beside)
    .where(sql<boolean>`exists (select 1 from waits where thread = threads.id and kind = 'paused')`)
    .executeTakeFirstOrThrow();
  return count;
}

/** The authors of the entries with these numbers. A message that was deleted or erased no longer counts. */
export async function findAuthors(db: Db, thread: string, seqs: number[]): Promise<string[]> {
  if (!seqs.length) return [];
  const entries = db.selectFrom("history").select(["seq", "author"]).where("thread", "=", thread);
  const rows = await entries
    .where("seq", ">=", Math.min(...seqs))
    .where("erased", "=", 0)
    .execute();
  return [...new Set(rows.flatMap(({ seq, author }) => (seqs.includes(seq) && author) || []))];
}

export async function updateWait(db: Db, { id, thread: _thread, answer: _answer, ...wait }: StoredWait): Promise<void> {
  await db
    .updateTable("waits")
    .set({ data: JSON.stringify(wait) })
    .where("id", "=", id)
    .execute();
}

/** Stores the answer unless the wait has one. Of several callers, only the first gets `true`. */
export async function settleWait(db: Db, id: string, answer: Answer): Promise<boolean> {
  const { numUpdatedRows } = await db
    .updateTable("waits")
    .set({ answer: JSON.stringify(answer) })
    .where("id", "=", id)
    .where("answer", "is", null)
    .executeTakeFirstOrThrow();
  return numUpdatedRows > 0;
}

export async function removeWait(db: Db, id: string): Promise<void> {
  await db.deleteFrom("waits").where("id", "=", id).execute();
}
