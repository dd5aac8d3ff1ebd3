import type { StoreSettings } from "../../config/deployment.ts";
import { hasCode, ThreadlingError } from "../../lib/errors.ts";
import { assertUnused } from "../../store/copy.ts";
import { FORMAT } from "../../store/migrations.ts";
import { locationOf, openExisting, openStore, type Store, type StoreLocation, using } from "../../store/open.ts";
import type { Db } from "../../store/schema.ts";
import { type StoredThread, threadNamed } from "../../store/threads.ts";
import { plain } from "./output.ts";

/** The store that `run` would use, in today's format. An older one is upgraded, unless a bot is running on it. */
async function openCurrent(location: StoreLocation): Promise<Store> {
  const store = await openExisting(location);
  if (store.format === FORMAT) return store;
  try {
    await (store.engine === "postgres" ? assertUnused(store.db) : Promise.resolve()).finally(store.close);
    await using(openStore(location, { hold: true }), async () => {});
  } catch (error) {
    if (!hasCode(error, "store-held")) throw error;
    const message = `The store has format ${store.format}, and an older Threadling is running on it.`;
    throw new ThreadlingError("store-older", message, "Use that version for this command, or stop it first.");
  }
  console.error(`The store was upgraded from format ${store.format} to ${FORMAT}.`);
  return openExisting(location);
}

export const withStore = <T>(settings: StoreSettings, work: (store: Store) => Promise<T>): Promise<T> =>
  using(openCurrent(locationOf(settings)), work);

export async function findThread(db: Db, name: string): Promise<StoredThread> {
  const thread = await threadNamed(db, name);
  if (thread) return thread;
  const remedy = "Give its whole id, PLATFORM:CHANNEL:THREAD, as `threadling audit` and the log show it.";
  throw new ThreadlingError("no-thread", `There is no thread ${plain(name)}.`, remedy);
}
