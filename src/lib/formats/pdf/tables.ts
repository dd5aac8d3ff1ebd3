// A table's columns and rows, from where its phrases lie.
import { inReadingOrder, isRightToLeft, type Line, type Phrase } from "./lines.ts";
import { overlap, type Span, spanOf } from "./runs.ts";

const FIGURE = /^[-−+(]?\p{Sc}? ?\d[\d.,' ]*[%)]?$/u;
const HEADER_LINES = 3;

type Column = Span & { lines: Set<number> };
/** A line's phrases by column. */
type Cells = Phrase[][];

export const gapsIn = ({ phrases }: Line): Span[] =>
  phrases.slice(1).map(({ left }, index) => ({ left: phrases[index]?.right ?? left, right: left }));

export const covers = (phrase: Span, gap: Span): boolean => phrase.left < gap.left && phrase.right > gap.right;

/** Finds columns as strips of text between white space. A phrase that spans another line's gap is ignored. */
export function columnsOf(lines: Line[]): Span[] {
  const gaps = lines.flatMap(gapsIn);
  const single = lines
    .flatMap(({ phrases }, line) => phrases.map(({ left, right }) => ({ left, right, line })))
    .filter((phrase) => !gaps.some((gap) => covers(phrase, gap)));
  const columns: Column[] = [];
  for (const { left, right, line } of single.sort((a, b) => a.left - b.left)) {
    const last = columns.at(-1);
    if (last && left < last.right) Object.assign(last, { right: Math.max(right, last.right) }).lines.add(line);
    else columns.push({ left, right, lines: new Set([line]) });
  }
  // A heading at the left of its column need not overlap the figures at the right.
  const isHeading = ({ lines: own }: Column): boolean => Math.max(...own) < Math.min(HEADER_LINES, lines.length - 1);
  for (const heading of columns.filter(isHeading)) {
    const index = columns.indexOf(heading);
    const [body] = [columns[index + 1], columns[index - 1]]
      .flatMap((other) => (other && Math.min(...other.lines) > Math.min(...heading.lines) ? other : []))
      .filter((other) => ![...heading.lines].some((line) => other.lines.has(line)))
      .sort((a, b) => overlap(b, heading) - overlap(a, heading));
    if (!body) continue;
    Object.assign(body, spanOf([body, heading]), { lines: new Set([...body.lines, ...heading.lines]) });
    columns.splice(index, 1);
  }
  return columns;
}

/** Splits a phrase of figures at its spaces. In a monospaced font, one space may be all that separates two columns. */
function figuresIn(phrase: Phrase, columns: Span[]): Phrase[] {
  if (/\p{L}/u.test(phrase.text) || columns.filter((column) => overlap(column, phrase) > 0).length < 2) return [phrase];
  const letter = (phrase.right - phrase.left) / phrase.text.length;
  return [...phrase.text.matchAll(/\S+/g)].map(({ 0: text, index }) => {
    const left = phrase.left + index * letter;
    return { ...phrase, text, left, right: left + text.length * letter };
  });
}

function cellsOf({ phrases }: Line, columns: Span[]): Cells {
  const cells: Cells = columns.map(() => []);
  for (const phrase of phrases.flatMap((phrase) => figuresIn(phrase, columns))) {
    const shares = columns.map((column) => overlap(column, phrase));
    const first = FIGURE.test(phrase.text) ? -1 : shares.findIndex((share) => share > 1);
    const cell = cells[first < 0 ? shares.indexOf(Math.max(...shares)) : first] ?? [];
    const last = cell.at(-1);
    // A tab keeps two phrases in one cell from being read as one figure.
    if (last) cell[0] = { ...last, text: [last.text, phrase.text].join(last.order === phrase.order ? " " : "\t") };
    else cell.push(phrase);
  }
  return cells;
}

const stacked = (lines: Cells[]): Cells =>
  (lines[0] ?? []).map((_, column) => lines.flatMap((cells) => cells[column] ?? []));

/**
 * Joins the lines of wrapped cells. Programs draw a cell whole before the next, so the lines of one row are those whose
 * drawing overlaps in time. Where that is in doubt, each line stays a row, and no figure leaves its line or column.
 */
function rowsOf(lines: Line[], columns: Span[]): Cells[] {
  const orders = lines.map(({ phrases }) => phrases.map(({ order }) => order));
  const groups: Cells[][] = [];
  let latest = -1;
  lines.forEach((line, index) => {
    const [cells, group, above] = [cellsOf(line, columns), groups.at(-1), lines[index - 1]];
    const isInterleaved = orders.slice(index, index + 30).some((later) => Math.min(...later) < latest);
    // A short cell that is centred beside a wrapped cell lies between the wrapped cell's lines.
    const isBetween =
      above?.phrases.length === 1 &&
      above.phrases[0]?.order === latest &&
      lines
        .slice(index + 1, index + 3)
        .some(
          ({ phrases: [next] }) =>
            next?.order === latest + 1 && above.phrases.every((first) => overlap(first, next) > 0),
        );
    // The last cell of a row goes on below all the others.
    const cell = line.phrases.length === 1 && group ? stacked(group)[cells.findIndex(({ length }) => length)] : [];
    const isNear = above && line.y - above.y < line.size * 1.5;
    const goesOn =
      isNear && !cells[0]?.length && cell?.at(-1)?.order === latest && !FIGURE.test(cell.at(-1)?.text ?? "");
    if (group && (isInterleaved || isBetween || goesOn)) group.push(cells);
    else groups.push([cells]);
    latest = Math.max(latest, ...(orders[index] ?? []));
  });
  return groups.flatMap((group) => {
    const row = stacked(group);
    const hasStackedFigures = row.some((cell) => cell.filter(({ text }) => FIGURE.test(text)).length > 1);
    const drawn = row.flat().toSorted((a, b) => a.order - b.order);
    const isCellByCell = row.every((cell) =>
      cell.every((phrase, n) => !n || drawn[drawn.indexOf(phrase) - 1] === cell[n - 1]),
    );
    // A table that was drawn column by column, or a cell that spans rows, looks like one row with many full lines.
    const isOneRow = group.length < lines.length - 1 || row.some(({ length }) => length === 1);
    return isCellByCell && isOneRow && !hasStackedFigures ? [row] : group;
  });
}

export function tableOf(lines: Line[], columns: Span[]): string {
  const rightToLeft = isRightToLeft(lines.flatMap(({ phrases }) => phrases));
  const textOf = (cell: Phrase[]): string => cell.map(({ text }) => text.replaceAll("|", "\\|")).join(" ");
  return rowsOf(lines, columns)
    .map((row) => `| ${inReadingOrder(row, rightToLeft).map(textOf).join(" | ")} |`)
    .join("\n");
}
