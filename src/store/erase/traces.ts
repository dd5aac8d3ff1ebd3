import { sql } from "kysely";
import type { Entry, Named } from "../../agent/history.ts";
import { authorOf, unreadInputs } from "../inbox.ts";
import { rowsOf } from "../pages.ts";
import { type Db, parse } from "../schema.ts";
import type { Answer } from "../shapes/wait.ts";
import { fromRow, type StoredThread, type ThreadRef } from "../threads.ts";
import { channelLabel, countRows, findOwnedChannels } from "./collections.ts";
import type { Subject } from "./scrub.ts";

/** Everything in the store that belongs to a person or names them. */
export interface Traces extends Subject {
  /** Their DMs, which are deleted whole. */
  direct: ThreadRef[];
  /** Other threads that name them. */
  shared: string[];
  /** Further threads, where a running turn may have a plug-in's row of theirs in its prompt. */
  running: string[];
  /** How many sign-in records they have, and how many rows in each collection. */
  rows: Record<string, number>;
}

export async function findTraces(db: Db, platform: string, id: string): Promise<Traces> {
  const subject: Subject = { platform, id, names: [] };
  const ownedChannels = await findOwnedChannels(db, subject);
  const named = await findThreadsNaming(db, id);
  const names = new Set<string>();
  const [others, running, dms] = [[] as ThreadRef[], [] as string[], new Set<string>()];

  for await (const row of rowsOf(db, "threads", sql`platform = ${platform}`)) {
    const thread = fromRow(row);
    const { place } = thread;
    if (peopleIn(thread).includes(id)) named.add(row.id);
    const own = named.has(row.id) ? await readNames(db, row.id, id) : [];
    for (const name of own) names.add(name);
    if (place.direct && named.has(row.id) && (await hasAsked(db, row.id, id))) dms.add(row.channel);
    if (place.direct || named.has(row.id)) others.push({ id: row.id, place });
    else if (row.due_at !== null && ownedChannels.has(channelLabel(place))) running.push(row.id);
  }

  const direct = others.filter(({ place }) => dms.has(place.channel));
  const places = direct.map(({ place }) => place);
  const signIns = await db.selectFrom("credentials").select("key").where("owner", "=", `${platform}:${id}`).execute();
  // A task that a trigger started for them writes under their id, with the trigger's source as the name.
  const triggers = await db.selectFrom("tasks").select("source").distinct().where("person", "=", id).execute();
  return {
    ...subject,
    names: [...names].filter((name) => !triggers.some(({ source }) => source === name)),
    direct,
    shared: others.flatMap(({ id, place }) => (dms.has(place.channel) || (place.direct && !named.has(id)) ? [] : id)),
    running,
    rows: { "sign-in records": signIns.length, ...(await countRows(db, subject, places)) },
  };
}

/** Whether the person addressed the bot in a DM, which makes it their DM. Others can only have the bot post there. */
async function hasAsked(db: Db, thread: string, id: string): Promise<boolean> {
  const { rows } = await sql`
    select 1 from history left join tasks on tasks.id = history.task
      where history.thread = ${thread} and author = ${id} and request = 1 and (message is not null or source is null)
    union select 1 from inbox where thread = ${thread} and author = ${id} and kind = 'message'`.execute(db);
  return rows.length > 0;
}

/** The ids of the people in a thread's own row. */
function peopleIn({ participants, state, session }: StoredThread): (string | undefined)[] {
  const { grants, agent } = session;
  const inTask = state.status === "idle" ? [] : [state.task.starter?.id, ...state.task.speakers];
  return [
    ...participants,
    ...inTask,
    ...grants.map(({ person }) => person),
    ...(agent.sources ?? []).map(({ author }) => author),
  ];
}

/** The threads, on any platform, with an entry, input or wait that has this id. */
async function findThreadsNaming(db: Db, id: string): Promise<Set<string>> {
  const { rows } = await sql<{ thread: string }>`
    select thread from history where ${id} in (person, author)
    union select thread from inbox where author = ${id}
    union select thread from sources where person = ${id} and thread is not null
    union select thread from waits where person = ${id}`.execute(db);
  const threads = new Set(rows.map(({ thread }) => thread));
  // Few waits have an answer, since a turn soon acts on the answer and deletes the wait.
  for await (const { thread, answer } of rowsOf(db, "waits", sql`answer is not null`)) {
    if (answer && parse<Answer>(answer).by?.id === id) threads.add(thread);
  }
  return threads;
}

/** The names that a person wrote or decided under in a thread. */
async function readNames(db: Db, thread: string, id: string): Promise<string[]> {
  const people: (Named | undefined)[] = (await unreadInputs(db, thread)).map(authorOf);
  const theirs = sql<boolean>`thread = ${thread} and author = ${id} and kind in ('message', 'decision')`;
  for await (const { data } of rowsOf(db, "history", theirs)) {
    const entry = parse<Entry & { kind: "message" | "decision" }>(data);
    people.push(entry.kind === "message" ? entry.author : entry.by);
  }
  return people.flatMap((person) => (person?.id === id ? person.name : []));
}
