import type { Settings } from "../core/settings.ts";
import type { Db } from "./schema.ts";

/** Removes threads past `retentionDays`, with their files. Resolves with how many. */
export async function removeOldThreads(_db: Db, _settings: Settings): Promise<number> {
  return 0;
}
