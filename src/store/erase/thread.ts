import { basename, join } from "node:path";
import { sql } from "kysely";
import type { Entry, MessageEntry } from "../../agent/history.ts";
import type { Place } from "../../agent/scope.ts";
import { channelKey, threadWorkspace } from "../../bot/place.ts";
import type { Answer } from "../../bot/waits/index.ts";
import { removeFiles } from "../../util/files.ts";
import { blobIds, removeBlob } from "../blobs.ts";
import { addInput, removeInput, unreadInputs } from "../inbox.ts";
import { historyRows, rowsOf } from "../pages.ts";
import { type Db, parse, parseOptional } from "../schema.ts";
import { fromRow, progressColumns, type StoredThread } from "../threads.ts";
import {
  authorOf,
  emptied,
  NOBODY,
  type Subject,
  scrubAnswer,
  scrubEntry,
  scrubState,
  scrubWait,
  withoutDerived,
} from "./scrub.ts";

export interface ThreadRef {
  id: string;
  place: Place;
}

/** A turn at it loses its lease, and ends. */
export async function eraseThread(db: Db, dataDir: string, { id, place }: ThreadRef): Promise<void> {
  const folder = threadWorkspace(dataDir, place, id);
  // Before, so that a crash leaves no file that nothing names; after, for what a turn saved meanwhile.
  await removeFiles(folder);
  await db.deleteFrom("threads").where("id", "=", id).execute();
  await removeFiles(folder);
}

/** Takes one person out of a thread that others go on using. */
export function eraseFromThread(db: Db, dataDir: string, id: string, subject: Subject): Promise<void> {
  return db.transaction().execute(async (trx) => {
    // A turn holds the history in memory. From here on it can write nothing, and the next one reads what is left.
    const row = await trx
      .updateTable("threads")
      .set({ epoch: sql`epoch + 1` })
      .where("id", "=", id)
      .returningAll()
      .executeTakeFirst();
    if (!row) return;
    const thread = fromRow(row);
    const { place, state, session, reply } = thread;
    const { heard, rewindTo } = await scrubHistory(trx, id, threadWorkspace(dataDir, place, id), {
      isErased: ({ author }) => author.id === subject.id,
      scrub: (entry) => scrubEntry(entry, subject),
      person: subject.id,
    });
    const unread = await scrubInbox(trx, id, subject);
    await scrubWaits(trx, id, subject);
    if (heard && place.private) await untitleSchedules(trx, place);
    const givenUp = trx.updateTable("outbox").where("thread", "=", id).where("state", "=", "undeliverable");
    await givenUp.set({ content: null, attempt: null }).execute();

    const theirTasks = trx.updateTable("tasks").where("thread", "=", id).where("person", "=", subject.id);
    await theirTasks.set({ person: NOBODY.id }).execute();

    // A task must not go on for someone who is gone. The bot ends it as it ends any other, and takes its buttons down.
    const stops = state.status !== "idle" && state.task.starter?.id === subject.id;
    if (stops) await addInput(trx, id, { kind: "stop", by: NOBODY });
    thread.state = scrubState(state, subject);
    session.grants = session.grants.filter(({ person }) => person !== subject.id);
    for (const list of ["bystanders", "unanswered"] as const) {
      session[list] = session[list]?.map((one) => (one === subject.id ? NOBODY.id : one));
    }
    session.from = Math.min(session.from, rewindTo);
    // A title may repeat what they wrote.
    if (heard || unread) [place.title, reply.title] = [undefined, undefined];
    await trx
      .updateTable("threads")
      .set({
        ...progressColumns(thread),
        prompt: null,
        participants: JSON.stringify(thread.participants.filter((one) => one !== subject.id)),
        place: JSON.stringify(place),
        due_at: stops ? Date.now() : row.due_at,
      })
      .where("id", "=", id)
      .execute();
  });
}

/** Takes out one message, with its files and what was derived from it. `thread` is changed in place too. */
export async function eraseMessage(trx: Db, thread: StoredThread, folder: string, message: string): Promise<void> {
  const isErased = ({ id }: MessageEntry): boolean => id === message;
  const { rewindTo } = await scrubHistory(trx, thread.id, folder, {
    isErased,
    scrub: (entry) => (entry.kind === "message" && isErased(entry) ? emptied(entry, entry.author, "(deleted)") : entry),
  });
  const { place, session } = thread;
  session.from = Math.min(session.from, rewindTo);
  // A title repeats the request.
  place.title = undefined;
  const columns = { ...progressColumns(thread, session.agent.prompt), place: JSON.stringify(place) };
  await trx.updateTable("threads").set(columns).where("id", "=", thread.id).execute();
}

