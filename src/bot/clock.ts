import { MINUTE } from "../lib/limits.ts";
import type { Platform } from "../port/platform.ts";

/** Clocks that agree this well are both taken to be right. */
const SKEW_MS = MINUTE;

/**
 * The time for decisions that cannot be undone, such as removing old threads. This machine's clock may have jumped
 * ahead, so it counts only as far as the platforms' own agree. Undefined until one of them has told its time.
 */
export function trustedTime(platforms: readonly Pick<Platform, "now">[]): number | undefined {
  const times = platforms.flatMap((platform) => (platform.now ? platform.now() : Date.now()) ?? []);
  return times.length ? Math.min(Date.now(), ...times.map((time) => time + SKEW_MS)) : undefined;
}
