// Writes a Word file with real styles, lists and tables, so that it can be edited further.
import { pathToFileURL } from "node:url";
import type * as Docx from "docx";
import { assetPath } from "../../../lib/package.ts";
import {
  type Block,
  cjkLanguageOf,
  isFigure,
  type List,
  LOOK,
  PAGE,
  type Report,
  RTL_SCRIPTS,
  type Span,
  type Table,
} from "./document.ts";

const docx: typeof Docx = await import(pathToFileURL(assetPath("docx/index.mjs")).href);
const { Paragraph, TextRun } = docx;

const { colors } = LOOK;
const CODE_FONT = "Courier New";
const CJK_LANGUAGES = { zh: "zh-CN", ja: "ja-JP", ko: "ko-KR" };
const LINE = { style: "single", size: 4, color: colors.line } as const;
const PADDING = { ...LINE, color: colors.fill, space: 5 };
const FILL = { type: "clear", fill: colors.fill } as const;
/** Word orders right-to-left words, and the signs between them, only in a run that is marked so. */
const RTL_RUN = new RegExp(`([${RTL_SCRIPTS}](?:\\P{L}*[${RTL_SCRIPTS}])*\\p{M}*)`, "u");
const LTR_RUN = new RegExp(
  `((?![${RTL_SCRIPTS}])\\p{L}(?:[^${RTL_SCRIPTS}]*(?![${RTL_SCRIPTS}])[\\p{L}\\p{N}])?)`,
  "u",
);

const twips = (points: number): number => Math.round(points * 20);
const pixels = (points: number): number => Math.max(1, (points * 96) / 72);

type Part = Docx.Paragraph | Docx.Table;

/** Where a block stands. */
interface Nesting {
  depth: number;
  style?: string;
  /** For the first paragraph of a list's item. */
  numbering?: { reference: string; level: number };
}

class Writer {
  /** Each list has a definition of its own, so that it starts at its own number. */
  readonly lists: { reference: string; levels: Docx.ILevelsOptions[] }[] = [];
  readonly #pictures: Report["pictures"];
  #drawings = 0;

  constructor(pictures: Report["pictures"]) {
    this.#pictures = pictures;
  }

  #runs({ text, picture, link, ...style }: Span, rtl: boolean, size?: number): Docx.ParagraphChild[] {
    if (picture) {
      const transformation = { width: pixels(picture.width), height: pixels(picture.height) };
      const altText = { id: String(++this.#drawings), name: picture.name, description: text };
      const data = this.#pictures.get(picture.name) ?? "";
      return [new docx.ImageRun({ type: picture.type, data, transformation, altText })];
    }
    const options: Docx.IRunOptions = {
      style: link ? "Hyperlink" : undefined,
      size: size && size * 2,
      bold: style.bold,
      italics: style.italic,
      strike: style.strike,
      underline: style.underline ? {} : undefined,
      superScript: style.raised,
      subScript: style.lowered,
      ...(style.code && { font: CODE_FONT, shading: FILL }),
    };
    return text.split("\n").flatMap((line, row) => [
      ...(row ? [new TextRun({ break: 1 })] : []),
      ...line.split(rtl ? LTR_RUN : RTL_RUN).flatMap((piece, at) => {
        const rightToLeft = (!style.code && rtl === (at % 2 === 0)) || undefined;
        return piece ? new TextRun({ ...options, text: piece, rightToLeft }) : [];
      }),
    ]);
  }

  #paragraph(spans: Span[], rtl: boolean, options: Docx.IParagraphOptions, size?: number): Docx.Paragraph {
    const children = spans.flatMap((span) => {
      const runs = this.#runs(span, rtl, size);
      return span.link ? new docx.ExternalHyperlink({ link: span.link, children: runs }) : runs;
    });
    return new Paragraph({ ...options, bidirectional: rtl || undefined, children });
  }

