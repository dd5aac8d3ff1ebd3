// Claims each thread that the queue hands to this process and gives it a `Turn`. Winds the turns down at a shutdown.

import { problemOf } from "../../lib/errors.ts";
import { LIMITS, SECOND } from "../../lib/limits.ts";
import type { Log } from "../../lib/log.ts";
import type { Platform } from "../../port/platform.ts";
import type { Slot, WakeQueue } from "../../queue/queue.ts";
import { nextSeq, readHistory } from "../../store/history.ts";
import {
  addAttempts,
  claimThread,
  getThread,
  LeaseLost,
  releaseThread,
  type StoredThread,
} from "../../store/threads.ts";
import type { IsWaking } from "../freeze.ts";
import { DraftAllowance } from "../reply/draft.ts";
import { Thread } from "./thread.ts";
import { LAST_ATTEMPT, Turn, type TurnDependencies } from "./turn.ts";

/** Makes up for a lost nudge, and retries the outbox during a long turn. */
const POLL_MS = SECOND;

const ERROR_WEIGHT = 5;

interface Dependencies extends TurnDependencies {
  queue: WakeQueue;
  platforms: readonly Platform[];
  log: Log;
  isWaking?: IsWaking;
}

export class Worker {
  readonly #deps: Dependencies;
  readonly #turns = new Map<string, Turn>();
  readonly #platforms = new Map<string, [Platform, DraftAllowance]>();
  #leaving = false;

  constructor(deps: Dependencies) {
    this.#deps = deps;
    for (const platform of deps.platforms) {
      const drafts = new DraftAllowance(() => (platform.drafts?.perMinute ?? 0) / deps.queue.replicas);
      this.#platforms.set(platform.name, [platform, drafts]);
    }
  }

  start(): Promise<void> {
    return this.#deps.queue.start(
      (id, slot) => this.#takeTurn(id, slot).catch((error: unknown) => this.#logFailure(id, error)),
      (id) => void this.#poll(id),
    );
  }

  /** Lets running calls finish for a while, and leaves all else to be resumed. */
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
      // A crash may be any thread's fault, but an error is this one's, so it counts for more.
      await addAttempts(db, stored, ERROR_WEIGHT - 1).catch(() => {});
      throw error;
    }
  }

  async #run(stored: StoredThread, platform: [Platform, DraftAllowance], { lost, vacate }: Slot): Promise<void> {
    const { db } = this.#deps;
    const { id, session, reply } = stored;
    if (stored.attempts > LAST_ATTEMPT) session.from = reply.from = await nextSeq(db, id);
    const history = stored.epoch > 1 ? await readHistory(db, id, session.from) : [];
    const turn = new Turn(new Thread(stored, this.#deps), history, ...platform, this.#deps);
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
    // Any other fault of the store is met by the turn itself.
    await turn?.poll().catch((error: unknown) => error instanceof LeaseLost && turn.signals.leaveNow());
  }

  #logFailure(thread: string, error: unknown): void {
    if (error instanceof LeaseLost) this.#deps.log.info({ thread }, "Another turn has taken over this thread");
    else this.#deps.log.error({ thread, ...problemOf(error) }, "A turn failed, and will be resumed");
  }
}
