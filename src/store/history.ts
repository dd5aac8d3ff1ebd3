import type { Entry } from "../agent/history.ts";
import { type Db, parse } from "./schema.ts";

export interface NewEntry {
  seq: number;
  entry: Entry;
  task?: string;
  person?: string;
}

export async function appendEntries(db: Db, thread: string, entries: NewEntry[]): Promise<void> {
  const rows = entries.map(({ seq, entry, task = null, person = null }) => {
    return { thread, seq, at: Date.now(), task, person, kind: entry.kind, data: JSON.stringify(entry) };
  });
  if (rows.length) await db.insertInto("history").values(rows).execute();
}

export async function readHistory(db: Db, thread: string, from: number): Promise<Entry[]> {
  const query = db.selectFrom("history").select("data").where("thread", "=", thread).where("seq", ">=", from);
  return (await query.orderBy("seq").execute()).map((row) => parse(row.data));
}

export async function saveText(db: Db, thread: string, id: string, text: string): Promise<void> {
  await db
    .insertInto("texts")
    .values({ thread, id, data: JSON.stringify(text) })
    .execute();
}

export async function readText(db: Db, thread: string, id: string): Promise<string | undefined> {
  const query = db.selectFrom("texts").select("data").where("thread", "=", thread).where("id", "=", id);
  const row = await query.executeTakeFirst();
  return row && parse(row.data);
}
