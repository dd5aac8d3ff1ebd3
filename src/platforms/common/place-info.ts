import { SECOND } from "../../lib/limits.ts";
import { within } from "../../lib/time.ts";
import type { PlaceInfo } from "../../port/platform.ts";

/** A person is waiting, so if the lookup fails or takes over a second, the place is assumed to be private. */
export async function placeInfoOrPrivate(lookup: Promise<PlaceInfo>, link?: string): Promise<PlaceInfo> {
  return { link, ...((await within(SECOND, lookup).catch(() => undefined)) ?? { private: true }) };
}
