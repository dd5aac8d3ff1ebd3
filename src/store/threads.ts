import { type Insertable, type Selectable, type SqlBool, sql, type Updateable } from "kysely";
import type { Place } from "../agent/scope.ts";
import type { SessionState } from "../agent/session.ts";
import { SECOND } from "../lib/limits.ts";
import { addressOf } from "./place.ts";
import { prepared } from "./prepared.ts";
import { type Db, parse, parseOptional, type Tables } from "./schema.ts";
import type { ReplyRecord, SessionRecord, ThreadState } from "./shapes/thread.ts";

/** A thread with work is woken at once. If that wake is lost, or its turn dies, the sweep repeats it after this long. */
export const REWAKE_MS = 5 * SECOND;

export interface StoredThread {
  id: string;
  /** For a sub-task: the thread that delegated it. */
  parent?: string;
  place: Place;
  participants: string[];
  state: ThreadState;
  session: SessionRecord;
  reply: ReplyRecord;
  /** Raised by each claim. See `Lease`. */
  epoch: number;
  /** Raised by each write from outside a turn, such as a new message or a press. */
  outsideWrites: number;
  /** Turns in a row that neither ended nor stored a step, the current one included. */
  stalledTurns: number;
  createdAt: number;
  /** Edits and deletions since then may have been missed. */
  unheardSince?: number;
}

export type ThreadRef = Pick<StoredThread, "id" | "place">;

/** One turn's right to write to a thread. */
export type Lease = Pick<StoredThread, "id" | "epoch">;

/** Another turn has taken the thread, or it was erased. */
export class LeaseLost extends Error {}

export function fromRow(row: Selectable<Tables["threads"]>): StoredThread {
  const { id, epoch, outside_writes: outsideWrites, stalled_turns: stalledTurns, created_at: createdAt } = row;
  const session = parse<SessionRecord>(row.session);
  session.agent.prompt = parseOptional(row.prompt);
  const parsed = { place: parse<Place>(row.place), participants: parse<string[]>(row.participants) };
  return {
    id,
    parent: row.parent ?? undefined,
    ...parsed,
    state: parse(row.state),
    session,
    reply: parse(row.reply),
    epoch,
    outsideWrites,
    stalledTurns,
    createdAt,
    unheardSince: row.unheard_since ?? undefined,
  };
}

export async function getThread(db: Db, id: string): Promise<StoredThread | undefined> {
  const row = await db.selectFrom("threads").selectAll().where("id", "=", id).executeTakeFirst();
  return row && fromRow(row);
}

/** The oldest thread at an address. A reply can start a second one there before the bot's opening post is recorded. */
async function threadAddressed(db: Db, address: string): Promise<StoredThread | undefined> {
  const query = db.selectFrom("threads").selectAll().where("address", "=", address);
  const row = await query.orderBy("created_at").executeTakeFirst();
  return row && fromRow(row);
}

export const threadAt = (db: Db, place: Place): Promise<StoredThread | undefined> =>
  threadAddressed(db, addressOf(place));

/** Finds a thread by its id or by its address. The two differ for a thread that the bot opened itself. */
export const threadNamed = async (db: Db, name: string): Promise<StoredThread | undefined> =>
  (await getThread(db, name)) ?? threadAddressed(db, name);

export interface NewThread {
  id: string;
  parent?: string;
  place: Place;
  createdAt: number;
  unreadBefore?: string;
  title?: string;
  participants?: string[];
}

const touch = prepared((db, row: Insertable<Tables["threads"]>) =>
  db
    .insertInto("threads")
    .values(row)
    .onConflict((conflict) =>
      conflict
        .column("id")
        .doUpdateSet({ due_at: row.due_at, active_at: row.active_at, outside_writes: sql`threads.outside_writes + 1` }),
    )
    .returning("participants"),
);

/** Notes that a thread has work, creating it if need be, and locks it. Resolves with its participants. */
export async function touchThread(db: Db, thread: NewThread): Promise<string[]> {
  const { id, parent = null, place, createdAt, unreadBefore, title, participants = [] } = thread;
  const row = {
    id,
    parent,
    address: place.thread && !parent ? addressOf(place) : null,
    platform: place.platform,
    channel: place.channel,
    place: JSON.stringify(place),
    private: place.private ? 1 : 0,
    participants: JSON.stringify(participants),
    state: JSON.stringify({ status: "idle" } satisfies ThreadState),
    session: JSON.stringify({ from: 0, agent: { steps: 0 }, grants: [], unreadBefore } satisfies SessionRecord),
    reply: JSON.stringify({ from: 0, title } satisfies ReplyRecord),
    created_at: createdAt,
    due_at: Date.now() + REWAKE_MS,
    active_at: Date.now(),
  };
  const { rows } = await db.executeQuery(touch(db, row));
  return rows.flatMap((stored) => parse<string[]>(stored.participants));
}

/**
 * Makes a thread due, without restarting its retention as `touchThread` does. Resolves with whether the thread exists.
 */
export async function markDue(db: Db, id: string): Promise<boolean> {
  const due = db.updateTable("threads").set({ due_at: Date.now(), outside_writes: sql`outside_writes + 1` });
  return (await due.where("id", "=", id).executeTakeFirstOrThrow()).numUpdatedRows > 0;
}

