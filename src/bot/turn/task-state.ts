// What a thread is doing, and every way in which that changes:
//
//   idle ── begin ──► working ── hold ──► waiting
//     ▲                │   ▲─── resume ────┘ │
//     └────── end ─────┴───── end, drop ─────┘

import { randomId } from "../../lib/ids.ts";
import { LIMITS } from "../../lib/limits.ts";
import type { Sender } from "../../store/seen.ts";
import { type Task, type ThreadState, taskIn } from "../../store/shapes/thread.ts";
import type { TaskRow } from "../../store/tasks.ts";
import type { StoredThread } from "../../store/threads.ts";
import { type Charge, NO_SPEND, plus } from "../../store/usage.ts";
import type { TurnHealth } from "../health/turn.ts";
import type { Metrics } from "../metrics.ts";
import type { Thread } from "./thread.ts";
import type { UnitOfWork } from "./unit-of-work.ts";

export type NewTask = Omit<Task, "id" | "speakers" | "unheard">;

/** The person or trigger under whom a task's tokens and history entries are recorded. */
export const ownerIdOf = (task: Task): string => task.starter?.id ?? task.source ?? "";

const columnsFor = (outcome: string): Partial<TaskRow> => ({
  outcome,
  ...(outcome === "error" && { failed_at: Date.now() }),
});

interface Dependencies {
  thread: Thread;
  work: Pick<UnitOfWork, "stage">;
  metrics: Pick<Metrics, "run">;
  health: Pick<TurnHealth, "taskEnded">;
  /** Changes that `onEnd` stages are committed with the task's end. */
  onEnd(task: Task, outcome: string): void;
}

/** Owns the thread's `state` column, and stages the task's row in `tasks` with each move. */
export class TaskState {
  readonly #row: Pick<StoredThread, "state" | "session">;
  readonly #deps: Dependencies;
  #startedAt = Date.now();

  constructor(row: Pick<StoredThread, "state" | "session">, deps: Dependencies) {
    this.#row = row;
    this.#deps = deps;
  }

  get state(): Readonly<ThreadState> {
    return this.#row.state;
  }

  get current(): Readonly<Task> | undefined {
    return taskIn(this.state);
  }

  /** `agent` is the named agent that serves the task. `quotedAuthor` wrote the message that its trigger quotes. */
  begin(given: NewTask, agent?: string, quotedAuthor?: string): void {
    const { starter, source } = given;
    const speakers = [starter?.id, quotedAuthor].filter((id) => id !== undefined);
    const task: Task = { id: randomId(), ...given, speakers, ...(source && { unheard: true }) };
    this.#row.state = { status: "working", task };
    this.#startedAt = Date.now();
    this.#stageRow(task, { agent, outcome: null });
  }

  /** `wait` is the id of the wait, and `outcome` its kind. */
  hold(wait: string, outcome: string): void {
    this.#logOutcome(outcome);
    this.#moveTo((task) => ({ status: "waiting", task: { ...task, followUp: undefined }, wait }), columnsFor(outcome));
  }

  resume(): void {
    this.#moveTo((task) => ({ status: "working", task }), { outcome: null });
  }

  end(outcome: string): void {
    this.#logOutcome(outcome);
    if (this.current) this.#deps.onEnd(this.current, outcome);
    this.#moveTo(() => ({ status: "idle" }), { ...columnsFor(outcome), ended_at: Date.now() });
  }

  /** Ends a waiting task that has failed, or that a newer request replaces. Its outcome stays the kind of wait. */
  drop(): void {
    this.#moveTo(() => ({ status: "idle" }), { ended_at: Date.now() });
  }

  /** Records that a person has addressed the bot in this task. */
  addSpeaker(person: string): void {
    const task = taskIn(this.state);
    if (!task) return;
    task.speakers = [...new Set([...task.speakers, person])];
    task.unheard = undefined;
    this.markActive(person);
  }

  /** Records that a person has written or pressed a button. A starter who was just active needs no notification. */
  markActive(person: string): void {
    const task = taskIn(this.state);
    if (task?.starter?.id !== person) return;
    task.starterSeenAt = Date.now();
    task.notifyStarter = undefined;
  }

  /**
   * Returns the starter's id if they have waited so long that the next post should notify them, and restarts that wait.
   */
  takePeopleToNotify(): string[] {
    const task = taskIn(this.state);
    if (!task?.starter || this.#deps.thread.place.platform === "terminal") return [];
    const waitedMs = Date.now() - (task.starterSeenAt ?? Date.now());
    if (!task.notifyStarter && waitedMs < LIMITS.longTaskMs) return [];
    this.markActive(task.starter.id);
    return [task.starter.id];
  }

  charge(sender: Sender, charge: Charge): void {
    const task = taskIn(this.state);
    if (task) task.spent = plus(task.spent ?? NO_SPEND, charge.usage);
    this.#deps.work.stage({ type: "charge", sender, charge });
  }

  #moveTo(next: (task: Task) => ThreadState, columns: Partial<TaskRow>): void {
    const task = taskIn(this.state);
    if (!task) return;
    this.#row.state = next(task);
    this.#stageRow(task, columns);
  }

  /** A row that is stored already keeps its `started_at`. */
  #stageRow(task: Task, columns: Partial<TaskRow>): void {
    const { thread, work } = this.#deps;
    const { id, source, spent } = task;
    const fixed = { id, thread: thread.id, person: ownerIdOf(task), source, started_at: this.#startedAt };
    work.stage({ type: "put-task", row: { ...fixed, ...columns, ...spent } });
  }

  #logOutcome(outcome: string): void {
    this.#deps.metrics.run(outcome);
    if (this.current) this.#deps.health.taskEnded(this.current, outcome);
    this.#deps.thread.log.info({ outcome, steps: this.#row.session.agent.steps }, "A task ended, or waits");
  }
}
