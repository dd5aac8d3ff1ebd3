import { MINUTE } from "../lib/limits.ts";
import type { Platform } from "../port/platform.ts";

/** The local clock is trusted while it is at most this far ahead of a platform's clock. */
const SKEW_MS = MINUTE;

/**
 * The time for decisions that cannot be undone, such as removing old threads. The local clock may have jumped ahead, so
 * the platforms' clocks cap it. Undefined until a platform has reported its time.
 */
export function trustedTime(platforms: readonly Pick<Platform, "now">[]): number | undefined {
  const times = platforms.flatMap((platform) => (platform.now ? platform.now() : Date.now()) ?? []);
  return times.length ? Math.min(Date.now(), ...times.map((time) => time + SKEW_MS)) : undefined;
}
