import { setTimeout as sleep } from "node:timers/promises";
import { emptyFolder } from "../../lib/files.ts";
import { channelWorkspace } from "../place.ts";
import type { Db } from "../schema.ts";
import { moveUsage } from "../usage.ts";
import { eraseRows } from "./collections.ts";
import { NOBODY } from "./scrub.ts";
import { eraseFromThread, eraseThread } from "./thread.ts";
import type { Traces } from "./traces.ts";

/** Lets a bot that waits for SQLite's one write lock have it. */
const PAUSE_MS = 2;

/** One short transaction at a time. If it is interrupted, running it again does the rest. */
export async function erasePerson(db: Db, dataDir: string, traces: Traces): Promise<void> {
  const person = `${traces.platform}:${traces.id}`;
  const dms = traces.direct.map(({ place }) => place);
  // First, so that no plug-in starts another task for the person, or puts a row of theirs into a new prompt.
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
    await emptyFolder(channelWorkspace(dataDir, thread.place));
    await eraseThread(db, dataDir, thread);
  }
  for (const id of [...traces.shared, ...traces.running]) {
    await eraseFromThread(db, dataDir, id, traces);
    await sleep(PAUSE_MS);
  }
  // Only now can no task of theirs add usage. Their tokens still count against the channel's and the bot's budgets.
  await moveUsage(db, person, `${traces.platform}:${NOBODY.id}`);
  // Any thread's prompt may hold a row of theirs, even one that was deleted since. The next step writes a new prompt.
  const filled = db.updateTable("threads").where("platform", "=", traces.platform).where("prompt", "!=", '""');
  await filled.set({ prompt: null }).execute();
}
