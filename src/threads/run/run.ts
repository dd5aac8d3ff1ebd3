import type { Entry } from "../../agent/history.ts";
import type { Scope } from "../../agent/toolbox.ts";
import type { Place, Post } from "../../bot/chat.ts";
import { type Platform, STOP } from "../../bot/platform.ts";
import { compose } from "../../bot/reply/compose.ts";
import { Courier } from "../../bot/reply/courier.ts";
import { type DraftAllowance, LiveMessage } from "../../bot/reply/live.ts";
import { joinBlocks, reportOf, runningLines } from "../../bot/reply/report.ts";
import { appendEntry, saveText } from "../../store/history.ts";
import { discardDraft, putMessage } from "../../store/outbox.ts";
import type { Content, ThreadState } from "../../store/records.ts";
import type { Change } from "../../store/schema.ts";
import { type StoredThread, withLease } from "../../store/threads.ts";
import { idFrom, randomId } from "../../util/ids.ts";
import type { Log } from "../../util/log.ts";
import { type Bot, platformOf } from "../bot.ts";
import { excerptChars, pageOf } from "../builtins/read-more.ts";
import { type Rules, rulesAt } from "../rules/channel.ts";
import { Signals } from "./signals.ts";

/** One turn at a thread. Changes are staged without awaiting, and `save` commits them together. */
export class Run {
  readonly bot: Bot;
  readonly thread: StoredThread;
  readonly state: ThreadState;
  /** From `state.historyFrom` on. */
  readonly history: Entry[];
  readonly platform: Platform;
  readonly rules: Rules;
  readonly courier: Courier;
  readonly live: LiveMessage;
  readonly signals = new Signals();
  /** The reply so far, and each running call's progress. Neither is stored. */
  streamed = "";
  readonly progress = new Map<string, string>();
  #staged: Change[] = [];
  #saved: Promise<void> = Promise.resolve();
  #hasMail = false;

  constructor(bot: Bot, thread: StoredThread, history: Entry[], allowance: DraftAllowance) {
    this.bot = bot;
    this.thread = thread;
    this.state = thread.state;
    this.history = history;
    this.platform = platformOf(bot, thread.place.platform);
    this.rules = rulesAt(bot.settings, thread.place);
    this.courier = new Courier(
      { db: bot.db, metrics: bot.metrics, platform: this.platform, log: () => this.log },
      thread,
    );
    this.live = new LiveMessage(() => this.#showDraft(allowance), this.platform.limits.editIntervalMs);
  }

  get place(): Place {
    return this.thread.place;
  }

  get log(): Log {
    return this.bot.log.child({ thread: this.thread.id, task: this.state.task?.id });
  }

  get scope(): Scope {
    const { task, tainted = false } = this.state;
    const steered = task?.speakers.some((id) => id !== task.starter?.id);
    return {
      thread: this.thread.id,
      place: this.place,
      person: task?.starter,
      unattended: !!task?.source,
      tainted,
      steered,
    };
  }

  stage(change: Change): void {
    this.#staged.push(change);
  }

  append(...entries: Entry[]): void {
    const { task } = this.state;
    for (const entry of entries) {
      const seq = this.state.historyFrom + this.history.push(entry) - 1;
      this.stage((trx) => appendEntry(trx, this.thread.id, seq, entry, task));
    }
  }

  /** The model sees no more of the first entries. The store keeps them. */
  forget(entries: number): void {
    this.history.splice(0, entries);
    this.state.historyFrom += entries;
  }

  /** As much of a text as the model should see at once. The whole is kept for `read_more`. */
  excerpt(text: string): string {
    if (text.length <= excerptChars(this.rules)) return text;
    const id = randomId().slice(0, 8);
    this.stage((trx) => saveText(trx, this.thread.id, id, text));
    return pageOf(text, id, 0, excerptChars(this.rules));
  }

  /** Queues a post, and returns its last message. With `marker`, its first takes the place of that one. */
  say(post: Post, marker = randomId()): { marker: string; shown: string } {
    const { heading } = this.state;
    this.state.heading = undefined;
    if (heading && post.file) this.say({ text: heading });
    const contents = compose(this.platform, heading ? { ...post, text: `${heading}\n\n${post.text}` } : post);
    const messages = contents.map((content, n) => ({ content, marker: n ? randomId() : marker }));
    for (const message of messages) this.put(message.marker, message.content);
    return { marker: messages.at(-1)?.marker ?? marker, shown: contents.at(-1)?.text ?? "" };
  }

  put(marker: string, content: Content): void {
    this.stage((trx) => putMessage(trx, this.thread.id, marker, content));
    this.#hasMail = true;
  }

  /** What the model said and did since the last report. */
  get unreported(): string[] {
    return reportOf(this.history, this.state.reportFrom - this.state.historyFrom);
  }

  /** Replaces the live message, if there is one, by a final one. */
  report(blocks = this.unreported): void {
    const end = this.state.historyFrom + this.history.length;
    const text = joinBlocks(blocks);
    if (end === this.state.reportFrom) return;
    const marker = this.#liveMarker;
    this.live.end();
    this.state.reportFrom = end;
    if (text) this.say({ text }, marker);
    else this.stage((trx) => discardDraft(trx, marker));
    this.#hasMail = true;
  }

  /** Once a save has failed, so does every later one: what is in memory is then ahead of the store. */
  save(): Promise<void> {
    const [changes, state, hasMail] = [this.#staged.splice(0), JSON.stringify(this.state), this.#hasMail];
    this.#hasMail = false;
    const write: Change = async (trx) => {
      for (const change of changes) await change(trx);
    };
    this.#saved = this.#saved.then(async () => {
      await withLease(this.bot.db, this.thread, write, state);
      if (hasMail) this.deliver();
    });
    return this.#saved;
  }

  /** Sends what the outbox holds, beside the work. */
  deliver(): void {
    // The run delivers once more as it ends, and meets any fault of the store there.
    this.courier.deliver().catch(() => {});
  }

  /** Follows from what is stored, so that a run which takes over finds the live message of the one before. */
  get #liveMarker(): string {
    return idFrom(this.thread.id, this.thread.createdAt, this.state.reportFrom);
  }

  async #showDraft(allowance: DraftAllowance): Promise<boolean> {
    // A thread that the bot would have to open stays unopened until there is something to say.
    if (!this.place.thread || !allowance.take()) return false;
    const text = joinBlocks([...this.unreported, ...runningLines(this.history, this.progress), this.streamed]) || "…";
    const draft = compose(this.platform, { text, buttons: [{ action: STOP, label: "Stop" }] }).at(-1);
    const marker = this.#liveMarker;
    return draft !== undefined && this.courier.draft(marker, draft, () => marker === this.#liveMarker);
  }
}
