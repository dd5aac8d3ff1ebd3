import type { RichTextBlock, RichTextBlockElement, RichTextLink, RichTextText } from "@slack/web-api";
import { lexer, type MarkedToken, type Token, type Tokens } from "marked";

type Span = RichTextText | RichTextLink;
type Style = NonNullable<Span["style"]>;

const STYLES = { strong: "bold", em: "italic", del: "strike" } as const;

const span = (text: string, style?: Style): Span[] => (text ? [{ type: "text", text, style }] : []);
const spans = (tokens: Token[], style?: Style, indent = ""): Span[] =>
  tokens.flatMap((token) => spansOf(token as MarkedToken, style, indent));

function linkOf({ href, text, raw, tokens = [] }: Tokens.Link | Tokens.Image, style?: Style): Span[] {
  if (!/^(https?:\/\/|mailto:)[^\s<>|]+$/i.test(href) || !URL.canParse(href)) return span(raw, style);
  const label = spans(tokens).map((part) => part.text);
  return [{ type: "link", url: href, text: label.join("") || text || href, style }];
}

function listOf({ items, ordered, start }: Tokens.List, style: Style | undefined, indent: string): Span[] {
  return items.flatMap((item, index) => [
    ...span(`${index || indent ? "\n" : ""}${indent}${ordered ? `${Number(start) + index}.` : "•"} `),
    ...spans(item.tokens, style, `${indent}    `),
  ]);
}

function spansOf(token: MarkedToken, style: Style | undefined, indent: string): Span[] {
  switch (token.type) {
    case "strong":
    case "em":
    case "del":
      return spans(token.tokens, { ...style, [STYLES[token.type]]: true });
    case "heading":
      return [...spans(token.tokens, { bold: true }), ...span(token.raw.endsWith("\n") ? "\n" : "")];
    case "codespan":
      return span(token.text, { ...style, code: true });
    case "code":
      return [...span("\n"), ...span(token.text, { code: true }), ...span("\n")];
    case "link":
    case "image":
      return linkOf(token, style);
    case "list":
      return listOf(token, style, indent);
    case "escape":
      return span(token.text, style);
    case "br":
      return span("\n");
    default:
      return "tokens" in token && token.tokens ? spans(token.tokens, style, indent) : span(token.raw, style);
  }
}

/** Neighbours in one style become one span, which keeps the payload small. */
function joined(parts: Span[]): Span[] {
  const result: Span[] = [];
  for (const part of parts) {
    const last = result.at(-1);
    if (last?.type === "text" && part.type === "text" && last.style === part.style) last.text += part.text;
    else result.push(part);
  }
  return result;
}

/** Markdown as one block of literal text, in which Slack looks for no mention. Pictures become links. */
export function richText(markdown: string): RichTextBlock {
  const parts: { type: "rich_text_section" | "rich_text_preformatted" | "rich_text_quote"; elements: Span[] }[] = [];
  for (const token of lexer(markdown) as MarkedToken[]) {
    const last = parts.at(-1);
    if (token.type === "code" || token.type === "table") {
      const text = token.type === "code" ? token.text : token.raw.trimEnd();
      parts.push({ type: "rich_text_preformatted", elements: span(text || " ") });
    } else if (token.type === "blockquote") parts.push({ type: "rich_text_quote", elements: spans(token.tokens) });
    else if (last?.type === "rich_text_section") last.elements.push(...spans([token]));
    else if (token.type !== "space") parts.push({ type: "rich_text_section", elements: spans([token]) });
  }
  const elements = parts
    .filter((part) => part.elements.length)
    .map((part): RichTextBlockElement => ({ ...part, elements: joined(part.elements) }));
  return { type: "rich_text", elements };
}
