// Notes, files and other threads outlast the thread that they were made in. Before a thread goes, `remains` records
// which of its messages their words came from, as hashes, so that a later removal still finds those words.
import { basename } from "node:path";
import { type Expression, type Insertable, type SqlBool, sql } from "kysely";
import type { Entry } from "../../agent/history.ts";
import type { Place } from "../../agent/scope.ts";
import { attachedTo, type Source } from "../../agent/sources.ts";
import { batchesOf, historyRows } from "../pages.ts";
import { channelWorkspace } from "../place.ts";
import { type Db, parse, type Tables } from "../schema.ts";
import { subtaskIds } from "../subtasks.ts";
import type { ThreadRef } from "../threads.ts";
import { findHolders, readersOfFiles, textsIn } from "./holders.ts";
import { partsIn, readWhole } from "./parts.ts";
import type { Removal } from "./removal.ts";
import { type Cut, cutHolders, removeAttachments } from "./spread.ts";
import { hashOf, MARKS, Wording } from "./wording.ts";

/** One text of a history. `of` is the message that it copies, and is absent if a model or a tool wrote the text. */
interface HistoryText {
  seq: number;
  text: string;
  of?: Pick<Source, "message" | "author" | "channel" | "thread">;
}

async function* readHistoryTexts(db: Db, id: string, place: Place): AsyncGenerator<HistoryText> {
  for await (const { seq, data } of historyRows(db, id)) {
    const entry = parse<Entry>(data);
    // The model never saw an inner call's result, so it passed none of it on.
    if (entry.kind === "inner") continue;
    const sources = ("sources" in entry && entry.sources) || [];
    for (const part of partsIn(entry)) {
      const text = await readWhole(db, id, part);
      if (entry.kind === "message" && !entry.pressed && !sources.some(({ seen }) => seen)) {
        const quoted = entry.quotes?.find((quote) => quote === part)?.of;
        const own = { message: entry.id ?? `${id}#${seq}`, author: entry.author.id };
        const { channel, thread } = place;
        yield { seq, text, of: quoted ? { message: quoted.id, author: quoted.author } : { ...own, channel, thread } };
        continue;
      }
      const copies = sources.filter(({ message, seen }) => message && !seen);
      const lines = copies.length ? text.split("\n") : [];
      for (const of of copies) yield { seq, text: of.line === undefined ? text : (lines[of.line] ?? ""), of };
      if (!copies.length) yield { seq, text };
    }
  }
}

/**
 * Stores the remains of a thread and its sub-tasks. Call it before they or their files are removed. It can be repeated.
 */
export async function keepAllRemains(db: Db, dataDir: string, { id, place }: ThreadRef): Promise<void> {
  for (const one of [id, ...(await subtaskIds(db, id))]) await keepRemains(db, dataDir, { id: one, place });
}

async function keepRemains(db: Db, dataDir: string, { id, place }: ThreadRef): Promise<void> {
  const workspace = basename(channelWorkspace(dataDir, place));
  const own = { thread: id, platform: place.platform, workspace };
  // The concatenation keeps SQLite from reading all of the workspace's rows by its index, once for each thread.
  const files = db.selectFrom("sources").where(sql<SqlBool>`workspace || '' = ${workspace}`);
  const used = files.select("id").where(sql<SqlBool>`(thread = ${id} or seen_thread = ${id})`);
  const readers = (await used.limit(1).executeTakeFirst()) ? await readersOfFiles(db, dataDir, { id, place }, 0) : [];
  const messages = db.selectFrom("history").select("message").where("thread", "=", id);
  const attached = files
    .select(["message", "person", "channel", "in_thread"])
    .distinct()
    .where("message", "in", messages);
  for (const { message } of await attached.execute()) readers.push(attachedTo(message ?? "", 0));
  const holders = (await findHolders(db, [{ thread: id, seq: -1 }, ...readers])).holders.filter(
    ({ thread }) => thread !== id,
  );

  // Attachments that were moved or copied out of the thread's own folder.
  const outside = await attached.where(sql<SqlBool>`coalesce(thread, '') <> ${id}`).execute();
  const rows: Insertable<Tables["remains"]>[] = outside.map((row) => ({ ...own, seq: 0, ...row }));

  if (holders.length) {
    const wording = new Wording(MARKS.deleted);
    for await (const { text, of } of readHistoryTexts(db, id, place)) if (of) wording.addLong(text);
    if (readers.length) await wording.complete();
    const passedOn = new Set<string>();
    for (const holder of holders) {
      for await (const text of textsIn(db, dataDir, holder))
        for (const piece of wording.find(text)) passedOn.add(piece);
    }
    // A piece belongs to the messages that had it before a model or a tool first did.
    for await (const { seq, text, of } of readHistoryTexts(db, id, place)) {
      for (const piece of passedOn.size ? wording.find(text) : []) {
        if (!of) passedOn.delete(piece);
        if (!of || !passedOn.has(piece)) continue;
        const { message, author: person, channel, thread: in_thread } = of;
        const guild = channel === place.channel ? place.guild : undefined;
        rows.push({ ...own, seq, message, person, guild, channel, in_thread, piece: hashOf(piece) });
      }
    }
    if (rows.length)
      rows.push(...readers.map((reader) => ({ ...reader, seen_thread: id, seen_seq: Number.MAX_SAFE_INTEGER })));
    // What the thread had read from other threads may be in all that it wrote afterwards.
    const read = db
      .selectFrom("sources")
      .where("thread", "=", id)
      .where("seen_thread", "!=", id)
      .groupBy("seen_thread");
    const links = read
      .where("seq", "is not", null)
      .select(({ fn }) => ["seen_thread", fn.min<number>("seq").as("seq"), fn.max<number>("seen_seq").as("seen_seq")]);
    for (const link of await links.execute()) rows.push({ thread: id, ...link });
  }
  for (const batch of batchesOf(rows)) await db.insertInto("remains").values(batch).execute();
}

