import { readdir } from "node:fs/promises";
import { type Expression, type SqlBool, sql } from "kysely";
import { channelKey, type Place } from "../agent/scope.ts";
import type { Settings } from "../config/settings.ts";
import { pathIn, removeFiles } from "../lib/files.ts";
import { DAY } from "../lib/limits.ts";
import { keepAllRemains, removeUnusedRemains } from "./erase/remains.ts";
import { pagesOf, type Row } from "./pages.ts";
import { addressOf, channelWorkspace, THREADS, threadWorkspace } from "./place.ts";
import { type Db, parse } from "./schema.ts";

/**
 * Only work that ends by itself delays retention. A question, a sign-in, a button or unread context may wait for ever.
 */
const IDLE = sql<SqlBool>`due_at is null
  and not exists (select 1 from inbox where thread = threads.id and kind <> 'context')
  and not exists (select 1 from outbox where thread = threads.id and state = 'pending')
  and not exists (select 1 from waits where thread = threads.id
    and (kind in ('approval', 'form') or answer is not null))`;

/** A sub-task is removed only with its parent, and a parent stays while a sub-task has work. */
const REMOVABLE = sql<SqlBool>`parent is null and ${IDLE}
  and not exists (select 1 from threads as subtasks where subtasks.parent = threads.id
    and not exists (select 1 from threads where id = subtasks.id and ${IDLE}))`;

/** Removes threads past `retentionDays`, with their files. Resolves with how many. */
export async function removeOldThreads(db: Db, settings: Settings, now = Date.now()): Promise<number> {
  await removeUnusedRemains(db);
  const expired = expiredUnder(settings, now);
  if (!expired) return 0;
  let removed = 0;
  let fault: unknown;
  // One folder that cannot be removed must not keep all the others.
  const recordFault = (error: unknown): number => {
    fault ??= error;
    return 0;
  };
  for await (const page of pagesOf(db, "threads", expired, ["active_at", "id"])) {
    for (const thread of page) removed += await removeThread(db, settings.dataDir, thread, expired).catch(recordFault);
    const places = page.map((thread) => parse<Place>(thread.place));
    const channels = new Map(places.map((place) => [channelKey(place), place]));
    for (const place of channels.values()) await emptyUnusedWorkspace(db, settings.dataDir, place).catch(recordFault);
  }
  if (fault) throw fault;
  return removed;
}

/**
 * The condition for expired threads, or undefined if none expire. A channel's `retentionDays` wins, even if it is null.
 */
function expiredUnder({ limits, channels }: Settings, now: number): Expression<SqlBool> | undefined {
  const cutoff = (days: number | null): number => (days === null ? 0 : Math.max(0, Math.floor(now - days * DAY)));
  const own = Object.entries(channels).flatMap(([channel, { limits }]) =>
    limits?.retentionDays === undefined ? [] : [{ channel, before: cutoff(limits.retentionDays) }],
  );
  const usual = cutoff(limits.retentionDays);
  const latest = Math.max(usual, ...own.map(({ before }) => before));
  if (!latest) return undefined;
  const cases = own.map(({ channel, before }) => sql`when channel = ${channel} then active_at < ${before} `);
  const old = own.length ? sql`case ${sql.join(cases, sql``)} else active_at < ${usual} end` : sql`1 = 1`;
  return sql`active_at < ${latest} and ${old} and ${REMOVABLE}`;
}

/**
 * Files go first, so that a crash leaves none without a thread. Expiry is checked again, as a message may just have
 * come.
 */
async function removeThread(
  db: Db,
  dataDir: string,
  { id, place }: Row<"threads">,
  expired: Expression<SqlBool>,
): Promise<number> {
  if (!(await db.selectFrom("threads").select("id").where("id", "=", id).where(expired).executeTakeFirst())) return 0;
  await keepAllRemains(db, dataDir, { id, place: parse(place) });
  await removeFiles(threadWorkspace(dataDir, parse(place), id));
  const result = await db.deleteFrom("threads").where("id", "=", id).where(expired).executeTakeFirstOrThrow();
  return Number(result.numDeletedRows);
}

/** Empties a channel's workspace once its last thread is gone. The folder itself stays. */
async function emptyUnusedWorkspace(db: Db, dataDir: string, place: Place): Promise<void> {
  const folder = channelWorkspace(dataDir, place);
  // Listed before the check, so that what a new thread writes is not among them.
  const names = await readdir(folder, "buffer").catch(() => []);
  const inChannel = place.private
    ? sql<SqlBool>`address = ${addressOf(place)}`
    : sql<SqlBool>`platform = ${place.platform} and channel = ${place.channel} and private = 0`;
  if (!names.length || (await db.selectFrom("threads").select("id").where(inChannel).limit(1).executeTakeFirst()))
    return;
  for (const name of names) if (String(name) !== THREADS) await removeFiles(pathIn(folder, name));
}
