// One turn at a thread: read its inbox, make the next move, and end once there is nothing left to do.
// A move is one pass of the loop in `run`: it stops, runs, resumes or begins a task.
// The parts only stage their changes. `work.commit()` stores them together, and staged messages are delivered after it.

import { interrupt } from "../../agent/abandon.ts";
import { named } from "../../agent/history.ts";
import { pausedCalls } from "../../agent/paused.ts";
import { inOrder } from "../../lib/in-order.ts";
import { sentences } from "../../lib/language.ts";
import { LIMITS } from "../../lib/limits.ts";
import { shownName } from "../../lib/text.ts";
import { earliest } from "../../lib/time.ts";
import { removeOrphanBlobs } from "../../store/erase/parts.ts";
import { peek, type Unread } from "../../store/inbox.ts";
import type { Halt } from "../../store/shapes/input.ts";
import type { StoredThread } from "../../store/threads.ts";
import { halts, isHalt, isRevision, isWork } from "../inbox/input.ts";
import { concernsPause, movePaused } from "../waits/paused-calls.ts";
import { giveUp } from "./give-up.ts";
import type { TurnParts } from "./parts.ts";
import { NOT_FETCHED } from "./reader.ts";
import { recheck } from "./recheck.ts";
import { applyRevision, deletesRequest } from "./revisions.ts";
import { beginTask, runTask } from "./run-task.ts";
import type { Signals } from "./signals.ts";
import { answerSubtask, shareSignIn } from "./subtask-waits.ts";
import { TASK } from "./task-phrases.ts";

/** The id of an input that is in no inbox. */
const NOT_STORED = -1;

type Claim = Pick<StoredThread, "id" | "epoch" | "stalledTurns" | "unheardSince">;

export class Turn {
  readonly signals: Signals;
  readonly #claim: Claim;
  readonly #parts: TurnParts;
  readonly #inOrder = inOrder();
  /** The thread's `outsideWrites` at the last poll. Such a write may have added a message to the outbox. */
  #polledWrites?: number;
  /** When the latest outage began. Equals `#recheckedSince` once this turn has rechecked the thread for that outage. */
  #unheardSince?: number;
  #recheckedSince?: number;

  constructor(claim: Claim, parts: TurnParts) {
    this.signals = parts.signals;
    this.#claim = claim;
    this.#parts = parts;
    this.#unheardSince = claim.unheardSince;
  }

  /** Resolves with the time at which the thread is next due, if any. `workDone` is called before the last delivery. */
  async run(workDone?: () => void): Promise<number | undefined> {
    const { db, thread, task, session, waits, outbox, status, replica } = this.#parts;
    session.unpinUnlessAt(replica);
    if (this.#claim.stalledTurns > 1 && this.#claim.stalledTurns <= LIMITS.attempts)
      await removeOrphanBlobs(db, thread.id);
    if (task.state.status === "working" || pausedCalls(session).length) await waits.closeForms();
    if (this.#claim.stalledTurns > LIMITS.attempts) await giveUp(this.#claim.stalledTurns, this.#parts);

    for (let moved = true; moved && !this.signals.leaving; ) {
      this.signals.renew();
      const inputs = await this.#loadInputs();
      const halt = inputs.find(isHalt);
      if (halt) await this.#halt(halt, inputs);
      else if (task.state.status === "working") await this.#runTask({ resumed: true });
      else if (pausedCalls(session).length) moved = await this.#movePaused(inputs);
      else if (inputs.some(concernsPause)) await this.#drop(inputs.filter(concernsPause));
      else if (task.state.status === "waiting") moved = await this.#resume(inputs);
      else if (inputs.some(isWork)) await this.#begin(inputs);
      else moved = false;
    }

    workDone?.();
    // Waits for any command that `poll` began.
    await this.#inOrder("commands", async () => {});
    const retryAt = earliest(await outbox.finish(), await status.clear(waits.status));
    return this.signals.leaving ? Date.now() : earliest(retryAt, waits.dueAt);
  }

  /** Starts a task for the first request among the inputs, moves them into the history, and runs the task. */
  async #begin(inputs: Unread[]): Promise<void> {
    const { status, reader, work } = this.#parts;
    const taskInputs = beginTask(inputs, this.#parts);
    status.showWorking();
    await reader.readEarlier(taskInputs, this.signals.stopSignal);
    await reader.read(taskInputs, this.signals.stopSignal);
    // A stop or a shutdown came while the messages were read.
    if (this.signals.stepSignal.aborted) return work.commit();
    // The inputs stay in the inbox until this is committed, so the model can be asked at once.
    await work.commitSoon();
    await this.#runTask({ resumed: false });
  }

  #runTask({ resumed }: { resumed: boolean }): Promise<void> {
    return runTask(this.#parts, resumed, () => this.#readNewMessages());
  }

  /** Reads the messages that arrived during the last step, or cancels the run if one of them is a stop. */
  async #readNewMessages(): Promise<void> {
    const { reader, reply, work } = this.#parts;
    const inputs = await this.#loadInputs();
    if (inputs.some(isHalt)) return this.signals.cancel();
    const messages = inputs.filter(({ kind }) => kind === "message");
    if (!messages.length) return;
    // Otherwise the timer could commit a message that is half read, while one of its files is downloaded.
    await work.commit();
    await reader.read(messages, this.signals.stopSignal);
    // Posts the work so far, so that the answer to these messages appears below them.
    if (messages.some(isWork)) reply.report();
    await work.commit();
  }

  /** Makes a waiting task's next move. Resolves with false when there is none to make. */
  async #resume(inputs: Unread[]): Promise<boolean> {
    const { thread, waits, reader, work } = this.#parts;
    if (thread.parent) await shareSignIn(thread.parent, this.#parts);
    const moved = await waits.resume(inputs, (messages) => reader.read(messages, this.signals.stopSignal));
    if (moved) await work.commit();
    return moved;
  }

  async #movePaused(inputs: Unread[]): Promise<boolean> {
    const { subtasks, session } = this.#parts;
    await subtasks.adoptGrants(session.state.clock);
    const moved = (await answerSubtask(inputs, this.#parts)) || (await movePaused(inputs, this.#parts));
    await this.#parts.work.commit();
    return moved;
  }

  #drop(inputs: Unread[]): Promise<void> {
    for (const { id } of inputs) this.#parts.inbox.take(id);
    return this.#parts.work.commit();
  }

  /**
   * `stop` and `reset`. Messages that came before are stopped with the task; those that came after start the next.
   * A stop for one certain task leaves all messages alone, since its sender has not seen them.
   */
  async #halt({ id, kind, by, typed, cause, task: only }: Unread & Halt, inputs: Unread[]): Promise<void> {
    const { thread, task, session, inbox, reader, waits, outbox, posts, reply, work } = this.#parts;
    const stopped = cause ? TASK[cause]() : TASK.stoppedBy({ name: shownName(by.name) });
    const earlier = inputs.filter((input) => !only && input.id < id && input.kind === "message");
    await waits.cancel(TASK.stopped(), cause ? undefined : by);
    await reader.read(earlier, NOT_FETCHED);
    const wasBusy = task.current !== undefined || earlier.some(isWork);
    const wasPosting = await outbox.withdrawStoppable();
    if (wasBusy) {
      const partial = reply.takeStreamed();
      interrupt(session, `${by.name} stopped the task.`, { stopped: { by: named(by), partial } });
      reply.report(partial, thread.language.say(stopped));
      task.end("stopped");
    } else if (wasPosting) {
      posts.say({ text: thread.language.say(sentences(stopped, TASK.restNotPosted())) });
    }
    if (kind === "reset") {
      session.append({ kind: "reset", by: by.id });
      reply.report(thread.language.say(TASK.wasReset()));
      session.reset();
    } else if (!wasBusy && !wasPosting && typed) {
      posts.say({ text: thread.language.say(TASK.nothingStopped()) });
    }
    inbox.take(id);
    await work.commit();
  }

