// Everything that the bot writes to Slack: messages, uploads, ephemeral messages and the App Home.

import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import type { Place } from "../../agent/scope.ts";
import type { FileData } from "../../agent/tool.ts";
import { hasCode, problemOf, ThreadlingError } from "../../lib/errors.ts";
import type { LanguageAt } from "../../lib/language.ts";
import type { Log } from "../../lib/log.ts";
import { type Post, SendError } from "../../port/platform.ts";
import { addressOf } from "../../store/place.ts";
import { TRANSFER_MS } from "../common/download.ts";
import { orAbsent } from "../common/failures.ts";
import { taggedIn } from "../common/markdown.ts";
import { type Api, CALL_MS } from "./api.ts";
import { fileName, MESSAGE_CHARS, type Rendering, render } from "./blocks.ts";
import type { History } from "./history.ts";
import { notifying } from "./markup.ts";
import { SLACK } from "./phrases.ts";

/** No link preview, and no name turned into a mention. */
const QUIET = { unfurl_links: false, unfurl_media: false, parse: "none", mrkdwn: false } as const;
/** Slack posts an upload some time after accepting it. */
const SHARE_WAITS_MS = [0, 500, 1000, 2000, 4000, 8000];
const RESPONSE_URL_USES = 5;

const metadataOf = (marker: string): { event_type: string; event_payload: { marker: string } } => ({
  event_type: "threadling_message",
  event_payload: { marker },
});

const threadGone = (): SendError => SendError.threadGone(SLACK.threadGone());

export class Sender {
  readonly #api: Api;
  readonly #history: History;
  readonly #languageAt: LanguageAt;
  readonly #rendering: Rendering;
  readonly #deletedThreads = new LRUCache<string, true>({ max: 1000 });

  constructor(api: Api, history: History, languageAt: LanguageAt, log: Log) {
    this.#languageAt = languageAt;
    this.#api = api;
    this.#history = history;
    this.#rendering = { log, markdown: true };
  }

