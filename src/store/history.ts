import { type Insertable, sql } from "kysely";
import type { Entry, MessageEntry } from "../agent/history.ts";
import type { Place } from "../agent/scope.ts";
import { addressOf } from "./place.ts";
import { prepared } from "./prepared.ts";
import { type Db, parse, type Tables } from "./schema.ts";

export interface NewEntry {
  seq: number;
  entry: Entry;
  task?: string;
  person?: string;
}

/** A hundred long messages in one statement would hold up the process. */
const PAGE = 16;

const insert = prepared((db, rows: Insertable<Tables["history"]>[]) => db.insertInto("history").values(rows));

export async function appendEntries(db: Db, thread: string, entries: NewEntry[]): Promise<void> {
  for (let from = 0; from < entries.length; from += PAGE) {
    const rows = entries.slice(from, from + PAGE).map(({ seq, entry, task = null, person = null }) => {
      return { thread, seq, at: Date.now(), task, person, kind: entry.kind, data: JSON.stringify(entry) };
    });
    await db.executeQuery(insert(db, rows));
  }
}

export async function readHistory(db: Db, thread: string, from: number): Promise<Entry[]> {
  const query = db.selectFrom("history").select("data").where("thread", "=", thread).where("seq", ">=", from);
  return (await query.orderBy("seq").execute()).map((row) => parse(row.data));
}

export async function replaceEntry(db: Db, thread: string, seq: number, entry: Entry): Promise<void> {
  const row = db.updateTable("history").where("thread", "=", thread).where("seq", "=", seq);
  await row.set({ data: JSON.stringify(entry) }).execute();
}

/** The entries for the message with this platform id. There are two once an edit has added a mention. */
export async function messagesNamed(
  db: Db,
  thread: string,
  id: string,
): Promise<{ seq: number; entry: MessageEntry }[]> {
  const query = db.selectFrom("history").select(["seq", "data"]).where("thread", "=", thread);
  const rows = await query
    .where("kind", "=", "message")
    .where("data", "like", `%"id":${JSON.stringify(id)}%`)
    .execute();
  return rows
    .map(({ seq, data }) => ({ seq, entry: parse<MessageEntry>(data) }))
    .filter(({ entry }) => entry.id === id);
}

const naming = (id: string): string => `%"id":${JSON.stringify(id)}%`;

/** Whether the thread may hold that message, or a quote of it, read or not. */
export async function mentionsId(db: Db, thread: string, id: string): Promise<boolean> {
  const named = sql`thread = ${thread} and data like ${naming(id)}`;
  const query = sql`select 1 from inbox where ${named} union select 1 from history where kind = 'message' and ${named}`;
  return (await query.execute(db)).rows.length > 0;
}

/** A reply at the top of a channel opens a later thread, whose first entry quotes the message that it answers. */
export function threadsOpenedWith(db: Db, place: Place, id: string): Promise<{ id: string }[]> {
  const named = naming(id);
  const [unread, read] = [db.selectFrom("inbox"), db.selectFrom("history").where("seq", "=", 0)];
  return db
    .selectFrom("threads")
    .select("id")
    .where("address", ">", addressOf(place))
    .where("address", "<", addressOf({ ...place, thread: "z" }))
    .where(({ or, exists, ref }) =>
      or([
        exists(unread.select("thread").where("thread", "=", ref("threads.id")).where("data", "like", named)),
        exists(read.select("thread").where("thread", "=", ref("threads.id")).where("data", "like", named)),
      ]),
    )
    .execute();
}

export async function feedbackOn(db: Db, thread: string): Promise<(Entry & { kind: "feedback" })[]> {
  const query = db.selectFrom("history").select("data").where("thread", "=", thread).where("kind", "=", "feedback");
  return (await query.orderBy("seq").execute()).map((row) => parse(row.data));
}

/** The number that the thread's next entry gets. */
export async function nextSeq(db: Db, thread: string): Promise<number> {
  const last = db.selectFrom("history").select("seq").where("thread", "=", thread).orderBy("seq", "desc").limit(1);
  return ((await last.executeTakeFirst())?.seq ?? -1) + 1;
}