interface Erasure {
  isErased(message: MessageEntry): boolean;
  scrub(entry: Entry): Entry;
  /** Whose entries are put down to nobody. */
  person?: string;
}

/** Where a summary is lost, `rewindTo` lets the model read what it stood for, so that others lose nothing. */
async function scrubHistory(
  trx: Db,
  thread: string,
  folder: string,
  erasure: Erasure,
): Promise<{ heard: boolean; rewindTo: number }> {
  let [heard, heardSinceReset, start, rewindTo] = [false, false, 0, Number.POSITIVE_INFINITY];
  const blobs = (await blobIds(trx, thread)).filter((id) => !id.startsWith("file-"));
  const [used, theirs] = [new Set<string>(), new Set<string>()];
  for await (const row of historyRows(trx, thread)) {
    const entry = parse<Entry>(row.data);
    if (entry.kind === "reset") [heardSinceReset, start, rewindTo] = [false, row.seq + 1, Number.POSITIVE_INFINITY];
    if (entry.kind === "summary" && heardSinceReset) rewindTo = start;
    if (entry.kind === "message" && erasure.isErased(entry)) {
      [heard, heardSinceReset] = [true, true];
      await removeAttachments(folder, entry);
    }
    const data = JSON.stringify(erasure.scrub(heardSinceReset ? withoutDerived(entry) : entry));
    const person = row.person === erasure.person ? NOBODY.id : row.person;
    const named =
      entry.kind === "message" || entry.kind === "result" ? blobs.filter((id) => row.data.includes(id)) : [];
    for (const id of named) (data.includes(id) ? used : theirs).add(id);
    if (data === row.data && person === row.person) continue;
    await trx
      .updateTable("history")
      .set({ data, person })
      .where("thread", "=", thread)
      .where("seq", "=", row.seq)
      .execute();
  }
  // One that no entry names was left by a crash, and may be theirs too.
  for (const id of blobs) if (theirs.has(id) || !used.has(id)) await removeBlob(trx, thread, id);
  return { heard, rewindTo };
}

async function removeAttachments(folder: string, { files = [] }: MessageEntry): Promise<void> {
  for (const { path } of files) if (path) await removeFiles(join(folder, basename(path)));
}

/** A stop or reset of theirs still takes effect. Resolves with whether anything was theirs. */
async function scrubInbox(trx: Db, thread: string, subject: Subject): Promise<boolean> {
  const theirs = (await unreadInputs(trx, thread)).filter((input) => authorOf(input)?.id === subject.id);
  for (const { id, kind } of theirs) {
    const nameless = trx.updateTable("inbox").set({ data: JSON.stringify({ kind, by: NOBODY }) });
    await (kind === "stop" || kind === "reset" ? nameless.where("id", "=", id).execute() : removeInput(trx, id));
  }
  return theirs.length > 0;
}

async function scrubWaits(trx: Db, thread: string, subject: Subject): Promise<void> {
  for (const wait of await trx.selectFrom("waits").selectAll().where("thread", "=", thread).execute()) {
    const answer = parseOptional<Answer>(wait.answer);
    await trx
      .updateTable("waits")
      .set({
        person: wait.person === subject.id ? null : wait.person,
        data: JSON.stringify(scrubWait(parse(wait.data), subject)),
        answer: answer && JSON.stringify(scrubAnswer(answer, subject)),
      })
      .where("id", "=", wait.id)
      .execute();
  }
}

/** A private thread's schedules keep a copy of its title. */
async function untitleSchedules(trx: Db, place: Place): Promise<void> {
  for await (const { id, data } of rowsOf(trx, "schedules", sql`channel = ${channelKey(place)}`)) {
    const schedule = parse<{ place: Place }>(data);
    const untitled = JSON.stringify({ ...schedule, place: { ...schedule.place, title: undefined } });
    await trx.updateTable("schedules").set({ data: untitled }).where("id", "=", id).execute();
  }
}
