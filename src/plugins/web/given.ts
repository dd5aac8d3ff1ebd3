// An address that the model composes can carry what it has read to a stranger. One that it was given cannot.
import { unescape as percentDecode } from "node:querystring";
import { setImmediate as yieldTurn } from "node:timers/promises";
import type { Entry } from "../../agent/history.ts";
import type { JsonObject } from "../../agent/model.ts";
import type { Session } from "../../agent/session.ts";

type Conversation = Pick<Session, "history" | "readText">;

const URL_CHARS = 8000;
const WRITTEN = /https?:\/\/[^\s<>"`“”，。、（）「」]+/gi;
/** It may end a sentence or some markup, and not the address. */
const PUNCTUATION = /[.,;:!?'’*_~|)\]}]$/;
const MAX_PUNCTUATION = 5;
/** A page may hold a million addresses, so other work gets a turn after this many. */
const AT_A_TIME = 1000;
/** How an excerpt ends. */
const REST = /\n\[Cut at \d+ of \d+ characters\. Call read_more with id "(\w+)"[^\n]*\]$/;

/** The one spelling that is compared and then fetched. It has no fragment, which a server never gets. */
export function addressOf(given: unknown): string | undefined {
  if (typeof given !== "string" || given.length > URL_CHARS) return undefined;
  const text = given.trim().replace(/^<(.*)>$/, "$1");
  const spelled = /^[a-z][a-z\d+.-]*:(?!\d+(\/|$))/i.test(text) ? text : `https://${text}`;
  if (!/^https?:/i.test(spelled) || !URL.canParse(spelled)) return undefined;
  return new URL(spelled).href.replace(/#.*/, "");
}

/** Only a whole address counts: the start of one may be another host. */
async function standsIn(text: string, address: string): Promise<boolean> {
  let count = 0;
  for (let [written] of text.replaceAll("](", " ").matchAll(WRITTEN)) {
    if (++count % AT_A_TIME === 0) await yieldTurn();
    for (let dropped = 0; dropped <= MAX_PUNCTUATION; dropped++) {
      if (addressOf(written) === address) return true;
      if (!PUNCTUATION.test(written)) break;
      written = written.slice(0, -1);
    }
  }
  return false;
}

/** The whole text behind an excerpt, which has the links that `read_more` shows, and none that is cut in two. */
async function wholeOf(text: string, conversation: Conversation): Promise<string> {
  const id = REST.exec(text)?.[1];
  return id ? ((await conversation.readText(id))?.text ?? "") : text;
}

const callsIn = (entry: Entry): { id?: string; name?: string; args: JsonObject }[] =>
  entry.kind === "reply" ? entry.calls : entry.kind === "inner" ? [entry] : [];

/** What admitted people typed. A quote or a file may hold the bot's own words, and a pressed option does. */
function typedIn(history: readonly Entry[]): string[] {
  const options = history
    .flatMap(callsIn)
    .flatMap(({ args }) => args.options ?? [])
    .map((option) => (typeof option === "string" ? option.trim() : JSON.stringify(option)));
  const [first, ...kept] = history.flatMap((entry) => (entry.kind === "summary" ? entry.requests : []));
  const replyAt = history.findIndex(({ kind }) => kind === "reply");
  const early = [...kept, ...(replyAt < 0 ? history : history.slice(0, replyAt))];
  // A summary may have taken the question away. Then only the platform's id tells a typed message from a press.
  const doubtful = new Set(first ? early.filter((entry) => entry.kind === "message" && !entry.id) : []);
  return [first, ...kept, ...history].flatMap((entry) => {
    if (entry?.kind !== "message" || entry.untrusted || doubtful.has(entry) || options.includes(entry.text)) return [];
    return entry.edited ?? entry.text;
  });
}

/** Whether a call sent the address out, so that a page which shows it later may only be an echo. */
async function sends({ url, ...rest }: JsonObject, address: string): Promise<boolean> {
  const own = addressOf(url);
  if (own === address) return true;
  // Without its host, a URL holds only the addresses that are inside it, and not the pages above it.
  const inside = own?.replace(/^.*?\/\/[^/]*/, "") ?? url;
  const sent = percentDecode(percentDecode(JSON.stringify([inside, rest]).replace(/\\[nrt"]/g, " ")));
  // A site that makes a link of what it is sent adds the scheme, and may tidy the spelling.
  const bare = percentDecode(address).replace(/^https?:\/\/|\/$/g, "");
  return sent.toLowerCase().includes(bare.toLowerCase()) || standsIn(sent, address);
}

/** Whether a person wrote the address, or a page that `tool` fetched showed it before the model had sent it anywhere. */
export async function isGiven(url: unknown, tool: string, conversation: Conversation): Promise<boolean> {
  const address = addressOf(url);
  if (!address) return false;
  const holds = async (text: string): Promise<boolean> => standsIn(await wholeOf(text, conversation), address);

  for (const text of typedIn(conversation.history)) if (await holds(text)) return true;
  const fetches = new Set<string | undefined>();
  for (const entry of conversation.history) {
    for (const { args } of callsIn(entry)) if (await sends(args, address)) return false;
    if (entry.kind === "started" && entry.tool === tool) fetches.add(entry.callId);
    const isPage = entry.kind === "result" && entry.outcome === "ok" && fetches.has(entry.callId);
    if (isPage && (await holds(entry.text))) return true;
  }
  return false;
}
