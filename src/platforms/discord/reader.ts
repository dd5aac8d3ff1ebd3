import { type APIMessage, type APIUser, MessageType, SnowflakeUtil } from "discord.js";
import type { Quote } from "../../agent/history.ts";
import type { Arrival, Attachment, Message } from "../../bot/platform.ts";
import { clip, oneLine } from "../../util/text.ts";
import { type Channel, type Directory, isThreadable, placeIn, type Roles } from "./directory.ts";
import { attachmentsOf } from "./files.ts";
import { asTyped, type Content, extrasOf, withoutTags } from "./markup.ts";
import { type Member, nameOf, type People } from "./people.ts";

/** A message from the history or, with its server and member, from an event. */
export type RawMessage = APIMessage & { guild_id?: string; member?: Member };

interface Setting {
  channel: Channel;
  self: string;
  roles: Roles;
}

export const DEFAULT_TITLE = "Conversation";

/** Not a notice, such as that of a pin or a new thread. */
export const isSpoken = ({ type }: APIMessage): boolean => type === MessageType.Default || type === MessageType.Reply;

export const mentionsBot = ({ mentions, mention_roles }: APIMessage, self: string, roles: Roles): boolean =>
  mentions.some(({ id }) => id === self) || mention_roles.includes(roles.own ?? "");

/** Turns Discord's messages into the core's. */
export class Reader {
  readonly #directory: Directory;
  readonly #people: People;

  constructor(directory: Directory, people: People) {
    this.#directory = directory;
    this.#people = people;
  }

  /** Undefined for a notice and for the bot's own message. */
  async arrival(raw: RawMessage, channel: Channel): Promise<Arrival | undefined> {
    const setting = await this.#setting(channel);
    if (!isSpoken(raw) || raw.author.id === setting.self) return undefined;
    const { thread = raw.id, ...place } = placeIn(channel, raw.id);
    return {
      ids: [raw.id],
      place: { ...place, thread, ...(isThreadable(channel) && { title: this.#title(raw, setting) }) },
      mention: mentionsBot(raw, setting.self, setting.roles),
      opensThread: thread === raw.id,
      read: () => this.message(raw, channel),
    };
  }

  async message(raw: RawMessage, channel: Channel): Promise<Message> {
    const setting = await this.#setting(channel);
    const author = raw.webhook_id ? { ...raw.author, bot: true } : raw.author;
    const replied = repliedTo(raw, setting);
    const quotes = this.#quotes(raw, setting);
    if (replied) {
      const parts = this.#quotes(replied, setting, replied.content).map(({ text }) => text);
      if (parts.length) quotes.push({ kind: "reply", author: nameOf(replied.author), text: parts.join("\n\n") });
    }
    const opening = /^\s*(<@[!&]?\d+>)/.exec(raw.content)?.[1];
    return {
      id: raw.id,
      at: SnowflakeUtil.timestampFrom(raw.id),
      author: await this.#people.of(author, channel.guild_id, raw.member),
      text: this.#text(raw, setting),
      ...(quotes.length > 0 && { quotes }),
      files: [raw, replied].flatMap((source): Attachment[] => (source ? attachmentsOf(source) : [])),
      ...(opening && !ownTags(setting).includes(opening) && { tagsOther: true }),
    };
  }

  async #setting(channel: Channel): Promise<Setting> {
    return { channel, self: await this.#directory.self(), roles: await this.#directory.roles(channel.guild_id) };
  }

  #title(raw: APIMessage, setting: Setting): string {
    return clip(oneLine(this.#text(raw, setting)) || (raw.attachments[0]?.filename ?? DEFAULT_TITLE), 80);
  }

  #text(raw: APIMessage, setting: Setting): string {
    return this.#typed(withoutTags(raw.content, ownTags(setting)), raw, setting);
  }

  /** A message's embeds, components and forwards, after `lead`. */
  #quotes(raw: APIMessage, setting: Setting, lead = ""): Quote[] {
    const whole = (content: Content, text: string): string =>
      this.#typed(`${text}\n${extrasOf(content)}`.trim(), content, setting);
    const forwards = (raw.message_snapshots ?? []).map(
      ({ message }): Quote => ({ kind: "forward", text: whole(message, message.content) }),
    );
    const embed: Quote = { kind: "embed", text: whole(raw, lead) };
    return [embed, ...forwards].filter(({ text }) => text);
  }

  #typed(text: string, { mentions = [] }: Content, { roles }: Setting): string {
    return asTyped(text, {
      user: (id) => {
        const user: (APIUser & { member?: Member }) | undefined = mentions.find((mention) => mention.id === id);
        return user && nameOf(user, user.member);
      },
      role: roles.nameOf,
      channel: (id) => this.#directory.cached(id)?.name,
    });
  }
}

const ownTags = ({ self, roles }: Setting): string[] => [`<@${self}>`, `<@!${self}>`, `<@&${roles.own}>`];

/** What the bot said in this same conversation is in its history already. */
function repliedTo({ referenced_message: replied }: APIMessage, { channel, self }: Setting): APIMessage | undefined {
  if (!replied || (replied.author.id === self && !isThreadable(channel))) return undefined;
  return replied;
}