  #defineList(level: number, start: number | undefined, digits: number): Nesting["numbering"] {
    const reference = `list-${this.lists.length}`;
    const hanging = LOOK.indent + 6 * Math.max(0, digits - 2);
    const levels = Array.from(
      { length: level + 1 },
      (_, level): Docx.ILevelsOptions => ({
        level,
        start,
        alignment: "left",
        format: start === undefined ? "bullet" : "decimal",
        text: start === undefined ? "•–"[level % 2] : `%${level + 1}.`,
        style: { paragraph: { indent: { left: twips(LOOK.indent * level + hanging), hanging: twips(hanging) } } },
      }),
    );
    this.lists.push({ reference, levels });
    return { reference, level };
  }

  #list({ numbers, items }: List, rtl: boolean, { depth, style }: Nesting): Part[] {
    let numbering: Nesting["numbering"];
    return items.flatMap((item, index) => {
      const number = numbers?.[index];
      if (!numbering || (number !== undefined && numbers?.[index - 1] !== number - 1))
        numbering = this.#defineList(depth, number, String(numbers?.at(-1) ?? "").length);
      const blocks: Block[] = item[0] && "spans" in item[0] ? item : [{ kind: "paragraph", spans: [], rtl }, ...item];
      const inner = { depth: depth + 1, style: style ?? "ListParagraph" };
      return blocks.flatMap((block, at) => this.parts(block, at ? inner : { ...inner, numbering }));
    });
  }

  #table({ rows, aligns, widths, fontSize, tall, rtlCells }: Table, rtl: boolean, depth: number): Docx.Table {
    const cellOf = (spans: Span[], row: number, at: number): Docx.TableCell => {
      const [isHeader, isRtl, align] = [row === 0, rtlCells[row]?.[at] ?? false, aligns[at]];
      // Word aligns by the paragraph's own direction, which may not be the table's.
      const side = (align === "start") === (isRtl === rtl) ? "start" : "end";
      const options = {
        style: isHeader ? "TableHeading" : "TableText",
        alignment: align === "center" ? align : side,
      } as const;
      return new docx.TableCell({
        width: { type: "dxa", size: twips(widths[at] ?? 0) },
        shading: isHeader ? FILL : undefined,
        children: [this.#paragraph(spans, isRtl, options, fontSize)],
      });
    };
    const padding = twips(LOOK.cellPadding);
    return new docx.Table({
      layout: "fixed",
      width: { type: "dxa", size: twips(widths.reduce((sum, width) => sum + width)) },
      columnWidths: widths.map(twips),
      indent: { type: "dxa", size: twips(LOOK.indent * depth) },
      visuallyRightToLeft: rtl || undefined,
      margins: { left: padding, right: padding, top: 60, bottom: 60 },
      borders: { top: LINE, bottom: LINE, left: LINE, right: LINE, insideHorizontal: LINE, insideVertical: LINE },
      rows: rows.map(
        (row, index) =>
          new docx.TableRow({
            tableHeader: (index === 0 && !tall[0]) || undefined,
            cantSplit: !tall[index] || undefined,
            children: row.map((spans, at) => cellOf(spans, index, at)),
          }),
      ),
    });
  }

  parts(block: Block, nesting: Nesting): Part[] {
    const { depth, style, numbering } = nesting;
    const rtl = block.rtl ?? false;
    const place = numbering ? { numbering } : depth ? { indent: { left: twips(LOOK.indent * depth) } } : {};
    switch (block.kind) {
      case "heading":
        return [this.#paragraph(block.spans, rtl, { ...place, style: `Heading${block.level}` })];
      case "paragraph": {
        const alignment = !numbering && isFigure(block) ? "center" : undefined;
        const border = style === "Quote" ? { [rtl ? "right" : "left"]: { ...LINE, size: 16, space: 8 } } : undefined;
        return [
          this.#paragraph(block.spans, rtl, {
            ...place,
            border,
            style: style ?? "BodyText",
            alignment,
            keepNext: block.keepsWithNext,
          }),
        ];
      }
      case "code":
        return [this.#paragraph([{ text: block.text }], false, { ...place, style: "Code" })];
      case "quote":
        return block.blocks.flatMap((inner) => this.parts(inner, { depth: depth + 1, style: "Quote" }));
      case "list":
        return this.#list(block, rtl, nesting);
      case "table":
        // Word joins two tables that no paragraph separates.
        return [this.#table(block, rtl, depth), new Paragraph({ spacing: { line: 160, lineRule: "exact" } })];
      case "rule":
        return [
          new Paragraph({ ...place, border: { bottom: LINE }, spacing: { after: 160, line: 120, lineRule: "exact" } }),
        ];
    }
  }
}

