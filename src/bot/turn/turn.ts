// One turn at a thread: read its inbox, run the agent, show what it does, and end once there is nothing left to do.
// Its parts only stage their changes. `thread.save()` commits them together, and then starts the delivery of messages.
import { interrupt } from "../../agent/calls.ts";
import { type Entry, named, stoppedBy } from "../../agent/history.ts";
import { type AgentConfig, type RunOptions, runAgent } from "../../agent/loop.ts";
import type { ModelConfig } from "../../agent/model.ts";
import { serverOf, type Tool } from "../../agent/tool.ts";
import type { Settings } from "../../config/settings.ts";
import { explain, ThreadlingError } from "../../lib/errors.ts";
import { inOrder } from "../../lib/in-order.ts";
import { LIMITS } from "../../lib/limits.ts";
import { mask } from "../../lib/text.ts";
import { earliest } from "../../lib/time.ts";
import { wrapModel } from "../../models/wrap.ts";
import type { Host } from "../../port/host.ts";
import type { Platform } from "../../port/platform.ts";
import type { Plugin } from "../../port/plugin.ts";
import { clearInbox, peek, removeInput, type Unread, unreadInputs } from "../../store/inbox.ts";
import type { Db } from "../../store/schema.ts";
import type { Halt } from "../../store/shapes/input.ts";
import type { Task } from "../../store/shapes/thread.ts";
import { type Agents, identityAt } from "../agents.ts";
import type { Commands } from "../commands.ts";
import { announceRun } from "../host/hooks.ts";
import { isHalt, isRevision, isWork } from "../inbox/input.ts";
import type { Metrics } from "../metrics.ts";
import type { DraftAllowance } from "../reply/draft.ts";
import { Reply } from "../reply/reply.ts";
import { approvalGate } from "../waits/approval.ts";
import type { AuthorityOf } from "../waits/kind.ts";
import { Waits } from "../waits/waits.ts";
import { agentForTask } from "./agent.ts";
import { NOT_FETCHED, Reader } from "./reader.ts";
import { deletesRequest, revise } from "./revisions.ts";
import { ThreadSession } from "./session.ts";
import { Signals } from "./signals.ts";
import type { NewTask, Thread } from "./thread.ts";
import { ownerIdOf } from "./thread.ts";

export interface TurnDependencies {
  db: Db;
  settings: Settings;
  agents: Agents;
  commands: Commands;
  authorityOf: AuthorityOf;
  plugins: readonly Plugin[];
  notify: Host["notify"];
  metrics: Metrics;
  /** This process's id, where others share the store. */
  replica?: string;
}

/** Past this many attempts, a turn gets none of the history. */
export const LAST_ATTEMPT = LIMITS.attempts + 10;

export class Turn {
  readonly signals = new Signals();
  readonly #deps: TurnDependencies;
  readonly #thread: Thread;
  readonly #session: ThreadSession;
  readonly #reply: Reply;
  readonly #reader: Reader;
  readonly #waits: Waits;
  readonly #inOrder = inOrder();
  /** The id of a task that this turn has begun, and not yet worked on. */
  #begun?: string;
  /** The revision at the last poll. Each write from outside raises it. */
  #polled?: number;

