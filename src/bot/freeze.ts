import { SECOND } from "../lib/limits.ts";
import { SendError } from "../port/platform.ts";

const HEARTBEAT_MS = SECOND / 4;
/** A replica must be silent for longer than this before another takes its threads. */
const FROZEN_MS = 2 * SECOND;
/** Time for every run to learn whether it still has its thread. */
const WAKING_MS = 3 * SECOND;

/** Whether this process has just woken from a freeze. What it knew of its leases is then out of date. */
export type IsWaking = () => boolean;

export function watchForFreezes(): IsWaking {
  let beatAt = performance.now();
  let wokeAt = Number.NEGATIVE_INFINITY;
  // Each question is a beat too, since on waking it may come before the timer.
  function isWaking(): boolean {
    const now = performance.now();
    if (now - beatAt > FROZEN_MS) wokeAt = now;
    beatAt = now;
    return now - wokeAt < WAKING_MS;
  }
  setInterval(isWaking, HEARTBEAT_MS).unref();
  return isWaking;
}

/** For the last moment before a write leaves. A run that still has its thread sends it again. */
export function refuseIfWaking(isWaking: IsWaking | undefined): void {
  if (isWaking?.()) throw new SendError("unavailable", "This replica has just woken from a freeze.", "", WAKING_MS);
}
