// A page's text in reading order, with its tables as rows of cells between bars.

import { inReadingOrder, isRightToLeft, type Line } from "./lines.ts";
import { blocksOf } from "./prose-columns.ts";
import { overlap, runsByDirection, type Span, shareOf, type TextItem } from "./runs.ts";
import { columnsOf, covers, gapsIn, tableOf } from "./tables.ts";

/** What one page passes to the next. */
export interface Carry {
  /** The columns of the last table, which may continue on the next page with no heading and with an empty column. */
  columns: Span[];
}

const LIST_MARK = /^(\(?(\d{1,3}|[a-z]|[ivx]+)[.)]|\[\w+\]|[-–*o])$/i;

const hasCells = (line?: Line): boolean => (line?.phrases.length ?? 0) > 1;
/** From one baseline to the next, in ems. */
const distance = (a: Line, b: Line): number => Math.abs(b.y - a.y) / Math.min(a.size, b.size);
const crosses = ({ phrases }: Line, row: Line): boolean =>
  gapsIn(row).some((gap) => phrases.some((phrase) => covers(phrase, gap)));

export const layOut = (items: TextItem[], carry: Carry): string =>
  runsByDirection(items)
    .flatMap(blocksOf)
    .map((lines) => textOf(lines, carry).trim())
    .join("\n\n")
    .replace(/\n{3,}/g, "\n\n");

function textOf(lines: Line[], carry: Carry): string {
  let [text, done] = ["", 0];
  for (let first = 0; first < lines.length; first++) {
    if (!hasCells(lines[first])) continue;
    const last = lastRowFrom(first, lines);
    const rows = lines.slice(first, last + 1).filter(hasCells);
    const isList = rows.every(({ phrases }) => phrases.length === 2 && LIST_MARK.test(phrases[0]?.text ?? ""));
    if (rows.length > 1 && !isList) {
      const [from, to] = [Math.max(done, edgeOf(first, -1, lines)), edgeOf(last, 1, lines) + 1];
      const table = lines.slice(from, to);
      const own = columnsOf(table);
      if (own.length > 1) {
        if (done || !continues(own, carry.columns)) carry.columns = own;
        text += `${proseOf(lines.slice(done, from))}\n\n${tableOf(table, carry.columns)}\n\n`;
        done = to;
      }
    }
    first = last;
  }
  return text + proseOf(lines.slice(done));
}

/** Whether each column lies in one of the earlier table's, and lines up with it. */
function continues(columns: Span[], earlier: Span[]): boolean {
  const linesUp = (a: Span, b: Span): boolean => Math.abs(a.left - b.left) < 1 || Math.abs(a.right - b.right) < 1;
  const places = columns.map((column) => earlier.filter((other) => overlap(column, other) > 0));
  const fit = places.every(([place, more], n) => place && !more && linesUp(place, columns[n] ?? place));
  return fit && columns.length < earlier.length && new Set(places.flat()).size === columns.length;
}

/**
 * The index of a table's last row. A table continues while lines with cells follow closely, or line up across a blank
 * or a subheading.
 */
function lastRowFrom(first: number, lines: Line[]): number {
  let last = first;
  for (let next = first + 1; next < lines.length; next++) {
    const [row, line] = [lines[last], lines[next]];
    if (!row || !line || !hasCells(line)) continue;
    const rows = lines.slice(Math.max(first, last - 40), last + 1).filter(hasCells);
    const between = lines.slice(last + 1, next);
    const wide = between.filter((one) => crosses(one, row) && crosses(one, line)).length;
    const step = Math.max(...[...between, line].map((one, n) => distance(between[n - 1] ?? row, one)));
    const above = rows.flatMap(({ phrases }) => phrases);
    const isUnder = (phrase: Span): boolean => above.some((other) => overlap(other, phrase) > 0);
    const isFlush = ({ left, right }: Span): boolean =>
      above.some(
        (other) =>
          Math.min(...[0, 0.5, 1].map((at) => Math.abs((left - other.left) * (1 - at) + (right - other.right) * at))) <
          1,
      );
    const agrees = !crosses(line, row) && !crosses(row, line);
    const isClose = !wide && (step < 2 || (agrees && step < 4 && shareOf(line.phrases, isUnder) >= 0.5));
    if (!isClose && !(agrees && wide <= 1 && step < 6 && line.phrases.every(isFlush))) break;
    last = next;
  }
  return last;
}

/**
 * Extends a table up or down by `step`: its first and last rows may have wrapped cells, whose other lines hold one
 * phrase each.
 */
function edgeOf(index: number, step: number, lines: Line[]): number {
  for (let edge = index; ; edge += step) {
    const [row, inner, line] = [lines[index], lines[edge], lines[edge + step]];
    const [phrase] = line?.phrases ?? [];
    if (!row || !inner || !line || !phrase || hasCells(line) || crosses(line, row)) return edge;
    // In the first column, only the order of drawing tells a cell's line from a short paragraph.
    const isAmong = inner.phrases.some(({ order }) => (order - phrase.order) * step > 0);
    const isCell = isAmong || phrase.left > (row.phrases[0]?.right ?? 0);
    const isFlush = inner.phrases.some(({ left }) => Math.abs(left - phrase.left) < 1);
    if (distance(inner, line) > (isCell ? (isFlush ? 3.5 : 2.2) : 0.8)) return edge;
  }
}

function proseOf(lines: Line[]): string {
  const steps = lines.map((line, n) => distance(lines[n - 1] ?? line, line));
  const usual = steps.toSorted((a, b) => a - b)[Math.ceil(steps.length / 3)] ?? 0;
  return lines
    .map(({ phrases }, n) => {
      const texts = inReadingOrder(phrases, isRightToLeft(phrases)).map(({ text }) => text);
      return ((steps[n] ?? 0) > Math.max(usual * 1.3, 1.5) ? "\n" : "") + texts.join("\t");
    })
    .join("\n");
}