  /** Resolves with the message's id. For an upload into a thread, that is the file's id. */
  async post(place: Place, post: Post, marker: string): Promise<string> {
    if (this.#deletedThreads.has(addressOf(place))) throw threadGone();
    if (post.file) return this.#share(place, post.file, post);
    const args = { channel: place.channel, thread_ts: place.thread, metadata: metadataOf(marker), ...QUIET };
    const { ts, message } = await render(post, this.#rendering, (content) =>
      this.#api.call("chat.postMessage", { ...args, ...content }),
    );
    if (!ts) throw new ThreadlingError("slack-failed", "Slack did not say whether it posted a message.", "");
    if (!place.thread || !message || message.thread_ts) return ts;
    // Slack takes a reply to a deleted message, and puts it at the top of the channel.
    this.#deletedThreads.set(addressOf(place), true);
    await this.#api
      .patiently("chat.delete", { channel: place.channel, ts })
      .catch((error) =>
        this.#rendering.log.warn(problemOf(error), "A reply to a deleted message stays in its channel"),
      );
    throw threadGone();
  }

  async edit(place: Place, ts: string, post: Post, marker: string): Promise<void> {
    const args = { channel: place.channel, ts, metadata: metadataOf(marker), parse: QUIET.parse };
    await render(post, this.#rendering, (content) => this.#api.call("chat.update", { ...args, ...content }));
  }

  async remove({ channel }: Place, id: string): Promise<void> {
    if (id.startsWith("F")) await this.#api.call("files.delete", { file: id }).catch(orAbsent);
    else await this.#api.call("chat.delete", { channel, ts: id }).catch(orAbsent);
  }

  /** Sends ephemeral messages. If the bot or the person is not in the channel, uses the response URL or else a DM. */
  async sendPrivate(place: Place, user: string, posts: Post[], responseUrl?: string): Promise<void> {
    const args = { channel: place.channel, thread_ts: await this.#visibleThread(place), user, parse: QUIET.parse };
    for (const [index, post] of posts.entries()) {
      try {
        await render(post, this.#rendering, (content) =>
          this.#api.patiently("chat.postEphemeral", { ...args, ...content }),
        );
      } catch (error) {
        if (!hasCode(error, "place-gone")) throw error;
        if (responseUrl) return this.#respond(place, responseUrl, posts.slice(index));
        await render(post, this.#rendering, (content) =>
          this.#api.patiently("chat.postMessage", { channel: user, ...QUIET, ...content }),
        );
      }
    }
  }

  async publishHome(user: string, text: string): Promise<void> {
    await render({ text }, { ...this.#rendering, markdown: false }, ({ blocks }) =>
      this.#api.patiently("views.publish", { user_id: user, view: { type: "home", blocks } }),
    );
  }

  /** Slack hides an ephemeral message in a thread that has no reply yet. At the top of the channel it always shows. */
  async #visibleThread({ channel, thread }: Place): Promise<string | undefined> {
    if (!thread) return undefined;
    const page = await this.#api
      .call("conversations.replies", { channel, ts: thread, limit: 1 })
      .catch(() => undefined);
    return page?.messages?.some((message) => message.reply_count) ? thread : undefined;
  }

  async #respond(place: Place, url: string, posts: Post[]): Promise<void> {
    const notice = { text: this.#languageAt(place).say(SLACK.cutShort()) };
    const fitting = posts.length > RESPONSE_URL_USES ? [...posts.slice(0, RESPONSE_URL_USES - 1), notice] : posts;
    for (const post of fitting) {
      await render(post, { ...this.#rendering, markdown: false }, async (content) => {
        const response = await fetch(url, {
          method: "POST",
          headers: { "content-type": "application/json" },
          body: JSON.stringify({ response_type: "ephemeral", replace_original: false, ...QUIET, ...content }),
          signal: AbortSignal.timeout(CALL_MS),
        });
        await response.body?.cancel();
        if (!response.ok) throw new SendError("refused", `Slack answered ${response.status} to a private reply.`);
      });
    }
  }

  async #share({ channel, thread }: Place, file: FileData, { text, notify }: Post): Promise<string> {
    const id = await this.#upload(file);
    const since = this.#api.now();
    await this.#api.call("files.completeUploadExternal", {
      files: [{ id, title: fileName(file) }],
      ...(thread ? { channel_id: channel, thread_ts: thread } : { channel_id: channel }),
      initial_comment: notifying(text, MESSAGE_CHARS, taggedIn(text, notify)) || undefined,
    });
    if (thread) return id;
    for (const wait of SHARE_WAITS_MS) {
      await sleep(wait);
      // The file is shared by now, so no `SendError` may claim that nothing happened.
      const ts = await this.#history.findShare(channel, id, since).catch(() => undefined);
      if (ts) return ts;
    }
    throw new ThreadlingError("slack-failed", "Slack has not yet posted an uploaded file.", "");
  }

  /** Nobody sees a file before it is shared, so any failure here is safe to try again. */
  async #upload(file: FileData): Promise<string> {
    if (!file.data.length) throw new SendError("refused", SLACK.emptyFile());
    const args = { filename: fileName(file), length: file.data.length };
    try {
      const { upload_url = "", file_id = "" } = await this.#api.call("files.getUploadURLExternal", args);
      const body = file.data as Uint8Array<ArrayBuffer>;
      const response = await fetch(upload_url, { method: "POST", body, signal: AbortSignal.timeout(TRANSFER_MS) });
      await response.body?.cancel();
      if (response.ok) return file_id;
      throw new SendError(
        response.status === 413 ? "refused" : "unavailable",
        SLACK.answered({ status: response.status }),
      );
    } catch (error) {
      throw error instanceof SendError ? error : new SendError("unavailable", SLACK.uploadBroke());
    }
  }
}
