// Finds requests and answers in the stored threads.
import { type SqlBool, sql } from "kysely";
import type { Entry } from "../../agent/history.ts";
import { type Source, UNKNOWN_AUTHOR } from "../../agent/sources.ts";
import type { PastMessage, PastQuery } from "../../port/past.ts";
import { addressOf } from "../place.ts";
import { type Db, parse } from "../schema.ts";
import { holdsPrivate } from "../shapes/thread.ts";
import { hasAllWords } from "../text-index.ts";
import { getThread, type StoredThread, threadAt } from "../threads.ts";
import { searchableText } from "./text.ts";

export interface Hit {
  message: PastMessage;
  thread: StoredThread;
}

const isAmong = (column: string, values: string[]) =>
  values.length ? sql`${sql.ref(column)} in (${sql.join(values)})` : sql`1 = 0`;

/** Newest first. A thread with no address, such as a sub-task's, is nowhere in the chat, and has no hits. */
export async function searchPast(db: Db, query: PastQuery): Promise<Hit[]> {
  const { places, here, words, from, since = 0, before = Number.MAX_SAFE_INTEGER, limit } = query;
  const own = await threadAt(db, here);
  const channels = places.flatMap((place) => (place.private ? [] : place.channel));
  const privateThreads = places.filter((place) => place.private).map(addressOf);
  const conditions = [
    sql`threads.platform = ${here.platform} and threads.address is not null`,
    sql`(threads.private = 0 and ${isAmong("threads.channel", channels)} or ${isAmong("threads.address", privateThreads)})`,
    sql`history.at >= ${since} and history.at < ${before}`,
    // Until its next turn has applied such an input, a thread still holds the removed words.
    sql`not exists (select 1 from inbox where inbox.thread = threads.id and inbox.kind in ('edit', 'delete', 'cut'))`,
    ...(words.length ? [hasAllWords(db, words.join(" "))] : []),
    ...(from ? [sql`history.kind = 'message' and history.author = ${from}`] : []),
    ...(own ? [sql`(history.thread <> ${own.id} or history.seq < ${own.session.from})`] : []),
  ];
  const rows = await db
    .selectFrom("passages")
    .innerJoin("history", (on) =>
      on.onRef("history.thread", "=", "passages.thread").onRef("history.seq", "=", "passages.seq"),
    )
    .innerJoin("threads", "threads.id", "history.thread")
    .select(["history.thread", "history.seq", "history.at", "history.data"])
    .where(sql<SqlBool>`${sql.join(conditions, sql` and `)}`)
    .orderBy("history.at", "desc")
    .orderBy("history.seq", "desc")
    .limit(limit)
    .execute();

  const hits: Hit[] = [];
  for (const { seq, at, ...row } of rows) {
    const [thread, entry] = [await getThread(db, row.thread), parse<Entry>(row.data)];
    if (!thread) continue;
    const { place } = thread;
    const text = await searchableText(db, { thread: thread.id, seq, entry });
    const author = entry.kind === "message" ? entry.author : undefined;
    const id = entry.kind === "message" ? entry.id : await messageShowing(db, thread.id, seq);
    const copy: Source = { author: author?.id, message: id, channel: place.channel, thread: place.thread };
    const sources = [...(author || id ? [copy] : []), ...(author ? [] : [madeFrom(thread, seq)])];
    hits.push({ thread, message: { id, at, place, author, text, sources } });
  }
  return hits;
}

/**
 * The source of an answer. Its author is unknown, since after a `reset` the session no longer lists whose words it
 * held.
 */
const madeFrom = ({ id, session }: StoredThread, seq: number): Source => ({
  author: UNKNOWN_AUTHOR,
  seen: { thread: id, seq },
  ...(holdsPrivate(session) && { private: true }),
});

async function messageShowing(db: Db, thread: string, seq: number): Promise<string | undefined> {
  const posts = db.selectFrom("outbox").select("message").where("thread", "=", thread);
  const showing = posts.where("from_seq", "<=", seq).where("to_seq", ">", seq);
  return (await showing.orderBy("id").limit(1).executeTakeFirst())?.message ?? undefined;
}
