// Erasing a person from plug-ins' rows goes by the rows' labels alone, so no plug-in has to be loaded.
import { type Expression, type SqlBool, sql } from "kysely";
import { channelKey, type Place } from "../../agent/scope.ts";
import { encodeKey } from "../collections.ts";
import { type Db, parse } from "../schema.ts";
import { stringsIn } from "./parts.ts";
import { NOBODY, type Subject, withoutAuthor } from "./scrub.ts";

const labelOf = ({ platform, id }: Subject): string => `${platform}:${encodeKey(id)}`;

export const channelLabel = (place: Place): string => encodeKey(channelKey(place));

function isDeleted(subject: Subject, dms: Place[]): Expression<SqlBool> {
  const channels = [...new Set(dms.map(channelLabel))].map((channel) => sql`channel = ${channel}`);
  return sql`(${sql.join([sql`owner = ${labelOf(subject)}`, ...channels], sql` or `)})`;
}

/** How many rows `eraseRows` deletes or changes, by collection. */
export async function countRows(db: Db, subject: Subject, dms: Place[]): Promise<Record<string, number>> {
  const counts = await db
    .selectFrom("collections")
    .select(["collection", db.fn.countAll<number>().as("count")])
    .where((is) => is.or([isDeleted(subject, dms), is("author", "=", labelOf(subject))]))
    .groupBy("collection")
    .orderBy("collection")
    .execute();
  return Object.fromEntries(counts.map(({ collection, count }) => [collection, count]));
}

/**
 * The channel labels of the rows that a person owns. A plug-in may have put those rows into prompts in these channels.
 */
export async function findOwnedChannels(db: Db, subject: Subject): Promise<Set<string | null>> {
  const owned = db.selectFrom("collections").select("channel").distinct().where("owner", "=", labelOf(subject));
  return new Set((await owned.execute()).map(({ channel }) => channel));
}

/** The sentences in a person's rows, by channel label. Single words are left out, since they may be names or ids. */
export async function readOwnedRows(db: Db, subject: Subject): Promise<Map<string | null, string[]>> {
  const texts = new Map<string | null, string[]>();
  const owned = db.selectFrom("collections").select(["channel", "data"]).where("owner", "=", labelOf(subject));
  for (const { channel, data } of await owned.execute()) {
    const sentences = stringsIn(parse(data)).filter((text) => text.includes(" ") && !subject.names.includes(text));
    texts.set(channel, [...(texts.get(channel) ?? []), ...sentences]);
  }
  return texts;
}

/** For each thread in which the model wrote a row that the person owns: the entry just before the first such write. */
export async function findOwnedOrigins(db: Db, subject: Subject): Promise<{ thread: string; seq: number }[]> {
  const { rows } = await sql<{ thread: string; seq: number }>`
    select seen_thread as thread, min(seen_seq) - 1 as seq from sources join collections using (collection, key)
      where owner = ${labelOf(subject)} and seen_thread is not null group by seen_thread`.execute(db);
  return rows;
}

/** Removes the person's id from the sources of the rows and files that stay. */
export async function forgetSource(db: Db, { platform, id }: Subject): Promise<void> {
  const theirs = sql<SqlBool>`platform = ${platform} and person = ${id}`;
  const listed = db.selectFrom("sources").select(["collection", "key"]).distinct().where(theirs);
  for (const { collection, key } of await listed.where("collection", "is not", null).execute()) {
    const isRow = sql<SqlBool>`collection = ${collection} and key = ${key}`;
    const row = await db.selectFrom("collections").select("sources").where(isRow).executeTakeFirst();
    const sources = row?.sources && JSON.stringify(withoutAuthor(parse<object>(row.sources), id));
    if (sources) await db.updateTable("collections").set({ sources }).where(isRow).execute();
  }
  await db.updateTable("sources").set({ person: NOBODY.id }).where(theirs).execute();
}

export async function eraseRows(db: Db, subject: Subject, dms: Place[]): Promise<void> {
  await db.deleteFrom("collections").where(isDeleted(subject, dms)).execute();
  // The new version fails a `put` that read the row earlier, and would write the author back.
  const anonymous = { author: null, author_name: null, version: sql<number>`version + 1` };
  await db.updateTable("collections").set(anonymous).where("author", "=", labelOf(subject)).execute();
}
