import { clip, oneLine } from "../../util/text.ts";

const TOKEN = /<([^<>]+)>/g;
const TAG = /<[@#]([A-Z0-9]+)\|?>/g;
/** Past this many different tags in one text, the rest stay ids. */
const MOST_LOOKUPS = 50;

export const escaped = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

const unescaped = (text: string): string =>
  text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");

const unaddressed = (text: string): string => text.replace(/@(?=here|channel|everyone|group)/gi, "@\u200b");

/** For fields in which Slack looks for mentions. An entity cut short by the limit shows as text. */
export const inert = (text: string, length: number): string => clip(unaddressed(escaped(text)), length).toWellFormed();

/** For file names and titles, where an entity would show. */
export const inertName = (name: string, length: number): string =>
  clip(unaddressed(oneLine(name).replace(/[<>&]/g, "_")), length).toWellFormed();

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

/** Slack's markup as a person typed it. Tokens are read before entities, so that typed brackets stay text. */
export const asTyped = (markup: string, names: Map<string, string>): string =>
  unescaped(markup.replace(TOKEN, (_, token: string) => typed(token, names)));

const tagOf = (user: string): string => `<@${user}(?:\\|[^<>]*)?>`;

export const tags = (text: string, user: string): boolean => new RegExp(tagOf(user)).test(text);

export const withoutOuterTag = (text: string, user: string): string =>
  text
    .trim()
    .replace(new RegExp(`^${tagOf(user)}[,:]?|${tagOf(user)}$`, "g"), "")
    .trim();

export const opensWithOtherTag = (text: string, user: string): boolean =>
  new RegExp(`^\\s*(?!${tagOf(user)})<(@|!(subteam|here|channel|everyone))`).test(text);
