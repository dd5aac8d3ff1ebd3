// Only the platform knows whether a channel is private now. As in the console, one that it cannot describe counts as private.
import { channelKey, type Place } from "../../agent/scope.ts";
import { platformsOf } from "../../app.ts";
import type { Settings } from "../../config/settings.ts";
import { SECOND } from "../../lib/limits.ts";
import { silentLog } from "../../lib/log.ts";
import { within } from "../../lib/time.ts";
import type { Db } from "../../store/schema.ts";
import type { ListedTask } from "./store.ts";

const LOOKUP_MS = 10 * SECOND;

/** Asks about each channel once. No platform is started, so a running bot keeps all its events. */
export async function keepPublic(settings: Settings, db: Db, tasks: ListedTask[]): Promise<ListedTask[]> {
  const platforms = await platformsOf(settings, [], db, silentLog);
  async function isPublic(place: Place): Promise<boolean> {
    const platform = platforms.find(({ name }) => name === place.platform);
    if (place.direct || place.private || !platform?.describe) return false;
    const info = await within(LOOKUP_MS, platform.describe(place)).catch(() => undefined);
    return info !== undefined && !info.private;
  }
  const places = new Map(tasks.map(({ place }) => [channelKey(place), place]));
  const open = new Set<string>();
  for (const [key, place] of places) if (await isPublic(place)) open.add(key);
  return tasks.filter(({ place }) => open.has(channelKey(place)));
}
