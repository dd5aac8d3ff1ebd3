// The parsed form of a report, which the Word and PDF writers share. Lengths are in points.

export interface Style {
  bold?: boolean;
  italic?: boolean;
  strike?: boolean;
  underline?: boolean;
  code?: boolean;
  raised?: boolean;
  lowered?: boolean;
  link?: string;
}

export interface Picture {
  /** Unique, since the writers use it as a file name. */
  name: string;
  type: "png" | "jpg";
  width: number;
  height: number;
}

/** `text` may hold line breaks. For a picture, it is the description. */
export interface Span extends Style {
  text: string;
  /** A picture's address, as the Markdown gives it. */
  source?: string;
  picture?: Picture;
}

export type Align = "start" | "center" | "end";

export interface Table {
  kind: "table";
  /** The first is the header. */
  rows: Span[][][];
  aligns: Align[];
  /** layout.ts sets this field and those below. */
  widths: number[];
  fontSize: number;
  /** By row. A tall row may continue on the next page, and a tall header is not repeated. */
  tall: boolean[];
  /** By row and column. */
  rtlCells: boolean[][];
}

export interface List {
  kind: "list";
  /** By item. A list without them has bullets. */
  numbers?: number[];
  items: Block[][];
}

export type Block = { rtl?: boolean } & (
  | { kind: "heading"; level: number; spans: Span[] }
  | { kind: "paragraph"; spans: Span[]; keepsWithNext?: boolean }
  | { kind: "code"; text: string }
  | { kind: "quote"; blocks: Block[] }
  | { kind: "rule" }
  | List
  | Table
);

export interface Section {
  landscape: boolean;
  blocks: Block[];
}

export interface Report {
  title: string;
  /** All of its text. */
  text: string;
  sections: Section[];
  /** By `Picture.name`. */
  pictures: Map<string, Uint8Array>;
}

/** A4. */
export const PAGE = { width: 595.3, height: 841.9, margin: 62 };
export const LOOK = {
  fontSize: 10.5,
  headingSizes: [22, 15.5, 12.5, 11, 10.5, 10.5],
  codeSize: 8.5,
  indent: 20,
  cellPadding: 5,
  /** In a table, a word of more letters than this may break anywhere. */
  longWord: 24,
  colors: { heading: "1F3552", link: "0B57D0", quiet: "555E69", line: "C9CFD6", fill: "F1F4F7" },
};

export function spansIn(block: Block): Span[] {
  if ("spans" in block) return block.spans;
  if (block.kind === "table") return block.rows.flat(2);
  if (block.kind === "code") return [{ text: block.text }];
  return blocksIn(block).flatMap(spansIn);
}

export function blocksIn(block: Block): Block[] {
  if (block.kind === "list") return block.items.flat();
  return block.kind === "quote" ? block.blocks : [];
}

export const isFigure = (block: Block): boolean =>
  block.kind === "paragraph" && block.spans.length > 0 && block.spans.every(({ picture }) => picture);

export const textOf = (spans: Span[]): string => spans.map(({ text }) => text).join("");

export const RTL_SCRIPTS = String.raw`\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}`;

/** Japanese and Chinese draw many of the same characters differently, so the writers need to know which this is. */
export function cjkLanguageOf(text: string): "ja" | "ko" | "zh" | undefined {
  const count = (pattern: RegExp): number => text.match(pattern)?.length ?? 0;
  const [kana, hangul, han] = [count(/[\p{sc=Hira}\p{sc=Kana}]/gu), count(/\p{sc=Hang}/gu), count(/\p{sc=Han}/gu)];
  if (hangul > kana + han) return "ko";
  if (kana > han / 10) return "ja";
  return han ? "zh" : undefined;
}
