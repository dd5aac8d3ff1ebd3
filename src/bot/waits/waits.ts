// Posts each wait's card, and acts on its answer. Button presses are stored by `inbox/clicks.ts`.

import { EventEmitter, once } from "node:events";
import { interrupt } from "../../agent/abandon.ts";
import type { Elicitation, ElicitationAnswer } from "../../agent/form.ts";
import { type MessageEntry, named, openStep, wasRestored } from "../../agent/history.ts";
import type { Wait as AgentWait } from "../../agent/loop.ts";
import { pausedCalls } from "../../agent/paused.ts";
import type { Person } from "../../agent/scope.ts";
import type { Tool } from "../../agent/tool.ts";
import type { Settings } from "../../config/settings.ts";
import { randomId } from "../../lib/ids.ts";
import type { Text } from "../../lib/language.ts";
import { LIMITS } from "../../lib/limits.ts";
import { clip, code, oneLine, shownName } from "../../lib/text.ts";
import { earliest } from "../../lib/time.ts";
import { type Button, STOP } from "../../port/platform.ts";
import type { Change } from "../../store/changes.ts";
import type { Unread } from "../../store/inbox.ts";
import type { Db } from "../../store/schema.ts";
import type { Posted } from "../../store/shapes/message.ts";
import type { Answer, FormAnswer, PausedWait, Wait } from "../../store/shapes/wait.ts";
import { subtasksHaveMessages } from "../../store/subtasks.ts";
import { readRequest } from "../../store/tasks.ts";
import { getWait, type StoredWait, waitsOf } from "../../store/waits.ts";
import { refusalOf } from "../access.ts";
import { isWork, wordOf } from "../inbox/input.ts";
import type { Posts } from "../reply/posts.ts";
import type { Reply } from "../reply/reply.ts";
import { tagOf } from "../reply/tags.ts";
import type { TurnInbox } from "../turn/inbox.ts";
import type { ThreadLease } from "../turn/lease.ts";
import type { ThreadSession } from "../turn/session.ts";
import type { TaskState } from "../turn/task-state.ts";
import type { Thread } from "../turn/thread.ts";
import type { UnitOfWork } from "../turn/unit-of-work.ts";
import { approvalCard } from "./approval-card.ts";
import { formCard, toElicitationAnswer } from "./form.ts";
import { kindOf, waitAction } from "./index.ts";
import type { Card, Resolution } from "./kind.ts";
import { endedText, pausedCards } from "./paused-card.ts";
import { WAIT } from "./phrases.ts";
import { questionCard } from "./question.ts";
import { signInCard } from "./sign-in.ts";
import { errorCard, limitCard } from "./stalled.ts";

const LABEL_CHARS = 75;

type Reason = AgentWait | { type: "error"; message: string };

interface Dependencies {
  thread: Thread;
  task: TaskState;
  session: ThreadSession;
  inbox: Pick<TurnInbox, "take">;
  work: Pick<UnitOfWork, "stage" | "commit">;
  lease: Pick<ThreadLease, "commit">;
  posts: Pick<Posts, "say" | "upload" | "amend" | "rewrite" | "sayPrivately">;
  reply: Pick<Reply, "report">;
  db: Db;
  settings: Pick<Settings, "mentions">;
  /** Call before paused calls are abandoned. Their tools are told after the next commit. */
  cancelPausedCalls(): void;
}

export class Waits {
  readonly #task: TaskState;
  readonly #session: ThreadSession;
  readonly #deps: Dependencies;
  readonly #polls = new EventEmitter().setMaxListeners(0);
  /** The wait that holds the task, once this turn has posted or read it. */
  #open?: StoredWait;

  constructor(deps: Dependencies) {
    this.#task = deps.task;
    this.#session = deps.session;
    this.#deps = deps;
  }

  /** For the platform's status indicator. After an error, or while calls are paused, nobody need act. */
  get status(): "waiting" | "idle" {
    const asksNobody = this.#open?.kind === "retry" || pausedCalls(this.#session).length > 0;
    return this.#task.state.status === "waiting" && !asksNobody ? "waiting" : "idle";
  }

