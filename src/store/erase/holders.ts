// Where a removal has to look. It goes by columns, and reads no entry.
import { type RawBuilder, type SqlBool, sql } from "kysely";
import type { Place } from "../../agent/scope.ts";
import type { Db } from "../schema.ts";
import type { Taken } from "../shapes/input.ts";
import type { Removal } from "./removal.ts";

/** The rows of `sources` whose holders were written in a thread after one of its entries. */
export const writtenAfter = ({ thread, seq }: Pick<Taken, "thread" | "seq">): RawBuilder<SqlBool> =>
  sql`seen_thread = ${thread} and seen_seq > ${seq}`;

/** The numbers of a thread's entries that copy or name the target, or may hold what was taken from it. */
export async function findEntries(db: Db, thread: string, { target, taken }: Removal): Promise<number[]> {
  // The concatenation keeps the planner from choosing the index on `thread`.
  const here = sql`thread || '' = ${thread} and seq is not null`;
  const queries = taken ? [sql`select seq from sources where ${writtenAfter(taken)} and ${here}`] : [];
  if (target?.message !== undefined) {
    for (const table of ["history", "sources"]) {
      queries.push(sql`select seq from ${sql.table(table)} where message = ${target.message} and ${here}`);
    }
  } else if (target) {
    queries.push(sql`select seq from history where thread = ${thread} and author = ${target.person}`);
    queries.push(
      sql`select seq from sources where thread = ${thread} and person = ${target.person} and seq is not null`,
    );
  }
  const { rows } = await sql<{ seq: number }>`${sql.join(queries, sql` union `)} order by seq`.execute(db);
  return rows.map(({ seq }) => seq);
}

/** The threads that hold a message or a copy of it, read or not. */
export async function findThreadsHolding(db: Db, { platform, channel }: Place, message: string): Promise<string[]> {
  const { rows } = await sql<{ id: string }>`
    select id from threads where platform = ${platform} and id in (select thread from sources where message = ${message})
    union select id from threads where platform = ${platform} and channel = ${channel}
      and id in (select thread from history where message = ${message}
        union select thread from inbox where message = ${message})`.execute(db);
  return rows.map(({ id }) => id);
}

/** A thread's summaries and resets, in order. */
export async function findMarks(db: Db, thread: string): Promise<{ seq: number; kind: string; erased: number }[]> {
  const marks = db.selectFrom("history").select(["seq", "kind", "erased"]).where("thread", "=", thread);
  return marks.where(sql<SqlBool>`kind in ('summary', 'reset')`).orderBy("seq").execute();
}

/** Every chat message that a thread holds or copies. One without a channel is from the thread's own place. */
export async function findCopies(
  db: Db,
  thread: string,
): Promise<{ message: string; channel: string | null; thread: string | null }[]> {
  const known = sql`thread = ${thread} and message is not null`;
  // A result that names no thread has the message only by way of a file that a reply to it brought.
  const isQuote = sql`(input is not null or exists (select 1 from history
    where history.thread = sources.thread and history.seq = sources.seq and kind = 'message'))`;
  const { rows } = await sql<{ message: string; channel: string | null; thread: string | null }>`
    select message, channel, in_thread as thread from sources
      where ${known} and path is null and (in_thread is not null or ${isQuote})
    union select message, null, null from history where ${known}
    union select message, null, null from inbox where ${known}`.execute(db);
  return rows;
}
