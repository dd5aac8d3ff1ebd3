// Shows someone's text in Markdown so that a reader sees all of it, and none of it acts as markup.
import { code, fenced } from "../../lib/text.ts";

/** Longer text goes in a block, since a message may be split inside a long line. */
const INLINE_CHARS = 200;
const SIGNS: Record<string, string> = { " ": "␣", "\n": "↵", "\t": "⇥" };

const UNSEEN = new RegExp(
  [
    // White space at either end, and enough of it to push what follows out of view.
    String.raw`^( +|\n+|\t+)|( {41,}|\t{11,}|\n{4,})|[ \n\t]$`,
    String.raw`(?<=(?:\n[ \t]{0,40}){3})\n`,
    // The bracket that opens a mark, and backticks that would end a code block.
    "⟨|`(?=``)",
    // Accents piled high enough to cover another line.
    String.raw`(?<=\p{M}{4})\p{M}`,
    // Invisible characters, except ordinary white space and the joiners and variation selectors of emoji.
    String.raw`(?![ \n\t\u3000]|(?<=\p{ExtPict})\ufe0f|(?<=[\p{ExtPict}\p{EMod}]\ufe0f?)\u200d\p{ExtPict})[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{DI}\u2800]`,
  ].join("|"),
  "gu",
);

function markOf(found: string): string {
  const [first = "", ...repeats] = found;
  const sign = SIGNS[first] ?? `U+${first.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
  return `⟨${sign}${repeats.length ? `×${repeats.length + 1}` : ""}⟩`;
}

/** Replaces invisible characters with marks, such as ⟨U+200B⟩ or ⟨↵×40⟩. No two texts give the same result. */
export const visible = (text: string): string => text.replace(UNSEEN, markOf);

/** Inline code, or a code block where inline code would change the text. Begins with its own space or line break. */
export function exactly(text: string): string {
  const shown = visible(text);
  return shown.length > INLINE_CHARS || /`|[^\S ]| {2}/.test(shown) ? `\n${fenced(shown)}` : ` ${code(shown)}`;
}

/** Inline code whatever the text, for a label. */
export const exactlyInline = (text: string): string => code(visible(text).replace(/`|[^\S ]| (?= )/g, markOf) || '""');
