// Slack's own markup (mrkdwn): escaping it, reading it, and flattening blocks into it.
import { clip, fenced, literal, oneLine } from "../../lib/text.ts";

/** A block, or anything inside one. */
export interface SlackNode {
  type?: string;
  text?: string | SlackNode;
  title?: string | SlackNode;
  elements?: SlackNode[];
  fields?: SlackNode[];
  accessory?: SlackNode;
  rows?: (SlackNode | null)[][];
  style?: string | { code?: boolean };
  url?: string;
  alt_text?: string;
  name?: string;
  value?: string | number;
  range?: string;
  fallback?: string;
  user_id?: string;
  channel_id?: string;
  usergroup_id?: string;
}

const TOKEN = /<([^<>]+)>/g;
const TAG = /<[@#]([A-Z0-9]+)\|?>/g;
/** Past this many different tags in one text, the rest stay ids. */
const MOST_LOOKUPS = 50;
/** Slack's own blocks nest less than half as deep. */
const MAX_DEPTH = 20;

export const escaped = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

const unescaped = (text: string): string =>
  text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");

/** A zero-width space keeps @here, @channel and similar words from notifying anyone. */
export const defused = (text: string): string => text.replace(/@(?=here|channel|everyone|group)/gi, "@\u200b");

/** Escapes text for a field in which Slack looks for mentions. An entity that the limit cuts short shows as text. */
const inert = (text: string, length: number): string => clip(defused(escaped(text)), length).toWellFormed();

/** Like `inert`, but the tags of these people work. */
export const notifying = (text: string, length: number, people: string[]): string =>
  inert(text, length).replace(/&lt;@(\w+)&gt;/g, (tag, id: string) => (people.includes(id) ? `<@${id}>` : tag));

/** For file names and titles, where an entity would show. */
export const inertName = (name: string, length: number): string =>
  clip(defused(oneLine(name).replace(/[<>&]/g, "_")), length).toWellFormed();

function typed(token: string, names: Map<string, string>): string {
  const [target = "", ...rest] = token.split("|");
  const label = rest.join("|");
  const id = target.slice(1);
  if (/^[@#]/.test(target)) return target[0] + (label || escaped(names.get(id) ?? id));
  if (target.startsWith("!date^")) return label;
  if (target.startsWith("!")) return `@${(label || id).replace(/^@|^subteam\^/, "")}`;
  if (!/^[a-z][a-z0-9+.-]*:/i.test(target)) return `<${token}>`;
  // Slack makes a link of a bare address, with what was typed as its label.
  const bare = [target, target.replace(/^(https?:\/\/|mailto:|tel:)/, "")].includes(label);
  return !label ? target : bare ? label : `[${label}](${target})`;
}

/** The names of the people and channels that some markup tags, by id. */
export async function namesIn(markup: string, nameOf: (id: string) => Promise<string>): Promise<Map<string, string>> {
  const ids = [...new Set(Array.from(markup.matchAll(TAG), ([, id = ""]) => id))].slice(0, MOST_LOOKUPS);
  return new Map(await Promise.all(ids.map(async (id) => [id, await nameOf(id)] as const)));
}

/** Turns the channel tags in the bot's own Markdown into links, since `render` shows any tag as text. */
export async function withChannelLinks(markdown: string, nameOf: (id: string) => Promise<string>): Promise<string> {
  const names = await namesIn(markdown, nameOf);
  return markdown.replace(/<#([A-Z0-9]+)>/g, (_, id: string) => {
    const name = names.get(id) ?? id;
    return `[${name === id ? "this channel" : literal(`#${name}`)}](https://slack.com/app_redirect?channel=${id})`;
  });
}

/** Slack's markup as a person typed it. Tokens are read before entities, so that typed brackets stay text. */
export const asTyped = (markup: string, names: Map<string, string>): string =>
  unescaped(markup.replace(TOKEN, (_, token: string) => typed(token, names)));

const tagOf = (user: string): string => `<@${user}(?:\\|[^<>]*)?>`;

export const hasTag = (text: string, user: string): boolean => new RegExp(tagOf(user)).test(text);

export const withoutOuterTag = (text: string, user: string): string =>
  text
    .trim()
    .replace(new RegExp(`^${tagOf(user)}[,:]?|${tagOf(user)}$`, "g"), "")
    .trim();

export const opensWithOtherTag = (text: string, user: string): boolean =>
  new RegExp(`^\\s*(?!${tagOf(user)})<(@|!(subteam|here|channel|everyone))`).test(text);

export const lines = (parts: (string | undefined)[]): string => parts.filter(Boolean).join("\n");
export const linkMarkup = (url: string | undefined, label: string): string =>
  url ? `<${escaped(url)}|${label}>` : label;

type Child = SlackNode | string | null | undefined;

function markupOf(node: Child, depth: number): string {
  if (!node || typeof node === "string") return escaped(node ?? "");
  if (depth > MAX_DEPTH) return "…";
  const below = (child: Child): string => markupOf(child, depth + 1);
  const inner = (node.elements ?? []).map(below);
  switch (node.type) {
    case "mrkdwn":
    case "plain_text":
      return String(node.text ?? "");
    case "text":
      return typeof node.style === "object" && node.style.code ? `\`${below(node.text)}\`` : below(node.text);
    case "raw_number":
      return below(node.text ?? String(node.value));
    case "user":
      return `<@${node.user_id}>`;
    case "channel":
      return `<#${node.channel_id}>`;
    case "usergroup":
      return `<!subteam^${node.usergroup_id}>`;
    case "broadcast":
      return `<!${node.range}>`;
    case "emoji":
      return `:${node.name}:`;
    case "link":
    case "button":
      return node.url ? linkMarkup(node.url, below(node.text)) : "";
    case "rich_text_section":
      return inner.join("");
    case "rich_text_quote":
      return inner.join("").replace(/^/gm, "&gt; ");
    case "rich_text_preformatted":
      return fenced(inner.join(""));
    case "rich_text_list":
      return lines(inner.map((item, index) => `${node.style === "ordered" ? `${index + 1}.` : "-"} ${item}`));
    default: {
      const rows = (node.rows ?? []).map((row) => `| ${row.map(below).join(" | ")} |`);
      const parts = [node.title, node.text, node.alt_text, node.fallback, ...(node.fields ?? []), node.accessory];
      return lines([...parts.map(below), ...inner, ...rows]);
    }
  }
}

/** Blocks become markup, so that `asTyped` reads them and a message's text alike. */
export const blocksMarkup = (blocks: SlackNode[] = []): string => lines(blocks.map((block) => markupOf(block, 0)));
