// Converts Discord's messages, from events or from history, to the bot's `Message`.

import { type APIEmbed, type APIMessage, type APIUser, MessageType, SnowflakeUtil } from "discord.js";
import type { Origin, Quote } from "../../agent/history.ts";
import { clip, oneLine } from "../../lib/text.ts";
import type { Message } from "../../port/platform.ts";
import {
  type Directory,
  isThread,
  isThreadable,
  type Member,
  nameOf,
  type RawChannel,
  type Roles,
} from "./directory.ts";
import { attachmentsOf } from "./download.ts";

/** A message from the history or, with its server and member, from an event. */
export type RawMessage = APIMessage & { guild_id?: string; member?: Member };

/** What a message, and the snapshot of a forwarded one, can show. */
type Content = Pick<APIMessage, "content" | "embeds" | "components" | "mentions" | "sticker_items" | "poll">;

/** What it takes to read the messages of one channel. */
interface Context {
  directory: Directory;
  channel: RawChannel;
  /** The bot's user id. */
  self: string;
  roles: Roles;
  /** The names of a forum post's tags. */
  postTags: string[];
}

const TAG = /<(@!?|@&|#|a?:\w{1,32}:|\/[^<>:\n]{1,100}:|t:)(-?\d{1,20})(?::[a-zA-Z])?>/g;
/** The last two are apps' answers to commands. */
const CHAT_TYPES = [
  MessageType.Default,
  MessageType.Reply,
  MessageType.ChatInputCommand,
  MessageType.ContextMenuCommand,
];

/** False for a notice, such as that of a pin or a new thread. */
export const isChatMessage = ({ type }: APIMessage): boolean => CHAT_TYPES.includes(type);

export const mentionsBot = ({ mentions, mention_roles }: APIMessage, self: string, roles: Roles): boolean =>
  mentions.some(({ id }) => id === self) || mention_roles.includes(roles.own ?? "");

export async function contextOf(directory: Directory, channel: RawChannel): Promise<Context> {
  const [self, roles] = [await directory.self(), await directory.roles(channel.guild_id)];
  return { directory, channel, self, roles, postTags: await directory.tagsOf(channel) };
}

export async function readMessage(raw: RawMessage, context: Context): Promise<Message> {
  const user = raw.webhook_id ? { ...raw.author, bot: true } : raw.author;
  const author = await context.directory.person(user, context.channel.guild_id, raw.member);
  return { ...contentOf(raw, context), author };
}

/** Everything but the author, which needs a lookup. */
export function contentOf(raw: RawMessage, context: Context): Omit<Message, "author"> {
  const replied = raw.referenced_message;
  const quotes = [...quotesIn(raw, context), ...(replied ? [replyQuote(replied, context)] : [])].filter(hasText);
  const { fileOrigins } = context.directory;
  const opening = /^\s*(<@[!&]?\d+>)/.exec(raw.content)?.[1];
  const tagged = raw.mentions
    .filter(({ id }) => id !== context.self && raw.content.includes(id))
    .map((user: APIUser & { member?: Member }) => ({ id: user.id, name: nameOf(user, user.member) }));
  return {
    id: raw.id,
    at: SnowflakeUtil.timestampFrom(raw.id),
    text: [postTitleOf(raw, context), textOf(raw, context)].filter(Boolean).join("\n"),
    ...(quotes.length > 0 && { quotes }),
    files: [
      ...attachmentsOf(raw, fileOrigins),
      ...(replied && !isOwnAnswer(replied, context)
        ? attachmentsOf(replied, fileOrigins).map((file) => ({ ...file, of: originOf(replied) }))
        : []),
    ],
    ...(tagged.length > 0 && { tagged }),
    ...(opening && !ownTags(context).includes(opening) && { tagsOther: true }),
  };
}

/** The name of the thread that a message would open. Empty if it has no words and no file. */
export const titleOf = (raw: APIMessage, context: Context): string =>
  clip(oneLine(textOf(raw, context)) || (raw.attachments[0]?.filename ?? ""), 80);

/** A forum post is a thread whose first message shares its id. Its title, here with its tags, is often the question itself. */
const postTitleOf = ({ id }: APIMessage, { channel, postTags }: Context): string | undefined =>
  isThread(channel) && id === channel.id ? [channel.name, ...postTags.map((name) => `[${name}]`)].join(" ") : undefined;

const textOf = (raw: APIMessage, context: Context): string =>
  asTyped(withoutTags(raw.content, ownTags(context)), raw, context);

const hasText = (quote: Quote): boolean => quote.text !== "";

/** A message's embeds and components, after `lead`, and then its forwards. */
function quotesIn(raw: APIMessage, context: Context, lead = ""): Quote[] {
  const quoteOf = (kind: Quote["kind"], content: Content, text: string): Quote => ({
    kind,
    text: asTyped(`${text}\n${extrasOf(content)}`.trim(), content, context),
  });
  const forwards = (raw.message_snapshots ?? []).map(({ message }) => quoteOf("forward", message, message.content));
  return [quoteOf("embed", raw, lead), ...forwards];
}

const originOf = ({ id, author }: APIMessage): Origin => ({ id, author: author.id });

function replyQuote(replied: APIMessage, context: Context): Quote {
  const parts = quotesIn(replied, context, replied.content).filter(hasText);
  const text = [postTitleOf(replied, context), ...parts.map(({ text }) => text)].filter(Boolean).join("\n\n");
  const of = originOf(replied);
  if (!isOwnAnswer(replied, context)) return { kind: "reply", author: nameOf(replied.author), text, of };
  // An upload, such as a chart, may have no text, so its file name identifies it.
  const files = replied.attachments.map(({ filename }) => `File: ${filename}`);
  return { kind: "reply-to-you", text: [text, ...files].filter(Boolean).join("\n"), of };
}

const ownTags = ({ self, roles }: Context): string[] => [`<@${self}>`, `<@!${self}>`, `<@&${roles.own}>`];

/** Whether the bot posted the message in this same conversation, so that its files need not be fetched. */
const isOwnAnswer = ({ author }: APIMessage, { channel, self }: Context): boolean =>
  author.id === self && !isThreadable(channel);

/** Discord's tags as people typed and see them. */
function asTyped(text: string, { mentions = [] }: Content, { directory, channel, roles }: Context): string {
  return text.replace(TAG, (tag, kind: string, id: string) => {
    if (kind === "@&") return `@${roles.nameOf(id) ?? id}`;
    if (kind.startsWith("@")) {
      const user: (APIUser & { member?: Member }) | undefined = mentions.find((mention) => mention.id === id);
      return `@${user ? nameOf(user, user.member) : id}`;
    }
    if (kind === "#") return `#${directory.nameFor(id, channel) ?? id}`;
    if (kind === "t:") return new Date(Number(id) * 1000).toJSON() ?? tag;
    return kind.startsWith("/") ? kind.slice(0, -1) : kind.replace(/^a/, "");
  });
}

/** Removes the bot's tags from the start and the end of a text. */
function withoutTags(text: string, tags: string[]): string {
  let rest = text.trim();
  for (;;) {
    const opening = tags.find((tag) => rest.startsWith(tag));
    const closing = tags.find((tag) => rest.endsWith(tag));
    if (opening)
      rest = rest
        .slice(opening.length)
        .replace(/^[,:](?=\s|$)/, "")
        .trimStart();
    else if (closing) rest = rest.slice(0, -closing.length).trimEnd();
    else return rest;
  }
}

/** The text of everything but the content: embeds, layout components, a poll and stickers. */
function extrasOf({ embeds = [], components = [], poll, sticker_items = [] }: Content): string {
  return [
    ...embeds.flatMap(embedLines),
    ...components.flatMap(componentLines),
    poll && `Poll: ${poll.question.text} (${poll.answers.map((answer) => answer.poll_media.text).join(" / ")})`,
    ...sticker_items.map(({ name }) => `Sticker: ${name}`),
  ]
    .filter(Boolean)
    .join("\n");
}

function embedLines({ author, title, url, description, fields = [], footer }: APIEmbed): (string | undefined)[] {
  return [author?.name, title, url, description, ...fields.map(({ name, value }) => `${name}: ${value}`), footer?.text];
}

function componentLines(component: object): string[] {
  if ("content" in component) return [String(component.content)];
  return "components" in component ? (component.components as object[]).flatMap(componentLines) : [];
}