/** Selects rows of `remains` by their messages. */
interface Selection {
  platform: string;
  which: Expression<SqlBool>;
}

export const withId = (platform: string, message: string): Selection => ({
  platform,
  which: sql`message = ${message}`,
});

export async function hasRemains(db: Db, platform: string, message: string): Promise<boolean> {
  const rows = db
    .selectFrom("remains")
    .select("id")
    .where((is) => is.and({ platform, message }));
  return (await rows.limit(1).executeTakeFirst()) !== undefined;
}

/** Selects the messages of a channel, or of one thread in it. With `id`, only those that this stored thread held. */
export const saidIn = ({ platform, channel, thread }: Place, id?: string): Expression<SqlBool> =>
  sql`message in (select message from remains where platform = ${platform} and channel = ${channel}
    ${thread ? sql`and in_thread = ${thread}` : sql``} ${id ? sql`and thread = ${id}` : sql``})`;

/**
 * Takes the words of the messages that `which` selects out of all that outlasted their threads. `spared` is the new
 * text of an edited message. Resolves with whether there was anything.
 */
export async function removeRemains(
  db: Db,
  dataDir: string,
  { platform, which }: Selection,
  { mark, spared, keptFiles }: Pick<Removal, "mark" | "keptFiles"> & { spared?: string },
  cut: Cut,
): Promise<boolean> {
  const isGone = sql<SqlBool>`platform = ${platform} and ${which}`;
  const gone = await db.selectFrom("remains").selectAll().where(isGone).orderBy("seq").execute();
  for (const thread of new Set(gone.map((row) => row.thread))) {
    const rows = gone.filter((row) => row.thread === thread);
    for (const { workspace, message, piece } of rows) {
      if (workspace && message && !piece)
        await removeAttachments(db, dataDir, workspace, { target: { message }, keptFiles });
    }
    const others = db
      .selectFrom("remains")
      .select("piece")
      .where("thread", "=", thread)
      .where(sql<SqlBool>`not (${isGone})`);
    const stay = new Set((await others.execute()).map(({ piece }) => piece));
    const wording = new Wording(mark, spared);
    wording.addHashes(rows.flatMap(({ piece }) => (piece && !stay.has(piece) ? piece : [])));
    const origin = { after: [{ thread, seq: rows[0]?.seq ?? 0 }], mark, spared: spared ?? "" };
    for (const { reader, taken } of await cutHolders(db, dataDir, origin, wording)) await cut(reader, taken);
  }
  // An edited message may still have some of the words, and be deleted later.
  if (gone.length && spared === undefined) await db.deleteFrom("remains").where(isGone).execute();
  return gone.length > 0;
}

/** Deletes the remains of each thread of which no note, file or entry is left. */
export async function removeUnusedRemains(db: Db): Promise<void> {
  await sql`with recursive needed (thread) as (
      select thread from remains where exists (select 1 from sources where seen_thread = remains.thread)
      union select seen_thread from remains join needed on needed.thread = remains.thread where seen_thread is not null)
    delete from remains where thread not in (select thread from needed)
      and not exists (select 1 from sources where message = remains.message and workspace is not null)`.execute(db);
}
