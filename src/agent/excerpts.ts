// The model sees the start of a long text, and reads the rest with `read_more`.
import { randomId } from "../util/ids.ts";
import { LIMITS } from "../util/limits.ts";
import { asPattern, head } from "../util/text.ts";
import type { Session } from "./session.ts";
import type { Tool } from "./toolbox.ts";

const AROUND_MATCH = 150;
/** Kept free for the note under a page. */
const NOTE_CHARS = 300;

const PARAMETERS = {
  type: "object",
  properties: { id: { type: "string" }, offset: { type: "integer" }, search: { type: "string" } },
  required: ["id"],
};

/** How much of one text the model sees at once: about a sixth of its window, at most. */
export const excerptChars = (contextTokens: number): number =>
  Math.max(1000, Math.min(LIMITS.excerptChars, contextTokens >> 1));

/** As much of a text as the model should see at once. The session keeps the whole. */
export function excerpt(session: Pick<Session, "keepText">, text: string, contextTokens: number): string {
  if (text.length <= excerptChars(contextTokens)) return text;
  const id = randomId().slice(0, 8);
  session.keepText(id, text);
  return pageOf(text, id, 0, excerptChars(contextTokens));
}

/** A page of a kept text, and how to get the next. */
function pageOf(text: string, id: string, offset: number, length: number): string {
  const page = head(text.slice(offset), length - NOTE_CHARS);
  const end = offset + page.length;
  if (end >= text.length) return page;
  return `${page}\n[Cut at ${end} of ${text.length} characters. Call read_more with id "${id}" and offset ${end}, or with a search.]`;
}

function search(text: string, needle: string, offset: number, length: number): string {
  const pattern = new RegExp(asPattern(needle), "gi");
  pattern.lastIndex = offset;
  let found = "";
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const from = Math.max(0, match.index - AROUND_MATCH);
    const hit = `[offset ${from}] ${text.slice(from, match.index + needle.length + AROUND_MATCH)}\n`;
    if (found.length + hit.length > length - NOTE_CHARS) return `${found}[More matches from offset ${match.index} on.]`;
    found += hit;
    pattern.lastIndex += AROUND_MATCH;
  }
  return found.toWellFormed() || "No match.";
}

export const readMore = (readText: Session["readText"], contextTokens: number): Tool => ({
  id: "builtin/read_more",
  name: "read_more",
  description: "Read on in a result or file that was cut, from an offset, or search it for plain text.",
  parameters: PARAMETERS,
  readOnly: true,
  policy: "allow",
  async run(args) {
    const id = String(args.id).replace(/\W/g, "");
    const text = await readText(id);
    if (text === undefined) return { outcome: "failed", text: "No text in this thread has that id." };
    const offset = Math.max(0, Math.floor(Number(args.offset)) || 0);
    if (offset >= text.length) return { outcome: "failed", text: `The text has only ${text.length} characters.` };
    const needle = String(args.search ?? "").slice(0, NOTE_CHARS);
    const length = excerptChars(contextTokens);
    return { outcome: "ok", text: needle ? search(text, needle, offset, length) : pageOf(text, id, offset, length) };
  },
});
