import { setImmediate } from "node:timers/promises";
import type { Platform } from "../../port/platform.ts";
import type { Thread } from "../turn/thread.ts";

const MOST_TRIES = 8;

/** The platform's indicator that the bot is at work, for one turn. */
export class Status {
  readonly #thread: Thread;
  readonly #indicator: Platform["status"];
  /** An earlier turn may have left it up. */
  readonly #inherited: boolean;
  #shown?: Promise<unknown>;

  constructor(thread: Thread, { status }: Pick<Platform, "status">) {
    this.#thread = thread;
    this.#indicator = status;
    this.#inherited = thread.stored.attempts > 1 || thread.state.status !== "idle";
  }

  /** Beside the model request, not before it. */
  showWorking(): void {
    this.#shown ??= setImmediate().then(() => void this.#indicator?.set(this.#thread.place, "working"));
  }

  /** Resolves with when to try again, if it failed. The tries are stored, or a restart would leave it up. */
  async clear(status: "waiting" | "idle"): Promise<number | undefined> {
    const { reply } = this.#thread.stored;
    const tries = reply.statusTries ?? 0;
    await this.#shown;
    // A task that is still under way keeps it, for the turn that resumes the task.
    if (!this.#indicator || this.#thread.state.status === "working") return undefined;
    if (!this.#shown && !this.#inherited && !tries) return undefined;
    await this.#thread.assertLease();
    const retryMs = await this.#indicator.set(this.#thread.place, status);
    const retryAt = retryMs && tries < MOST_TRIES ? Date.now() + retryMs * (tries + 1) : undefined;
    reply.statusTries = retryAt && tries + 1;
    if (retryAt || tries) await this.#thread.save();
    return retryAt;
  }
}
