import { type Expression, type SqlBool, sql } from "kysely";
import type { Entry } from "../../agent/history.ts";
import type { Place } from "../../agent/scope.ts";
import { channelKey } from "../../agent/scope.ts";
import { authorOf, unreadInputs } from "../inbox.ts";
import { rowsOf } from "../pages.ts";
import { type Db, parse } from "../schema.ts";
import type { Subject } from "./scrub.ts";
import type { ThreadRef } from "./thread.ts";

/** Where a person is in the store. */
export interface Traces extends Subject {
  /** Their DMs, which go whole. */
  direct: ThreadRef[];
  /** Other threads that name them. */
  shared: string[];
  /** Yet others, where a turn may be running with a note of theirs in its prompt. */
  running: string[];
  rows: Record<"sign-in records" | "notes" | "schedules" | "playbook versions" | "plug-in values", number>;
}

export const theirs = (column: string, { platform, id }: Subject): Expression<SqlBool> =>
  sql`${sql.ref(column)} = ${id} and channel like ${`${platform}:%`}`;

export async function findTraces(db: Db, platform: string, id: string): Promise<Traces> {
  const subject: Subject = { platform, id, names: [] };
  const notes = await db.selectFrom("notes").select("channel").where(theirs("author", subject)).execute();
  const noted = new Set(notes.map(({ channel }) => channel));
  const named = await threadsNaming(db, subject);
  const names = new Set<string>();
  const [others, running, dms] = [[] as ThreadRef[], [] as string[], new Set<string>()];

  for await (const row of rowsOf(db, "threads", sql`platform = ${platform}`)) {
    const thread = { id: row.id, place: parse<Place>(row.place) };
    const own = named.has(row.id) ? await namesIn(db, row.id, id) : [];
    for (const name of own) names.add(name);
    if (thread.place.direct && (own.length || parse<string[]>(row.participants).includes(id))) dms.add(row.channel);
    if (thread.place.direct || named.has(row.id)) others.push(thread);
    else if (row.due_at !== null && noted.has(channelKey(thread.place))) running.push(row.id);
  }

  const count = async (
    table: "credentials" | "notes" | "schedules" | "playbooks" | "storage",
    where: Expression<SqlBool>,
  ): Promise<number> =>
    (await db.selectFrom(table).select(db.fn.countAll<number>().as("n")).where(where).executeTakeFirstOrThrow()).n;
  return {
    ...subject,
    // A schedule of theirs writes under their id and its own name.
    names: [...names].filter((name) => !name.startsWith("schedule:")),
    direct: others.filter(({ place }) => dms.has(place.channel)),
    shared: others.flatMap(({ id, place }) => (dms.has(place.channel) || (place.direct && !named.has(id)) ? [] : id)),
    running,
    rows: {
      "sign-in records": await count("credentials", sql`owner = ${`${platform}:${id}`}`),
      notes: await count("notes", theirs("author", subject)),
      schedules: await count("schedules", theirs("owner", subject)),
      "playbook versions": await count("playbooks", theirs("author", subject)),
      "plug-in values": await count("storage", sql`person = ${`${platform}:${id}`}`),
    },
  };
}

/** It may find too many, as when a tool's arguments hold the id. Nothing is erased on its word alone. */
async function threadsNaming(db: Db, { id }: Subject): Promise<Set<string>> {
  const quoted = `%${JSON.stringify(id).replaceAll("\\", "_")}%`;
  const { rows } = await sql<{ id: string }>`
    select id from threads where participants like ${quoted} or state like ${quoted} or session like ${quoted}
    union select thread from history
      where person = ${id} or (kind in ('message', 'decision', 'reset', 'feedback') and data like ${quoted})
    union select thread from inbox where data like ${quoted}
    union select thread from waits where person = ${id} or answer like ${quoted}`.execute(db);
  return new Set(rows.map((row) => row.id));
}

/** The names that they wrote or decided under in a thread. */
async function namesIn(db: Db, thread: string, id: string): Promise<string[]> {
  const people: ({ id: string; name: string } | undefined)[] = (await unreadInputs(db, thread)).map(authorOf);
  for await (const { data } of rowsOf(db, "history", sql`thread = ${thread} and kind in ('message', 'decision')`)) {
    const entry = parse<Entry & { kind: "message" | "decision" }>(data);
    people.push(entry.kind === "message" ? entry.author : entry.by);
  }
  return people.flatMap((person) => (person?.id === id ? person.name : []));
}
