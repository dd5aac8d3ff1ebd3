// Puts requests and answers into the text index after their turn, so that no turn waits for it. The threads of an
// older store get there the same way.
import { setTimeout as sleep } from "node:timers/promises";
import { type SqlBool, sql } from "kysely";
import { isPostgres } from "../engine.ts";
import { originOf } from "../outbox.ts";
import { type Db, parse } from "../schema.ts";
import { addPassages } from "../text-index.ts";
import { searchableText } from "./text.ts";

const BATCH = 50;
/** Bounds how long a batch holds up the process. */
const INDEXED_CHARS = 20_000;
/** How long to wait when another replica has locked the remaining entries. */
const LOCKED_MS = 20;

/** Must be spelled like the condition of `history_unindexed`, or that index is not used. */
const UNINDEXED = sql<SqlBool>`indexed = 0 and (request = 1 or kind in ('reply', 'ended'))`;

/** The rows stay locked until their words are stored, so an erasure cannot come in between. */
const indexBatch = (db: Db): Promise<number> =>
  db.transaction().execute(async (trx) => {
    const lock = isPostgres(db) ? sql`for update of history skip locked for key share of threads skip locked` : sql``;
    const { rows } = await sql<{ thread: string; seq: number; data: string }>`
      update history set indexed = 1 where (thread, seq) in (
        select thread, seq from history cross join threads
        where threads.id = history.thread and ${UNINDEXED} order by at desc limit ${BATCH} ${lock}
      ) returning thread, seq, data`.execute(trx);
    const passages = [];
    for (const { thread, seq, data } of rows) {
      const text = await searchableText(trx, { thread, seq, entry: parse(data) });
      passages.push({ thread, seq, text: text.slice(0, INDEXED_CHARS) });
    }
    await addPassages(trx, passages);
    return rows.length;
  });

/**
 * Indexes entries for about `ms`, newest first. Resolves with whether all that were stored at the start are indexed.
 */
export async function indexPast(db: Db, ms: number): Promise<boolean> {
  const deadline = performance.now() + ms;
  const waiting = db.selectFrom("history").where(UNINDEXED);
  const newest = await waiting.select("at").orderBy("at", "desc").limit(1).executeTakeFirst();
  while (newest && (await waiting.select("at").where("at", "<=", newest.at).limit(1).executeTakeFirst())) {
    if (performance.now() > deadline) return false;
    await sleep((await indexBatch(db)) ? 0 : LOCKED_MS);
  }
  return true;
}

/** Takes an answer out of the index, if the deleted message was one of the bot's and showed it. */
export async function withdrawAnswer(db: Db, platform: string, message: string): Promise<void> {
  const origin = await originOf(db, platform, message);
  if (!origin) return;
  const { thread, task = "" } = origin;
  const posts = db.selectFrom("outbox").select(["from_seq", "to_seq"]);
  const post = await posts.where((is) => is.and({ thread, message })).executeTakeFirst();
  if (!post || post.to_seq === 0) return;
  // A message from before format 3 does not say which entries it showed.
  const shown = post.to_seq === null ? sql`task = ${task}` : sql`seq >= ${post.from_seq} and seq < ${post.to_seq}`;
  const answers = sql<SqlBool>`thread = ${thread} and kind in ('reply', 'ended') and ${shown}`;
  await db.transaction().execute(async (trx) => {
    await trx.updateTable("history").set({ indexed: 1 }).where(answers).execute();
    const entries = trx.selectFrom("history").select("seq").where(answers);
    await trx.deleteFrom("passages").where("thread", "=", thread).where("seq", "in", entries).execute();
    // The other parts of a long answer are now read as they stand in the chat, and not as the whole.
    const parts = trx.updateTable("outbox").where("thread", "=", thread).where("to_seq", "=", post.to_seq);
    await parts.set({ from_seq: null, to_seq: null }).execute();
  });
}
