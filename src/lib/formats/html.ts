import { convert, type DomNode, type FormatCallback } from "html-to-text";
import { plainText } from "../plain-text.ts";
import { BOUNDARY, markContent } from "./article.ts";
import { type FileContent, unreadable } from "./content.ts";
import type { Conversion } from "./convert-job.ts";
import { charsetIn, startOf } from "./kinds.ts";
import { READ } from "./phrases.ts";

const INVISIBLE = [
  ..."script style template svg select [hidden]".split(" "),
  '[style*="display:none" i]',
  '[style*="display: none" i]',
];
/** Folded sections, and the parts of a page that React sends late. */
const SHOWN_LATER = ['[hidden][hidden="until-found"]', '[hidden][id^="S:"]'];
/** Marks where the main content begins and ends. Decoded text holds none. */
const CUT = "\0";
const REST = "[The rest of the page, such as its menus, follows.]";
/** Boilerplate shorter than this is shown too, since a note that it was cut would be as long. */
const REST_CHARS = 300;
const MAX_SPAN = 50;

export async function read({ data, type, url }: Conversion): Promise<FileContent> {
  const declared = charsetIn(type) ?? charsetIn(/<meta\s[^<>]*charset[^<>]*/i.exec(startOf(data, 4096))?.[0]);
  const html = await plainText(data, declared);
  if (html === undefined) throw unreadable(READ.notHtml());
  const marked = markContent(html.replaceAll(BOUNDARY, ""));
  const { title, pieces } = render(marked.html, url);
  const sideOf = (isContent: boolean): string =>
    tidy(pieces.filter((_, index) => (index % 2 === 0) === (marked.startsInside === isContent)).join("\n\n"));
  const [content, rest] = [sideOf(true), sideOf(false)];
  if (!content && !rest) return { text: "" };
  const lead = [title && `Title: ${title}`, content, content && rest && REST].filter(Boolean).join("\n\n");
  return {
    text: `${lead}\n\n${rest}`.trim(),
    leadChars: marked.isArticle && content && rest.length > REST_CHARS ? lead.length : undefined,
    problem: (content + rest).includes("\ufffd") ? READ.lostLetters() : undefined,
  };
}

/** If the nodes are a single visible paragraph or `div`, its contents. Otherwise the nodes themselves. */
function unwrapped(nodes: DomNode[]): DomNode[] {
  const [only, ...more] = nodes.filter(({ type, data }) => type === "tag" || (type === "text" && data?.trim()));
  const isWrapper = only && !more.length && /^(p|div)$/.test(only.name ?? "");
  const isSeen = !("hidden" in (only?.attribs ?? {})) && !/display: ?none/i.test(only?.attribs?.style ?? "");
  return isWrapper && isSeen ? unwrapped(only.children) : nodes;
}

/** How far a table or `tbody` has been written. `ends` has the first free row of each column. */
type Progress = { row: number; column: number; ends: number[] };

/** `skipped` counts the columns before the cell that cells of earlier rows reach down into. */
function placeCell({ attribs }: DomNode, at: Progress): { skipped: number; width: number } {
  let skipped = 0;
  for (; (at.ends[at.column] ?? 0) > at.row; at.column++) skipped++;
  const width = Math.min(Math.max(Number.parseInt(attribs.colspan, 10) || 1, 1), MAX_SPAN);
  for (let n = 0; n < width; n++) at.ends[at.column++] = at.row + (Number(attribs.rowspan) || 1);
  return { skipped, width };
}

/** Removes surplus blank lines, and the lines of bare bars that layout tables leave. */
const tidy = (text: string): string =>
  text
    .replace(/^[| ]+$/gm, "")
    .replace(/\n{3,}/g, "\n\n")
    .trim();

/** All of the text in document order, with no boilerplate moved, as an e-mail's body needs. */
export const textOfHtml = (html: string): string => tidy(render(html).pieces.join("\n\n"));

