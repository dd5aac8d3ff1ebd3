import type { Person } from "../../../src/agent/scope.ts";
import { type Platform, SendError } from "../../../src/port/platform.ts";

export const MEMBER: Person = { id: "member", name: "member", standing: "member", groups: [] };
export const MESSAGE_CHARS = 1000;

const looksOf = ({ text, buttons = [], file }) => JSON.stringify([text, buttons, file?.name]);

/** One thread of a chat service, which outlives the bot. It does nothing by itself to keep a post from doubling. */
export class Chat {
  /** The bot's messages as they stand, oldest first. */
  messages = [];
  status = "idle";
  place;
  #conversation;
  #posts = 0;

  constructor(conversation) {
    this.#conversation = conversation;
    this.place = { platform: "chat", channel: "general", thread: conversation.byWebhook ? undefined : "thread" };
  }

  get text() {
    return this.messages.map(({ text }) => text).join("\n");
  }

  get buttons() {
    return this.messages.flatMap(({ buttons = [] }) => buttons);
  }

  #post(place, post, marker) {
    const id = `post-${this.#posts}`;
    this.messages.push({ ...post, id, marker, thread: place.thread ?? id });
    this.place.thread ??= id;
    if (this.#posts++ === this.#conversation.lostReply) throw new Error("The connection was lost.");
    return id;
  }

  #edit(id, { text, buttons }) {
    const message = this.messages.find((candidate) => candidate.id === id);
    if (!message) throw new SendError("message-gone", "The message was deleted.");
    Object.assign(message, { text, buttons });
  }

  #find(post, marker) {
    const byMarker = this.#conversation.carriesMarkers && !post.file;
    const isIt = (message) => (byMarker ? message.marker === marker : looksOf(message) === looksOf(post));
    return this.messages.filter(isIt).map(({ id }) => id);
  }

  /** As one life of the bot reaches it. */
  platform(life): Platform {
    return {
      name: "chat",
      messageChars: MESSAGE_CHARS,
      health: () => ({ ok: true }),
      format: (markdown) => markdown,
      post: (place, post, marker) => life.cross(post.file ? "upload" : "post", () => this.#post(place, post, marker)),
      edit: (_place, id, post) => life.cross("edit", () => this.#edit(id, post)),
      drafts: {
        intervalMs: 500,
        perMinute: 1000,
        remove: (_place, id) =>
          life.cross("removal", () => {
            this.messages = this.messages.filter((message) => message.id !== id);
          }),
      },
      status: {
        set: (_place, status) =>
          life.cross("status", () => {
            this.status = status;
          }),
      },
      find: async (_place, post, marker) => this.#find(post, marker),
      person: async () => MEMBER,
      earlier: async () => ({ messages: [], gap: false }),
      // No catch-up, so that it cannot make up for a message that was acknowledged and then lost.
      async *missed() {},
    };
  }
}
