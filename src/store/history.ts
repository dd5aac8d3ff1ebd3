import { type Insertable, type SqlBool, sql } from "kysely";
import { readResult } from "../agent/excerpts.ts";
import type { Entry, MessageEntry } from "../agent/history.ts";
import type { Source } from "../agent/sources.ts";
import { readText } from "./blobs.ts";
import { batchesOf } from "./pages.ts";
import { prepared } from "./prepared.ts";
import { type Db, parse, type Tables } from "./schema.ts";
import { addSources, sourcesIn } from "./sources.ts";

export interface NewEntry {
  seq: number;
  entry: Entry;
  task?: string;
  person?: string;
}

/** A hundred long messages in one statement would hold up the process. */
const PAGE = 16;

function authorOf(entry: Entry): string | undefined {
  if (entry.kind === "message") return entry.author.id;
  if (entry.kind === "ended") return entry.stopped?.by.id;
  if (entry.kind === "reset") return entry.by;
  return "by" in entry ? entry.by?.id : undefined;
}

function columnsOf(entry: Entry): Omit<Insertable<Tables["history"]>, "thread" | "seq" | "at"> {
  const message = entry.kind === "message" ? entry : undefined;
  return {
    kind: entry.kind,
    data: JSON.stringify(entry),
    message: message?.id ?? null,
    author: authorOf(entry) || null,
    request: message?.request ? 1 : 0,
    erased: "erased" in entry && entry.erased ? 1 : 0,
  };
}

const sourcesOf = (entry: Entry): Source[] => [
  ...(entry.kind === "message" ? sourcesIn(entry) : []),
  ...(("sources" in entry && entry.sources) || []),
];

const insert = prepared((db, rows: Insertable<Tables["history"]>[]) => db.insertInto("history").values(rows));

export async function appendEntries(db: Db, thread: string, entries: NewEntry[]): Promise<void> {
  for (const batch of batchesOf(entries, PAGE)) {
    const rows = batch.map(({ seq, entry, task = null, person = null }) => {
      return { thread, seq, at: Date.now(), task, person, ...columnsOf(entry) };
    });
    await db.executeQuery(insert(db, rows));
  }
  for (const { seq, entry } of entries) await addSources(db, { thread, seq }, sourcesOf(entry));
}

export async function readHistory(db: Db, thread: string, from: number): Promise<Entry[]> {
  const query = db.selectFrom("history").select("data").where("thread", "=", thread).where("seq", ">=", from);
  return (await query.orderBy("seq").execute()).map((row) => parse(row.data));
}

/** A range of a kept text, or of a result that a summary in `history` has replaced and still lists. */
export async function readStoredText(
  db: Db,
  thread: string,
  history: readonly Entry[],
  ...[id, from, to]: [id: string, from?: number, to?: number]
): ReturnType<typeof readText> {
  const kept = await readText(db, thread, id, from, to);
  const listed = history.findLast((entry) => entry.kind === "summary")?.readable?.find((one) => one.id === id);
  if (kept || !listed) return kept;
  const query = db.selectFrom("history").select("data").where("thread", "=", thread).where("seq", "=", listed.seq);
  const entries = (await query.execute()).map((row) => parse<Entry>(row.data));
  return readResult({ history: entries, offset: listed.seq }, id, from, to);
}

/** The entry's passages in the text index are removed, since they hold its former words, and are made anew. */
export async function replaceEntry(db: Db, thread: string, seq: number, entry: Entry): Promise<void> {
  const isEntry = sql<SqlBool>`thread = ${thread} and seq = ${seq}`;
  await db.updateTable("history").set(columnsOf(entry)).where(isEntry).execute();
  const { numDeletedRows } = await db.deleteFrom("passages").where(isEntry).executeTakeFirstOrThrow();
  // An answer that was deleted in the chat has no passage, and must not get one.
  if (numDeletedRows || entry.kind === "message")
    await db.updateTable("history").set({ indexed: 0 }).where(isEntry).execute();
  await db.deleteFrom("sources").where(isEntry).execute();
  await addSources(db, { thread, seq }, sourcesOf(entry));
}

/** The entries for the message with this platform id. There are two once an edit has added a mention. */
export async function messagesNamed(
  db: Db,
  thread: string,
  id: string,
): Promise<{ seq: number; entry: MessageEntry }[]> {
  const query = db.selectFrom("history").select(["seq", "data"]).where("thread", "=", thread);
  const rows = await query.where("message", "=", id).orderBy("seq").execute();
  return rows.map(({ seq, data }) => ({ seq, entry: parse(data) }));
}

export async function feedbackOn(db: Db, thread: string): Promise<(Entry & { kind: "feedback" })[]> {
  const query = db.selectFrom("history").select("data").where("thread", "=", thread).where("kind", "=", "feedback");
  return (await query.orderBy("seq").execute()).map((row) => parse(row.data));
}

/** The number that the thread's next entry gets. */
export async function nextSeq(db: Db, thread: string): Promise<number> {
  const last = db.selectFrom("history").select("seq").where("thread", "=", thread).orderBy("seq", "desc").limit(1);
  return ((await last.executeTakeFirst())?.seq ?? -1) + 1;
}
