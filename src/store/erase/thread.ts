import { sql } from "kysely";
import type { Place } from "../../agent/scope.ts";
import { removeFiles } from "../../lib/files.ts";
import { addInput, authorOf, removeInput, replaceInput, type Unread, unreadInputs } from "../inbox.ts";
import { threadWorkspace } from "../place.ts";
import { type Db, parse, parseOptional } from "../schema.ts";
import type { Answer } from "../shapes/wait.ts";
import { fromRow, progressColumns, type StoredThread } from "../threads.ts";
import { type IsGone, scrubHistory, withoutQuotesOf } from "./history.ts";
import { emptied, NOBODY, type Subject, scrubAnswer, scrubEntry, scrubState, scrubWait } from "./scrub.ts";

export interface ThreadRef {
  id: string;
  place: Place;
}

/** A running turn loses its lease, and ends. */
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
    const { found, rewindTo } = await scrubHistory(trx, id, threadWorkspace(dataDir, place, id), {
      isGone: ({ author }) => author === subject.id,
      scrub: (entry) => scrubEntry(entry, subject),
      person: subject.id,
    });
    const unread = await scrubInbox(trx, id, subject);
    await scrubWaits(trx, id, subject);
    const givenUp = trx.updateTable("outbox").where("thread", "=", id).where("state", "=", "undeliverable");
    await givenUp.set({ content: null, attempt: null }).execute();

    const theirTasks = trx.updateTable("tasks").where("thread", "=", id).where("person", "=", subject.id);
    await theirTasks.set({ person: NOBODY.id }).execute();

    // A task must not go on for someone who is gone. The bot ends it as it ends any other, and takes its buttons down.
    const stops = state.status !== "idle" && state.task.starter?.id === subject.id;
    if (stops) await addInput(trx, id, { kind: "stop", by: NOBODY });
    thread.state = scrubState(state, subject);
    session.grants = session.grants.filter(({ person }) => person !== subject.id);
    for (const held of session.agent.sources ?? []) if (held.author === subject.id) held.author = NOBODY.id;
    session.from = Math.min(session.from, rewindTo);
    // A title may repeat what they wrote.
    if (found || unread) [place.title, reply.title] = [undefined, undefined];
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
  const { rewindTo } = await scrubHistory(trx, thread.id, folder, {
    isGone: ({ id }) => id === message,
    scrub: (entry) =>
      entry.kind === "message" && entry.id === message ? emptied(entry, entry.author, "(deleted)") : entry,
  });
  const { place, session } = thread;
  session.from = Math.min(session.from, rewindTo);
  // A title repeats the request.
  place.title = undefined;
  const columns = { ...progressColumns(thread, session.agent.prompt), place: JSON.stringify(place) };
  await trx.updateTable("threads").set(columns).where("id", "=", thread.id).execute();
}

export async function scrubUnreadQuotes(trx: Db, input: Unread, isGone: IsGone): Promise<void> {
  if (input.kind !== "message" || !input.message.quotes) return;
  const quotes = withoutQuotesOf(input.message.quotes, isGone);
  await replaceInput(trx, { ...input, message: { ...input.message, quotes } });
}

/** A stop or reset of theirs still takes effect. Resolves with whether anything was theirs. */
async function scrubInbox(trx: Db, thread: string, subject: Subject): Promise<boolean> {
  const inputs = await unreadInputs(trx, thread);
  for (const input of inputs) await scrubUnreadQuotes(trx, input, ({ author }) => author === subject.id);
  const theirs = inputs.filter(
    (input) => authorOf(input)?.id === subject.id || (input.kind === "trigger" && input.quoted?.author === subject.id),
  );
  for (const { id, kind } of theirs) {
    await (kind === "stop" || kind === "reset" ? replaceInput(trx, { id, kind, by: NOBODY }) : removeInput(trx, id));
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
