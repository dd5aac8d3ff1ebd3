import { type Selectable, sql } from "kysely";
import { addressOf } from "../bot/place.ts";
import { type Place } from "../agent/scope.ts";
import { SECOND } from "../util/limits.ts";
import type { ThreadState } from "./records.ts";
import { type Change, type Db, parse, type Tables } from "./schema.ts";

/** A thread with work is woken at once. If that wake is lost, or its run dies, the sweep repeats it after this long. */
export const REWAKE_MS = 5 * SECOND;

export interface StoredThread {
  id: string;
  place: Place;
  participants: string[];
  state: ThreadState;
  epoch: number;
  touches: number;
  failures: number;
  createdAt: number;
}

/** One run's right to write to a thread. */
export type Lease = Pick<StoredThread, "id" | "epoch">;

/** Another run has taken the thread, or it was erased. */
export class LeaseLost extends Error {}

const fromRow = (row: Selectable<Tables["threads"]>): StoredThread => ({
  id: row.id,
  place: parse(row.place),
  participants: parse(row.participants),
  state: parse(row.state),
  epoch: row.epoch,
  touches: row.touches,
  failures: row.failures,
  createdAt: row.created_at,
});

export async function getThread(db: Db, id: string): Promise<StoredThread | undefined> {
  const row = await db.selectFrom("threads").selectAll().where("id", "=", id).executeTakeFirst();
  return row && fromRow(row);
}

/** A reply can outrun the record of the bot's opening post and so start a second thread there; the first one wins. */
async function threadAddressed(db: Db, address: string): Promise<StoredThread | undefined> {
  const query = db.selectFrom("threads").selectAll().where("address", "=", address);
  const row = await query.orderBy("created_at").executeTakeFirst();
  return row && fromRow(row);
}

export const threadAt = (db: Db, place: Place): Promise<StoredThread | undefined> =>
  threadAddressed(db, addressOf(place));

/** By its id or, for one that the bot opened itself, also by its place in the chat. */
export const threadNamed = async (db: Db, name: string): Promise<StoredThread | undefined> =>
  (await getThread(db, name)) ?? threadAddressed(db, name);

export interface NewThread {
  id: string;
  place: Place;
  at: number;
  state?: Partial<ThreadState>;
}

/** Notes that a thread has work, creating it if need be, and locks it. Resolves with its participants. */
export async function touchThread(db: Db, { id, place, at, state }: NewThread): Promise<string[]> {
  const due = { due_at: Date.now() + REWAKE_MS, active_at: Date.now() };
  const row = await db
    .insertInto("threads")
    .values({
      id,
      address: place.thread ? addressOf(place) : null,
      platform: place.platform,
      channel: place.channel,
      place: JSON.stringify(place),
      participants: "[]",
      state: JSON.stringify({ historyFrom: 0, reportFrom: 0, ...state }),
      created_at: at,
      ...due,
    })
    .onConflict((conflict) => conflict.column("id").doUpdateSet({ ...due, touches: sql`threads.touches + 1` }))
    .returning("participants")
    .executeTakeFirstOrThrow();
  return parse(row.participants);
}

export async function setParticipants(db: Db, id: string, participants: string[]): Promise<void> {
  await db
    .updateTable("threads")
    .set({ participants: JSON.stringify(participants) })
    .where("id", "=", id)
    .execute();
}

export async function setPlace(db: Db, id: string, place: Place): Promise<void> {
  await db
    .updateTable("threads")
    .set({ place: JSON.stringify(place), address: addressOf(place) })
    .where("id", "=", id)
    .execute();
}

/** Starts a run: from here on, no earlier run can write. A thread with nothing to do is left alone. */
export async function claimThread(db: Db, id: string): Promise<StoredThread | undefined> {
  const row = await db
    .updateTable("threads")
    .set({ epoch: sql`epoch + 1`, failures: sql`failures + 1` })
    .where("id", "=", id)
    .where("due_at", "is not", null)
    .returningAll()
    .executeTakeFirst();
  return row && fromRow(row);
}

/** A transaction that commits only while the lease holds. With `state`, the run has made progress. */
export function withLease(db: Db, lease: Lease, write: Change, state?: string): Promise<void> {
  return db.transaction().execute(async (trx) => {
    const { numUpdatedRows } = await trx
      .updateTable("threads")
      .set(state ? { state, failures: 1 } : { epoch: lease.epoch })
      .where("id", "=", lease.id)
      .where("epoch", "=", lease.epoch)
      .executeTakeFirstOrThrow();
    if (!numUpdatedRows) throw new LeaseLost();
    await write(trx);
  });
}

export async function assertLease(db: Db, lease: Lease): Promise<void> {
  const row = await db.selectFrom("threads").select("epoch").where("id", "=", lease.id).executeTakeFirst();
  if (row?.epoch !== lease.epoch) throw new LeaseLost();
}

/** Ends a run. If anything arrived since its claim, the thread stays due. */
export async function releaseThread(db: Db, thread: StoredThread, dueAt: number | null): Promise<void> {
  await db
    .updateTable("threads")
    .set({ failures: 0, due_at: sql`case when touches = ${thread.touches} then ${dueAt} else due_at end` })
    .where("id", "=", thread.id)
    .where("epoch", "=", thread.epoch)
    .execute();
}

/** The threads to wake, least recently active first. Each is due again later, unless its run ends. */
export async function takeDue(db: Db, until: number, platforms: string[]): Promise<string[]> {
  const due = db.selectFrom("threads").select("id").where("due_at", "<=", until).where("platform", "in", platforms);
  const rows = await db
    .updateTable("threads")
    .set({ due_at: Date.now() + REWAKE_MS })
    .where("id", "in", due)
    .returning(["id", "active_at"])
    .execute();
  return rows.sort((a, b) => a.active_at - b.active_at).map((row) => row.id);
}

/** A thread is due from the moment that it has work until its run has ended. */
export async function threadsAtWork(db: Db): Promise<string[]> {
  const due = db.selectFrom("threads").where("due_at", "<=", Date.now() + REWAKE_MS);
  return (await due.select("id").execute()).map((row) => row.id);
}

export async function recentPlaces(db: Db, platform: string, since: number, limit: number): Promise<Place[]> {
  const rows = await db
    .selectFrom("threads")
    .select("place")
    .where("active_at", ">", since)
    .where("platform", "=", platform)
    .where("address", "is not", null)
    .orderBy("active_at", "desc")
    .limit(limit)
    .execute();
  return rows.map((row) => parse(row.place));
}
