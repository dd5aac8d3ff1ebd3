// A channel or a thread was deleted in the chat, with all of its messages.
import { type SqlBool, sql } from "kysely";
import type { Place } from "../../agent/scope.ts";
import { emptyFolder } from "../../lib/files.ts";
import { addressOf, channelWorkspace } from "../place.ts";
import { type Db, parse } from "../schema.ts";
import { channelLabel } from "./collections.ts";
import { removeRemains, saidIn } from "./remains.ts";
import type { Cut } from "./spread.ts";
import { eraseThread } from "./thread.ts";
import { MARKS } from "./wording.ts";

/** `deleteCopy` takes a copy of one of its messages out of a thread elsewhere, and `cut` their words. Resolves with whether there was anything. */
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
  for (const one of threads) await eraseThread(db, dataDir, one);

  // A private thread has a workspace and rows of its own. Any other shares its channel's.
  const owners = [place, ...threads.map((one) => one.place)].filter((one) => !thread || one.private);
  let rowsDeleted = 0n;
  for (const [label, owner] of new Map(owners.map((one) => [channelLabel(one), one]))) {
    await emptyFolder(channelWorkspace(dataDir, owner));
    const deleted = await db.deleteFrom("collections").where("channel", "=", label).executeTakeFirstOrThrow();
    rowsDeleted += deleted.numDeletedRows;
  }

  // The message that opened a thread is its channel's, and stays there.
  const which = sql<SqlBool>`${saidIn(place)} and message <> ${thread ?? ""}`;
  const hadRemains = await removeRemains(db, dataDir, { platform, which }, { mark: MARKS.deleted }, cut);

  const said = db.selectFrom("sources").select(["thread", "message"]).distinct().where("platform", "=", platform);
  const inChannel = said.where("channel", "=", channel).where("seq", "is not", null);
  const copies = await (thread
    ? inChannel.where("in_thread", "=", thread).where("message", "!=", thread)
    : inChannel
  ).execute();
  for (const copy of copies) if (copy.thread && copy.message) await deleteCopy(copy.thread, copy.message);
  return threads.length + copies.length > 0 || rowsDeleted > 0 || hadRemains;
}
