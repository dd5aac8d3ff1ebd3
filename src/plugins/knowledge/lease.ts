// A lease that lets one replica index at a time. Its row also publishes the progress to the other replicas.
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { inOrder } from "../../lib/in-order.ts";
import { SECOND } from "../../lib/limits.ts";
import type { Collection } from "../../port/index.ts";
import type { State } from "./store.ts";

export const STATE = "state";
const HOLD_MS = 7 * SECOND;
const RENEW_MS = 2 * SECOND;
const POLL_MS = SECOND / 2;

async function acquire(rows: Collection<State>, signal: AbortSignal): Promise<{ state: State; version: number }> {
  for (; ; await sleep(POLL_MS, undefined, { signal, ref: false })) {
    const { value = { heldUntil: 0, gaps: {} }, version = 0 } = (await rows.get(STATE)) ?? {};
    const state = { ...value, heldUntil: Date.now() + HOLD_MS };
    if (value.heldUntil < Date.now() && (await rows.put(STATE, state, { ifVersion: version }))) {
      return { state, version: version + 1 };
    }
  }
}

export interface Lease {
  /** Also aborts if the lease is lost. */
  signal: AbortSignal;
  /** The progress to store at each renewal and on release. The holder assigns its own function. */
  progress(): Omit<State, "heldUntil">;
}

/** Waits for the lease, and holds it during the work. */
export async function withLease(
  rows: Collection<State>,
  signal: AbortSignal,
  work: (lease: Lease) => Promise<void>,
): Promise<void> {
  let { state, version } = await acquire(rows, signal);
  const [lost, queue] = [new AbortController(), inOrder()];
  const lease: Lease = { signal: AbortSignal.any([signal, lost.signal]), progress: () => state };
  // Each file that is being read adds an abort listener.
  setMaxListeners(0, lease.signal);
  const save = (heldUntil: number): Promise<void> =>
    queue(STATE, async () => {
      if (await rows.put(STATE, { ...lease.progress(), heldUntil }, { ifVersion: version })) version++;
      else lost.abort(new Error("Another replica took over the indexing."));
    });
  const renew = (): unknown => save(Date.now() + HOLD_MS).catch((error: unknown) => lost.abort(error));
  const timer = setInterval(renew, RENEW_MS).unref();
  try {
    await work(lease);
  } finally {
    clearInterval(timer);
    await save(0);
  }
}
