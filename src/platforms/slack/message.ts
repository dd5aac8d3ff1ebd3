// Converts Slack's messages, from events or from history, to the bot's `Message`.
import type { Quote } from "../../agent/history.ts";
import type { Person, Place } from "../../agent/scope.ts";
import type { Attachment, Message } from "../../port/platform.ts";
import type { Self } from "./api.ts";
import type { Directory } from "./directory.ts";
import {
  asTyped,
  blocksMarkup,
  escaped,
  lines,
  linkMarkup,
  namesIn,
  opensWithOtherTag,
  type SlackNode,
  withoutOuterTag,
} from "./markup.ts";

// The SDK types a message differently for each event and method. These are the fields that all of them share.

export interface SlackMessage {
  type?: string;
  subtype?: string;
  ts: string;
  thread_ts?: string;
  latest_reply?: string;
  reply_count?: number;
  client_msg_id?: string;
  user?: string;
  bot_id?: string;
  app_id?: string;
  bot_profile?: { name?: string };
  username?: string;
  edited?: { ts?: string };
  text?: string;
  blocks?: SlackNode[];
  attachments?: SlackAttachment[];
  files?: SlackFile[];
  metadata?: { event_payload?: { marker?: string } };
}

interface SlackAttachment {
  is_share?: boolean;
  author_id?: string;
  author_name?: string;
  pretext?: string;
  title?: string;
  title_link?: string;
  text?: string;
  fallback?: string;
  footer?: string;
  fields?: { title?: string; value?: string }[];
  blocks?: SlackNode[];
  message_blocks?: { message?: { blocks?: SlackNode[] } }[];
  files?: SlackFile[];
}

interface SlackFile {
  id?: string;
  name?: string;
  title?: string;
  mimetype?: string;
  size?: number;
  file_access?: string;
  mode?: string;
  subtype?: string;
  user?: string;
  duration_ms?: number;
  url_private?: string;
  url_private_download?: string;
  subject?: string;
  from?: Mailbox[];
  to?: Mailbox[];
  cc?: Mailbox[];
}

interface Mailbox {
  name?: string;
  address?: string;
}

export function placeOf(channel: string, thread?: string): Place {
  return { platform: "slack", channel, ...(thread && { thread }), ...(channel.startsWith("D") && { direct: true }) };
}

/** A link to a message or, without `ts`, to the thread or channel. */
export function linkTo({ url }: Self, { channel, thread }: Place, ts = thread): string {
  const inThread = thread && thread !== ts ? `?thread_ts=${thread}&cid=${channel}` : "";
  return `${url}archives/${channel}${ts ? `/p${ts.replace(".", "")}` : ""}${inThread}`;
}

export const timeOf = (ts: string): number => Math.round(Number(ts) * 1000);
export const tsOf = (time: number): string => (Math.max(time, 0) / 1000).toFixed(6);
export const byTime = (a: SlackMessage, b: SlackMessage): number => Number(a.ts) - Number(b.ts);

const CLIPS: (string | undefined)[] = ["slack_audio", "slack_video"];
/** Every other subtype is an edit, a deletion or a notice. */
const CHAT_SUBTYPES = new Set([undefined, "file_share", "thread_broadcast", "me_message", "bot_message"]);

export const isChatMessage = (message: SlackMessage): boolean =>
  CHAT_SUBTYPES.has(message.subtype) && Boolean(message.user ?? message.bot_id);

export const isOwn = (message: SlackMessage, self: Self): boolean =>
  message.user === self.user || message.bot_id === self.bot;

/** A deleted file stays on its message as a tombstone. */
export const filesOn = ({ files = [] }: { files?: SlackFile[] }): SlackFile[] =>
  files.filter(({ mode }) => mode !== "tombstone");

