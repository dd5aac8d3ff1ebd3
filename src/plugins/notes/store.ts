import type { Selectable } from "kysely";
import { type Db, parse, type Tables } from "../../store/schema.ts";

export interface Note {
  id: string;
  /** Empty for a schedule or webhook from the settings. */
  author: string;
  /** Blank once its author is erased. */
  authorName: string;
  at: number;
  text: string;
}

const fromRow = ({ id, author, at, data }: Selectable<Tables["notes"]>): Note => ({
  ...parse<Note>(data),
  id,
  author,
  at,
});

export async function addNote(db: Db, channel: string, { id, author, at, ...data }: Note): Promise<void> {
  await db
    .insertInto("notes")
    .values({ id, channel, author, at, data: JSON.stringify(data) })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** Oldest first. */
export async function notesIn(db: Db, channel: string): Promise<Note[]> {
  const query = db.selectFrom("notes").selectAll().where("channel", "=", channel);
  return (await query.orderBy("at").orderBy("id").execute()).map(fromRow);
}

export async function removeNote(db: Db, channel: string, id: string): Promise<Note | undefined> {
  const query = db.deleteFrom("notes").where("channel", "=", channel).where("id", "=", id);
  const row = await query.returningAll().executeTakeFirst();
  return row && fromRow(row);
}