  /** When the open wait needs a turn, though nobody has answered. */
  get dueAt(): number | undefined {
    if (this.#open?.kind === "approval") return this.#open.reminder?.at ?? this.#open.lapsesAt;
    return earliest(
      ...pausedCalls(this.#session).flatMap(({ until, checkAt, ask }) => [until, checkAt, ask?.remindAt]),
    );
  }

  /** Stages the card, and makes the task wait for its answer. */
  async hold(reason: Reason): Promise<void> {
    if (reason.type === "paused") return this.showPaused();
    this.#open = this.#post(await this.#buildCard(reason));
    this.#task.hold(this.#open.id, reason.type);
  }

  async #buildCard(reason: Exclude<Reason, { type: "paused" }>): Promise<Card<Wait>> {
    switch (reason.type) {
      case "question":
        return questionCard(reason.question, reason.options, this.#deps.settings.mentions === "people");
      case "approval":
        return approvalCard(reason, reason.later, this.#session, this.#session.authority, await this.#loadTrigger());
      case "sign-in":
        return signInCard(reason.server, reason.shared, this.#session.authority);
      case "limit":
        return limitCard(this.#session.state.steps);
      case "error":
        return errorCard(reason.message);
    }
  }

  /** Posts, edits and closes cards until they show the paused calls. The task waits while there is one. */
  async showPaused(): Promise<void> {
    const open = await this.#loadPausedCards();
    const cards = pausedCards(this.#session, open.find(({ lines }) => lines)?.lines);
    const isFor = (card: Card<PausedWait>, wait: PausedWait): boolean => card.wait.ask?.key === wait.ask?.key;
    for (const wait of open) if (!cards.some((card) => isFor(card, wait))) this.#closePaused(wait);
    const isQuiet = await this.#mayHoldBack();
    const [first] = cards.map((card) => {
      const wait = open.find((one) => isFor(card, one));
      if (wait?.shown) return this.#rewrite(wait, card);
      if (isQuiet) return wait ?? this.#store(randomId(), card, { marker: randomId(), shown: "" });
      if (wait) this.#close(wait, "");
      return this.#post(card);
    });
    const { state } = this.#task;
    if (!first) this.#task.resume();
    else if (state.status !== "waiting" || state.wait !== first.id) this.#task.hold(first.id, "paused");
  }

  /**
   * Whether the card can be stored without being posted, with an empty `shown`. It must be posted before any message of
   * a sub-task.
   */
  async #mayHoldBack(): Promise<boolean> {
    const { db, thread } = this.#deps;
    if (!this.#task.current?.unheard || !pausedCalls(this.#session).every(({ quiet }) => quiet)) return false;
    return !(await subtasksHaveMessages(db, thread.id));
  }

  async #loadPausedCards(): Promise<(StoredWait & PausedWait)[]> {
    if (this.#task.state.status !== "waiting") return [];
    return (await waitsOf(this.#deps.db, this.#deps.thread.id)).filter((wait) => wait.kind === "paused");
  }

  #closePaused(wait: StoredWait & PausedWait): void {
    if (wait.lines && wait.shown) {
      this.#deps.posts.rewrite(wait, { text: this.#say(endedText(wait.lines, this.#session)) });
      this.#deps.work.stage({ type: "remove-wait", id: wait.id });
    } else this.#close(wait, WAIT.closed());
  }

  #rewrite(wait: StoredWait & PausedWait, card: Card<PausedWait>): StoredWait {
    const post = { text: this.#say(card.text), notify: card.notify, buttons: this.#buttonsOf(wait.id, card) };
    const shown = this.#deps.posts.rewrite(wait, post);
    if (shown !== wait.shown) this.#deps.work.stage({ type: "update-wait", wait: { ...wait, ...card.wait, shown } });
    return wait;
  }

  /** The entry that started an unattended task. It is read from the store, since a summary may have replaced it. */
  async #loadTrigger(): Promise<MessageEntry | undefined> {
    const task = this.#task.current;
    if (!task?.source) return undefined;
    await this.#deps.work.commit();
    return readRequest(this.#deps.db, task.parent?.task ?? task.id);
  }

  /** Stages a waiting task's next move, and resolves with false if there is none. `read` puts input in the history. */
  async resume(inputs: Unread[], read: (inputs: Unread[]) => Promise<void>): Promise<boolean> {
    const wait = await this.#loadOpen();
    if (!wait) return false;
    // A crash came between the last paused call's result and the closing of its card.
    if (wait.kind === "paused") return this.showPaused().then(() => true);
    const kind = kindOf(wait);
    const fresh = wait.kind === "restored" ? inputs.filter(({ id }) => !wait.queued.includes(id)) : inputs;
    const next = fresh.find((input) => isWork(input) && (input.kind === "message" || kind.setAside));
    if (wait.answer) await this.#applyAnswer(wait, wait.answer);
    else if (wait.kind === "approval" && wait.lapsesAt <= Date.now()) await this.#settle(wait, { type: "lapse" });
    else if (wait.kind === "approval" && wait.reminder && wait.reminder.at <= Date.now()) this.#remind(wait);
    else if (!next) return false;
    else if (next.kind !== "message" || !kind.onMessage) await this.#settle(wait, { type: "set-aside" });
    else {
      const response = await kind.onMessage(wait, wordOf(next.message), next.message.author, this.#session.authority);
      const consumed: Change[] = response?.consumed ? [{ type: "remove-input", id: next.id }] : [];
      if (response?.answer) await this.#settle(wait, response.answer, ...consumed);
      else if (response?.consumed) this.#deps.inbox.take(next.id);
      if (!response) await read(inputs.filter(({ id, kind }) => kind === "message" && id <= next.id));
      const note = response ? response.note : WAIT.readLater({ what: kind.waitsFor });
      if (note) this.#deps.posts.say({ text: this.#say(note) });
    }
    return true;
  }

  /** Closes the open cards without an answer. A task that has failed is then over, and keeps that outcome. */
  async cancel(footer: Text, by?: Person): Promise<void> {
    const wait = await this.#loadOpen();
    if (wait?.kind === "retry") {
      this.#close(wait, WAIT.closed());
      return this.#task.drop();
    }
    for (const one of wait?.kind === "paused" ? await this.#loadPausedCards() : wait ? [wait] : [])
      this.#close(one, footer, by);
    if (pausedCalls(this.#session).length) this.#deps.cancelPausedCalls();
  }

  /** Ends the task, since its starter has lost access. */
  async refuse(): Promise<void> {
    await this.cancel(REFUSED.footer);
    this.#endTask(REFUSED.ends);
  }

  /** Asks a running tool's question, and holds the turn until it is answered. */
  async elicit(tool: Tool, request: Elicitation, callEnded: AbortSignal): Promise<ElicitationAnswer> {
    if (callEnded.aborted) return { action: "cancel" };
    const wait = this.#post(formCard(tool, request, this.#task.current?.starter));
    await this.#deps.work.commit();
    const stored = async (): Promise<Answer | undefined> => (await getWait(this.#deps.db, wait.id))?.answer;
    const deadline = Date.now() + LIMITS.formMs;
    while (!callEnded.aborted && Date.now() < deadline && !(await stored())) {
      await once(this.#polls, "poll", { signal: callEnded }).catch(() => {});
    }
    const cancelled: FormAnswer = { type: "cancel" };
    await this.#settle(wait, cancelled);
    const answer = ((await stored()) ?? cancelled) as FormAnswer;
    this.#close(wait, kindOf(wait).resolve(wait, answer, this.#session).footer, answer.by);
    await this.#deps.work.commit();
    return toElicitationAnswer(answer);
  }

  /** Makes each open form check for its answer. */
  poll(): void {
    this.#polls.emit("poll");
  }

  /** Closes the forms that an earlier turn left open, since their calls ended with it. */
  async closeForms(): Promise<void> {
    const forms = (await waitsOf(this.#deps.db, this.#deps.thread.id)).filter(({ kind }) => kind === "form");
    for (const form of forms) this.#close(form, WAIT.noLongerOpen());
    if (forms.length) await this.#deps.work.commit();
  }

  async #loadOpen(): Promise<StoredWait | undefined> {
    const { state } = this.#task;
    this.#open = state.status === "waiting" ? await getWait(this.#deps.db, state.wait) : undefined;
    return this.#open;
  }

  #post(card: Card<Wait>): StoredWait {
    const id = randomId();
    const buttons = this.#buttonsOf(id, card);
    this.#deps.reply.report();
    if (card.file) this.#deps.posts.upload(card.file);
    const { kind } = card.wait;
    const needsStarter = kind === "question" || (!card.notify?.length && kind !== "paused");
    const absent = !needsStarter || this.#deps.thread.place.direct ? [] : this.#task.takePeopleToNotify();
    const away = absent.filter((id) => !card.notify?.includes(id));
    const text = [...away.map(tagOf), this.#say(card.text)].join("\n\n");
    const posted = this.#deps.posts.say({ text, buttons, notify: [...away, ...(card.notify ?? [])] });
    const note = card.private;
    if (note) this.#deps.posts.sayPrivately(note.to, async () => this.#say(await note.text()));
    return this.#store(id, card, posted);
  }

  #store(id: string, card: Card<Wait>, posted: Posted): StoredWait {
    const wait = { ...card.wait, ...posted, named: card.names && [named(card.names)] };
    const starter = this.#task.current?.starter?.id;
    this.#deps.work.stage({ type: "add-wait", id, wait, person: starter });
    return { ...wait, id, thread: this.#deps.thread.id };
  }

  #remind({ reminder, ...wait }: StoredWait & { kind: "approval" }): void {
    const { notify = [] } = reminder ?? {};
    const text = [...notify.map(tagOf), this.#say(WAIT.approvalReminder({ tool: code(wait.tool.id) }))].join(" ");
    this.#deps.posts.say({ text, notify });
    this.#deps.work.stage({ type: "update-wait", wait });
  }

  /** Stores an answer unless a click came first. The next move acts on whichever won. */
  #settle(wait: StoredWait, answer: Answer, ...others: Change[]): Promise<void> {
    return this.#deps.lease.commit([{ type: "settle-wait", id: wait.id, answer }, ...others]);
  }

  async #applyAnswer(wait: StoredWait, answer: Answer): Promise<void> {
    const kind = kindOf(wait);
    if (answer.type === "set-aside") {
      this.#close(wait, kind.setAside ?? WAIT.setAside());
      return this.#task.drop();
    }
    if (answer.by) this.#task.markActive(answer.by.id);
    const refused = answer.by !== undefined && !(await this.starterIsAdmitted(answer.by));
    const isStale = answer.type === "lapse" && wasRestored(openStep(this.#session.history));
    const { footer, ends } = refused ? REFUSED : isStale ? STALE : kind.resolve(wait, answer, this.#session);
    this.#close(wait, footer, refused ? undefined : answer.by);
    if (!ends) return wait.kind === "restored" && !wait.begun ? this.#task.drop() : this.#task.resume();
    if (wait.kind !== "retry") return this.#endTask(ends);
    // Retry was refused, so the failure stands.
    this.#deps.posts.say({ text: this.#say(WAIT.taskEnded({ why: ends.why })) });
    this.#task.drop();
  }

  #endTask(ends: Required<Resolution>["ends"]): void {
    interrupt(this.#session, String(ends.why), { said: `(${ends.why})` });
    this.#deps.reply.report(this.#say(WAIT.taskEnded({ why: ends.why })));
    this.#task.end(ends.outcome);
  }

  /** Days may have passed since the task began. The person who answered was checked when they pressed or wrote. */
  async starterIsAdmitted(answerer?: Person): Promise<boolean> {
    const { task, access, place, platform } = this.#session.authority;
    if (!task.starter || task.starter.id === answerer?.id) return true;
    // When no person answered, a failed lookup must not end the task. The stored starter is then checked against the
    // current settings.
    const lookup = platform?.person?.(place, task.starter.id);
    return !refusalOf(access, (await (answerer ? lookup : lookup?.catch(() => undefined))) ?? task.starter, place);
  }

  /** Removes the card's buttons, adds the outcome as a footer, and deletes the wait. */
  #close(wait: StoredWait, footer: Text, by?: Person): void {
    const outcome = by ? WAIT.settledBy({ outcome: footer, name: shownName(by.name) }) : footer;
    if (wait.shown) this.#deps.posts.amend(wait, `→ ${this.#say(outcome)}`);
    this.#deps.work.stage({ type: "remove-wait", id: wait.id });
    if (this.#open?.id === wait.id) this.#open = undefined;
  }

  /** **Stop** is the same button as on a draft. */
  #buttonsOf(wait: string, { choices }: Card<Wait>): Button[] {
    return choices.map(({ choice, label, ...look }) => ({
      action: choice === STOP ? STOP : waitAction(wait, choice),
      label: clip(oneLine(this.#say(label)), LABEL_CHARS) || "…",
      ...look,
    }));
  }

  #say(text: Text): string {
    return this.#deps.thread.language.say(text);
  }
}

const STALE: Resolution = {
  footer: WAIT.closedByRestore(),
  ends: { outcome: "lapsed", why: WAIT.restoredSince() },
};

const REFUSED: Required<Resolution> = {
  footer: WAIT.closed(),
  ends: {
    outcome: "refused",
    why: WAIT.starterRefused(),
  },
};
