// Turns the agent's events into messages: a draft while it works, and then a final message in the draft's place.

import type { LoopEvent } from "../../agent/loop.ts";
import type { Person } from "../../agent/scope.ts";
import type { FileData } from "../../agent/tool.ts";
import type { Settings } from "../../config/settings.ts";
import { problemOf } from "../../lib/errors.ts";
import { idFrom, randomId } from "../../lib/ids.ts";
import { LIMITS } from "../../lib/limits.ts";
import { clip, head, literal } from "../../lib/text.ts";
import { earliest, letOthersRun } from "../../lib/time.ts";
import type { Host } from "../../port/host.ts";
import { type Platform, STOP } from "../../port/platform.ts";
import { discardDraft, hasStoppable, putMessage, removeStoppable } from "../../store/outbox.ts";
import type { Change, Db } from "../../store/schema.ts";
import type { Content, Posted } from "../../store/shapes/message.ts";
import type { ReplyRecord } from "../../store/shapes/thread.ts";
import type { Metrics } from "../metrics.ts";
import type { ThreadSession } from "../turn/session.ts";
import type { Thread } from "../turn/thread.ts";
import { Draft, type DraftAllowance } from "./draft.ts";
import { compose, format, Outbox, type TextPost } from "./outbox.ts";
import { type Block, delayLine, prose, render, reportOf, runningCalls } from "./report.ts";
import { closeFences } from "./split.ts";
import { Status } from "./status.ts";
import { peopleIn, tagOf } from "./tags.ts";

const DRAFT_CHARS = 100_000;
const START_CHARS = 1500;

interface Dependencies {
  db: Db;
  platform: Platform;
  drafts: DraftAllowance;
  metrics: Metrics;
  notify: Host["notify"];
  settings: Pick<Settings, "mentions">;
  isStopped(): boolean;
}

/** Final messages are staged with the thread, so each is committed together with the change that it reports. */
export class Reply {
  readonly #thread: Thread;
  readonly #session: Pick<ThreadSession, "history" | "offset">;
  readonly #record: ReplyRecord;
  readonly #db: Db;
  readonly #platform: Platform;
  readonly #settings: Dependencies["settings"];
  readonly #outbox: Outbox;
  readonly #status: Status;
  readonly #draft?: Draft;
  /** The model's text so far, and each running call's progress. Only the draft shows them. */
  #streamed = "";
  /** Why the task has not begun, while it waits for tool servers. */
  #delays: string[] = [];
  readonly #progress = new Map<string, string>();

