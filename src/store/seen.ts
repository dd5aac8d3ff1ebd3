import { sql } from "kysely";
import { MINUTE } from "../lib/limits.ts";
import { isPostgres } from "./engine.ts";
import { prepared } from "./prepared.ts";
import type { Db, Tables } from "./schema.ts";

/** Who sent a request, and where. */
export interface Sender {
  person: string;
  channel: string;
}

export type Counts = Record<keyof Sender, number>;

export async function wasSeen(db: Db, ids: string[]): Promise<boolean> {
  return (await db.selectFrom("seen").select("id").where("id", "in", ids).executeTakeFirst()) !== undefined;
}

const insert = prepared((db, rows: Tables["seen"][]) =>
  db
    .insertInto("seen")
    .values(rows)
    .onConflict((conflict) => conflict.doNothing()),
);

/** Stores the ids, and resolves with true only if all of them are new, which holds for one caller at most. */
export async function markSeen(db: Db, ids: string[], at: number, sender?: Sender): Promise<boolean> {
  const nobody = { person: null, channel: null };
  const rows = [...new Set(ids)].map((id, n) => ({ id, at, ...((n === 0 && sender) || nobody) }));
  return Number((await db.executeQuery(insert(db, rows))).numAffectedRows) === rows.length;
}

const counts = prepared((db, { person, channel, from, to }: Sender & { from: number; to: number }) =>
  db
    .selectFrom("seen")
    .select(({ fn }) => [
      fn.countAll<number>().filterWhere("person", "=", person).as("person"),
      fn.countAll<number>().filterWhere("channel", "=", channel).as("channel"),
    ])
    .where("at", ">", from)
    .where("at", "<=", to),
);

/** How many requests this person, and this channel, sent within a minute of `at`. */
export async function countRequests(db: Db, sender: Sender, at: number): Promise<Counts> {
  const { rows } = await db.executeQuery(counts(db, { ...sender, from: at - MINUTE, to: at + MINUTE }));
  return rows[0] ?? { person: 0, channel: 0 };
}

/** More transactions than ten replicas can have open at once. */
const UNCOMMITTED = 100;

/**
 * Like `countRequests`, in a transaction that may add a request. On PostgreSQL the count misses concurrent
 * transactions, so near a limit they take a lock and count again.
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