  /** The inbox, after its revisions are applied and its commands are answered. A stop does not wait for commands. */
  async #loadInputs(): Promise<Unread[]> {
    while (true) {
      const inputs = await this.#parts.inbox.loadUnread();
      const halt = await this.#parts.subtasks.loadParentHalt();
      if (halt) inputs.push({ ...halt, id: NOT_STORED });
      const revision = inputs.find(isRevision);
      const others = inputs.filter(({ kind }) => kind !== "command");
      const since = this.#unheardSince;
      const asksModel = this.#parts.task.current !== undefined || inputs.some(isWork);
      const outdated = inputs.filter((input) => isHalt(input) && !halts(input, this.#parts.task.current?.id));
      if (outdated.length) await this.#drop(outdated);
      else if (revision) await applyRevision(revision, this.#parts);
      else if (since !== undefined && since !== this.#recheckedSince && asksModel && !inputs.some(isHalt)) {
        this.#recheckedSince = since;
        await recheck(since, this.#parts);
      } else if (others.length === inputs.length || others.some(isHalt)) return others;
      else await this.#answerCommands();
    }
  }

  /** Only the turn that holds the lease runs a command, so that it runs on one replica. */
  #answerCommands(): Promise<void> {
    const { thread, inbox, commands, posts } = this.#parts;
    return this.#inOrder("commands", async () => {
      for (const input of await inbox.loadUnread()) {
        if (input.kind !== "command") continue;
        const answer = await commands.run(input.word, { place: thread.place, person: input.by });
        await posts.sayNow(answer, { type: "remove-input", id: input.id });
      }
    });
  }

  /** Acts on what cannot wait for the next step: a stop, a command, a form's answer, a message to send again. */
  async poll(): Promise<void> {
    const { db, task, inbox, subtasks, waits, outbox } = this.#parts;
    const cancel = this.signals.canceller();
    const { kinds, outsideWrites, unheardSince } = await peek(db, this.#claim);
    this.#unheardSince = unheardSince;
    const inputs = kinds.some((kind) => isHalt({ kind }) || kind === "delete") ? await inbox.loadUnread() : [];
    if (inputs.some((one) => halts(one, task.current?.id) || deletesRequest(one, task.current))) cancel();
    if (await subtasks.loadParentHalt()) cancel();
    waits.poll();
    if (outsideWrites !== this.#polledWrites || !outbox.drained) outbox.startDelivery();
    this.#polledWrites = outsideWrites;
    if (kinds.includes("command") && !outbox.finished) await this.#answerCommands();
  }

  /** Cancels timers and calls. `handedOver`: a later turn goes on with the task. */
  close(handedOver: boolean): void {
    const { work, reply, status } = this.#parts;
    work.cancelTimer();
    reply.endDraft();
    if (handedOver) status.release();
    this.signals.leaveNow();
  }
}
