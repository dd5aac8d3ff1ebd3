// The last stop: makes a thread look as its rows in the outbox say, one write at a time, and each message once.

import { explain, hasCode, problemOf } from "../../lib/errors.ts";
import { randomId } from "../../lib/ids.ts";
import { inOrder } from "../../lib/in-order.ts";
import { LIMITS, MINUTE } from "../../lib/limits.ts";
import { code } from "../../lib/text.ts";
import type { Host } from "../../port/host.ts";
import { type Platform, type Post, SendError } from "../../port/platform.ts";
import { readBytes } from "../../store/blobs.ts";
import * as rows from "../../store/outbox.ts";
import type { Change, Db } from "../../store/schema.ts";
import type { Content } from "../../store/shapes/message.ts";
import { LeaseLost } from "../../store/threads.ts";
import { trustedTime } from "../clock.ts";
import { holdingFile } from "../large-files.ts";
import type { Metrics } from "../metrics.ts";
import type { Thread } from "../turn/thread.ts";
import { split } from "./split.ts";
import { tagsIn } from "./tags.ts";

/** Kept free in a message with buttons, for the line that says who settled it. */
const FOOTER_CHARS = 300;
const FIRST_RETRY_MS = 500;

export type TextPost = Omit<Post, "file">;

export type Notice = TextPost & Pick<Content, "asker">;

export const format = (platform: Platform, markdown: string): string => platform.format?.(markdown) ?? markdown;

/** A post as the messages that carry it. Buttons go on the last, and each person is notified by the first that tags them. */
export function compose(platform: Platform, { text, buttons, notify }: TextPost): TextPost[] {
  const parts = split(format(platform, text.toWellFormed()), platform.messageChars - (buttons ? FOOTER_CHARS : 0));
  const left = new Set(notify);
  return parts.map((part, n) => {
    const tagged = left.size ? tagsIn(part).filter((id) => left.delete(id)) : [];
    return {
      text: part,
      ...(n === parts.length - 1 && buttons && { buttons }),
      ...(tagged.length && { notify: tagged }),
    };
  });
}

/** Puts a post into a thread's outbox from outside a turn. */
export async function queuePost(trx: Db, platform: Platform, thread: string, post: Notice): Promise<void> {
  for (const content of compose(platform, post)) {
    await rows.putMessage(trx, thread, randomId(), { ...content, asker: post.asker });
  }
}

/** Records that a message is as it should be. `posted` is the id of a new one. */
type MarkSent = (posted?: string) => Change;

type Known = Pick<rows.Outgoing, "marker" | "message" | "attempt" | "content">;

interface Dependencies {
  db: Db;
  platform: Platform;
  metrics: Metrics;
  notify: Host["notify"];
  /** A `stop` has come, which a turn has yet to act on. */
  isStopped(): boolean;
}

export class Outbox {
  /** The turn is ending, and the next one sends whatever comes now. */
  finished = false;
  /** Nothing was left at the last look. Whoever adds a message asks for a delivery, or for a new turn. */
  drained = false;
  readonly #deps: Dependencies;
  readonly #thread: Thread;
  /** Set while a message waits for another try. */
  #retryAt?: number;
  readonly #inOrder = inOrder();

