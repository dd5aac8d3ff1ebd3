import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "kysely";
import type { SessionState } from "../../agent/session.ts";
import { emptyFolder } from "../../lib/files.ts";
import { authorOf, removeInput, replaceInput, unreadInputs } from "../inbox.ts";
import { rowsOf } from "../pages.ts";
import { channelWorkspace } from "../place.ts";
import { type Db, parse, parseOptional } from "../schema.ts";
import type { Taken } from "../shapes/input.ts";
import type { Answer } from "../shapes/wait.ts";
import { PROMPT_SEQ } from "../sources.ts";
import type { StoredThread } from "../threads.ts";
import { moveUsage } from "../usage.ts";
import { eraseRows, findOwnedOrigins, forgetSource, readOwnedRows } from "./collections.ts";
import { findHolders } from "./holders.ts";
import { removeOrphanBlobs } from "./parts.ts";
import { removeRemains } from "./remains.ts";
import { cutOf } from "./removal.ts";
import { erasureOf, NOBODY, type Subject, scrubAnswer, scrubState, scrubWait, withoutAuthor } from "./scrub.ts";
import { cutNow, eraseThread, removeDownstream, removeFromThread } from "./thread.ts";
import type { Traces } from "./traces.ts";
import { MARKS, Wording } from "./wording.ts";

/** A pause after each thread, in which a running bot can take SQLite's one write lock. */
const PAUSE_MS = 2;

/** Works in short transactions, beside a running bot. If it is interrupted, running it again does the rest. */
export async function erasePerson(db: Db, dataDir: string, traces: Traces): Promise<void> {
  const person = `${traces.platform}:${traces.id}`;
  const dms = traces.direct.map(({ place }) => place);
  const removal = erasureOf(traces);
  await cutOwnedRows(db, dataDir, traces);
  // Their rows go early, so that no plug-in starts another task for the person, or puts such a row into a new prompt.
  await db.transaction().execute(async (trx) => {
    await eraseRows(trx, traces, dms);
    await trx.deleteFrom("credentials").where("owner", "=", person).execute();
    // The ids of their messages stay, or a redelivery would bring the text back.
    await trx
      .updateTable("seen")
      .set({ person: null })
      .where("person", "in", [person, `refused:${person}`])
      .execute();
  });
  for (const thread of traces.direct) {
    await removeDownstream(db, dataDir, thread.id, removal);
    await emptyFolder(channelWorkspace(dataDir, thread.place));
    await eraseThread(db, dataDir, thread);
  }
  for (const id of [...traces.shared, ...traces.running]) {
    await eraseFromThread(db, dataDir, id, traces);
    await sleep(PAUSE_MS);
  }
  // Their tasks ran until now, and may have saved further rows.
  await eraseRows(db, traces, dms);
  const theirs = { platform: traces.platform, which: sql<boolean>`person = ${traces.id}` };
  await removeRemains(db, dataDir, theirs, removal, cutNow(db, dataDir));
  await forgetSource(db, traces);
  // Usage is moved last, when their tasks can add no more. It still counts against the channel's and the bot's budgets.
  await moveUsage(db, person, `${traces.platform}:${NOBODY.id}`);
  // Any thread's prompt may hold a row of theirs, even one that was deleted since. The next step writes a new prompt.
  const filled = db.updateTable("threads").where("platform", "=", traces.platform).where("prompt", "!=", '""');
  await filled.set({ prompt: null }).execute();
}

/** `taken` holds further words to cut, beside those of the person's own messages. */
function eraseFromThread(db: Db, dataDir: string, id: string, subject: Subject, taken?: Taken): Promise<void> {
  const also = (trx: Db, thread: StoredThread): Promise<boolean> => forgetPerson(trx, thread, subject);
  return removeFromThread(db, dataDir, id, { ...erasureOf(subject), taken }, { also });
}

/**
 * Cuts the text of the person's rows, such as notes, out of the threads that had a row in their prompt, and out of the
 * calls that wrote the rows. The model may have worded a row itself, so its text need not be in any message.
 */
async function cutOwnedRows(db: Db, dataDir: string, subject: Traces): Promise<void> {
  const owned = await readOwnedRows(db, subject);
  const takenFrom = ({ found }: Wording, after: Taken["after"] = []): Taken => ({
    after,
    pieces: found,
    mark: MARKS.erased,
    spared: "",
  });
  for (const [channel, texts] of owned) {
    const wording = wordingOf(texts);
    const readers = await findPromptsHolding(db, subject.platform, channel, wording);
    for (const id of readers) await removeFromThread(db, dataDir, id, cutOf(takenFrom(wording)));
  }

  const origins = await findOwnedOrigins(db, subject);
  const texts = origins.length ? [...owned.values()].flat() : [];
  const wording = wordingOf(texts);
  // Marks every piece as found.
  for (const text of texts) wording.cut(text);
  // The part of a prompt that depends on the task, such as a channel's instructions, is not stored. Its sources are.
  const { after, holders } = await findHolders(db, origins);
  for (const { thread, seq } of holders) {
    if (thread && seq === PROMPT_SEQ) await removeFromThread(db, dataDir, thread, cutOf(takenFrom(wording, after)));
  }
  for (const { thread } of origins) {
    if (subject.shared.includes(thread)) await eraseFromThread(db, dataDir, thread, subject, takenFrom(wording));
  }
}

function wordingOf(texts: string[]): Wording {
  const wording = new Wording(MARKS.erased);
  for (const text of texts) wording.add(text);
  return wording;
}

/**
 * The threads whose stored prompt has the wording. `channel` is the row's label: without one, any prompt may have it.
 */
async function findPromptsHolding(
  db: Db,
  platform: string,
  channel: string | null,
  wording: Wording,
): Promise<string[]> {
  const near = channel ? sql`(private = 1 or platform || ':' || channel = ${channel})` : sql`1 = 1`;
  const threads: string[] = [];
  for await (const { id, prompt } of rowsOf(
    db,
    "threads",
    sql`platform = ${platform} and prompt is not null and ${near}`,
  )) {
    if (wording.isIn(parse<SessionState["prompt"]>(prompt ?? "null")?.context ?? "")) threads.push(id);
  }
  return threads;
}

/** Removes the person from a thread's inbox, waits, tasks and state. Resolves with whether the open task is theirs. */
async function forgetPerson(trx: Db, thread: StoredThread, subject: Subject): Promise<boolean> {
  const { id, state, session } = thread;
  for (const input of await unreadInputs(trx, id)) {
    if (authorOf(input)?.id !== subject.id) continue;
    // A stop or reset of theirs still takes effect.
    await (input.kind === "stop" || input.kind === "reset"
      ? replaceInput(trx, { ...input, by: NOBODY })
      : removeInput(trx, input.id));
  }
  await scrubWaits(trx, id, subject);
  await removeOrphanBlobs(trx, id);
  const givenUp = trx.updateTable("outbox").where("thread", "=", id).where("state", "=", "undeliverable");
  await givenUp.set({ content: null, attempt: null }).execute();
  for (const table of ["tasks", "history"] as const) {
    await trx
      .updateTable(table)
      .set({ person: NOBODY.id })
      .where("thread", "=", id)
      .where("person", "=", subject.id)
      .execute();
  }
  thread.state = scrubState(state, subject);
  thread.participants = thread.participants.filter((one) => one !== subject.id);
  session.grants = session.grants.filter(({ person }) => person !== subject.id);
  session.agent = withoutAuthor(session.agent, subject.id);
  return state.status !== "idle" && state.task.starter?.id === subject.id;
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
