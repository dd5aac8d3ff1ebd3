import { sql } from "kysely";
import { MINUTE } from "../util/limits.ts";
import { isPostgres } from "./batch.ts";
import type { Db } from "./schema.ts";

/** Who sent a request, and where. */
export interface Sender {
  person: string;
  channel: string;
}

export type Counts = Record<keyof Sender, number>;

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

/** How many requests this person, and this channel, sent within a minute of `at`. */
export function countRequests(db: Db, sender: Sender, at: number): Promise<Counts> {
  return db
    .selectFrom("seen")
    .select(({ fn }) => [
      fn.countAll<number>().filterWhere("person", "=", sender.person).as("person"),
      fn.countAll<number>().filterWhere("channel", "=", sender.channel).as("channel"),
    ])
    .where("at", ">", at - MINUTE)
    .where("at", "<=", at + MINUTE)
    .executeTakeFirstOrThrow();
}

/** More transactions than ten replicas can have open at once. */
const UNCOMMITTED = 100;

/**
 * The same, for a transaction that may add one. On PostgreSQL it does not see those that are being added
 * beside it, so near a limit they take turns.
 */
export async function countTowards(trx: Db, sender: Sender, at: number, limits: Counts): Promise<Counts> {
  const count = (): Promise<Counts> => countRequests(trx, sender, at);
  const recent = await count();
  const near = (["channel", "person"] as const).filter((of) => recent[of] + UNCOMMITTED >= limits[of]);
  if (!near.length || !isPostgres(trx)) return recent;
  for (const of of near) await sql`select pg_advisory_xact_lock(hashtext(${of}), hashtext(${sender[of]}))`.execute(trx);
  return count();
}

export async function forgetSeen(db: Db, before: number): Promise<void> {
  await db.deleteFrom("seen").where("at", "<", before).execute();
}
