// A channel or a thread was deleted in the chat, with all of its messages.
import { type SqlBool, sql } from "kysely";
import type { Place } from "../../agent/scope.ts";
import { emptyFolder } from "../../lib/files.ts";
import { addressOf, channelWorkspace } from "../place.ts";
import { type Db, parse } from "../schema.ts";
import { channelLabel } from "./collections.ts";
import { keepAllRemains, removeRemains, saidIn } from "./remains.ts";
import type { Cut } from "./spread.ts";
import { deleteThread } from "./thread.ts";
import { MARKS } from "./wording.ts";

/**
 * Erases a place's threads, files and rows, and what other threads hold of its messages: `deleteCopy` removes a whole
 * copy from such a thread, and `cut` the words that it took. Resolves with whether anything was found.
 */
export async function erasePlace(
  db: Db,
  dataDir: string,
  place: Place,
  deleteCopy: (thread: string, message: string) => Promise<void>,
  cut: Cut,
): Promise<boolean> {
  const { platform, channel, thread } = place;
  const inPlace = thread
    ? sql<SqlBool>`address = ${addressOf(place)}`
    : sql<SqlBool>`platform = ${platform} and channel = ${channel}`;
  const rows = await db.selectFrom("threads").select(["id", "place"]).where(inPlace).execute();
  const threads = rows.map((row) => ({ id: row.id, place: parse<Place>(row.place) }));
  const isElsewhere = (id: string): boolean => !threads.some((own) => own.id === id);
  for (const own of threads) await keepAllRemains(db, dataDir, own);

  // A private thread has a workspace and rows of its own. Any other thread shares those of its channel.
  const owners = [place, ...threads.map((own) => own.place)].filter((owner) => !thread || owner.private);
  const hadRows = await deleteFilesAndRows(db, dataDir, owners);

  // The message that opened a thread belongs to the channel, and outlasts the thread.
  const which = sql<SqlBool>`${saidIn(place)} and message <> ${thread ?? ""}`;
  const hadRemains = await removeRemains(
    db,
    dataDir,
    { platform, which },
    { mark: MARKS.deleted },
    async (id, taken) => {
      if (isElsewhere(id)) await cut(id, taken);
    },
  );

  const sources = db.selectFrom("sources").select(["thread", "message"]).distinct().where("platform", "=", platform);
  const inChannel = sources.where("channel", "=", channel).where("seq", "is not", null);
  const inThread = thread && inChannel.where("in_thread", "=", thread).where("message", "!=", thread);
  const copies = await (inThread || inChannel).execute();
  for (const copy of copies) {
    if (copy.thread && copy.message && isElsewhere(copy.thread)) await deleteCopy(copy.thread, copy.message);
  }

  // The threads go last: after a crash, a stored thread is what makes the bot ask the platform about the place again.
  for (const own of threads) await deleteThread(db, dataDir, own);
  // Their turns could save files and rows until now.
  await deleteFilesAndRows(db, dataDir, owners);
  return threads.length + copies.length > 0 || hadRows || hadRemains;
}

/** Empties the places' workspaces, and deletes the plug-ins' rows for them. Resolves with whether there were rows. */
async function deleteFilesAndRows(db: Db, dataDir: string, places: Place[]): Promise<boolean> {
  let count = 0n;
  for (const [label, place] of new Map(places.map((place) => [channelLabel(place), place]))) {
    await emptyFolder(channelWorkspace(dataDir, place));
    count += (await db.deleteFrom("collections").where("channel", "=", label).executeTakeFirstOrThrow()).numDeletedRows;
  }
  return count > 0;
}