  constructor(thread: Thread, session: Pick<ThreadSession, "history" | "offset">, deps: Dependencies) {
    const { platform, drafts } = deps;
    this.#thread = thread;
    this.#session = session;
    this.#record = thread.stored.reply;
    this.#db = deps.db;
    this.#platform = platform;
    this.#settings = deps.settings;
    this.#outbox = new Outbox(thread, deps);
    this.#status = new Status(thread, platform);
    this.#draft = platform.drafts && new Draft(() => this.#showDraft(drafts), platform.drafts.intervalMs);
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
      case "reply":
        this.#streamed = "";
        break;
      case "tool_end":
        for (const file of event.ran?.files ?? []) this.upload(file, { stoppable: true });
        this.#progress.delete(event.id);
        this.#draft?.changed();
        break;
      case "withdrawn":
        this.report(event.note);
        break;
      case "answered":
        this.#answer("");
        break;
      case "compacted":
        this.report();
        break;
      case "done":
        if (event.silent) this.#publish([]);
        else this.#answer(event.summary);
        break;
      case "waiting":
        // The question has a card of its own, and models often say it in their text as well.
        this.#publish(this.#unreported(event.wait.type === "question" ? event.wait.question : undefined));
    }
  }

  showProgress(callId: string, text: string): void {
    this.#progress.set(callId, text);
    this.#draft?.changed();
  }

  showWorking(): void {
    this.#status.showWorking();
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

  /** Stages a post, and returns its last message. Its first takes the place of the `draft` with that marker. */
  say({ text, ...post }: TextPost, draft?: string): Posted {
    const heading = this.#takeHeading();
    const body = this.#shorten(text);
    const parts = compose(this.#platform, { ...post, text: heading ? `${heading}\n\n${body}` : body });
    // An edit notifies nobody, so such a message is a new one.
    const marker = (!post.notify?.length && draft) || randomId();
    if (draft && marker !== draft) this.#stage((trx) => discardDraft(trx, draft));
    const markers = parts.map((_, n) => (n ? randomId() : marker));
    for (const [n, part] of parts.entries()) {
      this.#put(markers[n] ?? marker, { ...part, ...(n > 0 && !post.buttons && { stoppable: true }) });
    }
    return { marker: markers.at(-1) ?? marker, shown: parts.at(-1)?.text ?? "", notify: parts.at(-1)?.notify };
  }

  upload({ name, data }: FileData, { stoppable }: Pick<Content, "stoppable"> = {}): void {
    const heading = this.#takeHeading();
    if (heading) this.say({ text: heading });
    const blob = `file-${randomId()}`;
    this.#thread.stageBlob(blob, data);
    this.#put(randomId(), { text: "", file: { name, blob, bytes: data.length }, stoppable });
  }

  /** Text that would fill a hundred messages is uploaded, and only its start is returned. */
  #shorten(text: string): string {
    if (text.length <= LIMITS.answerChars) return text;
    this.upload({ name: "answer.md", data: Buffer.from(text) }, { stoppable: true });
    return `${closeFences(head(text, START_CHARS))}\n\n… This is too long to post. All of it is in \`answer.md\`.`;
  }

  /** The same for what a model streamed, where joining its pieces takes as long again. */
  async shortenAnswer(text: string): Promise<string> {
    if (text.length <= LIMITS.answerChars) return text;
    const whole = text.toWellFormed();
    await letOthersRun();
    return this.#shorten(whole);
  }

  /** Stages the removal of later parts and files that have not gone out. Resolves with whether there were any. */
  async takeBackUnsent(): Promise<boolean> {
    const { id } = this.#thread;
    this.#thread.stage((trx) => removeStoppable(trx, id));
    return hasStoppable(this.#db, id);
  }

  dropFatal(): Promise<void> {
    return this.#outbox.dropFatal();
  }

  /** Stages an edit that takes a message's buttons away, and adds a line. */
  amend({ marker, shown, notify }: Posted, footer: string): void {
    this.#put(marker, { text: `${shown}\n\n${format(this.#platform, footer)}`, notify });
  }

  /** Commits posts with a change of their own, beside a task that may be in the middle of a step. */
  async sayNow(posts: TextPost[], change: Change): Promise<void> {
    const contents = posts.flatMap((post) => compose(this.#platform, post));
    await this.#thread.write(async (trx) => {
      for (const content of contents) await putMessage(trx, this.#thread.id, randomId(), content);
      await change(trx);
    });
    this.deliver();
  }

  /** Follows what is staged now. It may not arrive, so there must be another way to get it. */
  sayPrivately(person: Person, text: () => Promise<string>): void {
    const send = async (): Promise<void> => {
      await this.#outbox.deliver();
      await this.#platform.sendPrivate?.(this.#thread.place, person.id, await text());
    };
    const warn = (error: unknown): void => this.#thread.log.warn(problemOf(error), "A private note was not delivered");
    this.#thread.afterSave(() => void send().catch(warn));
  }

  /** Sends what the outbox holds, beside the work. */
  deliver(): void {
    // `finish` delivers once more, and meets any fault of the store there.
    this.#outbox.deliver().catch(() => {});
  }

  get delivered(): boolean {
    return this.#outbox.drained;
  }

  get finished(): boolean {
    return this.#outbox.finished;
  }

  /** The turn's last delivery. Resolves with when a later turn must try again, if anything is left over. */
  async finish(status: "waiting" | "idle"): Promise<number | undefined> {
    return earliest(await this.#outbox.finish(), await this.#status.clear(status));
  }

  close(handedOver: boolean): void {
    this.#draft?.end();
    if (handedOver) this.#platform.status?.release?.(this.#thread.place);
  }

  /** What no final message has said yet, less a paragraph that is about to be said again. */
  #unreported(repeated?: string): Block[] {
    const blocks = reportOf(this.#session.history, this.#record.from - this.#session.offset);
    return blocks.filter(({ markdown }) => markdown.trim() !== repeated);
  }

  #takeHeading(): string | undefined {
    const { title } = this.#record;
    this.#record.title = undefined;
    return title && `**${literal(title)}**`;
  }

  #answer(summary: string): void {
    const blocks = [...this.#unreported(summary), prose(summary)];
    const last = this.#session.history.findLast((entry) => entry.kind === "reply");
    // After an aside, the answer has been posted already.
    if (!render(blocks) && !last?.aside) blocks.push(prose("Done."));

    const answer = `${closeFences(last?.text ?? "")}\n\n${summary}`;
    const tagged = this.#settings.mentions === "people" && !last?.aside ? peopleIn(answer) : [];
    const away = (render(blocks) ? this.#thread.takeAbsentee() : []).filter((id) => !tagged.includes(id));
    // In a DM, any new message notifies.
    const tags = this.#thread.place.direct ? [] : away.map((id) => prose(tagOf(id)));
    this.#publish([...tags, ...blocks], [...away, ...tagged]);
  }

  /** Replaces the draft, if there is one, by a final message. */
  #publish(blocks: Block[], notify?: string[]): void {
    const end = this.#session.offset + this.#session.history.length;
    if (end === this.#record.from) return;
    const [marker, text] = [this.#draftMarker, render(blocks)];
    this.#draft?.end();
    this.#record.from = end;
    if (text) this.say({ text, notify }, marker);
    else this.#stage((trx) => discardDraft(trx, marker));
  }

  #put(marker: string, content: Content): void {
    this.#stage((trx) => putMessage(trx, this.#thread.id, marker, content));
  }

  #stage(change: Change): void {
    this.#thread.stage(change);
    this.#thread.afterSave(this.#deliverSoon);
  }

  readonly #deliverSoon = (): void => this.deliver();

  /** Follows from what is stored, so that a turn which takes over finds the draft of the one before. */
  get #draftMarker(): string {
    return idFrom(this.#thread.id, this.#thread.stored.createdAt, this.#record.from);
  }

  async #showDraft(allowance: DraftAllowance): Promise<boolean> {
    // A thread that the bot would have to open stays unopened until there is something to say.
    if (!this.#thread.place.thread || !allowance.take()) return false;
    const running = runningCalls(this.#session.history, this.#progress);
    const blocks = [...this.#unreported(), ...running, ...this.#delays.map(delayLine), prose(this.#streamed)];
    // Only the last message of it is shown.
    const text = render(blocks).slice(-DRAFT_CHARS) || "…";
    const content = compose(this.#platform, { text, buttons: [{ action: STOP, label: "Stop" }] }).at(-1);
    const marker = this.#draftMarker;
    return content !== undefined && this.#outbox.draft(marker, content, () => marker === this.#draftMarker);
  }
}
