// A turn's side of every wait: post its card, and act on its answer. Buttons are answered in `inbox/clicks.ts`.
import { EventEmitter, once } from "node:events";
import { interrupt } from "../../agent/calls.ts";
import type { Elicitation, ElicitationAnswer } from "../../agent/form.ts";
import { type MessageEntry, named } from "../../agent/history.ts";
import type { Wait as AgentWait } from "../../agent/loop.ts";
import type { Person } from "../../agent/scope.ts";
import type { Tool } from "../../agent/tool.ts";
import { randomId } from "../../lib/ids.ts";
import { LIMITS } from "../../lib/limits.ts";
import { clip, code, oneLine, shownName } from "../../lib/text.ts";
import { removeInput, type Unread } from "../../store/inbox.ts";
import type { Change, Db } from "../../store/schema.ts";
import type { Answer, FormAnswer, Wait } from "../../store/shapes/wait.ts";
import { readRequest } from "../../store/tasks.ts";
import { addWait, getWait, removeWait, type StoredWait, settleWait, updateWait, waitsOf } from "../../store/waits.ts";
import { refusalOf } from "../access.ts";
import { isWork, wordOf } from "../inbox/input.ts";
import type { Reply } from "../reply/reply.ts";
import { tagOf } from "../reply/tags.ts";
import type { ThreadSession } from "../turn/session.ts";
import type { Thread } from "../turn/thread.ts";
import { approvalCard } from "./approval-card.ts";
import { formCard, toElicitationAnswer } from "./form.ts";
import { kindOf, waitAction } from "./index.ts";
import type { Authority, AuthorityOf, Card, Resolution } from "./kind.ts";
import { errorCard, limitCard } from "./pause.ts";
import { questionCard } from "./question.ts";
import { signInCard } from "./sign-in.ts";

const LABEL_CHARS = 75;

type Reason = AgentWait | { type: "error"; message: string };

interface Dependencies {
  db: Db;
  authorityOf: AuthorityOf;
}

export class Waits {
  readonly #thread: Thread;
  readonly #session: ThreadSession;
  readonly #reply: Reply;
  readonly #deps: Dependencies;
  readonly #polls = new EventEmitter().setMaxListeners(0);
  /** The wait that holds the task, once this turn has posted or read it. */
  #open?: StoredWait;

  constructor(thread: Thread, session: ThreadSession, reply: Reply, deps: Dependencies) {
    this.#thread = thread;
    this.#session = session;
    this.#reply = reply;
    this.#deps = deps;
  }

  /** For the platform's status indicator. After an error nobody has been asked anything. */
  get status(): "waiting" | "idle" {
    return this.#thread.state.status === "waiting" && this.#open?.kind !== "retry" ? "waiting" : "idle";
  }

  /** When the open wait needs a turn, though nobody has answered. */
  get dueAt(): number | undefined {
    return this.#open?.kind === "approval" ? (this.#open.reminder?.at ?? this.#open.lapsesAt) : undefined;
  }

  /** Stages the card, and makes the task wait for its answer. */
  async hold(reason: Reason): Promise<void> {
    this.#open = this.#post(await this.#cardFor(reason));
    this.#thread.hold(this.#open.id, reason.type);
  }

