// Delivers a thread's outbox rows to the platform: one write at a time, in order, and each message once.

import { explain, explanation, hasCode, problemOf } from "../../lib/errors.ts";
import { randomId } from "../../lib/ids.ts";
import { inOrder } from "../../lib/in-order.ts";
import { sentences } from "../../lib/language.ts";
import { LIMITS, MINUTE } from "../../lib/limits.ts";
import { code } from "../../lib/text.ts";
import type { Host } from "../../port/host.ts";
import { type Platform, type Post, SendError } from "../../port/platform.ts";
import { readBytes } from "../../store/blobs.ts";
import type { Change } from "../../store/changes.ts";
import * as rows from "../../store/outbox.ts";
import type { Db } from "../../store/schema.ts";
import type { Content } from "../../store/shapes/message.ts";
import { loadParentPlace } from "../../store/subtasks.ts";
import { LeaseLost } from "../../store/threads.ts";
import { trustedTime } from "../clock.ts";
import type { TurnHealth } from "../health/turn.ts";
import { limitLargeFiles } from "../large-files.ts";
import type { Metrics } from "../metrics.ts";
import type { ThreadLease } from "../turn/lease.ts";
import type { Signals } from "../turn/signals.ts";
import { TASK } from "../turn/task-phrases.ts";
import type { Thread } from "../turn/thread.ts";
import type { UnitOfWork } from "../turn/unit-of-work.ts";
import { compose } from "./compose.ts";

const FIRST_RETRY_MS = 500;
const PARENT_RETRY_MS = 100;

/** The changes that record a message as delivered. `posted` is the platform's id for a new message. */
type MarkSent = (posted?: string) => Change[];

/** What the store knows of a message. A new draft has only its marker. */
type Known = Pick<rows.Outgoing, "marker" | "message" | "attempt" | "content">;

interface Dependencies {
  thread: Thread;
  lease: Pick<ThreadLease, "commit" | "assertHeld">;
  work: Pick<UnitOfWork, "stage" | "afterCommit">;
  signals: Pick<Signals, "stopSignal">;
  db: Db;
  platform: Platform;
  metrics: Metrics;
  health: Pick<TurnHealth, "posted" | "notPosted">;
  notify: Host["notify"];
}

/** The change that removes a message's file, once it is needed no more. */
const fileRemoval = ({ content }: rows.Outgoing): Change[] =>
  content?.file ? [{ type: "remove-blob", id: content.file.blob }] : [];

export class Outbox {
  /** The turn is ending, so the next turn sends any message that is added from now on. */
  finished = false;
  /** No message was pending at the last query. Whoever adds one starts a delivery, or asks for a new turn. */
  drained = false;
  readonly #deps: Dependencies;
  readonly #thread: Thread;
  /** Set while a message waits for another try. */
  #retryAt?: number;
  /** An attempt that was staged together with its message, and has not been made yet. */
  #untried?: rows.Attempt;
  readonly #inOrder = inOrder();

  constructor(deps: Dependencies) {
    this.#deps = deps;
    this.#thread = deps.thread;
  }

  /** Stages a message. The first also gets its attempt now, which saves a commit before it is posted. */
  stageNew(marker: string, content: Content): void {
    // A stop withdraws only messages that have no attempt.
    const attempt = this.#untried || content.stoppable ? undefined : this.#newAttempt(content, marker);
    this.#untried ??= attempt;
    this.#stage({ type: "put-message", marker, content, attempt });
  }

  stageEdit(marker: string, content: Content): void {
    this.#stage({ type: "put-message", marker, content });
  }

  stageDraftRemoval(marker: string): void {
    this.#stage({ type: "discard-draft", marker });
  }

