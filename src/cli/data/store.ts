import type { Settings } from "../../config/settings.ts";
import { locationOf, openExisting, type Store, using } from "../../store/open.ts";
import type { Db } from "../../store/schema.ts";
import { type StoredThread, threadNamed } from "../../store/threads.ts";
import { ThreadlingError } from "../../util/errors.ts";
import { plain } from "./output.ts";

/** Works on the store that `run` would use. */
export const withStore = <T>(settings: Settings, work: (store: Store) => Promise<T>): Promise<T> =>
  using(openExisting(locationOf(settings)), work);

export async function findThread(db: Db, name: string): Promise<StoredThread> {
  const thread = await threadNamed(db, name);
  if (thread) return thread;
  const remedy = "Give its whole id, PLATFORM:CHANNEL:THREAD, as `threadling audit` and the log show it.";
  throw new ThreadlingError("no-thread", `There is no thread ${plain(name)}.`, remedy);
}