  async #cardFor(reason: Reason): Promise<Card<Wait>> {
    switch (reason.type) {
      case "question":
        return questionCard(reason.question, reason.options);
      case "approval":
        return approvalCard(reason, reason.later, this.#session, this.#authority, await this.#trigger());
      case "sign-in":
        return signInCard(reason.server, reason.shared, this.#authority);
      case "limit":
        return limitCard(this.#session.state.steps);
      case "error":
        return errorCard(reason.message);
    }
  }

  /** From the store, which knows each entry's task and keeps what a summary has replaced. */
  async #trigger(): Promise<MessageEntry | undefined> {
    const { task } = this.#thread;
    if (!task?.source) return undefined;
    await this.#thread.save();
    return readRequest(this.#deps.db, task.id);
  }

  /** Stages a waiting task's next move, and resolves with false if there is none. `read` puts input in the history. */
  async resume(inputs: Unread[], read: (inputs: Unread[]) => Promise<void>): Promise<boolean> {
    const wait = await this.#readOpen();
    if (!wait) return false;
    const kind = kindOf(wait);
    const next = inputs.find((input) => isWork(input) && (input.kind === "message" || kind.setAside));
    if (wait.answer) await this.#act(wait, wait.answer);
    else if (wait.kind === "approval" && wait.lapsesAt <= Date.now()) await this.#settle(wait, { type: "lapse" });
    else if (wait.kind === "approval" && wait.reminder && wait.reminder.at <= Date.now()) this.#remind(wait);
    else if (!next) return false;
    else if (next.kind !== "message" || !kind.hear) await this.#settle(wait, { type: "set-aside" });
    else {
      const heard = await kind.hear(wait, wordOf(next.message), next.message.author, this.#authority);
      const consume: Change = async (trx) => heard?.consumed && removeInput(trx, next.id);
      if (heard?.answer) await this.#settle(wait, heard.answer, consume);
      else if (heard?.consumed) this.#thread.take(next.id);
      if (!heard) await read(inputs.filter(({ id, kind }) => kind === "message" && id <= next.id));
      const note = heard ? heard.note : `I am waiting for ${kind.waitsFor}, and will read your message after that.`;
      if (note) this.#reply.say({ text: note });
    }
    return true;
  }

  /** Closes the open card without an answer. */
  async cancel(footer: string, by?: Person): Promise<void> {
    const wait = await this.#readOpen();
    if (wait) this.#close(wait, footer, by);
  }

  /** Asks a running tool's question, and holds the turn until it is answered. */
  async elicit(tool: Tool, request: Elicitation, callEnded: AbortSignal): Promise<ElicitationAnswer> {
    if (callEnded.aborted) return { action: "cancel" };
    const wait = this.#post(formCard(tool.id, request, this.#thread.task?.starter));
    await this.#thread.save();
    const stored = async (): Promise<Answer | undefined> => (await getWait(this.#deps.db, wait.id))?.answer;
    const deadline = Date.now() + LIMITS.formMs;
    while (!callEnded.aborted && Date.now() < deadline && !(await stored())) {
      await once(this.#polls, "poll", { signal: callEnded }).catch(() => {});
    }
    const cancelled: FormAnswer = { type: "cancel" };
    await this.#settle(wait, cancelled);
    const answer = ((await stored()) ?? cancelled) as FormAnswer;
    this.#close(wait, kindOf(wait).resolve(wait, answer, this.#session).footer, answer.by);
    await this.#thread.save();
    return toElicitationAnswer(answer);
  }

  /** An open form may have been answered. */
  poll(): void {
    this.#polls.emit("poll");
  }

  /** A form does not outlive the process of its call. */
  async closeForms(): Promise<void> {
    const forms = (await waitsOf(this.#deps.db, this.#thread.id)).filter(({ kind }) => kind === "form");
    for (const form of forms) this.#close(form, "No longer open");
    if (forms.length) await this.#thread.save();
  }

  get #authority(): Authority {
    const { place, task } = this.#thread;
    if (!task) throw new Error("An idle thread has no waits.");
    return this.#deps.authorityOf(place, task);
  }

  async #readOpen(): Promise<StoredWait | undefined> {
    const { state } = this.#thread;
    this.#open = state.status === "waiting" ? await getWait(this.#deps.db, state.wait) : undefined;
    return this.#open;
  }

  #post(card: Card<Wait>): StoredWait {
    const id = randomId();
    const buttons = card.choices.map(({ choice, label, ...look }) => ({
      action: waitAction(id, choice),
      label: clip(oneLine(label), LABEL_CHARS) || "…",
      ...look,
    }));
    this.#reply.report();
    if (card.file) this.#reply.upload(card.file);
    const away = card.notify?.length || this.#thread.place.direct ? [] : this.#thread.takeAbsentee();
    const text = [...away.map(tagOf), card.text].join("\n\n");
    const posted = this.#reply.say({ text, buttons, notify: [...away, ...(card.notify ?? [])] });
    const wait = { ...card.wait, ...posted, named: card.names && [named(card.names)] };
    const starter = this.#thread.task?.starter?.id;
    this.#thread.stage((trx) => addWait(trx, id, this.#thread.id, wait, starter));
    if (card.private) this.#reply.sayPrivately(card.private.to, card.private.text);
    return { ...wait, id, thread: this.#thread.id };
  }

  #remind({ reminder, ...wait }: StoredWait & { kind: "approval" }): void {
    const { notify = [] } = reminder ?? {};
    const text = [...notify.map(tagOf), `The approval of ${code(wait.tool.id)} above has been open for a day.`].join(
      " ",
    );
    this.#reply.say({ text, notify });
    this.#thread.stage((trx) => updateWait(trx, wait));
  }

  /** Stores an answer unless a click came first. The next move acts on whichever won. */
  #settle(wait: StoredWait, answer: Answer, also?: Change): Promise<void> {
    return this.#thread.write((trx) => settleWait(trx, wait.id, answer).then(() => also?.(trx)));
  }

  async #act(wait: StoredWait, answer: Answer): Promise<void> {
    const kind = kindOf(wait);
    if (answer.type === "set-aside") {
      this.#close(wait, kind.setAside ?? "Set aside");
      return this.#thread.drop();
    }
    if (answer.by) this.#thread.saw(answer.by.id);
    const refused = answer.by !== undefined && !(await this.#starterIsAdmitted(answer.by));
    const { footer, ends } = refused ? REFUSED : kind.resolve(wait, answer, this.#session);
    this.#close(wait, footer, refused ? undefined : answer.by);
    if (!ends) return this.#thread.resume();
    interrupt(this.#session, ends.why, { said: `(${ends.why})` });
    this.#reply.report(`The task has ended: ${ends.why}`);
    this.#thread.end(ends.outcome);
  }

  /** Days may have passed since the task began. Whoever answered was checked as they did. */
  async #starterIsAdmitted(answerer: Person): Promise<boolean> {
    const { task, access, place, platform } = this.#authority;
    if (!task.starter || task.starter.id === answerer.id) return true;
    return !refusalOf(access, (await platform?.person?.(place, task.starter.id)) ?? task.starter, place);
  }

  /** The card loses its buttons, and says what became of it. */
  #close(wait: StoredWait, footer: string, by?: Person): void {
    this.#reply.amend(wait, `→ ${footer}${by ? ` by ${shownName(by.name)}` : ""}`);
    this.#thread.stage((trx) => removeWait(trx, wait.id));
    if (this.#open?.id === wait.id) this.#open = undefined;
  }
}

const REFUSED: Resolution = {
  footer: "Closed",
  ends: {
    outcome: "refused",
    why: "the person who started it no longer has access. Ask again for whatever is still open.",
  },
};
