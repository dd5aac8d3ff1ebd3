// Claims each thread that the queue hands to this process and gives it a `Turn`. Winds the turns down at a shutdown.

import { problemOf } from "../../lib/errors.ts";
import { LIMITS, SECOND } from "../../lib/limits.ts";
import type { Platform } from "../../port/platform.ts";
import type { Slot, WakeQueue } from "../../queue/queue.ts";
import { nextSeq, readHistory } from "../../store/history.ts";
import type { Db } from "../../store/schema.ts";
import {
  addStalledTurns,
  claimThread,
  getThread,
  LeaseLost,
  releaseThread,
  type StoredThread,
} from "../../store/threads.ts";
import { DraftAllowance } from "../reply/draft.ts";
import { LAST_ATTEMPT } from "./give-up.ts";
import { createParts, type PlatformDependencies, type TurnDependencies } from "./parts.ts";
import type { LoadedHistory } from "./session.ts";
import { Turn } from "./turn.ts";

/** A running turn is polled at each `WakeQueue.nudge`. This interval covers a lost nudge, and retries the outbox. */
const POLL_MS = SECOND;

/**
 * A thrown error counts as this many stalled turns, since it is surely this thread's fault, whereas a crash may be any
 * thread's.
 */
const ERROR_WEIGHT = 5;

interface Dependencies extends TurnDependencies {
  queue: WakeQueue;
  platforms: readonly Platform[];
}

async function loadHistory(db: Db, { id, parent, epoch, stalledTurns, session }: StoredThread): Promise<LoadedHistory> {
  if (stalledTurns > LAST_ATTEMPT) return { from: await nextSeq(db, id), entries: [] };
  // A thread has no history before its first turn, except for a sub-task's request.
  return { from: session.from, entries: epoch > 1 || parent ? await readHistory(db, id, session.from) : [] };
}

export class Worker {
  readonly #deps: Dependencies;
  readonly #turns = new Map<string, Turn>();
  readonly #platforms = new Map<string, PlatformDependencies>();
  #leaving = false;

  constructor(deps: Dependencies) {
    this.#deps = deps;
    for (const platform of deps.platforms) {
      const drafts = new DraftAllowance(() => (platform.drafts?.perMinute ?? 0) / deps.queue.replicas);
      this.#platforms.set(platform.name, { platform, drafts });
    }
  }

  start(): Promise<void> {
    return this.#deps.queue.start(
      (id, slot) => this.#takeTurn(id, slot).catch((error: unknown) => this.#logFailure(id, error)),
      (id) => void this.#poll(id),
    );
  }

  /** Gives running calls `graceMs` to finish. All other work is resumed by a later turn. */
  async stop(graceMs: number = LIMITS.shutdownMs): Promise<void> {
    this.#leaving = true;
    const stopped = this.#deps.queue.stop();
    for (const turn of this.#turns.values()) turn.signals.leave();
    const deadline = setTimeout(() => {
      for (const turn of this.#turns.values()) turn.signals.leaveNow();
    }, graceMs);
    await stopped.finally(() => clearTimeout(deadline));
  }

  async #takeTurn(id: string, { lost, vacate, pass }: Slot): Promise<void> {
    const { db } = this.#deps;
    let stored = await claimThread(db, id, { unlessPinned: pass !== undefined });
    if (!stored && pass) {
      if (await this.#isPinnedElsewhere(id)) return pass();
      stored = await claimThread(db, id);
    }
    const platform = stored && this.#platforms.get(stored.place.platform);
    if (!stored || !platform) return;

    try {
      await this.#run(stored, platform, { lost, vacate });
    } catch (error) {
      await addStalledTurns(db, stored, ERROR_WEIGHT - 1).catch(() => {});
      throw error;
    }
  }

  async #run(stored: StoredThread, platform: PlatformDependencies, { lost, vacate }: Slot): Promise<void> {
    const { db } = this.#deps;
    const { id } = stored;
    const parts = createParts(stored, await loadHistory(db, stored), { ...this.#deps, ...platform });
    const turn = new Turn(stored, parts);
    const leave = (): void => turn.signals.leaveNow();
    if (this.#leaving || lost.aborted) leave();
    lost.addEventListener("abort", leave);
    const polling = setInterval(() => this.#poll(id), POLL_MS);
    this.#turns.set(id, turn);
    let unfinished = true;
    try {
      await releaseThread(db, stored, await turn.run(vacate));
      unfinished = turn.signals.leaving;
    } finally {
      clearInterval(polling);
      // After a lost lease, a newer turn at this thread may be running here already.
      if (this.#turns.get(id) === turn) this.#turns.delete(id);
      turn.close(unfinished && !this.#turns.has(id));
    }
  }

  /** A thread's browser lives in one process, so the thread should go back to that replica. */
  async #isPinnedElsewhere(id: string): Promise<boolean> {
    const pin = (await getThread(this.#deps.db, id))?.session.pin;
    return pin !== undefined && pin.replica !== this.#deps.replica && pin.until > Date.now();
  }

  async #poll(id: string): Promise<void> {
    const turn = this.#turns.get(id);
    // Any other store fault also fails the turn's own next query, and is handled there.
    await turn?.poll().catch((error: unknown) => error instanceof LeaseLost && turn.signals.leaveNow());
  }

  #logFailure(thread: string, error: unknown): void {
    if (error instanceof LeaseLost) this.#deps.log.info({ thread }, "Another turn has taken over this thread");
    else this.#deps.log.error({ thread, ...problemOf(error) }, "A turn failed, and will be resumed");
  }
}