  #stage(change: Change): void {
    this.#deps.work.stage(change);
    this.#deps.work.afterCommit(this.startDelivery);
  }

  /** Stages the removal of later parts and files that have not gone out. Resolves with whether there were any. */
  withdrawStoppable(): Promise<boolean> {
    this.#deps.work.stage({ type: "remove-stoppable" });
    return rows.hasStoppable(this.#deps.db, this.#thread.id);
  }

  /** Delivers in the background. A store fault is ignored here, since `finish` delivers again and meets it. */
  readonly startDelivery = (): void => void this.deliver().catch(() => {});

  /** Sends what is pending, up to a message that has to wait. Rejects only when the store does. */
  async deliver(): Promise<void> {
    if (!this.finished) await this.#inOrder(this.#thread.id, () => this.#drain());
  }

  /** The turn's last delivery. Resolves with when a later turn must try again. */
  async finish(): Promise<number | undefined> {
    this.finished = true;
    await this.#inOrder(this.#thread.id, async () => this.drained || this.#drain());
    return this.#retryAt;
  }

  async #drain(): Promise<void> {
    this.drained = false;
    while (!this.drained && (!this.#retryAt || this.#retryAt <= Date.now())) {
      this.#retryAt = undefined;
      const [message, next] = await rows.nextMessages(this.#deps.db, this.#thread.id);
      this.drained = !message;
      if (!message || (message.content?.stoppable && this.#deps.signals.stopSignal.aborted)) return;
      try {
        if (!(await this.#followParent())) return;
        const markSent: MarkSent = (posted) => [...fileRemoval(message), { type: "mark-sent", message, posted }];
        await limitLargeFiles(message.content?.file?.bytes ?? 0, () => this.#apply(message, message.content, markSent));
        if (message.content) this.#deps.health.posted();
        this.drained = !next;
      } catch (error) {
        await this.#handleFailure(message, error);
      }
    }
  }

  /**
   * A sub-task posts after its parent's messages, which may have to open the thread. Resolves with false while those
   * are pending.
   */
  async #followParent(): Promise<boolean> {
    const thread = this.#thread;
    if (!thread.parent) return true;
    const place = await loadParentPlace(this.#deps.db, thread.parent);
    if (place && !place.thread) throw new Error("The task that delegated this one has not opened its thread.");
    if (place) thread.place = { ...thread.place, thread: place.thread };
    else this.#retryAt = Date.now() + PARENT_RETRY_MS;
    return place !== undefined;
  }

  /** Shows a draft, unless final messages wait for a retry. Drafts are disposable, so a failure is only logged. */
  showDraft(marker: string, content: Content, isWanted: () => boolean): Promise<boolean> {
    return this.#inOrder(this.#thread.id, async () => {
      if (this.#retryAt || this.finished) return false;
      try {
        const known = await rows.getMessage(this.#deps.db, marker);
        // The final message may replace the draft during any await, and must not be overwritten afterwards.
        if (!known && isWanted()) await this.#deps.lease.commit([{ type: "add-draft", marker }]);
        if (isWanted()) await this.#apply(known ?? { marker }, content);
        return true;
      } catch (error) {
        this.#logFailure(error, "A draft could not be shown");
        return false;
      }
    });
  }

  /** Posts, edits or removes, whichever brings the message to `content`. A draft has no `markSent`, since it is never final. */
  async #apply(known: Known, content: Content | undefined, markSent?: MarkSent): Promise<void> {
    const { platform, lease } = this.#deps;
    const { marker, attempt } = known;
    if (this.#takeUntried(known) && content) {
      const post = await this.#loadPost(content);
      await lease.assertHeld();
      return this.#recordPosted(marker, await platform.post(this.#thread.place, post, marker), markSent);
    }
    const id = known.message ?? (await this.#search(known));
    if (!id && content) {
      // A platform may answer a repeated nonce with the first post, so other content takes another one.
      const nonce = !attempt ? marker : attempt.text === content.text ? attempt.nonce : randomId();
      return this.#post(marker, nonce, content, markSent);
    }
    if (!id) return markSent && lease.commit(markSent());

    await lease.assertHeld();
    try {
      if (!content) await platform.drafts?.remove(this.#thread.place, id);
      else if (!content.file) await platform.edit(this.#thread.place, id, await this.#loadPost(content), marker);
    } catch (error) {
      if (!hasCode(error, "message-gone")) throw error;
      // Someone deleted the message, so the final content is posted anew. The old nonce would return the deleted
      // message.
      if (content && markSent) return this.#post(marker, randomId(), content, markSent);
    }
    if (markSent) await lease.commit(markSent());
  }

  /** Whether the row holds this turn's untried attempt, for the same text. A draft's row has kept its own attempt. */
  #takeUntried({ marker, attempt, content }: Known): boolean {
    const untried = this.#untried;
    if (untried?.nonce !== marker) return false;
    this.#untried = undefined;
    return JSON.stringify(attempt) === JSON.stringify(untried) && content?.text === untried.text;
  }

  #newAttempt({ text, buttons, notify }: Content, nonce: string): rows.Attempt {
    // By the platform's clock, since `find` searches from this time on.
    return { text, buttons, notify, nonce, at: this.#deps.platform.now?.() ?? Date.now() };
  }

  async #post(marker: string, nonce: string, content: Content, markSent?: MarkSent): Promise<void> {
    const { platform, lease } = this.#deps;
    const post = await this.#loadPost(content);
    await lease.commit([{ type: "mark-attempt", marker, attempt: this.#newAttempt(content, nonce) }]);
    await this.#recordPosted(marker, await platform.post(this.#thread.place, post, nonce), markSent);
  }

  async #loadPost({ text, buttons, notify, plan, file }: Content): Promise<Post> {
    if (!file) return { text, buttons, ...(notify && { notify }), ...(plan && { plan }) };
    return { text, file: { name: file.name, data: await readBytes(this.#deps.db, this.#thread.id, file.blob) } };
  }

  /** Gives up on a message that was being sent each time that the turns before this one died. */
  async dropFatalMessage(): Promise<void> {
    const [message] = await rows.nextMessages(this.#deps.db, this.#thread.id);
    if (!message?.attempt || message.failures) return;
    await this.#markUndeliverable(message, "The bot went down each time that it sent this.");
  }

  /** Looks in the thread for a post that may have arrived, though the platform never said so. */
  async #search({ marker, attempt, content }: Known): Promise<string | undefined> {
    if (!attempt) return undefined;
    const { db, platform } = this.#deps;
    const post = await this.#loadPost({ ...attempt, file: content?.file });
    const found = (await platform.find?.(this.#thread.place, post, attempt.nonce, attempt.at)) ?? [];
    const others = await rows.knownMessages(db, found);
    const id = found.find((candidate) => !others.includes(candidate));
    if (id) await this.#recordPosted(marker, id);
    return id;
  }

  /** The first message of a thread that the bot opens also becomes that thread's place. */
  async #recordPosted(marker: string, id: string, markSent?: MarkSent): Promise<void> {
    const changes = markSent?.(id) ?? [{ type: "mark-posted", marker, posted: id }];
    if (this.#thread.place.thread) return this.#deps.lease.commit(changes);
    const place = { ...this.#thread.place, thread: id };
    await this.#deps.lease.commit([{ type: "set-place", place }, ...changes]);
    this.#thread.place = place;
  }

  async #handleFailure(message: rows.Outgoing, error: unknown): Promise<void> {
    if (error instanceof LeaseLost) throw error;
    const { platform, lease, notify } = this.#deps;
    const { marker, content } = message;
    this.#deps.health.notPosted(error, Boolean(content?.substitute));
    const refused = hasCode(error, "refused");
    if (refused && content && !content.substitute && !content.asker) {
      const what = content.file ? TASK.fileRefused({ file: code(content.file.name) }) : TASK.messageRefused();
      const [notice] = compose(platform, { text: this.#thread.language.say(sentences(what, explanation(error))) });
      const substitute = { text: notice?.text ?? "", buttons: content.buttons, substitute: true };
      this.#logFailure(error, "A message was refused");
      return this.#markUndeliverable(message, explain(error), { type: "put-message", marker, content: substitute });
    }
    const age = (trustedTime([platform]) ?? 0) - message.at;
    if (refused || hasCode(error, "place-gone") || age > LIMITS.deliveryMs) {
      this.#logFailure(error, "A message cannot be delivered");
      const { asker } = content ?? {};
      if (asker) await notify(asker.id, asker.place, sentences(TASK.undelivered(), explanation(error)));
      return this.#markUndeliverable(message, explain(error));
    }
    const backoff = Math.min(FIRST_RETRY_MS * 2 ** message.failures, MINUTE);
    this.#retryAt = Date.now() + ((error instanceof SendError && error.retryAfterMs) || backoff);
    this.#logFailure(error, "A message will be sent again");
    await lease.commit([{ type: "mark-failed", marker, problem: explain(error) }]);
  }

  #markUndeliverable(message: rows.Outgoing, problem: string, ...others: Change[]): Promise<void> {
    const { marker } = message;
    return this.#deps.lease.commit([
      ...fileRemoval(message),
      { type: "mark-undeliverable", marker, problem },
      ...others,
    ]);
  }

  #logFailure(error: unknown, message: string): void {
    const { metrics, platform } = this.#deps;
    if (error instanceof LeaseLost) return;
    metrics.platformError(platform.name, error instanceof SendError ? error.code : "uncertain");
    this.#thread.log.warn(problemOf(error), message);
  }
}
