// Runs on one baseline make a line, and wide gaps split a line into phrases. In a table, a phrase is a cell or one line
// of a cell.
import { charsIn, overlap, type Run, type Span, shareOf, spanOf } from "./runs.ts";

export interface Phrase extends Span {
  text: string;
  runs: Run[];
  order: number;
}

export interface Line {
  y: number;
  size: number;
  /** From left to right. Never empty. */
  phrases: Phrase[];
}

/** In ems. A gap under `SPACE` is inside a word, and a gap over `WIDE` separates phrases. */
const [SPACE, WIDE] = [0.12, 0.7];
const RIGHT_TO_LEFT = /[\p{sc=Hebrew}\p{sc=Arabic}\p{sc=Syriac}\p{sc=Thaana}]/u;
const BULLET = /^[•◦▪■●○‣·\uf000-\uf0ff]$/;
/** TeX draws an accent as a letter of its own, before the letter that it is on. */
const ACCENTS: Record<string, string> = { "´": "\u0301", "¨": "\u0308", ˆ: "\u0302", "˜": "\u0303", ˇ: "\u030c" };

export const isRightToLeft = (pieces: { text: string }[]): boolean =>
  charsIn(pieces.filter(({ text }) => RIGHT_TO_LEFT.test(text))) >
  charsIn(pieces.filter(({ text }) => !RIGHT_TO_LEFT.test(text) && /\p{L}/u.test(text)));

export const inReadingOrder = <T>(pieces: T[], rightToLeft: boolean): T[] =>
  rightToLeft ? pieces.toReversed() : pieces;

const gapBetween = (a: Run, b: Run): number => -overlap(a, b) / Math.max(a.size, b.size);

export function linesOf(runs: Run[]): Line[] {
  const rows: { first: Run; runs: Run[] }[] = [];
  for (const run of runs.toSorted((a, b) => a.y - b.y)) {
    const row = rows.at(-1);
    if (row && run.y - row.first.y < 0.45 * Math.min(run.size, row.first.size)) row.runs.push(run);
    else rows.push({ first: run, runs: [run] });
  }
  return rows.map(({ first: { y, size }, runs }) => {
    const once = withoutOverprint(runs.sort((a, b) => a.left - b.left));
    return { y, size, phrases: phrasesOf(once, new Set(runs.map(({ order }) => order))) };
  });
}

/** Removes duplicates: some programs imitate bold by printing a text, a word or each letter twice, slightly offset. */
function withoutOverprint(runs: Run[]): Run[] {
  const kept: Run[] = [];
  for (const run of runs) {
    const last = kept.at(-1);
    const letter = (run.right - run.left) / run.text.length;
    const shared = last ? overlap(last, run) : 0;
    if (!last || shared < letter / 2 || last.shift !== run.shift) kept.push(run);
    else if (shared > run.right - run.left - letter / 2 && last.text.includes(run.text)) continue;
    else {
      const about = Math.round(shared / letter);
      const counts = [last.text.length, about, about + 1, about - 1].filter(
        (n) => Math.abs(n - about) <= 1 + about / 3,
      );
      const twice = counts.find((n) => n > 0 && last.text.endsWith(run.text.slice(0, n)));
      if (twice) kept[kept.length - 1] = { ...last, text: last.text + run.text.slice(twice), right: run.right };
      else kept.push(run);
    }
  }
  return kept;
}

