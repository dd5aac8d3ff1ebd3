// SVG to PNG. sharp finds a font for each letter: ours first, and then the system's.
import sharp from "sharp";
import { assetPath } from "../../../lib/package.ts";
import { CHART } from "../limits.ts";
import { listed } from "../table.ts";

const ZOOM = 2.5;
const MIN_WIDTH = 1000;
/** Unassigned code points, for which no font has a glyph. */
const UNASSIGNED = "\u0378";
const UNASSIGNED_ASTRAL = "\u{1fffd}";

/** Naming a font file also makes it known to the SVG renderer. */
async function sizeOf(letter: string): Promise<string> {
  const text = { text: letter, font: "DejaVu Sans 100", fontfile: assetPath("DejaVuSans.ttf") };
  const { width, height } = await sharp({ text }).metadata();
  return `${width}x${height}`;
}

/** A letter that no font has is drawn as a box of a fixed size. One letter is tried for each block of Unicode. */
async function lettersWithoutFont(svg: string): Promise<string[]> {
  const boxes = [await sizeOf(UNASSIGNED), await sizeOf(UNASSIGNED_ASTRAL)];
  const letters = svg.match(/(?![\0-\u052f])[\p{L}\p{Emoji_Presentation}]/gu) ?? [];
  const samples = new Map(letters.map((letter) => [(letter.codePointAt(0) ?? 0) >> 7, letter]));
  const lacking: string[] = [];
  for (const letter of [...samples.values()].slice(0, 30)) {
    if (boxes.includes(await sizeOf(letter).catch(() => ""))) lacking.push(letter);
  }
  return lacking;
}

export async function toPng(svg: string): Promise<{ png: Uint8Array; notes: string[] }> {
  const [width = 0, height = 0] = / width="(.*?)" height="(.*?)"/.exec(svg)?.slice(1).map(Number) ?? [];
  const zoom = Math.min(Math.max(ZOOM, MIN_WIDTH / width), CHART.sidePixels / Math.max(width, height));
  if (!(zoom >= 1))
    throw new Error(`The chart would be ${width} by ${height} points, too large to read. Show fewer categories.`);

  // Outside Linux, Pango defaults to the system's text engine, which would not find the bundled font.
  process.env.PANGOCAIRO_BACKEND = "fontconfig";
  const lacking = await lettersWithoutFont(svg);
  // XML forbids control characters, which labels may hold.
  const xml = Buffer.from(svg.replace(/[\p{Cc}\ufffe\uffff]/gu, " "));
  const png = await sharp(xml, { density: 72 * zoom })
    .flatten({ background: "white" })
    .png()
    .toBuffer();
  const note =
    `This machine has no font for letters such as ${listed(lacking.slice(0, 3))}, so they show as boxes. ` +
    "Draw it again with Latin labels, and say that an admin can install the Noto fonts.";
  return { png, notes: lacking.length ? [note] : [] };
}
