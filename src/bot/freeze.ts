import { SECOND } from "../lib/limits.ts";
import { SendError } from "../port/platform.ts";

const HEARTBEAT_MS = SECOND / 4;
/** A replica must be silent for longer than this before another takes its threads. */
const FROZEN_MS = 2 * SECOND;
/** Long enough for every turn to find out whether it still holds its lease. */
const WAKING_MS = 3 * SECOND;

/** Whether this process has just woken from a freeze, during which its leases may have expired. */
export type IsWaking = () => boolean;

export function watchForFreezes(): IsWaking {
  let beatAt = performance.now();
  let wokeAt = Number.NEGATIVE_INFINITY;
  // Each call also updates the heartbeat: after a freeze, a caller can run before the timer does.
  function isWaking(): boolean {
    const now = performance.now();
    if (now - beatAt > FROZEN_MS) wokeAt = now;
    beatAt = now;
    return now - wokeAt < WAKING_MS;
  }
  setInterval(isWaking, HEARTBEAT_MS).unref();
  return isWaking;
}

/** Call just before a write to a platform. A turn that still holds its lease retries the write. */
export function refuseIfWaking(isWaking: IsWaking | undefined): void {
  if (isWaking?.()) throw new SendError("unavailable", "This replica has just woken from a freeze.", "", WAKING_MS);
}
