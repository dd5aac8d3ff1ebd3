import type { Quote } from "../../agent/history.ts";
import type { Person } from "../../agent/scope.ts";
import type { Arrival, Attachment, Message } from "../../bot/platform.ts";
import type { Api, Self } from "./api.ts";
import type { Directory } from "./directory.ts";
import { asTyped, namesIn, opensWithOtherTag, tags, withoutOuterTag } from "./markup.ts";
import { attachmentQuote, besides, blocksMarkup } from "./quoted.ts";
import { placeOf, type SlackFile, type SlackMessage, timeOf } from "./wire.ts";

/** Every other subtype is an edit, a deletion or a notice. */
const SPOKEN = new Set([undefined, "file_share", "thread_broadcast", "me_message", "bot_message"]);

export const isSpoken = (message: SlackMessage): boolean =>
  SPOKEN.has(message.subtype) && Boolean(message.user ?? message.bot_id);

export const isOwn = (message: SlackMessage, self: Self): boolean =>
  message.user === self.user || message.bot_id === self.bot;

function partsOf(message: SlackMessage, self: Self): { text: string; quotes: Quote[] } {
  const { text = "", blocks, attachments = [] } = message;
  // The text of the bot's own messages is only a preview for notifications.
  if (isOwn(message, self)) return { text: blocksMarkup(blocks) || text, quotes: [] };
  const shown = blocksMarkup(message.bot_id ? blocks : besides(text, blocks));
  const layout: Quote = { kind: "embed", text: shown === text ? "" : shown };
  const quotes = [layout, ...attachments.map(attachmentQuote)].filter((quote) => quote.text);
  return { text: withoutOuterTag(text, self.user), quotes };
}

/** Turns Slack's messages, live or from history, into the bot's. */
export class Reader {
  readonly #api: Api;
  readonly #directory: Directory;

  constructor(api: Api, directory: Directory) {
    this.#api = api;
    this.#directory = directory;
  }

  arrival(channel: string, message: SlackMessage, self: Self): Arrival | undefined {
    if (!isSpoken(message) || isOwn(message, self)) return undefined;
    const { ts, thread_ts: thread = ts, client_msg_id } = message;
    return {
      ids: [`${channel}:${ts}`, ...(client_msg_id ? [client_msg_id] : [])],
      place: { ...placeOf(channel), thread },
      mention: message.type === "app_mention" || tags(message.text ?? "", self.user),
      opensThread: thread === ts,
      read: () => this.read(message, self),
    };
  }

  async read(message: SlackMessage, self: Self): Promise<Message> {
    const parts = partsOf(message, self);
    const nameOf = async (id: string): Promise<string> => (id === self.user ? self.name : this.#directory.name(id));
    const shared = [message, ...(message.attachments ?? [])].flatMap((holder) => holder.files ?? []);
    const [author, names, quotedNames, files] = await Promise.all([
      this.#author(message, self),
      namesIn(parts.text, nameOf),
      namesIn(parts.quotes.map((quote) => quote.text).join("\n"), nameOf),
      Promise.all(shared.map((file) => this.#attachment(file))),
    ]);
    const quotes = parts.quotes.map(({ kind, author, text }) => ({
      kind,
      ...(author && { author: asTyped(author, quotedNames) }),
      text: asTyped(text, quotedNames),
    }));
    return {
      id: message.ts,
      at: timeOf(message.ts),
      author,
      text: asTyped(parts.text, names),
      quotes: quotes.length ? quotes : undefined,
      files,
      tagsOther: opensWithOtherTag(message.text ?? "", self.user),
    };
  }

  async #author(message: SlackMessage, self: Self): Promise<Person> {
    if (isOwn(message, self)) return { id: self.user, name: self.name, standing: "bot", groups: [] };
    const id = message.user ?? message.bot_id ?? "";
    if (!message.bot_id && message.subtype !== "bot_message") return this.#directory.person(id);
    const name = message.username || message.bot_profile?.name || (await this.#directory.name(id));
    return { id, name, standing: "bot", groups: [] };
  }

  /** In a Slack Connect channel a file arrives as a stub. One that stays without a source fails in `download`. */
  async #attachment(given: SlackFile): Promise<Attachment> {
    const lookup =
      given.file_access === "check_file_info" && this.#api.patiently("files.info", { file: given.id ?? "" });
    const file = (lookup && (await lookup.catch(() => undefined))?.file) || given;
    const source = file.url_private_download ?? file.url_private ?? "";
    return { name: file.name || file.title || file.id || "file", type: file.mimetype, bytes: file.size, source };
  }
}