/** Restarts the thread's retention period. */
export async function markActive(db: Db, id: string): Promise<void> {
  await db.updateTable("threads").set({ active_at: Date.now() }).where("id", "=", id).execute();
}

export async function addParticipant(db: Db, id: string, known: string[], person: string): Promise<void> {
  if (known.includes(person)) return;
  await db
    .updateTable("threads")
    .set({ participants: JSON.stringify([...known, person]) })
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

const claim = prepared((db, { id, maxPinned }: { id: string; maxPinned: number }) =>
  db
    .updateTable("threads")
    .set({ epoch: sql`epoch + 1`, stalled_turns: sql`stalled_turns + 1` })
    .where("id", "=", id)
    .where("due_at", "is not", null)
    .where("pinned", "<=", maxPinned)
    .returningAll(),
);

/** Starts a turn: from here on, no earlier turn can write. A thread with nothing to do is left alone. */
export async function claimThread(
  db: Db,
  id: string,
  { unlessPinned = false } = {},
): Promise<StoredThread | undefined> {
  const [row] = (await db.executeQuery(claim(db, { id, maxPinned: unlessPinned ? 0 : 1 }))).rows;
  return row && fromRow(row);
}

export type Progress = Updateable<Tables["threads"]>;

/**
 * The columns that a turn changes. The prompt is written only when it is new, so that no save restores an erased
 * prompt.
 */
export function progressColumns(
  { state, session, reply }: Pick<StoredThread, "state" | "session" | "reply">,
  storedPrompt?: SessionState["prompt"],
): Progress {
  const { prompt, ...agent } = session.agent;
  return {
    state: JSON.stringify(state),
    session: JSON.stringify({ ...session, agent }),
    reply: JSON.stringify(reply),
    status: state.status,
    pinned: session.pin ? 1 : 0,
    clearing_status: reply.statusTries === undefined ? 0 : 1,
    ...(prompt !== storedPrompt && { prompt: JSON.stringify(prompt) ?? null }),
  };
}

const release = prepared(
  (db, { id, epoch, outsideWrites, dueAt }: Lease & { outsideWrites: number; dueAt: number | null }) =>
    db
      .updateTable("threads")
      .set({ stalled_turns: 0, due_at: sql`case when outside_writes = ${outsideWrites} then ${dueAt} else due_at end` })
      .where("id", "=", id)
      .where("epoch", "=", epoch),
);

/** Ends a turn. If anything arrived since its claim, the thread stays due. */
export async function releaseThread(
  db: Db,
  { id, epoch, outsideWrites }: StoredThread,
  dueAt: number | null = null,
): Promise<void> {
  await db.executeQuery(release(db, { id, epoch, outsideWrites, dueAt }));
}

export async function addStalledTurns(db: Db, lease: Lease, stalledTurns: number): Promise<void> {
  const own = db.updateTable("threads").where("id", "=", lease.id).where("epoch", "=", lease.epoch);
  await own.set({ stalled_turns: sql`stalled_turns + ${stalledTurns}` }).execute();
}

/** Wakes the threads with work that are due later than `after`. Such a time was stored while the clock ran ahead. */
export async function wakeMisdatedThreads(db: Db, after: number): Promise<void> {
  const hasWork = sql<SqlBool>`(status <> 'waiting' or clearing_status = 1
    or exists (select 1 from inbox where thread = threads.id and kind <> 'context')
    or exists (select 1 from outbox where thread = threads.id and state = 'pending')
    or exists (select 1 from waits where thread = threads.id and answer is not null)
    or active_at > ${after})`;
  await db.updateTable("threads").set({ due_at: Date.now() }).where("due_at", ">", after).where(hasWork).execute();
}

/** The threads to wake, least recently active first. Each is due again later, unless its turn ends. */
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

/** Notes on each of a platform's threads that it may have missed events since a time. */
export async function markUnheard(db: Db, platform: string, since: number): Promise<void> {
  const heard = db.updateTable("threads").where("platform", "=", platform).where("unheard_since", "is", null);
  await heard.set({ unheard_since: since }).execute();
}

/** The newest thread that may have missed events or, given `after`, the next older one. */
export async function nextUnheard(
  db: Db,
  platform: string,
  after?: Pick<StoredThread, "id" | "createdAt">,
): Promise<StoredThread | undefined> {
  const unheard = db.selectFrom("threads").where("platform", "=", platform).where("unheard_since", "is not", null);
  const rest = after ? unheard.where(sql<SqlBool>`(created_at, id) < (${after.createdAt}, ${after.id})`) : unheard;
  const row = await rest.selectAll().orderBy("created_at", "desc").orderBy("id", "desc").limit(1).executeTakeFirst();
  return row && fromRow(row);
}

export async function markHeard(db: Db, id: string): Promise<void> {
  await db.updateTable("threads").set({ unheard_since: null }).where("id", "=", id).execute();
}

/** A thread is due from the moment that it has work until its turn has ended. */
export async function threadsAtWork(db: Db): Promise<string[]> {
  const due = db.selectFrom("threads").where("due_at", "<=", Date.now() + REWAKE_MS);
  return (await due.select("id").execute()).map((row) => row.id);
}

export async function hasThreadsOn(db: Db, platform: string): Promise<boolean> {
  const one = db.selectFrom("threads").select("id").where("platform", "=", platform).limit(1);
  return (await one.executeTakeFirst()) !== undefined;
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
