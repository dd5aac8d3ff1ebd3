// A parent's turn starts and stops sub-tasks here, and a sub-task's turn reports its result to the parent.
import { type Conversation, viewConversation } from "../../agent/conversation.ts";
import type { Named } from "../../agent/history.ts";
import { pausedCalls } from "../../agent/paused.ts";
import type { Session } from "../../agent/session.ts";
import { assertMayStart, openSubtask, type Subtask, subtaskResult } from "../../agent/subtask.ts";
import type { Settings } from "../../config/settings.ts";
import { randomId } from "../../lib/ids.ts";
import { readHistory, readStoredText } from "../../store/history.ts";
import { unreadInputs, unreadKinds } from "../../store/inbox.ts";
import type { Db } from "../../store/schema.ts";
import type { Halt } from "../../store/shapes/input.ts";
import type { SessionRecord, Task } from "../../store/shapes/thread.ts";
import { waitingSubtasks } from "../../store/subtasks.ts";
import { getThread } from "../../store/threads.ts";
import { identityAt } from "../agents.ts";
import { causedBy, halts, isHalt, type Wake } from "../inbox/input.ts";
import { deletesRequest } from "./revisions.ts";
import { ownerIdOf, type TaskState } from "./task-state.ts";
import type { Thread } from "./thread.ts";
import type { UnitOfWork } from "./unit-of-work.ts";

/** A person's new request gets a free slot before a sub-task does. */
const RANK = 1;

interface Dependencies {
  thread: Thread;
  task: Pick<TaskState, "current">;
  work: Pick<UnitOfWork, "stage" | "afterCommit">;
  db: Db;
  settings: Settings;
  wake: Wake;
}

/** Owns `SessionRecord.subtasks`, which is committed together with each start and stop. */
export class Subtasks {
  readonly #record: Pick<SessionRecord, "subtasks" | "grants">;
  readonly #deps: Dependencies;

  constructor(record: Pick<SessionRecord, "subtasks" | "grants">, deps: Dependencies) {
    this.#record = record;
    this.#deps = deps;
  }

  get #open(): NonNullable<SessionRecord["subtasks"]> {
    return this.#record.subtasks ?? [];
  }

  /** A call that is repeated after a crash keeps its existing sub-task. */
  start(session: Session, { callId, resumeKey }: { callId: string; resumeKey: string }, given: Subtask): void {
    const { thread, task: state, work, settings, wake } = this.#deps;
    const parent = state.current;
    if (!parent || this.#open.some((one) => one.callId === callId)) return;
    assertMayStart(session, given, this.#open.length, Object.keys(settings.agents));

    const { starter, source, asker, request: asked, speakers, starterSeenAt } = parent;
    const { state: agent, entry: request } = openSubtask(session, given.prompt);
    const task: Task = {
      ...{ id: randomId(), starter, source, asker, request: asked, speakers: [...speakers], starterSeenAt },
      agent: given.agent ?? parent.agent,
      parent: { task: parent.id, agent: parent.agent, resumeKey, clock: agent.clock ?? 0 },
    };
    // The thread id starts with the parent's, since the filters by platform and channel match on that prefix.
    const id = `${thread.id}+${task.id}`;
    const row = {
      ...{ id: task.id, thread: id, parent: parent.id, person: ownerIdOf(task), source, started_at: Date.now() },
      agent: identityAt(settings, thread.place, task.agent).agent,
      outcome: null,
    };
    const record = { from: 0, agent, grants: [...this.#record.grants] };
    const place = { ...thread.place, title: undefined };
    work.stage({ type: "add-subtask", subtask: { place, task, row, session: record, request } });
    work.afterCommit(() => wake(id, { rank: RANK }));
    this.#record.subtasks = [...this.#open, { callId, thread: id }];
  }

  /**
   * Stops the sub-task of a call that has got its result, from whatever source. Without `callId`, stops all sub-tasks.
   */
  close(callId?: string, by: Named = causedBy("the end of its task")): void {
    for (const closed of this.#open.filter((one) => callId === undefined || one.callId === callId)) {
      this.#stop(closed.thread, by);
      const left = this.#open.filter((one) => one !== closed);
      this.#record.subtasks = left.length ? left : undefined;
    }
  }

  /**
   * Stops the sub-tasks whose pause a new request would end, since a sub-task cannot read that request. Resolves with
   * their number.
   */
  async stopWaiting(): Promise<number> {
    const { db, thread } = this.#deps;
    const waiting = (await waitingSubtasks(db, thread.id)).filter(({ session }) =>
      pausedCalls({ state: session.agent }).some(({ endsOnRequest }) => endsOnRequest),
    );
    for (const { id } of waiting) this.#stop(id, causedBy("a new message"));
    return waiting.length;
  }

  #stop(thread: string, by: Named): void {
    const { work, wake } = this.#deps;
    work.stage({ type: "stop-subtask", thread, by: { ...by, standing: "bot", groups: [] } });
    work.afterCommit(() => wake(thread, { urgent: true }));
  }

  /** **Allow in this thread** on a sub-task's card holds for its parent too, from the delegating reply on. */
  async adoptGrants(clock = 0): Promise<void> {
    for (const { thread } of this.#open) {
      for (const grant of (await getThread(this.#deps.db, thread))?.session.grants ?? []) {
        const isKnown = this.#record.grants.some((one) => one.pattern === grant.pattern && one.until === grant.until);
        if (!isKnown && grant.since > clock) this.#record.grants.push({ ...grant, since: clock });
      }
    }
  }

  /** Stages the parent's result, so that it is committed with the sub-task's end. */
  report(session: Session, { parent }: Task, outcome: string): void {
    const { thread, work, wake } = this.#deps;
    const parentThread = thread.parent;
    if (!parent || !parentThread) return;
    work.stage({ type: "resume", key: parent.resumeKey, result: subtaskResult(session, outcome, parent.clock) });
    work.afterCommit(() => wake(parentThread, {}));
  }

  /**
   * Finds an unread stop in the parent's inbox, so that the sub-task stops even while its parent waits for a free slot.
   */
  async loadParentHalt(): Promise<Halt | undefined> {
    const { db, thread, task } = this.#deps;
    if (!thread.parent || !task.current) return undefined;
    if (!(await unreadKinds(db, thread.parent)).some((kind) => isHalt({ kind }) || kind === "delete")) return undefined;
    const inputs = await unreadInputs(db, thread.parent);
    const isDeleted = inputs.some((input) => deletesRequest(input, task.current));
    const halt = inputs.find((input) => halts(input, task.current?.parent?.task));
    const by = halt?.by ?? (isDeleted ? causedBy("the deletion of its request") : undefined);
    return by && { kind: "stop", by };
  }

  async loadParentConversation(): Promise<Conversation> {
    const { db, thread } = this.#deps;
    const parent = thread.parent && (await getThread(db, thread.parent));
    if (!parent) return [];
    const history = await readHistory(db, parent.id, parent.session.from);
    return viewConversation({ history, readText: (...range) => readStoredText(db, parent.id, history, ...range) });
  }
}
