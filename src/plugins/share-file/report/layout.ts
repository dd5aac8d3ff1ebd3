// The layout that both writers share: text direction, the sizes of tables and pictures, and landscape pages.
import {
  type Block,
  blocksIn,
  isFigure,
  LOOK,
  PAGE,
  RTL_SCRIPTS,
  type Section,
  type Span,
  spansIn,
  type Table,
  textOf,
} from "./document.ts";

const UPRIGHT = PAGE.width - 2 * PAGE.margin;
const TURNED = PAGE.height - 2 * PAGE.margin;
const PICTURE_HEIGHT = 400;
const TALL_ROW = 150;
/** A reader that lacks Arial shows a Word file in another font, which may be this much wider. */
const SLACK = 1.1;
const INTRODUCTION_CHARS = 200;
const TABLE_FONT_SIZES = [9.5, 8.5, 7.5];
const SMALLEST = Math.min(...TABLE_FONT_SIZES);
const RTL_WORD = new RegExp(`[${RTL_SCRIPTS}]+`, "gu");
const WIDE = /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Hang}\u3000-\u30ff\uff00-\uff60]/u;

/** Approximate letter widths in ems. The first matching pattern applies. */
const WIDTHS: [RegExp, number][] = [
  [/[\p{M}\p{Cf}]/u, 0],
  [/[ijlI.,:;'| ]/, 0.3],
  [/[ftr()/-]/, 0.42],
  [/[mwMW%@—жмшщюыфЖМШЩЮЫ]/, 0.95],
  [/\p{Lu}/u, 0.72],
  [/\p{Extended_Pictographic}/u, 1.3],
  [WIDE, 1],
];

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);
const most = (numbers: number[]): number => numbers.reduce((top, number) => Math.max(top, number), 0);
const emsOf = (text: string): number =>
  sum([...text].map((letter) => WIDTHS.find(([kind]) => kind.test(letter))?.[1] ?? 0.6));

/** A column's widths in ems: below `least` words would break, and at `full` no line wraps. */
interface Need {
  least: number;
  full: number;
}

function needOf(cell: Span[], isHeader: boolean): Need {
  if (cell.some(({ picture }) => picture)) return { least: 10, full: 30 };
  const text = textOf(cell);
  const isCode = cell.some(({ code }) => code);
  const measure = (part: string): number => Math.max(emsOf(part), isCode ? part.length * 0.6 : 0);
  const words = text.split(/[ \n]/).map((word) => word.slice(0, WIDE.test(word) ? 4 : LOOK.longWord));
  const weight = SLACK * (isHeader || cell.some(({ bold }) => bold) ? 1.1 : 1);
  const full = most(text.split("\n").map(measure)) * weight;
  // Prose in a column that is one word wide would fill pages.
  return { least: Math.max(most(words.map(measure)) * weight, Math.min(full / 8, 12), 1), full: Math.max(full, 1) };
}

const needsOf = ({ rows, aligns }: Table): Need[] =>
  aligns.map((_, at) => {
    const needs = rows.map((row, index) => needOf(row[at] ?? [], index === 0));
    return { least: most(needs.map(({ least }) => least)), full: most(needs.map(({ full }) => full)) };
  });

const widthAt = (fontSize: number, ems: number): number => ems * fontSize + 2 * LOOK.cellPadding;
const leastWidth = (needs: Need[], fontSize: number): number => sum(needs.map(({ least }) => widthAt(fontSize, least)));

/** The columns of each part of a table. Every part begins with the first column, which names the rows. */
function splitColumns(needs: Need[], room: number): number[][] {
  const parts = [[0]];
  for (let at = 1; at < needs.length; at++) {
    const part = parts.at(-1) ?? [];
    const together = [...part, at].flatMap((column) => needs[column] ?? []);
    if (part.length > 1 && leastWidth(together, SMALLEST) > room) parts.push([0, at]);
    else part.push(at);
  }
  return parts;
}

/** Short columns get their full width first, so that dates and amounts stay on one line. */
function shareWidth(needs: Need[], fontSize: number, room: number): number[] {
  const upTo = (ems: number): number[] =>
    needs.map(({ least, full }) => widthAt(fontSize, Math.max(least, Math.min(full, ems))));
  let ems = room / fontSize;
  while (ems > 0 && sum(upTo(ems)) > room) ems -= 0.5;
  const widths = upTo(ems);
  return widths.map((width) => (width * room) / sum(widths));
}

function heightOf(cell: Span[], width: number, fontSize: number): number {
  const lines = textOf(cell)
    .split("\n")
    .map((line) => Math.ceil(((emsOf(line) + 1) * fontSize) / (width - 2 * LOOK.cellPadding)));
  return sum(lines) * fontSize * 1.4 + sum(cell.map(({ picture }) => picture?.height ?? 0));
}

function fitTable(table: Table & Block, room: number): Table[] {
  const all = needsOf(table);
  const fontSize = TABLE_FONT_SIZES.find((size) => leastWidth(all, size) <= room) ?? SMALLEST;
  // Find the smallest width that needs no extra part, which makes the parts about equally wide.
  const parts = splitColumns(all, room).length;
  let even = room;
  while (even > room / 2 && splitColumns(all, even - 10).length === parts) even -= 10;
  return splitColumns(all, even).map((columns) => {
    const pick = <T>(row: T[]): T[] => columns.map((at) => row[at] as T);
    const widths = shareWidth(pick(all), fontSize, room);
    const rows = table.rows.map((row) =>
      pick(row).map((cell, at) => fitPictures(cell, (widths[at] ?? 0) - 2 * LOOK.cellPadding)),
    );
    const tall = rows.map((row) => row.some((cell, at) => heightOf(cell, widths[at] ?? room, fontSize) > TALL_ROW));
    const rtlCells = rows.map((row) =>
      row.map((cell) => textOf(cell).search(RTL_WORD) >= 0 && isRtl(cell, table.rtl ?? false)),
    );
    return { ...table, rows, rtlCells, aligns: pick(table.aligns), widths, fontSize, tall };
  });
}

const fitPictures = (spans: Span[], room: number): Span[] =>
  spans.map((span) => {
    if (!span.picture) return span;
    const { width, height } = span.picture;
    const scale = Math.min(1, room / width, PICTURE_HEIGHT / height);
    return { ...span, picture: { ...span.picture, width: width * scale, height: height * scale } };
  });

/** A list written as "1. 1. 1." is renumbered. Other lists keep their numbers, which may be years or clauses. */
const countUp = (numbers: number[]): number[] =>
  new Set(numbers).size > 1 ? numbers : numbers.map((number, at) => number + at);

function fit(block: Block, room: number): Block[] {
  const inside = (blocks: Block[]): Block[] => blocks.flatMap((one) => fit(one, room - LOOK.indent));
  if (block.kind === "table") return fitTable(block, room);
  if (block.kind === "list")
    return [{ ...block, numbers: block.numbers && countUp(block.numbers), items: block.items.map(inside) }];
  if (block.kind === "quote") return [{ ...block, blocks: inside(block.blocks) }];
  return ["spans" in block ? { ...block, spans: fitPictures(block.spans, room) } : block];
}

/**
 * By the share of words, since Arabic often opens with a Latin name. A block that has both kinds of word, or none,
 * leans towards the direction around it.
 */
function isRtl(spans: Span[], around: boolean): boolean {
  const text = spans.map(({ text, code }) => (code ? "" : text)).join(" ");
  const rtl = text.match(RTL_WORD)?.length ?? 0;
  const ltr = text.replace(RTL_WORD, "").match(/\p{L}+/gu)?.length ?? 0;
  return around ? rtl > 0 || ltr < 4 : rtl > ltr;
}

function setDirection(block: Block, around: boolean): void {
  block.rtl = block.kind !== "code" && isRtl(spansIn(block), around);
  for (const inner of blocksIn(block)) setDirection(inner, block.rtl);
}

/** A short paragraph stays on the page of the table, list, code or picture that it introduces. */
function keepIntroductions(blocks: Block[]): void {
  for (const [at, block] of blocks.entries()) {
    const next = blocks[at + 1];
    if (block.kind !== "paragraph" || !next || isFigure(block)) continue;
    const introduces = ["table", "list", "code"].includes(next.kind) || isFigure(next);
    block.keepsWithNext = introduces && textOf(block.spans).length <= INTRODUCTION_CHARS;
  }
}

/** A table that is too wide goes on landscape pages, together with its headings and introduction. */
export function layOut(blocks: Block[]): Section[] {
  const rtl = isRtl(blocks.filter(({ kind }) => kind !== "code").flatMap(spansIn), false);
  keepIntroductions(blocks);
  const turned = blocks.map((block) => block.kind === "table" && leastWidth(needsOf(block), SMALLEST) > UPRIGHT);
  for (let at = blocks.length - 2; at >= 0; at--) {
    const [kind, next] = [blocks[at]?.kind, blocks[at + 1]?.kind];
    if (turned[at + 1] && (kind === "heading" || (kind === "paragraph" && next === "table"))) turned[at] = true;
  }
  const sections: Section[] = [];
  for (const [at, block] of blocks.entries()) {
    const landscape = turned[at] ?? false;
    if (sections.at(-1)?.landscape !== landscape) sections.push({ landscape, blocks: [] });
    setDirection(block, rtl);
    sections.at(-1)?.blocks.push(...fit(block, landscape ? TURNED : UPRIGHT));
  }
  return sections;
}
