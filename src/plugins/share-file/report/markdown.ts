// Markdown to blocks.
import MarkdownIt, { type Token } from "markdown-it";
import cjkFriendly from "markdown-it-cjk-friendly";
import { type Align, type Block, type List, LOOK, type Span, type Table, textOf } from "./document.ts";
import { FOOTNOTE, repair } from "./repair.ts";
import { type Surroundings, spansOf } from "./spans.ts";

/** Word has no more levels of lists. */
const MAX_DEPTH = 9;
const NUMBER = /^[(~≈<>±+−-]*\s*(\p{Sc}|[A-Z]{3} )?\s*[+−-]?\d[\d.,'’\s]*(%|\p{Sc}|[kKMB]|[A-Z]{3})?\)?$/u;

const parser = new MarkdownIt({ html: true, linkify: true }).disable("html_block").use(cjkFriendly);
// Every link is parsed, so that none shows as markup. spans.ts decides which can be followed.
parser.validateLink = () => true;
parser.normalizeLink = parser.normalizeLinkText = (address) => address;
parser.linkify.set({ fuzzyLink: false });
// As emphasis, 2*3*4 would read 234.
parser.inline.ruler.before("emphasis", "product", (state, silent) => {
  if (!/^\d\*\d$/.test(state.src.slice(state.pos - 1, state.pos + 2))) return false;
  if (!silent) state.pending += "*";
  state.pos++;
  return true;
});

const parse = (markdown: string): Token[] => parser.parse(markdown, {});

/** A column of numbers is aligned at the end, unless the Markdown sets an alignment. */
function alignOf(header: Token, cells: Span[][]): Align {
  const given = String(header.attrGet("style"));
  if (given.includes("text-align"))
    return given.endsWith("center") ? "center" : given.endsWith("right") ? "end" : "start";
  const texts = cells.map(textOf).filter((text) => !/^([–—-]|n\/a)?$/i.test(text));
  return texts.length && texts.every((text) => text.length < 40 && NUMBER.test(text)) ? "end" : "start";
}

function showCheckbox([first]: Block[]): void {
  const span = first?.kind === "paragraph" ? first.spans[0] : undefined;
  if (span && !span.code) span.text = span.text.replace(/^\[ \] /, "☐ ").replace(/^\[x\] /i, "☒ ");
}

class Reader {
  readonly #tokens: Token[];
  readonly #lines: string[];
  readonly #around: Surroundings;
  #at = 0;

  constructor(given: string) {
    const markdown = repair(given, parse);
    this.#tokens = parse(markdown);
    this.#lines = markdown.split("\n");
    this.#around = {
      footnotes: [...given.matchAll(FOOTNOTE)].map(([, label = ""]) => label),
      closed: new Set([...given.matchAll(/<\/(\w+)>/g)].map(([, tag = ""]) => tag.toLowerCase())),
    };
  }

  /** The tokens up to the one that closes the current element. The caller reads each one's content. */
  *#children(): Generator<Token> {
    for (let token = this.#tokens[this.#at++]; token && token.nesting >= 0; token = this.#tokens[this.#at++])
      yield token;
  }

  #each<T>(read: (token: Token) => T): T[] {
    return Array.from(this.#children(), read);
  }

  #spans(): Span[] {
    return this.#each(({ children }) => spansOf(children ?? [], this.#around)).flat();
  }

  blocks(depth = 0): Block[] {
    if (depth > MAX_DEPTH) throw new Error(`Its lists or quotes are over ${MAX_DEPTH} levels deep. Flatten them.`);
    const blocks: Block[] = [];
    let numbered: { list: List; indent: number; isInterrupted?: true } | undefined;
    for (const token of this.#children()) {
      const block = this.#block(token, depth);
      const indent = this.#lines[token.map?.[0] ?? 0]?.search(/\S/) ?? 0;
      // Under "1. ", Markdown wants three spaces, and models often give two.
      if (numbered && indent > numbered.indent) {
        numbered.list.items.at(-1)?.push(block);
        numbered.isInterrupted = true;
      } else if (numbered?.isInterrupted && block.kind === "list" && block.numbers) {
        numbered.list.numbers?.push(...block.numbers);
        numbered.list.items.push(...block.items);
      } else if (!("spans" in block) || block.spans.length) {
        blocks.push(block);
        numbered = block.kind === "list" && block.numbers ? { list: block, indent } : undefined;
      }
    }
    return blocks;
  }

  #block(token: Token, depth: number): Block {
    switch (token.type) {
      case "heading_open":
        return { kind: "heading", level: Number(token.tag.slice(1)), spans: this.#spans() };
      case "paragraph_open":
        return { kind: "paragraph", spans: this.#spans() };
      case "blockquote_open":
        return { kind: "quote", blocks: this.blocks(depth + 1) };
      case "bullet_list_open":
      case "ordered_list_open": {
        const read = this.#each(({ info }) => ({ number: Number(info), blocks: this.blocks(depth + 1) }));
        const items = read.map(({ blocks }) => blocks);
        items.forEach(showCheckbox);
        return { kind: "list", items, ...(token.tag === "ol" && { numbers: read.map(({ number }) => number) }) };
      }
      case "table_open":
        return this.#table();
      case "hr":
        return { kind: "rule" };
      default:
        return { kind: "code", text: token.content.trimEnd().replaceAll("\t", "    ") };
    }
  }

  #table(): Table {
    const cells = this.#each(() => this.#each(() => this.#each((token) => ({ token, spans: this.#spans() })))).flat();
    const rows = cells.map((row) => row.map(({ spans }) => spans));
    const aligns = (cells[0] ?? []).map(({ token }, at) =>
      alignOf(
        token,
        rows.slice(1).map((row) => row[at] ?? []),
      ),
    );
    return { kind: "table", rows, aligns, widths: [], tall: [], rtlCells: [], fontSize: LOOK.fontSize };
  }
}

export const readMarkdown = (markdown: string): Block[] => new Reader(markdown).blocks();
