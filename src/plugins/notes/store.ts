import type { Selectable } from "kysely";
import { prepared } from "../../store/prepared.ts";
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

const ofChannel = prepared((db, channel: string) =>
  db.selectFrom("notes").selectAll().where("channel", "=", channel).orderBy("at").orderBy("id"),
);

/** Oldest first. */
export async function notesIn(db: Db, channel: string): Promise<Note[]> {
  return (await db.executeQuery(ofChannel(db, channel))).rows.map(fromRow);
}

export async function removeNote(db: Db, channel: string, id: string): Promise<Note | undefined> {
  const query = db.deleteFrom("notes").where("channel", "=", channel).where("id", "=", id);
  const row = await query.returningAll().executeTakeFirst();
  return row && fromRow(row);
}
