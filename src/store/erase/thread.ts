// Removals from outside a turn, as `erase` and `restore` make them.
import { sql } from "kysely";
import { removeFiles } from "../../lib/files.ts";
import { applyChanges, type Change } from "../changes.ts";
import { addInput } from "../inbox.ts";
import { threadWorkspace } from "../place.ts";
import type { Db } from "../schema.ts";
import { fromRow, getThread, progressColumns, type StoredThread, type ThreadRef } from "../threads.ts";
import { planRemoval } from "./plan.ts";
import { keepAllRemains } from "./remains.ts";
import { cutOf, type Removal } from "./removal.ts";
import { NOBODY } from "./scrub.ts";
import { type Cut, spreadRemoval } from "./spread.ts";

/** Deletes a thread with its sub-tasks and files, which ends a running turn. Call `keepAllRemains` first. */
export async function deleteThread(db: Db, dataDir: string, { id, place }: ThreadRef): Promise<void> {
  const folder = threadWorkspace(dataDir, place, id);
  // Files go first, so that a crash leaves none without a thread, and again afterwards, since a turn may have saved one.
  await removeFiles(folder);
  await db.deleteFrom("threads").where("id", "=", id).execute();
  await removeFiles(folder);
}

export async function eraseThread(db: Db, dataDir: string, thread: ThreadRef): Promise<void> {
  await keepAllRemains(db, dataDir, thread);
  await deleteThread(db, dataDir, thread);
}

/** Cuts the text from all that the thread passed it on to. `via` lists the threads already passed, and ends a cycle. */
export async function removeDownstream(
  db: Db,
  dataDir: string,
  id: string,
  removal: Removal,
  via: string[] = [],
): Promise<void> {
  const thread = await getThread(db, id);
  if (!thread) return;
  const plan = await planRemoval(db, thread, removal);
  for (const { reader, taken } of await spreadRemoval(db, dataDir, thread, plan)) {
    if (!via.includes(reader)) await removeFromThread(db, dataDir, reader, cutOf(taken), { via: [...via, id] });
  }
}

export const cutNow =
  (db: Db, dataDir: string): Cut =>
  (reader, taken) =>
    removeFromThread(db, dataDir, reader, cutOf(taken));

interface Options {
  via?: string[];
  /**
   * Makes further changes in the same transaction, and may change `thread`. Resolves with whether its task must end.
   */
  also?(trx: Db, thread: StoredThread): Promise<boolean>;
}

/** Takes a removal's text out of a thread that others go on using. */
export async function removeFromThread(
  db: Db,
  dataDir: string,
  id: string,
  removal: Removal,
  { via, also }: Options = {},
): Promise<void> {
  await removeDownstream(db, dataDir, id, removal, via);
  await db.transaction().execute(async (trx) => {
    // A running turn has the history in memory. The new epoch ends its lease, and the next turn reads what is left.
    const own = trx.updateTable("threads").where("id", "=", id);
    const row = await own.set({ epoch: sql`epoch + 1` }).returningAll().executeTakeFirst();
    if (!row) return;
    const thread = fromRow(row);
    const { place, session, reply } = thread;
    const { changes, entries, rewindTo, spoilsCall, losesTitle } = await planRemoval(trx, thread, removal);
    const replaced = [...entries].map(([seq, entry]): Change => ({ type: "replace-entry", seq, entry }));
    await applyChanges(trx, id, [...replaced, ...changes]);
    session.from = Math.min(session.from, rewindTo);
    if (losesTitle) [place.title, reply.title] = [undefined, undefined];

    // With a `stop` in the inbox, the bot ends the task as it ends any other, and takes its buttons down.
    const stops = (await also?.(trx, thread)) || spoilsCall;
    if (stops) await addInput(trx, id, { kind: "stop", by: NOBODY });
    const columns = { place: JSON.stringify(place), participants: JSON.stringify(thread.participants), prompt: null };
    await own.set({ ...progressColumns(thread), ...columns, due_at: stops ? Date.now() : row.due_at }).execute();
  });
}
