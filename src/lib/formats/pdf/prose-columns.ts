// Finds prose that is set in columns, and puts it in reading order. A table has columns too, but is read across.
import { inReadingOrder, isRightToLeft, type Line, linesOf, type Phrase } from "./lines.ts";
import { type Run, shareOf, spanOf } from "./runs.ts";

/** The lines from `from` up to `to` are two blocks, on either side of `x`. */
interface Split {
  x: number;
  from: number;
  to: number;
}

/** A phrase with the index of its line. */
type Placed = Phrase & { line: number };

/** More lines than a table's cell is likely to have. */
const TALL = 12;
const CASELESS = /[\p{Lo}]/u;

const runsIn = (lines: Line[]): Run[] => lines.flatMap(({ phrases }) => phrases.flatMap(({ runs }) => runs));
const linesIn = (phrases: Placed[]): Set<number> => new Set(phrases.map(({ line }) => line));
const isWordy = ({ text }: Phrase): boolean =>
  /\p{L}\S* \S+ \S*\p{L}|\p{L}.* … /u.test(text) || (text.length > 8 && CASELESS.test(text));

/** The page's blocks in reading order. None has columns of prose. */
export function blocksOf(runs: Run[]): Line[][] {
  const lines = linesOf(runs);
  const splits = guttersIn(lines).flatMap((x) => splitsAt(x, lines));
  const [split] = splits.sort((a, b) => b.to - b.from - (a.to - a.from));
  if (!split) return [lines];
  const { x, from, to } = split;
  const both = runsIn(lines.slice(from, to));
  const sides = [both.filter(({ left }) => left < x), both.filter(({ left }) => left >= x)];
  const parts = [runsIn(lines.slice(0, from)), ...inReadingOrder(sides, isRightToLeft(both)), runsIn(lines.slice(to))];
  return parts.filter((part) => part.length).flatMap(blocksOf);
}

/** Possible gutters between columns: the x positions just outside each edge that several phrases of words share. */
function guttersIn(lines: Line[]): number[] {
  const counts = new Map<number, number>();
  for (const { left, right } of lines.flatMap(({ phrases }) => phrases.filter(isWordy)))
    for (const x of [left - 3, right + 3].map(Math.round)) counts.set(x, (counts.get(x) ?? 0) + 1);
  return [...counts].flatMap(([x, count]) => (count > 2 ? x : []));
}

/** Looks at each stretch of lines that leave `x` free. */
function splitsAt(x: number, lines: Line[]): Split[] {
  const stretches: Placed[][] = [[]];
  lines.forEach(({ phrases }, line) => {
    if (phrases.some(({ left, right }) => left < x && right >= x)) stretches.push([]);
    else stretches.at(-1)?.push(...phrases.map((phrase) => ({ ...phrase, line })));
  });
  return stretches.flatMap((phrases) => splitsIn(phrases, x));
}

function splitsIn(phrases: Placed[], x: number): Split[] {
  const height = linesIn(phrases).size;
  const extentOf = (some: Placed[]): Split => {
    const lines = [...linesIn(some)];
    return { x, from: Math.min(...lines), to: Math.max(...lines) + 1 };
  };
  // Groups the phrases in drawing order. A new group starts whenever drawing switches to the other side of `x`.
  const turns: Placed[][] = [];
  phrases
    .toSorted((a, b) => a.order - b.order)
    .forEach((phrase, index, all) => {
      const last = all[index - 1];
      if (last && last.left < x === phrase.left < x) turns.at(-1)?.push(phrase);
      else turns.push([phrase]);
    });

  // Prose that was drawn line by line across both columns can be recognised only by its sentences.
  if (turns.length > height) {
    const sides = [phrases.filter(({ left }) => left < x), phrases.filter(({ left }) => left >= x)];
    const nearest = sides.map((side, n) =>
      side.filter(({ line }, index) => side[n ? index - 1 : index + 1]?.line !== line),
    );
    return nearest.every((side) => side.length >= 6 && flows(side, 0.55)) ? [extentOf(phrases)] : [];
  }
  return turns.flatMap((second, index) => {
    const first = turns[index - 1];
    if (!first) return [];
    const [a, b, whole] = [extentOf(first), extentOf(second), extentOf([...first, ...second])];
    if (Math.min(a.to, b.to) <= Math.max(a.from, b.from)) return [];
    const [short = 0, tall = 0] = [linesIn(first).size, linesIn(second).size].sort((m, n) => m - n);
    const [one, other] = [flows(first), flows(second)];
    // One row of a table with wrapped cells looks the same, but is short, and one of many.
    const isAlone = turns.length <= 4 && whole.to - whole.from > height * 0.7;
    if (one && other) return tall >= TALL || isAlone ? whole : [];
    // Lists, such as an index, side by side. A table that was drawn column by column shares its baselines.
    const areLevel = shareOf([...linesIn(second)], (line) => first.some((phrase) => phrase.line === line)) > 0.8;
    if (!one && !other) return short >= TALL && (!areLevel || [first, second].every(isList)) ? whole : [];
    const rest = one ? second : first;
    const isText = shareOf(rest, isWordy) > 0.4;
    return (tall >= TALL && (isText || short >= 4)) || (isAlone && short >= 3 && isText) ? whole : [];
  });
}

/** Entries of several words, one on each line. */
const isList = (phrases: Placed[]): boolean =>
  shareOf(phrases, isWordy) > 0.6 && phrases.length < linesIn(phrases).size * 1.3;

/** Whether sentences run on from line to line: most lines are full, and many begin in the middle of one. */
function flows(phrases: Placed[], runOnShare = 0.3): boolean {
  const wordy = phrases.filter(isWordy);
  const widths = wordy.map(({ left, right }) => right - left).sort((a, b) => a - b);
  const width = widths[Math.floor(widths.length * 0.8)] ?? 0;
  const full = wordy.filter(({ left, right }) => right - left > width * 0.75);
  const all = spanOf(phrases);
  const columns = Math.max(1, Math.floor((all.right - all.left) / width));
  const isFilled = full.length >= 3 && full.length >= Math.max(linesIn(phrases).size / 2, phrases.length / 3 / columns);
  const runsOn = ({ text, left, right }: Phrase): boolean =>
    /^\p{Ll}/u.test(text) || (CASELESS.test(text) && right - left > width * 0.9);
  return isFilled && shareOf(full, runsOn) >= runOnShare;
}
