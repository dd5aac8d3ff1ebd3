import { type Db, parse } from "../../store/schema.ts";

export interface Note {
  id: string;
  /** Empty for a schedule or webhook from the settings. */
  author: string;
  /** Blank once its author is erased. */
  authorName: string;
  at: number;
  text: string;
}

export async function addNote(db: Db, room: string, { id, author, at, ...data }: Note): Promise<void> {
  await db
    .insertInto("notes")
    .values({ id, room, author, at, data: JSON.stringify(data) })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** Oldest first. */
export async function notesIn(db: Db, room: string): Promise<Note[]> {
  const rows = await db.selectFrom("notes").selectAll().where("room", "=", room).orderBy("at").orderBy("id").execute();
  return rows.map(({ id, author, at, data }) => ({ ...parse<Note>(data), id, author, at }));
}

export async function removeNote(db: Db, room: string, id: string): Promise<Note | undefined> {
  const query = db.deleteFrom("notes").where("room", "=", room).where("id", "=", id);
  const row = await query.returningAll().executeTakeFirst();
  return row && { ...parse<Note>(row.data), id, author: row.author, at: row.at };
}
