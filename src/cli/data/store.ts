import { join } from "node:path";
import type { Place } from "../../core/chat.ts";
import { BotError } from "../../core/errors.ts";
import type { Settings } from "../../core/settings.ts";
import type { ThreadRef } from "../../store/erase/thread.ts";
import { openExisting, using } from "../../store/existing.ts";
import { locationOf, type Store } from "../../store/open.ts";
import { type Db, parse } from "../../store/schema.ts";
import { plain } from "./output.ts";

/** Works on the store that `run` would use. */
export const withStore = <T>(settings: Settings, work: (store: Store) => Promise<T>): Promise<T> =>
  using(openExisting(locationOf(settings)), work);

/** A backup has the layout of a data folder. */
export const DATABASE = "threadling.db";
export const WORKSPACES = "workspaces";
export const sqliteIn = (folder: string): { file: string } => ({ file: join(folder, DATABASE) });

/** By its id or, for one that the bot opened itself, also by its place in the chat. */
export async function findThread(db: Db, name: string): Promise<ThreadRef> {
  const query = db.selectFrom("threads").select(["id", "place"]).orderBy("created_at");
  const row =
    (await query.where("id", "=", name).executeTakeFirst()) ??
    (await query.where("address", "=", name).executeTakeFirst());
  if (row) return { id: row.id, place: parse<Place>(row.place) };
  const remedy = "Give its whole id, PLATFORM:CHANNEL:THREAD, as `threadling audit` and the log show it.";
  throw new BotError("no-thread", `There is no thread ${plain(name)}.`, remedy);
}
