// Finds the entries, rows and files that may hold removed text, by indexed columns alone, and reads their texts.

import { isUtf8 } from "node:buffer";
import { basename, join } from "node:path";
import { type RawBuilder, type SqlBool, sql } from "kysely";
import type { Entry } from "../../agent/history.ts";
import type { Place } from "../../agent/scope.ts";
import { anyFileIn, workspaceOfAnyFile } from "../../agent/sources.ts";
import { readInside } from "../../lib/workspace.ts";
import { channelWorkspace, sharedWorkspace, WORKSPACES } from "../place.ts";
import { type Db, parse } from "../schema.ts";
import type { Taken } from "../shapes/input.ts";
import type { SourceRow } from "../sources.ts";
import type { ThreadRef } from "../threads.ts";
import { partsIn, readWhole, stringsIn } from "./parts.ts";
import type { Removal } from "./removal.ts";
import { slicesOf } from "./wording.ts";

/** The most that Node reads in one call. */
const READABLE_BYTES = 2 ** 31 - 1;

type After = Taken["after"];

const HOLDER_COLUMNS = ["thread", "seq", "collection", "key", "workspace", "path", "seen_thread"] as const;
/** An entry, a collection's row or a file that may hold removed text. */
export type Holder = Pick<SourceRow, (typeof HOLDER_COLUMNS)[number]>;

/** A condition on `sources` or `remains`: the holder was written after one of these entries. */
function writtenAfter(after: After): RawBuilder<SqlBool> {
  const conditions = after.map(({ thread, seq }) => sql`seen_thread = ${thread} and seen_seq > ${seq}`);
  return after.length ? sql`(${sql.join(conditions, sql` or `)})` : sql`1 = 0`;
}

/** Finds all that was written after these entries, also by way of threads that are no longer stored. */
export async function findHolders(db: Db, from: After): Promise<{ after: After; holders: Holder[] }> {
  const earliest = new Map(from.map(({ thread, seq }) => [thread, seq]));
  const holders = new Map<string, Holder>();
  const queue = [...from];
  const sources = db.selectFrom("sources").select(HOLDER_COLUMNS).distinct();
  const links = db.selectFrom("remains").select(["thread", "seq"]);
  for (const point of queue) {
    for (const row of await sources.where(writtenAfter([point])).execute()) {
      const address = JSON.stringify({ ...row, seen_thread: undefined });
      if (!holders.has(address) || !workspaceOfAnyFile(row.seen_thread)) holders.set(address, row);
    }
    for (const link of await links.where(writtenAfter([point])).execute()) {
      if (link.seq >= (earliest.get(link.thread) ?? Number.POSITIVE_INFINITY)) continue;
      earliest.set(link.thread, link.seq);
      queue.push(link);
    }
  }
  return { after: [...earliest].map(([thread, seq]) => ({ thread, seq })), holders: [...holders.values()] };
}

/**
 * The `Source.seen` values of the calls that may have opened any file in a thread's workspaces since its entry `seq`.
 */
export async function readersOfFiles(db: Db, dataDir: string, { id, place }: ThreadRef, seq: number): Promise<After> {
  const entry = await db
    .selectFrom("history")
    .select("at")
    .where((is) => is.and({ thread: id, seq }))
    .executeTakeFirst();
  const folders = entry ? [channelWorkspace(dataDir, place), sharedWorkspace(dataDir)] : [];
  return folders.map((folder) => anyFileIn(basename(folder), (entry?.at ?? 0) - 1));
}

/** The numbers of a thread's entries that copy or name the target, or may hold what was taken from it. */
export async function findEntries(db: Db, thread: string, { target, taken }: Removal): Promise<number[]> {
  // The concatenation keeps the planner from choosing the index on `thread`.
  const here = sql`thread || '' = ${thread} and seq is not null`;
  const queries = taken ? [sql`select seq from sources where ${writtenAfter(taken.after)} and ${here}`] : [];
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

export async function findSummariesAndResets(
  db: Db,
  thread: string,
): Promise<{ seq: number; kind: string; erased: number }[]> {
  const marks = db.selectFrom("history").select(["seq", "kind", "erased"]).where("thread", "=", thread);
  return marks.where(sql<SqlBool>`kind in ('summary', 'reset')`).orderBy("seq").execute();
}

/** Every chat message that a thread holds or copies. A message without a channel is from the thread's own place. */
export async function findCopies(
  db: Db,
  thread: string,
): Promise<{ message: string; channel: string | null; thread: string | null }[]> {
  const known = sql`thread = ${thread} and message is not null`;
  // A result's source without a thread is left out: the result has that message only through a file of a reply to it.
  const isQuote = sql`(input is not null or exists (select 1 from history
    where history.thread = sources.thread and history.seq = sources.seq and kind = 'message'))`;
  const { rows } = await sql<{ message: string; channel: string | null; thread: string | null }>`
    select message, channel, in_thread as thread from sources
      where ${known} and path is null and (in_thread is not null or ${isQuote})
    union select message, null, null from history where ${known}
    union select message, null, null from inbox where ${known}`.execute(db);
  return rows;
}

/** The texts of a row, a file or an entry. */
export async function* textsIn(db: Db, dataDir: string, holder: Partial<Holder>): AsyncGenerator<string> {
  const { thread, seq, collection, key, workspace, path } = holder;
  if (collection && typeof key === "string") {
    const rows = db
      .selectFrom("collections")
      .select("data")
      .where((is) => is.and({ collection, key }));
    for (const { data } of await rows.execute()) yield* stringsIn(parse(data));
  } else if (workspace && path) {
    yield path;
    const data = await readFile(join(dataDir, WORKSPACES, workspace), path);
    if (data && isUtf8(data)) for await (const slice of slicesOf(data)) yield slice.toString();
  } else if (thread && typeof seq === "number") {
    const rows = db
      .selectFrom("history")
      .select("data")
      .where((is) => is.and({ thread, seq }));
    for (const { data } of await rows.execute()) {
      for (const part of partsIn(parse<Entry>(data))) yield await readWhole(db, thread, part);
    }
  }
}

/** Undefined for a file that is gone, or that a tool has replaced by a link, since it holds none of the text. */
export const readFile = (folder: string, path: string): Promise<Buffer | undefined> =>
  readInside(folder, path, READABLE_BYTES).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "EIO" && error.code !== "EMFILE") return undefined;
    throw error;
  });
