import * as outbox from "../../store/outbox.ts";
import type { Content } from "../../store/records.ts";
import type { Change, Db } from "../../store/schema.ts";
import { assertLease, LeaseLost, type StoredThread, setPlace, withLease } from "../../store/threads.ts";
import { explain, hasCode } from "../../util/errors.ts";
import { randomId } from "../../util/ids.ts";
import { inOrder } from "../../util/in-order.ts";
import { LIMITS, MINUTE } from "../../util/limits.ts";
import type { Log } from "../../util/log.ts";
import { code } from "../../util/text.ts";
import type { Place } from "../../agent/scope.ts";
import type { Metrics } from "../metrics.ts";
import { type Platform, SendError } from "../platform.ts";
import { compose, toPost } from "./compose.ts";

const FIRST_RETRY_MS = 500;

type Known = Pick<outbox.Outgoing, "marker" | "message" | "attempt" | "content">;

interface Deps {
  db: Db;
  platform: Platform;
  log(): Log;
  metrics: Metrics;
}

/** Makes a thread look as its outbox says: one write at a time, in order, and each message once. */
export class Courier {
  readonly #deps: Deps;
  readonly #thread: StoredThread;
  /** Set while a message waits for another try. */
  #retryAt?: number;
  #finished = false;
  readonly #inOrder = inOrder();

  constructor(deps: Deps, thread: StoredThread) {
    this.#deps = deps;
    this.#thread = thread;
  }

  /** Sends what is pending, up to a message that has to wait. Rejects only when the store does. */
  async deliver(): Promise<void> {
    if (this.#finished) return;
    await this.#inOrder(this.#thread.id, async () => {
      while (!this.#retryAt || this.#retryAt <= Date.now()) {
        this.#retryAt = undefined;
        const message = await outbox.nextMessage(this.#deps.db, this.#thread.id);
        if (!message) return;
        try {
          await this.#apply(message, message.content, (trx) => outbox.markSent(trx, message));
        } catch (error) {
          await this.#failed(message, error);
        }
      }
    });
  }

  /** The run's last delivery. Resolves with when a later run must try again, which nothing can then outdate. */
  async finish(): Promise<number | undefined> {
    const last = this.deliver();
    this.#finished = true;
    await last;
    return this.#retryAt;
  }

  /** Shows a live message, unless final ones are waiting. Drafts are disposable, so a failure is only noted. */
  draft(marker: string, content: Content, isWanted: () => boolean): Promise<boolean> {
    return this.#inOrder(this.#thread.id, async () => {
      if (this.#retryAt || this.#finished) return false;
      try {
        const known = await outbox.getMessage(this.#deps.db, marker);
        // The run may move on at any await, and then looks for a draft to replace only once.
        if (!known && isWanted()) await this.#write((trx) => outbox.addDraft(trx, this.#thread.id, marker));
        if (isWanted()) await this.#apply(known ?? { marker }, content);
        return true;
      } catch (error) {
        this.#note(error, "A live message could not be shown");
        return false;
      }
    });
  }

  #write(change: Change): Promise<void> {
    return withLease(this.#deps.db, this.#thread, change);
  }

  /** Posts, edits or removes, whichever brings the message to `content`. */
  async #apply(known: Known, content: Content | undefined, done?: Change): Promise<void> {
    const { db, platform } = this.#deps;
    const { marker, attempt } = known;
    const id = known.message ?? (await this.#search(known));
    if (!id && content) {
      // A platform may answer a repeated nonce with the first post, so other content takes another one.
      const nonce = !attempt ? marker : attempt.text === content.text ? attempt.nonce : randomId();
      return this.#post(marker, nonce, content, done);
    }
    if (!id) return done && this.#write(done);

    await assertLease(db, this.#thread);
    try {
      if (!content) await platform.remove(this.#thread.place, id);
      else if (!content.file) await platform.edit(this.#thread.place, id, toPost(content), marker);
    } catch (error) {
      if (!hasCode(error, "message-gone")) throw error;
      // Someone deleted it, and a final message is still owed. The old nonce would only bring back the deleted one.
      if (content && done) return this.#post(marker, randomId(), content, done);
    }
    if (done) await this.#write(done);
  }

  async #post(marker: string, nonce: string, content: Content, done?: Change): Promise<void> {
    const { text, buttons } = content;
    await this.#write((trx) => outbox.markAttempt(trx, marker, { text, buttons, nonce, at: Date.now() }));
    const id = await this.#deps.platform.post(this.#thread.place, toPost(content), nonce);
    await this.#record(marker, id, done);
  }

  /** Looks in the thread for a post whose reply never came. */
  async #search({ marker, attempt, content }: Known): Promise<string | undefined> {
    if (!attempt) return undefined;
    const { db, platform } = this.#deps;
    const post = toPost({ ...attempt, file: content?.file });
    const found = await platform.find(this.#thread.place, post, attempt.nonce, attempt.at);
    const others = await outbox.knownMessages(db, found);
    const id = found.find((candidate) => !others.includes(candidate));
    if (id) await this.#record(marker, id);
    return id;
  }

  /** The first message of a thread that the bot starts is also where that thread is. */
  async #record(marker: string, id: string, done?: Change): Promise<void> {
    const opened: Place | undefined = this.#thread.place.thread ? undefined : { ...this.#thread.place, thread: id };
    await this.#write(async (trx) => {
      await outbox.markPosted(trx, marker, id);
      if (opened) await setPlace(trx, this.#thread.id, opened);
      await done?.(trx);
    });
    if (opened) this.#thread.place = opened;
  }

  async #failed(message: outbox.Outgoing, error: unknown): Promise<void> {
    if (error instanceof LeaseLost) throw error;
    const { marker, content } = message;
    const refused = hasCode(error, "refused");
    if (refused && content && !content.substitute) {
      const what = content.file ? code(content.file.name) : "a message";
      const [notice] = compose(this.#deps.platform, { text: `I could not post ${what}. ${explain(error)}` });
      const substitute = { text: notice?.text ?? "", buttons: content.buttons, substitute: true };
      this.#note(error, "A message was refused");
      return this.#write((trx) => outbox.putMessage(trx, this.#thread.id, marker, substitute));
    }
    if (refused || hasCode(error, "place-gone") || Date.now() - message.at > LIMITS.deliveryMs) {
      this.#note(error, "A message cannot be delivered");
      return this.#write((trx) => outbox.markUndeliverable(trx, marker, explain(error)));
    }
    const backoff = Math.min(FIRST_RETRY_MS * 2 ** message.failures, MINUTE);
    this.#retryAt = Date.now() + ((error instanceof SendError && error.retryAfterMs) || backoff);
    this.#note(error, "A message will be sent again");
    await this.#write((trx) => outbox.markFailed(trx, marker));
  }

  #note(error: unknown, message: string): void {
    const { log, metrics, platform } = this.#deps;
    if (error instanceof LeaseLost) return;
    metrics.platformError(platform.name, error instanceof SendError ? error.code : "uncertain");
    log().warn({ problem: explain(error) }, message);
  }
}
