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

/** The number that the thread's next entry gets. */
export async function nextSeq(db: Db, thread: string): Promise<number> {
  const last = db.selectFrom("history").select("seq").where("thread", "=", thread).orderBy("seq", "desc").limit(1);
  return ((await last.executeTakeFirst())?.seq ?? -1) + 1;
}
