import type {
  RichTextBlock,
  RichTextLink,
  RichTextText,
  RichTextUsergroupMention,
  RichTextUserMention,
} from "@slack/web-api";
import type { Token } from "markdown-it";
import { addressOf, parseBlocks } from "../common/markdown.ts";

type Span = RichTextText | RichTextLink | RichTextUserMention | RichTextUsergroupMention;
type Style = RichTextText["style"];

type Prose = { type: "rich_text_section" | "rich_text_quote"; elements: Span[] };
type Part = Prose | { type: "rich_text_preformatted"; elements: RichTextText[] };

const STYLES: Record<string, string> = { strong: "bold", em: "italic", s: "strike" };

/** Adjacent text in the same style is merged into one span, which keeps the payload small. */
function append(spans: Span[], text: string, style?: Style): void {
  const last = spans.at(-1);
  if (last?.type === "text" && last.style === style) last.text += text;
  else if (text) spans.push({ type: "text", text, style });
}

function appendProse(spans: Span[], text: string, style: Style, notify: string[]): void {
  for (const piece of text.split(/(<@&?\w+>)/)) {
    const id = notify.find((one) => piece === `<@${one}>`);
    if (!id) append(spans, piece, style);
    else if (id.startsWith("&")) spans.push({ type: "usergroup", usergroup_id: id.slice(1) });
    else spans.push({ type: "user", user_id: id });
  }
}

function appendInline(spans: Span[], tokens: Token[], base: Style, notify: string[]): void {
  const styles = [base];
  let link: RichTextLink | undefined;
  for (const token of tokens) {
    const style = styles.at(-1);
    const name = STYLES[token.tag];
    const text = token.tag === "br" ? "\n" : token.content;
    const url = addressOf(token);
    if (name && token.nesting > 0) styles.push({ ...style, [name]: true });
    else if (name) styles.pop();
    else if (link && token.type === "link_close") {
      spans.push({ ...link, text: link.text || link.url });
      link = undefined;
    } else if (link) link.text += text;
    else if (url && token.type === "image") spans.push({ type: "link", url, text: text || url, style });
    else if (url) link = { type: "link", url, text: "", style };
    else if (token.type === "code_inline") append(spans, text, { ...style, code: true });
    else appendProse(spans, text, style, notify);
  }
}

/** Lays blocks out on the lines that they have in the source. */
class Layout {
  readonly parts: Part[] = [];
  /** How many quotes are open. */
  quotes = 0;
  /** The next number of each open list. Bullets have none. */
  readonly lists: (number | undefined)[] = [];
  #nextLine = 0;

  /** Where to add the text of these lines, after the line break or blank line that precedes them. */
  spansFor([first, end]: [number, number]): Span[] {
    const type = this.quotes ? "rich_text_quote" : "rich_text_section";
    const last = this.parts.at(-1);
    const part: Prose = last?.type === type ? last : { type, elements: [] };
    if (part !== last) this.parts.push(part);
    else if (first >= this.#nextLine) append(part.elements, first > this.#nextLine ? "\n\n" : "\n");
    this.#nextLine = end;
    return part.elements;
  }

  item(line: number): void {
    const number = this.lists.pop();
    const indent = line < this.#nextLine ? "" : "    ".repeat(this.lists.length);
    append(this.spansFor([line, line + 1]), `${indent}${number === undefined ? "•" : `${number}.`} `);
    this.lists.push(number === undefined ? undefined : number + 1);
  }

  preformatted(text: string): void {
    this.parts.push({ type: "rich_text_preformatted", elements: [{ type: "text", text: text || " " }] });
  }
}

/**
 * Converts Markdown to one rich-text block, in which only the tags of `notify` become mentions. Pictures become links.
 * Undefined if the block could not show all of the text.
 */
export function richText(markdown: string, notify: string[] = []): RichTextBlock | undefined {
  const tokens = parseBlocks(markdown) ?? [];
  const source = markdown.split("\n");
  const layout = new Layout();
  for (const [index, token] of tokens.entries()) {
    const { type, tag, nesting, map } = token;
    const parent = tokens[index - 1];
    if (tag === "blockquote") layout.quotes += nesting;
    else if (type.endsWith("list_open"))
      layout.lists.push(tag === "ol" ? Number(token.attrGet("start") ?? 1) : undefined);
    else if (type.endsWith("list_close")) layout.lists.pop();
    else if (!map) continue;
    else if (type === "list_item_open") layout.item(map[0]);
    else if (tag === "code") layout.preformatted(token.content.replace(/\n$/, ""));
    else if (tag === "table") layout.preformatted(source.slice(...map).join("\n"));
    else if (tag === "hr") append(layout.spansFor(map), token.markup.slice(0, 3));
    else if (type === "inline" && parent?.map) {
      const style = parent.type === "heading_open" ? { bold: true } : undefined;
      appendInline(layout.spansFor(parent.map), token.children ?? [], style, notify);
    }
  }
  const elements = layout.parts.filter((part) => part.elements.length);
  return elements.length ? { type: "rich_text", elements } : undefined;
}
