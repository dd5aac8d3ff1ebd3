// PDF.js joins texts that are under 0.6 em apart with a space, so "12 400" and "31 250" in narrow columns become one
// item. The page's drawing operations still tell a typed space from a seam, which is the gap between two texts.
import type { TextItem } from "./runs.ts";

/** One drawing operation's glyphs and moves, in thousandths of an em. Empty if it only sets a new position. */
export type TextOperation = ({ unicode: string; width: number } | number)[];

interface Letter {
  width: number;
  /** The width of the typed spaces before it. */
  space: number;
  /** Whether the letter begins a separately drawn text, with no typed space on either side of the join. */
  isSeam: boolean;
}

/** A move inside one operation that is longer than this is neither kerning nor a space between words. */
const LEAP = 400;

export const withoutSpaces = (text: string): string => text.normalize("NFKC").replace(/\s/g, "");

function lettersOf(operations: TextOperation[], typesSpaces: boolean): { text: string; letters: Letter[] } {
  const letters: Letter[] = [];
  let [text, space] = ["", 0];
  for (const shown of operations) {
    let isNew = true;
    for (const glyph of shown) {
      if (typeof glyph === "number") {
        isNew ||= typesSpaces && -glyph > LEAP;
        continue;
      }
      const own = withoutSpaces(glyph.unicode);
      for (let n = 0; n < own.length; n++)
        letters.push({ width: glyph.width / own.length, space: n ? 0 : space, isSeam: !n && isNew && !space });
      text += own;
      space = own ? 0 : space + glyph.width;
      isNew &&= !own;
    }
  }
  return { text, letters };
}

/** Splits the items at their seams, and sets `isSeam` on each item that begins at a seam. */
export function cutAtSeams(items: TextItem[], operations: TextOperation[]): TextItem[] {
  // TeX writes no space characters, and begins a new text at each change of font.
  const typesSpaces = operations.some((shown) => shown.some((glyph) => Object(glyph).unicode === " "));
  const { text, letters } = lettersOf(operations, typesSpaces);
  let [cursor, spaces, seams] = [0, 0, 0];
  const cut = items.flatMap((item) => {
    const start = item.dir === "ltr" && item.str.trim() ? text.indexOf(withoutSpaces(item.str), cursor) : -1;
    if (start < 0) return item;
    cursor = start;
    const [a = 1, b = 0, c = 0, d = 1, x = 0, y = 0] = item.transform;
    const size = Math.hypot(a, b);
    const pieces: Pick<TextItem, "str" | "width" | "isSeam">[] = [];
    for (const word of item.str.trim().split(/\s+/)) {
      const own = letters.slice(cursor, cursor + withoutSpaces(word).length);
      cursor += own.length;
      const width = (own.reduce((sum, letter) => sum + letter.width, 0) * size) / 1000;
      const [last, { isSeam = false, space = 0 } = {}] = [pieces.at(-1), own[0]];
      if (last && /^\p{Ll}/u.test(word)) isSeam ? seams++ : spaces++;
      if (!last || isSeam) pieces.push({ str: word, width, isSeam: isSeam && (typesSpaces || Boolean(last)) });
      else Object.assign(last, { str: `${last.str} ${word}`, width: last.width + width + (space * size) / 1000 });
    }
    const gap = (item.width - pieces.reduce((sum, { width }) => sum + width, 0)) / (pieces.length - 1);
    if (pieces.length === 1 || !(gap > 0 && gap < size)) return { ...item, isSeam: pieces[0]?.isSeam };
    let along = 0;
    return pieces.map((piece) => {
      const transform = [a, b, c, d, x + (along * a) / size, y + (along * b) / size];
      along += piece.width + gap;
      return { ...item, ...piece, transform };
    });
  });
  // If the page draws each word separately, seams do not indicate cells.
  return seams > 5 + spaces / 20 ? items : cut;
}
