import { SECOND } from "../../lib/limits.ts";
import { within } from "../../lib/time.ts";
import type { PlaceInfo } from "../../port/platform.ts";

/** Someone is waiting for a place's description, so a lookup that is slow or fails is done without. */
export async function placeInfoOrPrivate(lookup: Promise<PlaceInfo>, link?: string): Promise<PlaceInfo> {
  return { link, ...((await within(SECOND, lookup).catch(() => undefined)) ?? { private: true }) };
}
