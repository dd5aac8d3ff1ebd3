import type { Db } from "./schema.ts";

/** Who sent a request, and where. */
export interface Sender {
  person: string;
  channel: string;
}

export async function wasSeen(db: Db, ids: string[]): Promise<boolean> {
  return (await db.selectFrom("seen").select("id").where("id", "in", ids).executeTakeFirst()) !== undefined;
}

/** True for the one caller who is first with all of these ids. */
export async function markSeen(db: Db, ids: string[], at: number, sender?: Sender): Promise<boolean> {
  const nobody = { person: null, channel: null };
  const rows = [...new Set(ids)].map((id, n) => ({ id, at, ...((n === 0 && sender) || nobody) }));
  const { numInsertedOrUpdatedRows } = await db
    .insertInto("seen")
    .values(rows)
    .onConflict((conflict) => conflict.doNothing())
    .executeTakeFirstOrThrow();
  return Number(numInsertedOrUpdatedRows) === rows.length;
}

/** How many requests this person, and this channel, sent in a span of time. */
export function countRequests(db: Db, sender: Sender, from: number, to: number): Promise<Record<keyof Sender, number>> {
  return db
    .selectFrom("seen")
    .select(({ fn }) => [
      fn.countAll<number>().filterWhere("person", "=", sender.person).as("person"),
      fn.countAll<number>().filterWhere("channel", "=", sender.channel).as("channel"),
    ])
    .where("at", ">", from)
    .where("at", "<=", to)
    .executeTakeFirstOrThrow();
}

export async function forgetSeen(db: Db, before: number): Promise<void> {
  await db.deleteFrom("seen").where("at", "<", before).execute();
}
