import { setTimeout as sleep } from "node:timers/promises";
import type { Place } from "../../agent/scope.ts";
import type { FileData } from "../../agent/toolbox.ts";
import type { Post } from "../../bot/platform.ts";
import { SendError } from "../../bot/platform.ts";
import { hasCode, ThreadlingError } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import { TRANSFER_MS } from "../common/download.ts";
import type { Api } from "./api.ts";
import { fileName, MESSAGE_CHARS, render } from "./blocks.ts";
import type { History } from "./history.ts";
import { inert } from "./markup.ts";

/** No link preview, and no name turned into a mention. */
export const QUIET = { unfurl_links: false, unfurl_media: false, parse: "none", mrkdwn: false } as const;
/** Slack posts an upload some time after accepting it. */
const SHARE_WAITS_MS = [0, 500, 1000, 2000, 4000, 8000];

const metadataOf = (marker: string): { event_type: string; event_payload: { marker: string } } => ({
  event_type: "threadling_message",
  event_payload: { marker },
});

/** Messages that everyone in a place sees. An upload's id is its file's, unless it opens a thread. */
export class Sender {
  readonly #api: Api;
  readonly #history: History;
  readonly #rendering: { log: Log; markdown: true };

  constructor(api: Api, history: History, log: Log) {
    this.#api = api;
    this.#history = history;
    this.#rendering = { log, markdown: true };
  }

  async post(place: Place, post: Post, marker: string): Promise<string> {
    if (post.file) return this.#share(place, post.file, post.text);
    const args = { channel: place.channel, thread_ts: place.thread, metadata: metadataOf(marker), ...QUIET };
    const { ts } = await render(post, this.#rendering, (content) =>
      this.#api.call("chat.postMessage", { ...args, ...content }),
    );
    if (!ts) throw new ThreadlingError("slack-failed", "Slack did not say whether it posted a message.", "");
    return ts;
  }

  async edit(place: Place, ts: string, post: Post, marker: string): Promise<void> {
    const args = { channel: place.channel, ts, metadata: metadataOf(marker), parse: QUIET.parse };
    await render(post, this.#rendering, (content) => this.#api.call("chat.update", { ...args, ...content }));
  }

  async remove({ channel }: Place, id: string): Promise<void> {
    try {
      if (id.startsWith("F")) await this.#api.call("files.delete", { file: id });
      else await this.#api.call("chat.delete", { channel, ts: id });
    } catch (error) {
      if (!hasCode(error, "message-gone") && !hasCode(error, "place-gone")) throw error;
    }
  }

  async #share({ channel, thread }: Place, file: FileData, text: string): Promise<string> {
    const since = Date.now();
    const id = await this.#upload(file);
    await this.#api.call("files.completeUploadExternal", {
      files: [{ id, title: fileName(file) }],
      ...(thread ? { channel_id: channel, thread_ts: thread } : { channel_id: channel }),
      initial_comment: inert(text, MESSAGE_CHARS) || undefined,
    });
    if (thread) return id;
    for (const wait of SHARE_WAITS_MS) {
      await sleep(wait);
      // The file is shared by now, so no `SendError` may claim that nothing happened.
      const ts = await this.#history.sharing(channel, id, since).catch(() => undefined);
      if (ts) return ts;
    }
    throw new ThreadlingError("slack-failed", "Slack has not yet posted an uploaded file.", "");
  }

  /** Nobody sees a file before it is shared, so any failure here is safe to try again. */
  async #upload(file: FileData): Promise<string> {
    if (!file.data.length) throw new SendError("refused", "Slack takes no empty file.");
    const args = { filename: fileName(file), length: file.data.length };
    try {
      const { upload_url = "", file_id = "" } = await this.#api.call("files.getUploadURLExternal", args);
      const body = file.data as Uint8Array<ArrayBuffer>;
      const response = await fetch(upload_url, { method: "POST", body, signal: AbortSignal.timeout(TRANSFER_MS) });
      await response.body?.cancel();
      if (response.ok) return file_id;
      throw new SendError(response.status === 413 ? "refused" : "unavailable", `Slack answered ${response.status}.`);
    } catch (error) {
      throw error instanceof SendError ? error : new SendError("unavailable", "The upload to Slack broke off.");
    }
  }
}
