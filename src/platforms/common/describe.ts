import type { PlaceInfo } from "../../bot/platform.ts";
import { SECOND } from "../../util/limits.ts";
import { within } from "../../util/time.ts";

/** Someone is waiting for a place's description, so a lookup that is slow or fails is done without. */
export async function promptly(lookup: Promise<PlaceInfo>, link?: string): Promise<PlaceInfo> {
  return { link, ...((await within(SECOND, lookup).catch(() => undefined)) ?? { private: true }) };
}
