// Turns the agent's events into messages: a draft while it works, and then a final message in the draft's place.

import type { LoopEvent } from "../../agent/loop.ts";
import type { Settings } from "../../config/settings.ts";
import { idFrom } from "../../lib/ids.ts";
import { LIMITS } from "../../lib/limits.ts";
import { COMMON } from "../../lib/phrases.ts";
import { clip } from "../../lib/text.ts";
import { type Platform, STOP } from "../../port/platform.ts";
import type { ReplyRecord } from "../../store/shapes/thread.ts";
import type { ThreadSession } from "../turn/session.ts";
import type { TaskState } from "../turn/task-state.ts";
import type { Thread } from "../turn/thread.ts";
import { compose } from "./compose.ts";
import { Draft, type DraftAllowance } from "./draft.ts";
import type { Style } from "./lines.ts";
import type { Outbox } from "./outbox.ts";
import type { Posts } from "./posts.ts";
import { type Block, delayLine, postOf, prose, render, reportOf, runningCalls } from "./report.ts";
import { closeFences } from "./split.ts";
import { peopleIn, tagOf } from "./tags.ts";

const DRAFT_CHARS = 100_000;

interface Dependencies {
  thread: Thread;
  task: Pick<TaskState, "takePeopleToNotify">;
  session: Pick<ThreadSession, "history" | "offset">;
  posts: Pick<Posts, "say" | "upload" | "uploadWholeAnswer">;
  outbox: Pick<Outbox, "showDraft" | "stageDraftRemoval">;
  platform: Platform;
  drafts: DraftAllowance;
  settings: Pick<Settings, "mentions" | "toolLines" | "channels">;
}

export class Reply {
  readonly #record: Pick<ReplyRecord, "from">;
  readonly #deps: Dependencies;
  readonly #draft?: Draft;
  /** The model's text so far, and each running call's progress. Only the draft shows them. */
  #streamed = "";
  readonly #progress = new Map<string, string>();
  /** Why the task has not begun, while it waits for tool servers. */
  #delays: string[] = [];

  constructor(record: Pick<ReplyRecord, "from">, deps: Dependencies) {
    const { platform, session, thread } = deps;
    // Entries before the session's offset were not loaded, so they cannot be reported.
    record.from = Math.max(record.from, session.offset);
    this.#record = record;
    this.#deps = deps;
    if (platform.drafts && !thread.parent) this.#draft = new Draft(() => this.#showDraft(), platform.drafts.intervalMs);
  }

