import { setTimeout as sleep } from "node:timers/promises";
import { channelKey } from "../../agent/scope.ts";
import { emptyFolder } from "../../lib/files.ts";
import { rowsOf } from "../pages.ts";
import { channelWorkspace } from "../place.ts";
import { type Db, parse } from "../schema.ts";
import { moveUsage } from "../usage.ts";
import { NOBODY, type Subject } from "./scrub.ts";
import { eraseFromThread, eraseThread } from "./thread.ts";
import { type Traces, theirs } from "./traces.ts";

/** Lets a bot that waits for SQLite's one write lock have it. */
const PAUSE_MS = 2;

/** One short transaction at a time. If it is interrupted, running it again does the rest. */
export async function erasePerson(db: Db, dataDir: string, traces: Traces): Promise<void> {
  // First, so that no schedule of theirs fires again, and no new prompt takes up their notes.
  await db.transaction().execute((trx) => eraseRows(trx, traces));
  for (const thread of traces.direct) {
    await emptyFolder(channelWorkspace(dataDir, thread.place));
    for (const table of ["notes", "playbooks", "schedules"] as const) {
      await db.deleteFrom(table).where("channel", "=", channelKey(thread.place)).execute();
    }
    await eraseThread(db, dataDir, thread);
  }
  for (const id of [...traces.shared, ...traces.running]) {
    await eraseFromThread(db, dataDir, id, traces);
    await sleep(PAUSE_MS);
  }
  // Only now can no task of theirs add to it. Their tokens still count against the channel's and the bot's budgets.
  await moveUsage(db, `${traces.platform}:${traces.id}`, `${traces.platform}:${NOBODY.id}`);
  // Any thread's prompt may hold a note of theirs, even one that was forgotten since. Its next step writes it anew.
  const filled = db.updateTable("threads").where("platform", "=", traces.platform).where("prompt", "!=", '""');
  await filled.set({ prompt: null }).execute();
}

async function eraseRows(trx: Db, subject: Subject): Promise<void> {
  const person = `${subject.platform}:${subject.id}`;
  await trx.deleteFrom("credentials").where("owner", "=", person).execute();
  await trx.deleteFrom("storage").where("person", "=", person).execute();
  await trx.deleteFrom("notes").where(theirs("author", subject)).execute();
  await trx.deleteFrom("schedules").where(theirs("owner", subject)).execute();
  // The ids of their messages stay, or a redelivery would bring the text back.
  await trx.updateTable("seen").set({ person: null }).where("person", "=", person).execute();
  await trx.deleteFrom("seen").where("id", "like", `refused:%:${subject.id}:%`).execute();

  for await (const { channel, name, version, data } of rowsOf(trx, "playbooks", theirs("author", subject))) {
    await trx
      .updateTable("playbooks")
      .set({ author: NOBODY.id, data: JSON.stringify({ ...parse<object>(data), authorName: "" }) })
      .where((is) => is.and({ channel, name, version }))
      .execute();
  }
}