function stylesFor(text: string): Docx.IStylesOptions {
  const headings = LOOK.headingSizes.map((size, at) => [
    `heading${at + 1}`,
    {
      run: { size: size * 2, bold: true, color: colors.heading },
      paragraph: { keepNext: true, keepLines: true, outlineLevel: at, spacing: { before: 300, after: 120 } },
    },
  ]);
  const cjk = cjkLanguageOf(text);
  const style = (
    id: string,
    name: string,
    options: Partial<Docx.IParagraphStyleOptions>,
  ): Docx.IParagraphStyleOptions => ({ id, name, basedOn: "Normal", quickFormat: true, ...options });
  const spaced = (after: number): Docx.ISpacingProperties => ({ before: 60, after, line: 276, lineRule: "auto" });
  return {
    default: {
      document: {
        run: {
          font: { ascii: "Arial", hAnsi: "Arial", cs: "Arial" },
          size: LOOK.fontSize * 2,
          language: cjk && { eastAsia: CJK_LANGUAGES[cjk] },
        },
      },
      hyperlink: { run: { color: colors.link, underline: {} } },
      listParagraph: { paragraph: { spacing: spaced(60) } },
      ...Object.fromEntries(headings),
    },
    paragraphStyles: [
      { id: "Normal", name: "Normal", quickFormat: true },
      style("BodyText", "Body Text", { paragraph: { spacing: spaced(140) } }),
      style("TableText", "Table Text", {}),
      style("TableHeading", "Table Heading", { run: { bold: true }, paragraph: { keepNext: true } }),
      style("Quote", "Quote", { run: { color: colors.quiet }, paragraph: { spacing: spaced(140) } }),
      style("Code", "Code", {
        run: { font: CODE_FONT, size: LOOK.codeSize * 2 },
        paragraph: { border: { top: PADDING, bottom: PADDING }, shading: FILL, spacing: spaced(160) },
      }),
    ],
  };
}

export async function write({ title, text, sections, pictures }: Report): Promise<Uint8Array> {
  const writer = new Writer(pictures);
  const margin = twips(PAGE.margin);
  const pageNumber = (): Docx.Paragraph => {
    const children = [docx.PageNumber.CURRENT, " / ", docx.PageNumber.TOTAL_PAGES].map(
      (part) => new TextRun({ children: [part], size: 17, color: colors.quiet }),
    );
    return new Paragraph({ alignment: "center", children });
  };
  const written = sections.map(
    ({ landscape, blocks }): Docx.ISectionOptions => ({
      properties: {
        page: {
          size: {
            width: twips(PAGE.width),
            height: twips(PAGE.height),
            orientation: landscape ? "landscape" : "portrait",
          },
          margin: { top: margin, bottom: margin, left: margin, right: margin },
        },
      },
      footers: { default: new docx.Footer({ children: [pageNumber()] }) },
      children: blocks.flatMap((block) => writer.parts(block, { depth: 0 })),
    }),
  );
  const numbering = { config: writer.lists };
  return docx.Packer.toBuffer(
    new docx.Document({
      title,
      creator: "",
      lastModifiedBy: "",
      styles: stylesFor(text),
      numbering,
      sections: written,
    }),
  );
}