  show(event: LoopEvent): void {
    this.#delays = event.type === "starting" ? event.problems : [];
    switch (event.type) {
      case "starting":
      case "warning":
        this.#draft?.changed();
        break;
      case "text":
        if (this.#streamed.length < LIMITS.answerChars) this.#streamed += event.text;
        this.#draft?.changed();
        break;
      case "retract":
      case "tool_start":
        this.#streamed = "";
        this.#draft?.changed();
        break;
      case "progress":
        this.#progress.set(event.id, event.text);
        this.#draft?.changed();
        break;
      case "reply":
        this.#streamed = "";
        if (event.unabridged && !this.#deps.thread.parent) this.#deps.posts.uploadWholeAnswer(event.unabridged);
        break;
      case "tool_end":
        for (const file of event.ran?.files ?? []) this.#deps.posts.upload(file, { stoppable: true });
        this.#progress.delete(event.id);
        this.#draft?.changed();
        break;
      case "withdrawn":
        this.report(event.note);
        break;
      case "answered":
        this.#publishAnswer("");
        break;
      case "compacted":
        this.report();
        break;
      case "done":
        if (event.silent) this.#publish([]);
        else this.#publishAnswer(event.summary);
        break;
      case "waiting":
        // A pause is reported with its card, which may be held back.
        if (event.wait.type === "paused") break;
        // The question has a card of its own, and models often say it in their text as well.
        this.#publish(this.#unreported(event.wait.type === "question" ? event.wait.question : undefined));
    }
  }

  /** The text of a reply that was cut off, which is in no history. */
  takeStreamed(): string {
    const text = closeFences(clip(this.#streamed, LIMITS.answerChars / 2));
    this.#streamed = "";
    return text;
  }

  /** Posts what the model said and did since the last report, and then these paragraphs. */
  report(...closing: string[]): void {
    this.#publish([...this.#unreported(), ...closing.map(prose)]);
  }

  endDraft(): void {
    this.#draft?.end();
  }

  /** What no final message has reported yet, without a paragraph that is about to be posted separately. */
  #unreported(repeated?: string): Block[] {
    const blocks = reportOf(this.#deps.session.history, this.#record.from - this.#deps.session.offset, this.#style);
    return blocks.filter(({ markdown }) => markdown.trim() !== repeated);
  }

  #publishAnswer(summary: string): void {
    const blocks = [...this.#unreported(summary), prose(summary)];
    const last = this.#deps.session.history.findLast((entry) => entry.kind === "reply");
    // After an aside, the answer has been posted already.
    if (!render(blocks) && !last?.aside) blocks.push(prose(this.#style.language.say(COMMON.done())));

    const answer = `${closeFences(last?.text ?? "")}\n\n${summary}`;
    const tagged = this.#deps.settings.mentions === "people" && !last?.aside ? peopleIn(answer) : [];
    const away = (render(blocks) ? this.#deps.task.takePeopleToNotify() : []).filter((id) => !tagged.includes(id));
    // In a DM, any new message notifies.
    const tags = this.#deps.thread.place.direct ? [] : away.map((id) => prose(tagOf(id)));
    this.#publish([...tags, ...blocks], { notify: [...away, ...tagged], isAnswer: true });
  }

  /** Replaces the draft, if there is one, by a final message. A sub-task's text is for its parent alone. */
  #publish(blocks: Block[], marks?: { notify: string[]; isAnswer: true }): void {
    const end = this.#deps.session.offset + this.#deps.session.history.length;
    if (end === this.#record.from) return;
    const shown = this.#deps.thread.parent ? blocks.filter(({ urgent }) => urgent) : blocks;
    const [marker, post] = [this.#draftMarker, postOf(shown, this.#style.language)];
    this.#draft?.end();
    const { from } = this.#record;
    this.#record.from = end;
    if (post.text) this.#deps.posts.say({ ...post, ...marks, reports: [from, end] }, marker);
    else this.#deps.outbox.stageDraftRemoval(marker);
  }

  get #style(): Style {
    const { thread, settings } = this.#deps;
    const toolLines = settings.channels[thread.place.channel]?.toolLines ?? settings.toolLines;
    return { toolLines, language: thread.language };
  }

  /** Derived from stored values, so that a turn which takes over finds the previous turn's draft. */
  get #draftMarker(): string {
    return idFrom(this.#deps.thread.id, this.#deps.thread.createdAt, this.#record.from);
  }

  async #showDraft(): Promise<boolean> {
    // A thread that the bot would have to open stays unopened until there is something to say.
    if (!this.#deps.thread.place.thread || !this.#deps.drafts.take()) return false;
    const style = this.#style;
    const running = runningCalls(this.#deps.session.history, this.#progress, style);
    const blocks = [...this.#unreported(), ...running, ...this.#delays.map(delayLine), prose(this.#streamed)];
    const { text, plan } = postOf(blocks, style.language);
    const buttons = [{ action: STOP, label: style.language.say(COMMON.stop()) }];
    // A draft is one message, so a long text shows only its last part.
    const post = text.length > DRAFT_CHARS ? { text: text.slice(-DRAFT_CHARS) } : { text: text || "…", plan };
    const content = compose(this.#deps.platform, { ...post, buttons }).at(-1);
    const marker = this.#draftMarker;
    return content !== undefined && this.#deps.outbox.showDraft(marker, content, () => marker === this.#draftMarker);
  }
}
