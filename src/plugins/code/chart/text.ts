// Estimates text widths. Vega has no canvas here, and its own estimate leaves wide margins and cuts labels early.

export const FONT = "DejaVu Sans, sans-serif";

/** Approximate letter widths of DejaVu Sans in ems. The first matching pattern applies. */
const WIDTHS: [RegExp, number][] = [
  [/[\p{M}\p{Cf}]/u, 0],
  [/[ijlI.,:;'|/ ]/, 0.31],
  [/[ftr()[\]!-]/, 0.39],
  [/[mwMW%@—…жмшщюыфЖМШЩЮЫ]/, 0.92],
  [/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}\u3000-\u30ff\uff00-\uff60]/u, 1.02],
  [/\p{Lu}/u, 0.69],
  [/[\p{sc=Arabic}\p{sc=Hebrew}]/u, 0.55],
];

export function widthOf(text: string, fontSize: number): number {
  let width = 0;
  for (const letter of text) width += WIDTHS.find(([kind]) => kind.test(letter))?.[1] ?? 0.63;
  return width * fontSize;
}

/** Breaks text at spaces, and anywhere in the scripts that have none. The last line takes what is left. */
export function wrap(text: unknown, width: number, fontSize: number, maxLines = Infinity): string[] {
  const lines: string[] = [];
  for (const word of String(text).split(/(?<=[ \p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])/u)) {
    const line = lines.at(-1);
    const fits = line !== undefined && widthOf((line + word).trimEnd(), fontSize) <= width;
    if (fits || lines.length >= maxLines) lines[lines.length - 1] += word;
    else lines.push(word);
  }
  return lines.map((line) => line.trimEnd());
}