function phrasesOf(runs: Run[], orders: Set<number>): Phrase[] {
  const groups: Run[][] = [];
  const gaps = runs.map((run, index) => gapBetween(runs[index - 1] ?? run, run));
  /** Justified text has equal gaps of any width between its words. */
  const isStretched = (index: number): boolean => {
    const isEqual = (n: number): boolean => Math.abs((gaps[n] ?? 0) - (gaps[index] ?? 0)) < 0.03;
    const words = runs.filter((_, n) => isEqual(n) || isEqual(n + 1));
    const areWords = words.every(({ text }) => !text.includes(" "));
    return words.length > 2 && areWords && shareOf(words, ({ text }) => /^\p{Ll}/u.test(text)) >= 0.5;
  };
  for (const [index, run] of runs.entries()) {
    const [group, last, gap = 0] = [groups.at(-1), runs[index - 1], gaps[index]];
    if (!group || !last) {
      groups.push([run]);
      continue;
    }
    // A space is 0.6 em wide in a typewriter's font, and under 0.35 in most others.
    const isOdd = gap > 0.35 && Math.abs(gap - 0.6) > 0.005;
    const isUnrelated = Math.abs(run.order - last.order) > 2 || (/\d$/.test(last.text) && /^[-−(]?\d/.test(run.text));
    // The text drawn in between lies on other lines, as that of a wrapped cell does.
    const isNextCell = run.order - last.order > 1 && run.order - last.order < 12 && !orders.has(last.order + 1);
    const isSeam = (run.isSeam || isNextCell) && !run.shift && !last.shift && !RIGHT_TO_LEFT.test(last.text + run.text);
    const areApart = gap > WIDE || (isOdd && isUnrelated) || (gap > 0.2 && isSeam);
    // Accountants set the currency at the far left of its cell.
    const isSign = group.length === 1 && /^\p{Sc}$/u.test(last.text) && /^[-−–(]?[\d.,]*\d/.test(run.text);
    const isLed = isSign || (group.length === 1 && BULLET.test(last.text) && gap < 2.5 && run.text.length > 1);
    const isCut = areApart && !isLed && !(gap < 4 && run.order === last.order + 1 && isStretched(index));
    // A cell's text may run over into the next cell.
    const isOnTop = gap < (run.isSeam && Math.min(last.text.length, run.text.length) > 2 ? -0.3 : -1);
    if (isCut || isOnTop) groups.push([run]);
    else group.push(run);
  }
  return groups.map((runs) => ({ ...spanOf(runs), text: textOf(runs), runs, order: runs[0]?.order ?? 0 }));
}

/** Stretches that run against the phrase's direction, such as a Latin name in Hebrew, keep their own. */
function inLogicalOrder(runs: Run[]): Run[] {
  const rightToLeft = isRightToLeft(runs);
  const stretches: Run[][] = [];
  let wasAgainst = false;
  for (const run of inReadingOrder(runs, rightToLeft)) {
    const isAgainst = RIGHT_TO_LEFT.test(run.text) ? !rightToLeft : rightToLeft && /[\p{L}\d]/u.test(run.text);
    if (isAgainst && wasAgainst) stretches.at(-1)?.unshift(run);
    else stretches.push([run]);
    wasAgainst = isAgainst;
  }
  return stretches.flat();
}

function textOf(runs: Run[]): string {
  let text = "";
  inLogicalOrder(runs).forEach((run, index, all) => {
    const last = all[index - 1];
    const gap = last ? gapBetween(last, run) : 0;
    const accent = ACCENTS[text.at(-1) ?? ""];
    if (accent && gap < 0) {
      text = text.slice(0, -1) + `${run.text[0]}${accent}`.normalize() + run.text.slice(1);
      return;
    }
    const begins = run.shift !== last?.shift;
    const isAfterMark = begins && !run.shift && (last?.shift === "raised" ? /^[\p{L}\d]/u : /^\d/).test(run.text);
    if (gap > SPACE || isAfterMark) text += " ";
    if (begins && run.shift === "raised" && !/^(st|nd|rd|th|[®™*†‡°′]+)$/.test(run.text)) text += "^";
    if (begins && run.shift === "lowered" && /\d$/.test(text)) text += "_";
    text += run.text;
  });
  // Dots that lead to a page number or an amount.
  text = text.replace(/ ?(\. ?){5,}(?<=\. |\.(?!\d))/g, " … ").trim();
  // Arabic letters and ligatures in their drawn forms, which no search would find.
  return text.replace(/[\ufb00-\ufdff\ufe70-\ufefc]+/g, (forms) => forms.normalize("NFKC"));
}
