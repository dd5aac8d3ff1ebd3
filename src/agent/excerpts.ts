// The model sees the start of a long text, and reads the rest with `read_more`.
import { idFrom, randomId } from "../lib/ids.ts";
import { LIMITS } from "../lib/limits.ts";
import { asPattern, head, lengthOf } from "../lib/text.ts";
import type { Entry, ResultEntry } from "./history.ts";
import type { Session } from "./session.ts";
import type { Tool } from "./tool.ts";

/** How much of a text a search holds in memory at once. */
const SEARCH_WINDOW = 2 ** 20;
const AROUND_MATCH = 150;
/** Kept free for the note under a page. */
const NOTE_CHARS = 300;

const PARAMETERS = {
  type: "object",
  properties: { id: { type: "string" }, offset: { type: "integer" }, search: { type: "string" } },
  required: ["id"],
};

/** How many characters of one text the model sees at once: at most about a sixth of its context window. */
export const excerptChars = (contextTokens: number): number =>
  Math.max(1000, Math.min(LIMITS.excerptChars, contextTokens >> 1));

/** `kept` is the id under which the session keeps the whole text, if `text` is only its start. */
export interface Excerpt {
  text: string;
  kept?: string;
}

/**
 * Cuts a text to what the model should see at once, and to `leadChars` if that is less. `rest` holds the further pieces
 * of a very large text.
 */
export function excerpt(
  session: Pick<Session, "keepText">,
  text: string,
  contextTokens: number,
  rest: string[] = [],
  leadChars = Infinity,
): Excerpt {
  const length = text.length + lengthOf(rest);
  const chars = Math.min(excerptChars(contextTokens), leadChars + NOTE_CHARS);
  if (length <= chars) return { text: text + rest.join("") };
  const kept = randomId().slice(0, 8);
  session.keepText(kept, text, ...rest);
  return { text: pageOf({ text, length }, kept, 0, chars), kept };
}

/** The id by which `read_more` finds the result with this entry number. */
export const idOfResult = ({ kept, callId }: ResultEntry, seq: number): string =>
  kept ?? idFrom(callId, seq).slice(0, 8);

/** Reads a range of a result whose whole text is in its history entry. `offset` is the number of the first entry. */
export function readResult(
  { history, offset = 0 }: { history: readonly Entry[]; offset?: number },
  id: string,
  from?: number,
  to?: number,
): Awaited<ReturnType<Session["readText"]>> {
  const result = history.find(
    (entry, index): entry is ResultEntry =>
      entry.kind === "result" && !entry.kept && idOfResult(entry, offset + index) === id,
  );
  return result && { text: result.text.slice(from, to), length: result.text.length };
}

/** One page, with a note on how to get the next. `text` starts at `offset` in a kept text of `length` characters. */
function pageOf({ text, length }: { text: string; length: number }, id: string, offset: number, chars: number): string {
  const page = head(text, chars - NOTE_CHARS);
  const end = offset + page.length;
  // A copy, since a slice would keep the whole text in memory.
  const copy = Buffer.from(page).toString();
  if (end >= length) return copy;
  return `${copy}\n[Cut at ${end} of ${length} characters. Call read_more with id "${id}" and offset ${end}, or with a search.]`;
}

/** Yields each match from `offset` on: its position `at`, and the surrounding `text`, which starts at `from`. */
async function* matchesIn(
  read: (from: number, to: number) => ReturnType<Session["readText"]>,
  needle: string,
  offset: number,
): AsyncGenerator<{ at: number; from: number; text: string }> {
  const pattern = new RegExp(asPattern(needle), "gi");
  const reach = needle.length + AROUND_MATCH;
  let [next, start, text] = [offset, Math.max(0, offset - AROUND_MATCH), ""];
  for (let isLast = false; !isLast; ) {
    // Windows end where a store's parts do, so that no part is read twice.
    const have = start + text.length;
    const window = await read(have, have - (have % SEARCH_WINDOW) + SEARCH_WINDOW);
    text += window?.text ?? "";
    isLast = !window?.text || start + text.length >= window.length;
    // A match near the window's end is left for the next window, which has the text that follows the match.
    const end = isLast ? text.length : text.length - reach;
    pattern.lastIndex = next - start;
    for (let match = pattern.exec(text); match && match.index < end; match = pattern.exec(text)) {
      const from = Math.max(0, match.index - AROUND_MATCH);
      yield { at: start + match.index, from: start + from, text: text.slice(from, match.index + reach) };
      pattern.lastIndex += AROUND_MATCH;
      next = start + pattern.lastIndex;
    }
    next = Math.max(next, start + end);
    const done = Math.max(0, end - AROUND_MATCH);
    [start, text] = [start + done, text.slice(done)];
  }
}

async function listMatches(matches: ReturnType<typeof matchesIn>, chars: number): Promise<string> {
  let found = "";
  for await (const { at, from, text } of matches) {
    const hit = `[offset ${from}] ${Buffer.from(text)}\n`;
    if (found.length + hit.length > chars - NOTE_CHARS) return `${found}[More matches from offset ${at} on.]`;
    found += hit;
  }
  return found || "No match.";
}

export const readMore = (readText: Session["readText"], contextTokens: number): Tool => ({
  id: "builtin/read_more",
  name: "read_more",
  quiet: true,
  description: "Read on in a result or file that was cut or set aside, from an offset, or search it for plain text.",
  parameters: PARAMETERS,
  readOnly: true,
  // The text that it pages through has already tainted the conversation, if it came from outside.
  trusted: true,
  policy: "allow",
  async run(args) {
    const id = String(args.id).replace(/\W/g, "");
    const offset = Math.max(0, Math.floor(Number(args.offset)) || 0);
    const chars = excerptChars(contextTokens);
    const page = await readText(id, offset, offset + chars);
    if (!page) return { outcome: "failed", text: "No text in this thread has that id." };
    if (offset >= page.length) return { outcome: "failed", text: `The text has only ${page.length} characters.` };
    const needle = String(args.search ?? "").slice(0, NOTE_CHARS);
    if (!needle) return { outcome: "ok", text: pageOf(page, id, offset, chars) };
    const matches = matchesIn((from, to) => readText(id, from, to), needle, offset);
    return { outcome: "ok", text: await listMatches(matches, chars) };
  },
});