  constructor(thread: Thread, history: Entry[], platform: Platform, drafts: DraftAllowance, deps: TurnDependencies) {
    const { db, settings, metrics, notify, authorityOf } = deps;
    const isStopped = (): boolean => this.signals.stopSignal.aborted;
    const readers = deps.plugins.flatMap((plugin) => plugin.readFile?.bind(plugin) ?? []);
    const session = new ThreadSession(thread, history, db, settings);
    const reply = new Reply(thread, session, { db, settings, platform, drafts, metrics, notify, isStopped });
    const reader = new Reader(thread, session, reply, {
      platform,
      readers,
      agent: () => this.#agent,
      access: settings.access,
    });
    this.#waits = new Waits(thread, session, reply, { db, authorityOf });
    [this.#deps, this.#thread] = [deps, thread];
    [this.#session, this.#reply, this.#reader] = [session, reply, reader];
  }

  get #agent(): AgentConfig {
    return this.#deps.agents.at(this.#thread.place, this.#thread.task?.agent);
  }

  /** Resolves with the time at which the thread is next due, if any. `workDone` is called before the last delivery. */
  async run(workDone?: () => void): Promise<number | undefined> {
    const thread = this.#thread;
    // A thread's own tool servers on another replica are out of reach now, so later turns need not go there.
    if (thread.stored.session.pin?.replica !== this.#deps.replica) this.#session.pinTo(undefined);
    if (thread.state.status === "working") await this.#waits.closeForms();
    if (thread.stored.attempts > LIMITS.attempts) await this.#giveUp();

    for (let moved = true; moved && !this.signals.leaving; ) {
      this.signals.rearm();
      const inputs = await this.#settleInbox();
      const halt = inputs.find(isHalt);
      const { state } = thread;
      if (halt) await this.#halt(halt, inputs);
      else if (state.status === "working") await this.#work(state.task);
      else if (state.status === "waiting") moved = await this.#resume(inputs);
      else if (inputs.some(isWork)) await this.#begin(inputs);
      else moved = false;
    }

    // A shutdown can come between the start of a task and its first step.
    if (this.#begun) await thread.save();
    workDone?.();
    // Waits for any command that `poll` began.
    await this.#inOrder("commands", async () => {});
    const retryAt = await this.#reply.finish(this.#waits.status);
    if (this.signals.leaving) return Date.now();
    return earliest(retryAt, this.#waits.dueAt);
  }

  /** Starts a task for the first request among the inputs, and moves them into the history. */
  async #begin(inputs: Unread[]): Promise<void> {
    const own = this.#beginTask(inputs);
    this.#begun = this.#thread.task?.id;
    this.#reply.showWorking();
    await this.#reader.readEarlier(own, this.signals.stopSignal);
    await this.#reader.read(own, this.signals.stopSignal);
    // The inputs stay in the inbox until this is committed, so the model can be asked at once.
    await this.#thread.saveSoon();
  }

  /** Returns the inputs that the task begins with. Each trigger is a task of its own, so what follows one waits. */
  #beginTask(inputs: Unread[]): Unread[] {
    const first = inputs.find(isWork);
    const record = this.#thread.stored.session;
    const isNew = !record.from && !this.#session.history.length;
    const begin = (task: NewTask, asker?: string): void =>
      this.#thread.begin(task, identityAt(this.#deps.settings, this.#thread.place, task.agent).agent, asker);
    this.#session.state.steps = 0;
    if (first?.kind === "trigger") {
      const { owner: starter, source, agent, quoted, remind } = first;
      if (isNew) record.openedBy = agent;
      // A reminder's starter was seen long ago, so that the answer tags them.
      begin({ starter, source, agent, request: quoted?.id, starterSeenAt: remind ? 0 : undefined }, quoted?.author);
      return inputs.filter(({ id, kind }) => id === first.id || (id < first.id && kind === "message"));
    }
    if (first) {
      const { author: starter, id: request } = first.message;
      begin({ starter, request, agent: record.openedBy, followUp: !isNew });
    }
    return inputs.filter(({ kind }) => kind === "message");
  }

  /** Runs the agent until the task ends, has to wait, or is cancelled. */
  async #work(task: Task): Promise<void> {
    const options = this.#optionsFor(task);
    const thread = this.#thread;
    const agent = agentForTask(
      {
        place: thread.place,
        agent: task.agent,
        ownerId: ownerIdOf(task),
        scope: () => this.#session.scope,
        log: thread.log,
        charge: (sender, charge) => thread.charge(sender, charge),
        unsavedCharges: () => thread.unsaved,
      },
      this.#deps,
    );
    for (let one: ModelConfig | undefined = agent; one; one = one.fallback) {
      one.model = wrapModel(one.model, [
        async (request, next, exchange) => {
          const whole = await next(request, exchange);
          // A request without tools is for a summary, which is never posted.
          return request.tools.length ? { ...whole, text: await this.#reply.shortenAnswer(whole.text) } : whole;
        },
      ]);
    }
    const { modelId: model, provider } = agent;
    const run = { task: task.id, scope: this.#session.scope, model, provider, resumed: task.id !== this.#begun };
    this.#begun = undefined;
    const endRun = announceRun(this.#deps.plugins, run, thread.log);
    let outcome: string | undefined;
    let ended: string | undefined;
    this.#reply.showWorking();
    try {
      for await (const event of runAgent(agent, this.#session, options)) {
        if (event.type === "done" || event.type === "waiting") outcome = "wait" in event ? event.wait.type : "done";
        this.#reply.show(event);
        if (event.type === "tool_end" && event.ran) this.#noteCall(event.ran.tool, event.outcome, event.ran.ms);
        if (event.type === "done") this.#finish(event.silent);
        if (event.type === "waiting") await this.#waits.hold(event.wait);
      }
    } catch (error) {
      ended = options.signal.aborted ? "cancelled" : error instanceof ThreadlingError ? error.code : "internal";
      // Whoever cancelled it says what happens next. A fault of the store, or a bug, is met by a new turn.
      if (!options.signal.aborted) {
        if (!(error instanceof ThreadlingError)) throw error;
        await this.#fail(error);
      }
      await this.#thread.save();
    } finally {
      endRun({ outcome, error: ended });
    }
  }

  #optionsFor(task: Task): RunOptions {
    return {
      signal: this.signals.stepSignal,
      callSignal: this.signals.callSignal,
      listen: () => this.#listen(),
      gate: approvalGate(this.#deps.authorityOf(this.#thread.place, task), this.#session),
      elicit: (tool, request, callEnded) => this.#waits.elicit(tool, request, callEnded),
      onProgress: (callId, text) => this.#reply.showProgress(callId, text),
      // A trigger's task may have nothing to report, and mere thanks need no answer.
      mayStaySilent: ({ type }) =>
        task.unheard ?? (type === "complete" && !!task.followUp && this.#session.state.steps === 1),
    };
  }

  #noteCall(tool: Tool, outcome: string, ms: number): void {
    if (tool.instance?.()) this.#session.pinTo(this.#deps.replica);
    this.#deps.metrics.toolCall(serverOf(tool), outcome, ms);
    this.#thread.log.debug({ tool: tool.id, outcome, ms }, "A tool was called");
  }

  /** Reads what was said during the last step. */
  async #listen(): Promise<void> {
    const inputs = await this.#settleInbox();
    if (inputs.some(isHalt)) return this.signals.cancel();
    const messages = inputs.filter(({ kind }) => kind === "message");
    if (!messages.length) return;
    await this.#reader.read(messages, this.signals.stopSignal);
    // What follows answers these messages, so it belongs below them.
    if (messages.some(isWork)) this.#reply.report();
    await this.#thread.save();
  }

  /** Takes a waiting task one move on. Resolves with false when there is none to make. */
  async #resume(inputs: Unread[]): Promise<boolean> {
    const moved = await this.#waits.resume(inputs, (read) => this.#reader.read(read, this.signals.stopSignal));
    if (moved) await this.#thread.save();
    return moved;
  }

  /** `stop` and `reset`. Messages that came before are stopped with the task; those that came after start the next. */
  async #halt({ id, kind, by, typed }: Unread & Halt, inputs: Unread[]): Promise<void> {
    const earlier = inputs.filter((input) => input.id < id && input.kind === "message");
    const wasBusy = this.#thread.task !== undefined || earlier.some(isWork);
    await this.#reader.read(earlier, NOT_FETCHED);
    await this.#waits.cancel("Stopped", by);
    const wasPosting = await this.#reply.takeBackUnsent();
    const stopped = stoppedBy(by);
    if (wasBusy) {
      const partial = this.#reply.takeStreamed();
      interrupt(this.#session, `${by.name} stopped the task.`, { stopped: { by: named(by), partial } });
      this.#reply.report(partial, stopped);
      this.#thread.end("stopped");
    } else if (wasPosting) {
      this.#reply.say({ text: `${stopped} The rest was not posted.` });
    }
    if (kind === "reset") {
      this.#session.append({ kind: "reset", by: by.id });
      this.#reply.report("I have put this conversation aside, and start afresh with your next message.");
      this.#session.reset();
    } else if (!wasBusy && !wasPosting && typed) {
      this.#reply.say({ text: "Nothing is running here, so nothing was stopped." });
    }
    this.#thread.take(id);
    await this.#thread.save();
  }

  #finish(silent: boolean): void {
    this.#session.answered();
    this.#thread.end(silent ? "silent" : "answered");
  }

  async #fail(error: ThreadlingError): Promise<void> {
    this.#thread.log.warn({ code: error.code }, "A task met an error");
    const message = mask(explain(error), this.#deps.settings.secrets);
    interrupt(this.#session, "an error came first.", { said: "(error)", error: { code: error.code, message } });
    this.#reply.takeStreamed();
    await this.#waits.hold({ type: "error", message });
  }

  /** The turns before this one all died, wherever that was. The thread is told, and nothing is tried again unasked. */
  async #giveUp(): Promise<void> {
    const thread = this.#thread;
    const remedy = "An admin finds the cause in its log.";
    await this.#reply.dropFatal();
    await this.#waits.cancel("Closed");
    if (thread.stored.attempts > LAST_ATTEMPT) {
      // Even giving up has failed, so the fault lies in the history or the inbox. The worker has left the history out.
      thread.stage((trx) => clearInbox(trx, thread.id));
      thread.afterSave(() => thread.lookAgain());
      thread.end("error");
      this.#session.append({ kind: "reset", by: "" });
      this.#session.reset();
      this.#reply.say({
        text: `⚠ I keep failing here, so I have put this conversation and its unread messages aside. ${remedy}`,
      });
      return thread.save();
    }
    const inputs = await unreadInputs(this.#deps.db, thread.id);
    for (const { id } of inputs.filter(({ kind }) => kind === "command")) thread.take(id);
    // Files are the likeliest cause, so Retry goes on without them.
    this.#session.takeUnreadBefore();
    await this.#reader.read(
      thread.task ? inputs.filter(({ kind }) => kind === "message") : this.#beginTask(inputs),
      NOT_FETCHED,
    );
    if (thread.task)
      await this.#fail(new ThreadlingError("crashes", "This task keeps failing inside the bot.", remedy));
    else this.#reply.say({ text: `⚠ Something in this thread keeps failing inside the bot. ${remedy}` });
    await thread.save();
  }

