// Decides whether the model was given a URL. A URL that the model composed could carry private text to a stranger.
import { unescape as percentDecode } from "node:querystring";
import { setImmediate as yieldTurn } from "node:timers/promises";
import type { Conversation, JsonObject } from "../../port/index.ts";

const URL_CHARS = 8000;
const URL_IN_TEXT = /https?:\/\/[^\s<>"`“”，。、（）「」]+/gi;
/** A last character that may belong to the sentence or its markup, and not to the URL. */
const PUNCTUATION = /[.,;:!?'’*_~|)\]}]$/;
const MAX_PUNCTUATION = 5;
/** A page may hold a million addresses, so other work gets a turn after this many. */
const AT_A_TIME = 1000;

/** The canonical form that is both compared and fetched. It drops the fragment, which a server never receives. */
export function normaliseUrl(given: unknown): string | undefined {
  if (typeof given !== "string" || given.length > URL_CHARS) return undefined;
  const text = given.trim().replace(/^<(.*)>$/, "$1");
  const spelled = /^[a-z][a-z\d+.-]*:(?!\d+(\/|$))/i.test(text) ? text : `https://${text}`;
  if (!/^https?:/i.test(spelled) || !URL.canParse(spelled)) return undefined;
  return new URL(spelled).href.replace(/#.*/, "");
}

/** Only a whole address counts: a prefix of one may name another host. */
async function containsUrl(text: string, address: string): Promise<boolean> {
  let count = 0;
  for (let [written] of text.replaceAll("](", " ").matchAll(URL_IN_TEXT)) {
    if (++count % AT_A_TIME === 0) await yieldTurn();
    for (let dropped = 0; dropped <= MAX_PUNCTUATION; dropped++) {
      if (normaliseUrl(written) === address) return true;
      if (!PUNCTUATION.test(written)) break;
      written = written.slice(0, -1);
    }
  }
  return false;
}

/** Whether a call sent the address out, so that a page which shows it later may only be an echo. */
async function sendsUrl({ url, ...rest }: JsonObject, address: string): Promise<boolean> {
  const own = normaliseUrl(url);
  if (own === address) return true;
  // Drop the host, so that fetching a page does not count as sending its parent pages' addresses.
  const inside = own?.replace(/^.*?\/\/[^/]*/, "") ?? url;
  const sent = percentDecode(percentDecode(JSON.stringify([inside, rest]).replace(/\\[nrt"]/g, " ")));
  // A site that makes a link of what it is sent adds the scheme, and may tidy the spelling.
  const bare = percentDecode(address).replace(/^https?:\/\/|\/$/g, "");
  return sent.toLowerCase().includes(bare.toLowerCase()) || containsUrl(sent, address);
}

/** Whether a person typed the URL, or a result of one of `tools` (ids) showed it before any call had sent it out. */
export async function isGiven(url: unknown, tools: string[], conversation: Conversation): Promise<boolean> {
  const address = normaliseUrl(url);
  if (!address) return false;
  for (const item of conversation) {
    if (item.kind === "message" && (await containsUrl(await item.read(), address))) return true;
  }
  for (const item of conversation) {
    if (item.kind === "call" && (await sendsUrl(item.args, address))) return false;
    const isPage = item.kind === "result" && tools.includes(item.tool) && item.outcome === "ok";
    if (isPage && (await containsUrl(await item.read(), address))) return true;
  }
  return false;
}
