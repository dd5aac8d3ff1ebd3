import type { Place } from "../../agent/scope.ts";
import type { Post } from "../../bot/platform.ts";
import { SendError } from "../../bot/platform.ts";
import { hasCode } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import { type Api, CALL_MS } from "./api.ts";
import { render } from "./blocks.ts";
import { QUIET } from "./sender.ts";

const RESPONSE_URL_USES = 5;
const CUT_SHORT = { text: "Slack lets me show no more here. Invite me to this channel to see the rest." };

/** What one person alone sees. */
export class PrivateNotes {
  readonly #api: Api;
  readonly #log: Log;

  constructor(api: Api, log: Log) {
    this.#api = api;
    this.#log = log;
  }

  /** Ephemeral messages. Where the bot or the person is not in the channel, by response URL or else by DM. */
  async tell(place: Place, user: string, posts: Post[], responseUrl?: string): Promise<void> {
    const rendering = { log: this.#log, markdown: true };
    const args = { channel: place.channel, thread_ts: await this.#visibleThread(place), user, parse: QUIET.parse };
    for (const [index, post] of posts.entries()) {
      try {
        await render(post, rendering, (content) => this.#api.patiently("chat.postEphemeral", { ...args, ...content }));
      } catch (error) {
        if (!hasCode(error, "place-gone")) throw error;
        if (responseUrl) return this.#respond(responseUrl, posts.slice(index));
        await render(post, rendering, (content) =>
          this.#api.patiently("chat.postMessage", { channel: user, ...QUIET, ...content }),
        );
      }
    }
  }

  async home(user: string, text: string): Promise<void> {
    await render({ text }, { log: this.#log, markdown: false }, ({ blocks }) =>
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

  async #respond(url: string, posts: Post[]): Promise<void> {
    const fitting = posts.length > RESPONSE_URL_USES ? [...posts.slice(0, RESPONSE_URL_USES - 1), CUT_SHORT] : posts;
    for (const post of fitting) {
      await render(post, { log: this.#log, markdown: false }, async (content) => {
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
}