/** Much like Markdown, with each link's full address as `<URL>`. A new piece begins at each boundary of the content. */
function render(html: string, url?: string): { title?: string; pieces: string[] } {
  const tables = new Map<DomNode | undefined, Progress>();
  let base = url;
  let title: string | undefined;
  const resolve = (href?: string): string | undefined =>
    href && !href.startsWith("#") && URL.canParse(href, base) ? new URL(href, base).href : undefined;
  const around =
    (before: string, after: string, breaks: number): FormatCallback =>
    (element, walk, builder) => {
      builder.openBlock({ leadingLineBreaks: breaks });
      builder.addLiteral(before);
      walk(element.children, builder);
      builder.addLiteral(after);
      builder.closeBlock({ trailingLineBreaks: breaks });
    };
  const marked =
    (before: string, after: string): FormatCallback =>
    (element, walk, builder) => {
      builder.addInline(before);
      walk(element.children, builder);
      builder.addInline(after);
    };

  const formatters: Record<string, FormatCallback> = {
    ...Object.fromEntries([1, 2, 3, 4, 5, 6].map((n) => [`h${n}`, around(`${"#".repeat(n)} `, "", 2)])),
    main: around("", "", 2),
    tr(element, ...rest) {
      const { row = 0, ends = [] } = tables.get(element.parent) ?? {};
      tables.set(element.parent, { row: row + 1, column: 0, ends });
      around("| ", "", 1)(element, ...rest);
    },
    dt: around("", "", 1),
    td(element, walk, builder) {
      const { skipped, width } = placeCell(
        element,
        tables.get(element.parent?.parent) ?? { row: 0, column: 0, ends: [] },
      );
      if (skipped) builder.addInline(" | ".repeat(skipped));
      // Word and Outlook put each cell's text in a paragraph, which would take it out of its row.
      walk(unwrapped(element.children), builder);
      builder.addInline(" | ".repeat(width));
    },
    // Without their marks, 10⁶ would read as 106, and an old price as the price.
    sup: marked("^", ""),
    s: marked("~~", "~~"),
    meta({ attribs }, _walk, builder) {
      const address = resolve(/url\s*=\s*['"]?([^'"]+)/i.exec(attribs.content ?? "")?.[1]);
      if (address && /refresh/i.test(attribs["http-equiv"])) builder.addInline(`[The page moves on to <${address}>]`);
    },
    title(element) {
      title ??= element.children[0]?.data?.trim();
    },
    base(element) {
      base = resolve(element.attribs.href) ?? base;
    },
    a(element, walk, builder) {
      walk(element.children, builder);
      const address = resolve(element.attribs.href ?? element.attribs.src);
      if (address && /^(https?|mailto):/.test(address)) builder.addInline(` <${address}>`);
    },
    img({ attribs: { alt } }, _walk, builder) {
      if (alt?.trim()) builder.addInline(`[picture: ${alt}]`);
    },
  };
  const text = convert(html, {
    wordwrap: false,
    baseElements: { selectors: [] },
    // Deeper nesting would overflow the stack.
    limits: { maxDepth: 400, ellipsis: "[nested too deeply]", maxInputLength: html.length },
    formatters: { ...formatters, boundary: around(CUT, CUT, 2) },
    selectors: [
      ...Object.keys(formatters).map((name) => ({ selector: name, format: name })),
      { selector: "th", format: "td" },
      ...["del", "strike"].map((selector) => ({ selector, format: "s" })),
      { selector: "iframe", format: "a" },
      ...["dd", "caption", "figcaption", "summary"].map((selector) => ({ selector, format: "dt" })),
      { selector: `[${BOUNDARY}]`, format: "boundary" },
      ...INVISIBLE.map((selector) => ({ selector, format: "skip" })),
      ...SHOWN_LATER.map((selector) => ({ selector, format: "block" })),
    ],
  });
  return { title, pieces: text.split(CUT) };
}