  constructor(thread: Thread, deps: Dependencies) {
    this.#deps = deps;
    this.#thread = thread;
  }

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
      if (!message || (message.content?.stoppable && this.#deps.isStopped())) return;
      try {
        const markSent: MarkSent = (posted) => this.#finishing(message, (trx) => rows.markSent(trx, message, posted));
        await holdingFile(message.content?.file?.bytes ?? 0, () => this.#apply(message, message.content, markSent));
        this.drained = !next;
      } catch (error) {
        await this.#failed(message, error);
      }
    }
  }

  /** Shows a draft, unless final ones are waiting. Drafts are disposable, so a failure is only noted. */
  draft(marker: string, content: Content, isWanted: () => boolean): Promise<boolean> {
    return this.#inOrder(this.#thread.id, async () => {
      if (this.#retryAt || this.finished) return false;
      try {
        const known = await rows.getMessage(this.#deps.db, marker);
        // The final message may replace the draft during any await, and must not be overwritten afterwards.
        if (!known && isWanted()) await this.#thread.write((trx) => rows.addDraft(trx, this.#thread.id, marker));
        if (isWanted()) await this.#apply(known ?? { marker }, content);
        return true;
      } catch (error) {
        this.#note(error, "A draft could not be shown");
        return false;
      }
    });
  }

  /** Posts, edits or removes, whichever brings the message to `content`. A draft has no `markSent`, since it is never final. */
  async #apply(known: Known, content: Content | undefined, markSent?: MarkSent): Promise<void> {
    const { platform } = this.#deps;
    const { marker, attempt } = known;
    const id = known.message ?? (await this.#search(known));
    if (!id && content) {
      // A platform may answer a repeated nonce with the first post, so other content takes another one.
      const nonce = !attempt ? marker : attempt.text === content.text ? attempt.nonce : randomId();
      return this.#post(marker, nonce, content, markSent);
    }
    if (!id) return markSent && this.#thread.write(markSent());

    await this.#thread.assertLease();
    try {
      if (!content) await platform.drafts?.remove(this.#thread.place, id);
      else if (!content.file) await platform.edit(this.#thread.place, id, await this.#postOf(content), marker);
    } catch (error) {
      if (!hasCode(error, "message-gone")) throw error;
      // Someone deleted it, and a final message is still owed. The old nonce would only bring back the deleted one.
      if (content && markSent) return this.#post(marker, randomId(), content, markSent);
    }
    if (markSent) await this.#thread.write(markSent());
  }

  async #post(marker: string, nonce: string, content: Content, markSent?: MarkSent): Promise<void> {
    const { text, buttons, notify } = content;
    const { platform } = this.#deps;
    const post = await this.#postOf(content);
    // By the platform's clock, since `find` looks there from this time on.
    const at = platform.now?.() ?? Date.now();
    await this.#thread.write((trx) => rows.markAttempt(trx, marker, { text, buttons, notify, nonce, at }));
    const id = await platform.post(this.#thread.place, post, nonce);
    await this.#record(marker, id, markSent);
  }

  async #postOf({ text, buttons, notify, file }: Content): Promise<Post> {
    if (!file) return { text, buttons, ...(notify && { notify }) };
    return { text, file: { name: file.name, data: await readBytes(this.#deps.db, this.#thread.id, file.blob) } };
  }

  /** A change after which the message's file is needed no more. */
  #finishing({ content }: rows.Outgoing, change: Change): Change {
    return (trx) => rows.removeFileOf(trx, this.#thread.id, content).then(() => change(trx));
  }

  /** Gives up on a message that was being sent each time that the turns before this one died. */
  async dropFatal(): Promise<void> {
    const [message] = await rows.nextMessages(this.#deps.db, this.#thread.id);
    if (!message?.attempt || message.failures) return;
    const problem = "The bot went down each time that it sent this.";
    await this.#thread.write(this.#finishing(message, (trx) => rows.markUndeliverable(trx, message.marker, problem)));
  }

  /** Looks in the thread for a post that may have arrived, though the platform never said so. */
  async #search({ marker, attempt, content }: Known): Promise<string | undefined> {
    if (!attempt) return undefined;
    const { db, platform } = this.#deps;
    const post = await this.#postOf({ ...attempt, file: content?.file });
    const found = (await platform.find?.(this.#thread.place, post, attempt.nonce, attempt.at)) ?? [];
    const others = await rows.knownMessages(db, found);
    const id = found.find((candidate) => !others.includes(candidate));
    if (id) await this.#record(marker, id);
    return id;
  }

  #record(marker: string, id: string, markSent?: MarkSent): Promise<void> {
    const posted: Change = markSent?.(id) ?? ((trx) => rows.markPosted(trx, marker, id));
    return this.#thread.place.thread ? this.#thread.write(posted) : this.#thread.openAt(id, posted);
  }

  async #failed(message: rows.Outgoing, error: unknown): Promise<void> {
    if (error instanceof LeaseLost) throw error;
    const { marker, content } = message;
    const refused = hasCode(error, "refused");
    if (refused && content && !content.substitute && !content.asker) {
      const what = content.file ? code(content.file.name) : "a message";
      const [notice] = compose(this.#deps.platform, { text: `I could not post ${what}. ${explain(error)}` });
      const substitute = { text: notice?.text ?? "", buttons: content.buttons, substitute: true };
      this.#note(error, "A message was refused");
      return this.#thread.write(
        this.#finishing(message, (trx) => rows.putMessage(trx, this.#thread.id, marker, substitute)),
      );
    }
    const age = (trustedTime([this.#deps.platform]) ?? 0) - message.at;
    if (refused || hasCode(error, "place-gone") || age > LIMITS.deliveryMs) {
      this.#note(error, "A message cannot be delivered");
      const { asker } = content ?? {};
      if (asker) await this.#deps.notify(asker.id, asker.place, `I could not deliver that post. ${explain(error)}`);
      return this.#thread.write(this.#finishing(message, (trx) => rows.markUndeliverable(trx, marker, explain(error))));
    }
    const backoff = Math.min(FIRST_RETRY_MS * 2 ** message.failures, MINUTE);
    this.#retryAt = Date.now() + ((error instanceof SendError && error.retryAfterMs) || backoff);
    this.#note(error, "A message will be sent again");
    await this.#thread.write((trx) => rows.markFailed(trx, marker));
  }

  #note(error: unknown, message: string): void {
    const { metrics, platform } = this.#deps;
    if (error instanceof LeaseLost) return;
    metrics.platformError(platform.name, error instanceof SendError ? error.code : "uncertain");
    this.#thread.log.warn(problemOf(error), message);
  }
}
