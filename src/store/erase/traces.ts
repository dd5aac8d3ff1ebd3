import { type Expression, type SqlBool, sql } from "kysely";
import type { Entry } from "../../agent/history.ts";
import { channelKey } from "../../bot/place.ts";
import { type Place } from "../../agent/scope.ts";
import type { Note } from "../../plugins/notes/store.ts";
import { unreadInputs } from "../inbox.ts";
import { type Row, rowsOf } from "../pages.ts";
import type { ThreadState } from "../records.ts";
import { type Db, parse } from "../schema.ts";
import { authorOf, type Subject } from "./scrub.ts";
import type { ThreadRef } from "./thread.ts";

/** Where a person is in the store. */
export interface Traces extends Subject {
  /** Their DMs, which go whole. */
  direct: ThreadRef[];
  /** Other threads that name them. */
  shared: string[];
  /** Yet others, whose prompt holds a note of theirs, or a forgotten one that may have been. */
  briefed: string[];
  rows: Record<"sign-in records" | "notes" | "schedules" | "playbook versions", number>;
}

export const theirs = (column: string, { platform, id }: Subject): Expression<SqlBool> =>
  sql`${sql.ref(column)} = ${id} and room like ${`${platform}:%`}`;

export async function findTraces(db: Db, platform: string, id: string): Promise<Traces> {
  const subject: Subject = { platform, id, names: [] };
  const isBriefed = await briefingTest(db, subject);
  const named = await threadsNaming(db, subject);
  const names = new Set<string>();
  const [others, briefed, dms] = [[] as ThreadRef[], [] as string[], new Set<string>()];

  for await (const row of rowsOf(db, "threads", sql`platform = ${platform}`)) {
    const thread = { id: row.id, place: parse<Place>(row.place) };
    const own = named.has(row.id) ? await namesIn(db, row.id, id) : [];
    for (const name of own) names.add(name);
    if (thread.place.direct && (own.length || parse<string[]>(row.participants).includes(id))) dms.add(row.channel);
    if (thread.place.direct || named.has(row.id)) others.push(thread);
    else if (isBriefed(row)) briefed.push(row.id);
  }

  const count = async (
    table: "credentials" | "notes" | "schedules" | "playbooks",
    where: Expression<SqlBool>,
  ): Promise<number> =>
    (await db.selectFrom(table).select(db.fn.countAll<number>().as("n")).where(where).executeTakeFirstOrThrow()).n;
  return {
    ...subject,
    // A schedule of theirs writes under their id and its own name.
    names: [...names].filter((name) => !name.startsWith("schedule:")),
    direct: others.filter(({ place }) => dms.has(place.channel)),
    shared: others.flatMap(({ id, place }) => (dms.has(place.channel) || (place.direct && !named.has(id)) ? [] : id)),
    briefed,
    rows: {
      "sign-in records": await count("credentials", sql`owner = ${`${platform}:${id}`}`),
      notes: await count("notes", theirs("author", subject)),
      schedules: await count("schedules", theirs("owner", subject)),
      "playbook versions": await count("playbooks", theirs("author", subject)),
    },
  };
}

/** Whether a thread's prompt may hold a note of theirs. A run that has just begun has its briefing in memory only. */
async function briefingTest(db: Db, { id }: Subject): Promise<(thread: Row<"threads">) => boolean> {
  const notes = await db.selectFrom("notes").select(["room", "author", "data"]).execute();
  const theirRooms = new Set(notes.filter(({ author }) => author === id).map(({ room }) => room));
  const others = new Set(
    notes.filter(({ author }) => author !== id).map(({ room, data }) => `${room} ${parse<Note>(data).text}`),
  );
  return ({ place, state, due_at }) => {
    const room = channelKey(parse(place));
    return (
      (due_at !== null && theirRooms.has(room)) || notesOf(parse(state)).some((text) => !others.has(`${room} ${text}`))
    );
  };
}

/** A briefing has a line of JSON for each note. */
const notesOf = ({ briefing = "" }: ThreadState): string[] =>
  briefing.split("\n").flatMap((line) => (line.startsWith('{"note":') ? parse<{ note: string }>(line).note : []));

/** It may find too many, as when a tool's arguments hold the id. Nothing is erased on its word alone. */
async function threadsNaming(db: Db, { id }: Subject): Promise<Set<string>> {
  const quoted = `%"${id}"%`;
  const { rows } = await sql<{ id: string }>`
    select id from threads where participants like ${quoted} or state like ${quoted}
    union select thread from history
      where person = ${id} or (kind in ('message', 'decision', 'reset') and data like ${quoted})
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
