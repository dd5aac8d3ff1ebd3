// The text of one paragraph or cell, from its tokens.
import { Parser } from "htmlparser2";
import type { Token } from "markdown-it";
import type { Span, Style } from "./document.ts";

export interface Surroundings {
  /** The labels of the footnotes, in order. */
  footnotes: string[];
  /** The HTML elements that are closed somewhere. Any other tag, as in `List<b>`, is text. */
  closed: Set<string>;
}

/** By HTML element, which Markdown's own tokens name too. */
const STYLES = new Map<string, Style>([
  ...["strong", "b", "summary"].map((tag): [string, Style] => [tag, { bold: true }]),
  ...["em", "i"].map((tag): [string, Style] => [tag, { italic: true }]),
  ...["s", "del"].map((tag): [string, Style] => [tag, { strike: true }]),
  ...["code", "kbd"].map((tag): [string, Style] => [tag, { code: true }]),
  ["u", { underline: true }],
  ["sup", { raised: true }],
  ["sub", { lowered: true }],
  ...["a", "span", "font", "mark", "small", "center", "div", "p", "details", "ul", "li"].map((tag): [string, Style] => [
    tag,
    {},
  ]),
]);
/** A line this long, followed by a lower-case letter, was wrapped by an editor. Other line breaks are kept. */
const WRAPPED_CHARS = 60;

export const webLink = (address: unknown): string | undefined =>
  /^(https?:\/\/|mailto:|tel:)/i.test(String(address)) ? URL.parse(String(address))?.href : undefined;

function attributesOf(html: string): Record<string, string> {
  const found = {};
  new Parser({ onopentag: (_name, attributes) => Object.assign(found, attributes) }).end(html);
  return found;
}

export function spansOf(tokens: Token[], around: Surroundings): Span[] {
  const spans: Span[] = [];
  const open: { tag: string; style: Style }[] = [];
  let lineChars = 0;
  function add(span: Span): void {
    lineChars = span.text === "\n" ? 0 : lineChars + span.text.length;
    if (span.text || span.source)
      spans.push(Object.assign({}, ...open.map(({ style }) => style), span, { text: span.text.replaceAll("\t", " ") }));
  }
  function toggle(tag: string, opens: boolean, address: unknown): void {
    const at = open.findLastIndex((one) => one.tag === tag);
    if (opens) open.push({ tag, style: tag === "a" ? { link: webLink(address) } : (STYLES.get(tag) ?? {}) });
    else if (at >= 0) open.splice(at, 1);
  }
  function addHtml(html: string): void {
    if (html.startsWith("<!--")) return;
    const tag = /^<\/?([\w-]+)/.exec(html)?.[1]?.toLowerCase() ?? "";
    const [opens, { src, alt = "", href }] = [html[1] !== "/", attributesOf(html)];
    if (tag === "br") add({ text: "\n" });
    else if (tag === "img" && src) add({ text: alt, source: src });
    else if (!STYLES.has(tag) || !around.closed.has(tag)) add({ text: html });
    else {
      if (opens && lineChars && ["li", "p", "div"].includes(tag)) add({ text: "\n" });
      if (opens && tag === "li") add({ text: "• " });
      toggle(tag, opens, href);
    }
  }
  function addText(text: string): void {
    for (const piece of text.split(/(\[\^[^\s[\]]+\])/)) {
      const number = piece.startsWith("[^") ? around.footnotes.indexOf(piece.slice(2, -1)) + 1 : 0;
      add(number ? { text: `[${number}]`, raised: true } : { text: piece });
    }
  }

  for (const [at, token] of tokens.entries()) {
    const { type, content } = token;
    if (token.nesting) toggle(token.tag, token.nesting > 0, token.attrGet("href"));
    else if (type === "html_inline") addHtml(content);
    else if (type === "code_inline") add({ text: content, code: true });
    else if (type === "image") add({ text: content, source: String(token.attrGet("src")) });
    else if (type !== "softbreak" && type !== "hardbreak") addText(content);
    else if (type === "softbreak" && lineChars >= WRAPPED_CHARS && /^\p{Ll}/u.test(tokens[at + 1]?.content ?? ""))
      add({ text: " " });
    else if (lineChars) add({ text: "\n" });
  }
  while (spans.at(-1)?.text === "\n") spans.pop();
  return spans;
}
