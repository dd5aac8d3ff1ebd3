// Restores glyphs that PDF.js drops. InDesign maps a font's full stop to " ." if dot leaders use it too. PDF.js takes
// that glyph for a space, so 467.9 reads "467 9". The page's drawing operations still have the glyph.
import type { TextItem } from "./runs.ts";
import { type TextOperation, withoutSpaces } from "./seams.ts";

interface Dropped {
  text: string;
  /** In ems. */
  width: number;
  /** Whether the glyph touches the letter before it too. */
  isInside: boolean;
}

/** The largest move that counts as kerning, in thousandths of an em. */
const KERNING = 150;

/** The letters that PDF.js keeps, and by a letter's index the one dropped glyph that touches it from the left. */
function lettersOf(operations: TextOperation[]): { text: string; before: Map<number, Dropped> } {
  const before = new Map<number, Dropped>();
  let [text, isInside] = ["", false];
  let waiting: Dropped[] = [];
  for (const glyph of operations.flatMap((shown) => (shown.length ? shown : Infinity))) {
    if (typeof glyph === "number" && Math.abs(glyph) < KERNING) continue;
    if (typeof glyph === "number" || !glyph.unicode.trim()) [waiting, isInside] = [[], false];
    else if (/^\s/.test(glyph.unicode))
      waiting.push({ text: glyph.unicode.trim(), width: glyph.width / 1000, isInside });
    else {
      // Several dropped glyphs in a row are a dot leader, and stay dropped.
      if (waiting[0] && waiting.length === 1) before.set(text.length, waiting[0]);
      text += withoutSpaces(glyph.unicode);
      [waiting, isInside] = [[], true];
    }
  }
  return { text, before };
}

export function withDropped(items: TextItem[], operations: TextOperation[]): TextItem[] {
  const { text, before } = lettersOf(operations);
  if (!before.size) return items;
  let cursor = 0;
  return items.map((item) => {
    const start = item.dir === "ltr" && item.str.trim() ? text.indexOf(withoutSpaces(item.str), cursor) : -1;
    if (start < 0) return item;
    cursor = start;
    const str = item.str.trim().replace(/(\s*)(\S)/gu, (whole, space: string, letter: string) => {
      const dropped = before.get(cursor);
      cursor += withoutSpaces(letter).length;
      return dropped ? `${dropped.isInside ? "" : space}${dropped.text}${letter}` : whole;
    });
    const lead = before.get(start)?.width ?? 0;
    const [a = 1, b = 0, c = 0, d = 1, x = 0, y = 0] = item.transform;
    const transform = [a, b, c, d, x - lead * a, y - lead * b];
    return { ...item, str, transform, width: item.width + lead * Math.hypot(a, b) };
  });
}