  /** The inbox, once its revisions are applied and its commands are answered. A stop does not wait for commands. */
  async #settleInbox(): Promise<Unread[]> {
    const inputs = await this.#thread.unread();
    const revision = inputs.find(isRevision);
    if (revision) {
      await revise(revision, { ...this.#deps, thread: this.#thread, session: this.#session, reader: this.#reader });
      return this.#settleInbox();
    }
    const others = inputs.filter(({ kind }) => kind !== "command");
    if (others.length === inputs.length || others.some(isHalt)) return others;
    await this.#answerCommands();
    this.#thread.lookAgain();
    return this.#settleInbox();
  }

  /** Only the turn that holds the thread runs a command, so that it runs on one replica. */
  #answerCommands(): Promise<void> {
    return this.#inOrder("commands", async () => {
      for (const input of await unreadInputs(this.#deps.db, this.#thread.id)) {
        if (input.kind !== "command") continue;
        const posts = await this.#deps.commands.run(input.word, { place: this.#thread.place, person: input.by });
        await this.#reply.sayNow(posts, (trx) => removeInput(trx, input.id));
      }
    });
  }

  /** Acts on what cannot wait for the next step: a stop, a command, a form's answer, a message to send again. */
  async poll(): Promise<void> {
    const cancel = this.signals.canceller();
    const { db } = this.#deps;
    const { kinds, revision } = await peek(db, this.#thread.stored);
    const deletions = kinds.includes("delete") ? await unreadInputs(db, this.#thread.id) : [];
    if (kinds.length) this.#thread.lookAgain();
    if (kinds.some((kind) => isHalt({ kind })) || deletions.some((one) => deletesRequest(one, this.#thread.task)))
      cancel();
    this.#waits.poll();
    if (revision !== this.#polled || !this.#reply.delivered) this.#reply.deliver();
    this.#polled = revision;
    if (kinds.includes("command") && !this.#reply.finished) await this.#answerCommands();
  }

  /** Lets go of timers and calls. `handedOver`: a later turn goes on with the task. */
  close(handedOver: boolean): void {
    this.#thread.cancelSave();
    this.#reply.close(handedOver);
    this.signals.leaveNow();
  }
}
