import { setImmediate } from "node:timers/promises";
import type { Platform } from "../../port/platform.ts";
import type { ReplyRecord } from "../../store/shapes/thread.ts";
import type { StoredThread } from "../../store/threads.ts";
import type { ThreadLease } from "../turn/lease.ts";
import type { TaskState } from "../turn/task-state.ts";
import type { Thread } from "../turn/thread.ts";
import type { UnitOfWork } from "../turn/unit-of-work.ts";

const MOST_TRIES = 8;

interface Dependencies {
  thread: Thread;
  task: Pick<TaskState, "state">;
  lease: Pick<ThreadLease, "assertHeld">;
  work: Pick<UnitOfWork, "commit">;
  platform: Pick<Platform, "status">;
}

/** The platform's indicator that the bot is at work, for one turn. */
export class Status {
  readonly #record: Pick<ReplyRecord, "statusTries">;
  readonly #deps: Dependencies;
  /** An earlier turn may have left the indicator showing. */
  readonly #inherited: boolean;
  #shown?: Promise<unknown>;

  constructor(
    { reply, stalledTurns, session }: Pick<StoredThread, "reply" | "stalledTurns" | "session">,
    deps: Dependencies,
  ) {
    this.#record = reply;
    // A chat thread has one indicator, which is the parent's.
    this.#deps = deps.thread.parent ? { ...deps, platform: {} } : deps;
    // A paused task shows no indicator, so that its periodic checks cost no request to the platform.
    const isPaused = deps.task.state.status === "waiting" && session.agent.paused !== undefined;
    this.#inherited = stalledTurns > 1 || (deps.task.state.status !== "idle" && !isPaused);
  }

  /** Deferred, so that it does not delay the model request. */
  showWorking(): void {
    const { platform, thread } = this.#deps;
    this.#shown ??= setImmediate().then(() => void platform.status?.set(thread.place, "working"));
  }

  /** Resolves with when to try again, if it failed. The tries are stored, so that they go on after a restart. */
  async clear(status: "waiting" | "idle"): Promise<number | undefined> {
    const { platform, thread, task, lease, work } = this.#deps;
    const tries = this.#record.statusTries ?? 0;
    await this.#shown;
    // A task that is still under way keeps the indicator, for the turn that resumes the task.
    if (!platform.status || task.state.status === "working") return undefined;
    if (!this.#shown && !this.#inherited && !tries) return undefined;
    await lease.assertHeld();
    const retryMs = await platform.status.set(thread.place, status);
    const retryAt = retryMs && tries < MOST_TRIES ? Date.now() + retryMs * (tries + 1) : undefined;
    this.#record.statusTries = retryAt && tries + 1;
    if (retryAt || tries) await work.commit();
    return retryAt;
  }

  /** Stops renewing the indicator without clearing it, since another turn takes over. */
  release(): void {
    this.#deps.platform.status?.release?.(this.#deps.thread.place);
  }
}
