import { setTimeout as sleep } from "node:timers/promises";
import { type Expression, type SqlBool, sql } from "kysely";
import { type Place, roomOf } from "../../core/chat.ts";
import type { Entry } from "../../core/history.ts";
import { roomWorkspace } from "../../core/workspace.ts";
import { unreadInputs } from "../inbox.ts";
import { rowsOf } from "../pages.ts";
import { removeFiles } from "../retention.ts";
import { type Db, parse } from "../schema.ts";
import { authorOf, NOBODY, type Subject } from "./scrub.ts";
import { eraseFromThread, eraseThread, type ThreadRef } from "./thread.ts";

/** Where a person is in the store. */
export interface Traces extends Subject {
  /** Their DMs, which go whole. */
  direct: ThreadRef[];
  /** Other threads that name them, or whose prompt may hold their notes. */
  shared: string[];
  rows: Record<"sign-in records" | "notes" | "schedules" | "playbook versions", number>;
}

/** Lets a bot that waits for SQLite's one write lock have it. */
const PAUSE_MS = 2;

const theirs = (column: string, { platform, id }: Subject): Expression<SqlBool> =>
  sql`${sql.ref(column)} = ${id} and room like ${`${platform}:%`}`;

export async function findTraces(db: Db, platform: string, id: string): Promise<Traces> {
  const subject: Subject = { platform, id, names: [] };
  const notes = await db.selectFrom("notes").select("room").where(theirs("author", subject)).execute();
  const briefed = new Set(notes.map(({ room }) => room));
  const named = await threadsNaming(db, subject);
  const names = new Set<string>();
  const [others, dms] = [[] as ThreadRef[], new Set<string>()];

  for await (const row of rowsOf(db, "threads", sql`platform = ${platform}`)) {
    const thread = { id: row.id, place: parse<Place>(row.place) };
    const own = named.has(row.id) ? await namesIn(db, row.id, id) : [];
    for (const name of own) names.add(name);
    if (thread.place.direct && (own.length || parse<string[]>(row.participants).includes(id))) dms.add(row.channel);
    if (thread.place.direct || named.has(row.id) || briefed.has(roomOf(thread.place))) others.push(thread);
  }

  const count = async (table: "credentials" | "schedules" | "playbooks", where: Expression<SqlBool>): Promise<number> =>
    (await db.selectFrom(table).select(db.fn.countAll<number>().as("n")).where(where).executeTakeFirstOrThrow()).n;
  return {
    ...subject,
    names: [...names],
    direct: others.filter(({ place }) => dms.has(place.channel)),
    shared: others.flatMap(({ id, place }) => (dms.has(place.channel) || (place.direct && !named.has(id)) ? [] : id)),
    rows: {
      "sign-in records": await count("credentials", sql`owner = ${`${platform}:${id}`}`),
      notes: notes.length,
      schedules: await count("schedules", theirs("owner", subject)),
      "playbook versions": await count("playbooks", theirs("author", subject)),
    },
  };
}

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

/** One short transaction at a time. If it is interrupted, running it again does the rest. */
export async function erasePerson(db: Db, dataDir: string, traces: Traces): Promise<void> {
  // First, so that no schedule of theirs fires again, and no new prompt takes up their notes.
  await db.transaction().execute((trx) => eraseRows(trx, traces));
  for (const thread of traces.direct) {
    await removeFiles(roomWorkspace(dataDir, thread.place));
    for (const table of ["notes", "playbooks", "schedules"] as const) {
      await db.deleteFrom(table).where("room", "=", roomOf(thread.place)).execute();
    }
    await eraseThread(db, dataDir, thread);
  }
  for (const id of traces.shared) {
    await eraseFromThread(db, dataDir, id, traces);
    await sleep(PAUSE_MS);
  }
}

async function eraseRows(trx: Db, subject: Subject): Promise<void> {
  const person = `${subject.platform}:${subject.id}`;
  await trx.deleteFrom("credentials").where("owner", "=", person).execute();
  await trx.deleteFrom("notes").where(theirs("author", subject)).execute();
  await trx.deleteFrom("schedules").where(theirs("owner", subject)).execute();
  // The ids of their messages stay, or a redelivery would bring the text back.
  await trx.updateTable("seen").set({ person: null }).where("person", "=", person).execute();
  await trx.deleteFrom("seen").where("id", "like", `refused:%:${subject.id}:%`).execute();

  // Their tokens still count against the budgets of the channel and the bot.
  await sql`insert into usage (day, channel, person, tokens)
    select day, channel, ${`${subject.platform}:${NOBODY.id}`}, tokens from usage where person = ${person}
    on conflict (day, channel, person) do update set tokens = usage.tokens + excluded.tokens`.execute(trx);
  await trx.deleteFrom("usage").where("person", "=", person).execute();

  for await (const { room, name, version, data } of rowsOf(trx, "playbooks", theirs("author", subject))) {
    await trx
      .updateTable("playbooks")
      .set({ author: NOBODY.id, data: JSON.stringify({ ...parse<object>(data), authorName: "" }) })
      .where((is) => is.and({ room, name, version }))
      .execute();
  }
}