const unstyled = (markup: string): string => asTyped(markup, new Map()).replace(/[*_~`\s]/g, "");

/** What the author wrote and what they quoted, both still in Slack's markup. */
function partsOf(message: SlackMessage, self: Self): { text: string; quotes: Quote[] } {
  const { text = "", blocks = [], attachments = [], files = [] } = message;
  // The text of the bot's own messages is only a preview for notifications.
  if (isOwn(message, self)) return { text: blocksMarkup(blocks) || text, quotes: [] };
  // An app's text may be only a preview of its blocks, or Slack may have copied the text into a block.
  const repeatsText = (some: SlackNode[]): boolean => unstyled(blocksMarkup(some)) === unstyled(text);
  const further = message.bot_id ? blocks.filter((block) => !repeatsText([block])) : withoutCopyOf(text, blocks);
  const layout: Quote = { kind: "embed", text: repeatsText(further) ? "" : blocksMarkup(further) };
  const quotes = [layout, ...attachments.map(attachmentQuote), ...files.map(envelopeQuote)].filter(
    (quote) => quote.text,
  );
  return { text: withoutOuterTag(text, self.user), quotes };
}

/** All of a message's words, with no lookup: tags stay ids. */
export function wordsIn(message: SlackMessage, self: Self): string {
  const { text, quotes } = partsOf(message, self);
  const names = (message.files ?? []).map(({ name }) => name);
  return asTyped(lines([text, ...quotes.map((quote) => quote.text), ...names]), new Map());
}

/** An e-mail's headers as a quote, since its file holds only the body. */
function envelopeQuote({ from, to, cc, subject }: SlackFile): Quote {
  const named = (people: Mailbox[] = []): string =>
    people.map(({ name, address }) => (name ? `${name} (${address})` : address)).join(", ");
  const fields = Object.entries({ From: named(from), To: named(to), Cc: named(cc), Subject: subject });
  return { kind: "forward", text: escaped(lines(fields.map(([field, value]) => value && `${field}: ${value}`))) };
}

function attachmentQuote(attachment: SlackAttachment): Quote {
  const {
    is_share,
    author_id,
    author_name,
    pretext,
    title,
    title_link,
    text,
    fields = [],
    footer,
    fallback,
  } = attachment;
  const shared = attachment.message_blocks?.flatMap(({ message }) => message?.blocks ?? []) ?? [];
  const body = lines([
    pretext,
    title && linkMarkup(title_link, title),
    text,
    ...fields.map((field) => [field.title, field.value].filter(Boolean).join(": ")),
    blocksMarkup([...(attachment.blocks ?? []), ...withoutCopyOf(text, shared)]),
  ]);
  // The origin has no message id, since the bot may not be in the original's channel and could take it for deleted.
  const origin = author_id && { of: { author: author_id } };
  if (is_share) return { kind: "forward", author: author_name, text: lines([body || fallback, footer]), ...origin };
  return { kind: "embed", text: lines([author_name, body || fallback, footer]) };
}

/** Slack's editor sends a person's text a second time, as `rich_text` blocks. */
const withoutCopyOf = (text: string | undefined, blocks: SlackNode[] = []): SlackNode[] =>
  text ? blocks.filter((block) => block.type !== "rich_text") : blocks;

export async function readMessage(directory: Directory, message: SlackMessage, self: Self): Promise<Message> {
  const parts = partsOf(message, self);
  const nameOf = async (id: string): Promise<string> => (id === self.user ? self.name : directory.name(id));
  const shared = [message, ...(message.attachments ?? [])].flatMap(filesOn);
  const [author, names, quotedNames, files] = await Promise.all([
    authorOf(directory, message, self),
    namesIn(parts.text, nameOf),
    namesIn(parts.quotes.map((quote) => quote.text).join("\n"), nameOf),
    Promise.all(shared.map((file) => attachmentOf(directory, file, message))),
  ]);
  const quotes = parts.quotes.map(({ author, text, ...quote }) => ({
    ...quote,
    ...(author && { author: asTyped(author, quotedNames) }),
    text: asTyped(text, quotedNames),
  }));
  const tagged = [...names].filter(([id]) => /^[UW]/.test(id) && id !== self.user).map(([id, name]) => ({ id, name }));
  return {
    id: message.ts,
    at: timeOf(message.ts),
    author,
    text: asTyped(parts.text, names),
    quotes: quotes.length ? quotes : undefined,
    files,
    ...(tagged.length > 0 && { tagged }),
    tagsOther: opensWithOtherTag(message.text ?? "", self.user),
  };
}

async function authorOf(directory: Directory, message: SlackMessage, self: Self): Promise<Person> {
  if (isOwn(message, self)) return { id: self.user, name: self.name, standing: "bot", groups: [] };
  const id = message.user ?? message.bot_id ?? "";
  const person = message.user && message.subtype !== "bot_message" ? await directory.person(id) : undefined;
  // What an app sends with a person's own token has a `bot_id` too, so only the account tells who speaks.
  if (person && (!message.bot_id || person.standing === "member" || person.standing === "guest")) return person;
  const name = message.username || message.bot_profile?.name || (await directory.name(id));
  // Slack shows an app under several ids, and a watch may name any of them.
  const groups = [message.bot_id, message.app_id].flatMap((other) => (other && other !== id ? other : []));
  return { id, name, standing: "bot", groups };
}

/** In a Slack Connect channel, a file arrives as a stub and is looked up. If that fails, `download` reports it. */
async function attachmentOf(directory: Directory, given: SlackFile, on: SlackMessage): Promise<Attachment> {
  const file = (given.file_access === "check_file_info" && (await directory.file(given.id ?? ""))) || given;
  const source = file.url_private_download ?? file.url_private ?? "";
  // Anyone can share a clip that someone else recorded.
  const isOwnClip = CLIPS.includes(file.subtype) && (file.user ?? on.user) === on.user && on.files?.includes(given);
  return {
    name: file.name || file.title || file.id || "file",
    type: file.mimetype,
    bytes: file.size,
    source,
    ...(isOwnClip && { voice: true }),
    ...(file.duration_ms && { seconds: file.duration_ms / 1000 }),
  };
}
