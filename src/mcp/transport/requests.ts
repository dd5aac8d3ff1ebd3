import { AsyncLocalStorage } from "node:async_hooks";
import { EventEmitter, once } from "node:events";
import type { ElicitRequestParams, ElicitResult } from "@modelcontextprotocol/sdk/types.js";
import type { Deadline } from "../../agent/deadline.ts";
import { LIMITS, MINUTE } from "../../lib/limits.ts";

/** The tool call behind a request. The server's elicitations go to its `ask`. */
export interface Caller {
  /** Equal for calls of one person in one thread. */
  id: string;
  ask(params: ElicitRequestParams): Promise<ElicitResult>;
  deadline: Deadline;
  /** A question was cancelled because it could have been this call's or someone else's. */
  missedQuestion?: boolean;
}

/** One request under way. */
export interface PendingRequest {
  caller?: Caller;
  /** The id of the task whose result it waits for. */
  task?: string;
  /** Aborting it fails the request with the reason. */
  control: AbortController;
  /** The server has said that a broken response stream can be picked up again. */
  resumable: boolean;
  /** Response streams that are open now. */
  streams: number;
  settled: boolean;
}

/** The request on whose behalf the current code runs. HTTP responses and `input_required` rounds inherit it. */
export const currentRequest = new AsyncLocalStorage<PendingRequest>();

/** How long a server is assumed to keep working on a call that timed out or was stopped. */
const ABANDONED_MS = MINUTE;
const RELATED_TASK = "io.modelcontextprotocol/related-task";

/** Tracks a connection's open requests, and routes each question from the server to the call that caused it. */
export class PendingRequests {
  readonly #open = new Set<PendingRequest>();
  readonly #abandoned = new Set<{ id: string }>();
  readonly #begun = new EventEmitter().setMaxListeners(0);

  get size(): number {
    return this.#open.size;
  }

  begin(caller?: Caller, task?: string): PendingRequest {
    const pending = { caller, task, control: new AbortController(), resumable: false, streams: 0, settled: false };
    this.#open.add(pending);
    if (task) this.#begun.emit(`task ${task}`, pending);
    return pending;
  }

  end(pending: PendingRequest, answered: boolean): void {
    pending.settled = true;
    this.#open.delete(pending);
    if (answered || !pending.caller || pending.task) return;
    const call = { id: pending.caller.id };
    this.#abandoned.add(call);
    setTimeout(() => this.#abandoned.delete(call), ABANDONED_MS).unref();
  }

  /** Over stdio and SSE a question names no call, so it is asked only if all possible calls have the same `id`. */
  async ask(params: ElicitRequestParams): Promise<ElicitResult> {
    const task = params._meta?.[RELATED_TASK]?.taskId;
    const cause = task === undefined ? currentRequest.getStore() : await this.#requestFor(task);
    if (task !== undefined && !cause) return { action: "cancel" };
    const callers = (cause ? [cause] : [...this.#open]).flatMap((one) => (!one.settled && one.caller) || []);
    const candidates = new Set([...callers, ...(cause ? [] : this.#abandoned)].map(({ id }) => id));
    const [first] = callers;
    if (!first || candidates.size > 1) {
      for (const caller of callers) caller.missedQuestion = true;
      return { action: "cancel" };
    }
    const resumes = callers.map((caller) => caller.deadline.pause());
    try {
      return await first.ask(params);
    } finally {
      for (const resume of resumes) resume();
    }
  }

  /**
   * A task's question may come while its call is paused. It then waits for the next poll, and goes to no other call.
   */
  async #requestFor(task: string): Promise<PendingRequest | undefined> {
    const open = [...this.#open].find((pending) => pending.task === task);
    if (open) return open;
    const signal = AbortSignal.timeout(LIMITS.formMs);
    return (await once(this.#begun, `task ${task}`, { signal }).catch(() => []))[0];
  }
}
